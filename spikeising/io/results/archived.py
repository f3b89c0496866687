"""Results that only an early release could make. They keep every value, and can only be read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd
import xarray as xr

from spikeising._arrays import Floats
from spikeising._display import Summarised, plural
from spikeising.errors import InputError
from spikeising.inference.result import Fit
from spikeising.replay.assemblies.assembly import Assembly, candidate_table
from spikeising.replay.assemblies.text import FINDING
from spikeising.replay.cohort.assemblies import FEWEST_TO_FLIP, animal_contrasts
from spikeising.replay.cohort.result import Cohort
from spikeising.replay.finding import Finding, verdict_of
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.notes import Caution, Note
from spikeising.replay.sequences.selection import HasEvents
from spikeising.replay.text import Words
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.sorting.quality import QualityFilter
from spikeising.spikes.units import UnitId, UnitIds


@dataclass(frozen=True, eq=False)
class ArchivedReplayResult(Summarised):
    """A result of `detect_replay` from before release 0.5.0.

    Its assemblies were cliques of fitted couplings, and its effects are in log odds. Its `verdict`
    is that of the assemblies, and only release 0.4.0 has a `network`.
    """

    candidates: tuple[Assembly, ...]
    fits: Mapping[str, Fit]
    mask: PairMask
    cautions: tuple[Caution, ...]
    reason: str | None
    min_spikes: int
    mask_electrodes: bool
    seed: int
    quality_filter: QualityFilter | None
    version: str
    network: NetworkReactivation | None
    checksum: int

    @property
    def obstacle(self) -> str | None:
        """The `reason`, under the name that it had before release 0.4.0."""
        return self.reason

    @property
    def assemblies(self) -> list[Assembly]:
        """The candidates that were reactivated."""
        return [each for each in self.candidates if each.verdict == FINDING]

    @property
    def verdict(self) -> str:
        """The best verdict of any candidate."""
        return self.candidates[0].verdict if self.candidates else "untestable"

    assembly_verdict = verdict

    @property
    def table(self) -> pd.DataFrame:
        """One row per candidate."""
        return candidate_table(self.candidates)

    @property
    def states(self) -> dict[str, States]:
        """The binned spikes of each epoch."""
        return {role: fit.states for role, fit in self.fits.items()}

    @property
    def epochs(self) -> dict[str, Intervals]:
        """The time that was analysed."""
        return {role: each.binning.intervals for role, each in self.states.items() if each.binning}

    @property
    def unit_ids(self) -> UnitIds:
        """The units that were analysed."""
        return self.mask.unit_ids

    @property
    def excluded(self) -> Mapping[UnitId, str]:
        """The units that were left out, and why."""
        return self.fits["task"].excluded

    @property
    def bin_width(self) -> float | None:
        """The width of the bins, in seconds."""
        return self.fits["task"].bin_width

    @property
    def headline(self) -> str:
        """The verdict on the assemblies."""
        if self.reason:
            return f"{self.verdict.capitalize()}: {self.reason}."
        found = plural(len(self.assemblies), FINDING, "reactivated assemblies")
        return f"{found} among {plural(len(self.candidates), 'candidate group')} from the task."

    def __str__(self) -> str:
        notice = (
            f"This result is from release {self.version}. Its effects are in log odds, and its "
            "assemblies depended on where the bins start. For figures, controls or a report, run "
            "detect_replay again."
        )
        groups = [f"  {number}. {each!r}" for number, each in enumerate(self.candidates, 1)]
        cautions = [f"Caution: {each.message}" for each in self.cautions]
        network = [str(self.network)] if self.network else []
        return "\n".join([*network, self.headline, *groups, *cautions, notice])

    def __repr__(self) -> str:
        return f"<ArchivedReplayResult: {self.headline}>"


@dataclass(frozen=True, eq=False)
class ArchivedCohort(Summarised):
    """A result of `cohort_test` from before release 0.8.0, which tested the assemblies alone."""

    recordings: pd.DataFrame
    p_value: float

    @property
    def tested(self) -> pd.DataFrame:
        """The `recordings` that count."""
        return self.recordings[self.recordings["obstacle"] == ""]

    @property
    def animals(self) -> "pd.Series[float]":
        """Each animal's evidence in true order, minus that with its rests swapped."""
        return animal_contrasts(self.recordings)

    @property
    def verdict(self) -> str:
        """``"reactivation"``, ``"not detected"`` or ``"too few animals"``."""
        if len(self.animals) < FEWEST_TO_FLIP:
            return "too few animals"
        return verdict_of(self.p_value, "reactivation")

    def __str__(self) -> str:
        return (
            f"The cohort's assemblies: {self.verdict} (p = {self.p_value:.2g}). It was saved "
            "before release 0.8.0; for an effect and its interval, run cohort_test again."
        )

    def __repr__(self) -> str:
        return f"<ArchivedCohort: {self.verdict}>"


@dataclass(frozen=True, eq=False)
class ArchivedActivation(Summarised):
    """A result of `activation` from before release 0.5.0.

    The ``chance_rate`` of its `rates` is that of shifted spikes, and not that of random groups.
    """

    units: UnitIds
    strength: xr.DataArray
    events: Intervals
    event_times: Floats
    rates: pd.DataFrame
    window: float

    def __repr__(self) -> str:
        return (
            f"<ArchivedActivation: {plural(len(self.event_times), 'event')} of "
            f"{plural(len(self.units), 'unit')}. For a figure, run activation again.>"
        )


_LAG_WORDS = Words(
    name="sequences",
    finding="replay in order",
    found="The task is replayed in order",
    missed="No replay in order detected",
    quantity="excess order (nats)",
    column="order",
    question="In what order?",
    unguarded="larger or longer events, or a dip before, could explain it",
    unit=" nats",
    decimals=3,
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ArchivedSequences(Finding, HasEvents):
    """A result of `detect_sequences` from before release 0.12.0.

    It scored events by the lags between pairs of cells, and its effect is in nats per event.
    """

    words: ClassVar[Words] = _LAG_WORDS

    rests: pd.DataFrame
    events: pd.DataFrame
    order: pd.DataFrame
    undirected: tuple[str, ...]
    seed: int

    @property
    def unit_ids(self) -> UnitIds:
        """The units that have a place in the order of some task."""
        return tuple(dict.fromkeys(self.order.get("unit", ())))

    @property
    def explanation(self) -> list[Note]:
        """Each row's result, and what to do for more."""
        notice = (
            f"This result is from release {self.version}, which compared the lags between pairs "
            "of cells. For the share of replay, figures or a cohort, run detect_sequences again."
        )
        return [*super().explanation, Note(notice, "earlier release")]

    def cohort_columns(self) -> dict[str, Any]:
        """Refuse to be pooled, since a cohort's effects are now shares."""
        raise InputError(
            f"Sequences from release {self.version} are in nats, and a cohort pools shares of "
            "events. Run detect_sequences on that recording again."
        )


class ArchivedSequenceCohort(Cohort):
    """A cohort of sequences from before release 0.12.0, whose effects are in nats per event."""

    @property
    def words(self) -> Words:
        """The words of that release."""
        return _LAG_WORDS
