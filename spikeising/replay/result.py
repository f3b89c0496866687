"""The outcome of a replay analysis."""

import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from spikeising._display import Summarised
from spikeising._version import __version__
from spikeising.errors import InputError
from spikeising.inference.registry import method_name
from spikeising.inference.result import Fit
from spikeising.inference.settings import method_settings
from spikeising.models.pairs import Pairs
from spikeising.replay.data_checks import Caution
from spikeising.replay.design import DEFAULT_BIN_WIDTHS, LEVEL, FittedEpochs, ReplayDesign
from spikeising.replay.network.result import NetworkReactivation
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.sorting.quality import QualityFilter
from spikeising.spikes.times import Seconds
from spikeising.spikes.units import UnitId, UnitIds, short_names

Verdict: TypeAlias = Literal[
    "reactivated assembly",
    "change not shown to be group-wide",
    "not detected",
    "untestable",
    "no verdict",
]

TESTS = ("change", "specificity", "cofiring", "group_wide")


@dataclass(frozen=True)
class Assembly:
    """A group of units found in the task, and the evidence that it was reactivated.

    Attributes
    ----------
    units : tuple
        The members' ids.
    verdict : str
    p_value : float
        The overall p-value, corrected for the number of candidates.
    weight : float
        Its fraction of the error budget, from its strength in the task.
    effect, effect_low, effect_high : float
        θ, the rise of the group's couplings from pre to post beyond that of its members' other
        couplings, with its 95% interval.
    cofiring_pre, cofiring_post : float
        Excess coincidences per second, averaged over the group's pairs.
    p_change, p_specificity, p_cofiring, p_group_wide : float
        The four tests, one-sided and uncorrected: θ is positive; random groups change less;
        excess co-firing rose; and it rose without any one member (and those masked with it).
    """

    units: UnitIds
    verdict: Verdict
    p_value: float
    weight: float
    effect: float
    effect_low: float
    effect_high: float
    cofiring_pre: float
    cofiring_post: float
    p_change: float
    p_specificity: float
    p_cofiring: float
    p_group_wide: float

    @property
    def failed(self) -> tuple[str, ...]:
        """The tests that it failed; ``"correction"`` if it passed them, but not by enough."""
        failed = tuple(test for test in TESTS if getattr(self, f"p_{test}") > LEVEL)
        if self.verdict == "change not shown to be group-wide":
            return ("group_wide",)
        if self.verdict == "not detected" and set(failed) <= {"group_wide"}:
            return ("correction", *failed)
        return failed

    def __repr__(self) -> str:
        return f"<Assembly {list(self.units)}: {self.verdict}, p = {self.p_value:.2g}>"


@dataclass(frozen=True, eq=False)
class ReplayResult(Summarised):
    """What `detect_replay` found. Printing it gives the verdict in words.

    Attributes
    ----------
    candidates : tuple of Assembly
        Every group found in the task, the best supported first.
    fits : mapping of str to Fit
        The fits of ``"pre"``, ``"task"`` and ``"post"``, on the same units.
    mask : PairMask
        The pairs that carry no evidence, because a sorter could have confused their units.
    cautions : tuple of Caution
        What the checks of the data found, and the warnings from reading and binning them.
    reason : str or None
        Why there is no test, when the verdict is ``"untestable"`` or ``"no verdict"``.
    min_spikes : int
        Spikes that a unit needed in every epoch.
    mask_electrodes : bool
        Whether pairs other than duplicates were open to masking.
    seed : int
        Pass it as `rng` to repeat the analysis.
    quality_filter : QualityFilter or None
        The recording's: by which rule its units were read.
    version : str
        The release of spikeising that made it.
    network : NetworkReactivation or None
        How much of the whole network came back; None in a result saved before release 0.4.0.
        Everything else here is of the assemblies.
    """

    candidates: tuple[Assembly, ...]
    fits: Mapping[str, Fit]
    mask: PairMask
    cautions: tuple[Caution, ...]
    reason: str | None
    min_spikes: int
    mask_electrodes: bool
    seed: int
    quality_filter: QualityFilter | None = None
    version: str = __version__
    network: NetworkReactivation | None = None

    @property
    def obstacle(self) -> str | None:
        """The `reason`."""
        return self.reason

    @property
    def assemblies(self) -> list[Assembly]:
        """The candidates that were reactivated."""
        return [each for each in self.candidates if each.verdict == "reactivated assembly"]

    @property
    def verdict(self) -> Verdict:
        """The best verdict of any candidate; ``"untestable"`` if the task yields none."""
        return self.candidates[0].verdict if self.candidates else "untestable"

    @property
    def unit_ids(self) -> UnitIds:
        """The units that were analysed."""
        return self.fits["task"].model.unit_ids

    @property
    def pairs(self) -> Pairs:
        """The couplings, with the `mask`."""
        return FittedEpochs(self.fits, self.mask).pairs

    @property
    def bin_width(self) -> float:
        """In seconds."""
        return self.fits["task"].bin_width or 0.0

    @property
    def epochs(self) -> dict[str, Intervals]:
        """The time that was analysed as ``"pre"``, ``"task"`` and ``"post"``."""
        binnings = {role: fit.states.binning for role, fit in self.fits.items()}
        return {role: binning.intervals for role, binning in binnings.items() if binning}

    @property
    def design(self) -> ReplayDesign:
        """The epochs and settings, to repeat the analysis with."""
        masking = self.mask_electrodes, self.mask.distance
        method = self.fits["task"].requested
        widths = [*map(Seconds, self.network.bin_widths if self.network else [self.bin_width])]
        return ReplayDesign(self.epochs, method, widths, self.min_spikes, *masking, self.seed)

    @property
    def source(self) -> int | None:
        """The recording's checksum."""
        return self.fits["task"].states.source

    @property
    def checksum(self) -> int:
        """A number that tells this analysis from one of other spikes, units, epochs or settings."""
        method, epochs = self.fits["task"].requested, [list(each) for each in self.epochs.values()]
        # Saved controls hold this number, so it may not change for a mask of whole electrodes.
        groups = connected_components(self.mask.masked)[1]
        is_whole = np.array_equal(groups[:, None] != groups, self.mask.usable)
        mask = groups if is_whole else self.mask.masked
        facts: tuple[object, ...] = (
            self.source,
            self.unit_ids,
            epochs,
            self.bin_width,
            mask.tolist(),
        )
        if self.network and self.network.bin_widths != DEFAULT_BIN_WIDTHS:
            facts += self.network.bin_widths
        return zlib.crc32(repr((facts, method_name(method), method_settings(method))).encode())

    def analysed_part(self, recording: Recording) -> Recording:
        """The analysed units of the recording that gave this result."""
        require_recording(recording)
        if recording.source != self.source:
            raise InputError("The result is of another recording. Pass the one that was analysed.")
        return recording.select(self.unit_ids)

    @property
    def excluded(self) -> Mapping[UnitId, str]:
        """Units that were left out of all three epochs, and why."""
        return self.fits["task"].excluded

    @property
    def table(self) -> pd.DataFrame:
        """One row per candidate, numbered from 1: the fields of `Assembly`, and ``failed``."""
        rows = [{**asdict(each), "failed": ", ".join(each.failed)} for each in self.candidates]
        columns = [*(field.name for field in fields(Assembly)), "failed"]
        index = pd.RangeIndex(1, len(rows) + 1, name="candidate")
        return pd.DataFrame(rows, index=index, columns=columns)

    @property
    def headline(self) -> str:
        """The verdict on assemblies in one sentence."""
        if self.reason:
            return f"{self.verdict.capitalize()}: {self.reason}."
        among = f"among {_count(len(self.candidates), 'candidate group')} from the task"
        if self.assemblies:
            found = _count(len(self.assemblies), "reactivated assembly", "reactivated assemblies")
            return f"{found} {among}."
        return f"No reactivated assembly detected {among}."

    @property
    def masking(self) -> str:
        """The masked pairs in words, with what the masking could not do."""
        if not self.mask_electrodes:
            return f"{self.mask} Pairs on one electrode were not masked."
        if n := self.mask.n_unlocated:
            return f"{self.mask} For {n:,} pairs, it is not known whether the units lie close."
        return str(self.mask)

    def __str__(self) -> str:
        lines = [str(self.network), ""] if self.network else []
        lines += [f"Which cells? {self.headline}" if self.network else self.headline]
        names = short_names([*self.unit_ids, *self.excluded])
        for number, each in enumerate(self.candidates, 1):
            members = ", ".join(names[unit] for unit in each.units)
            if each.verdict == "change not shown to be group-wide":
                lines += [f"  {number}. Units {members}: {each.verdict}"]
            elif each.verdict != "not detected":
                p = "" if self.reason else f", one-sided p = {each.p_value:.2g}"
                lines += [
                    f"  {number}. Units {members}",
                    f"     couplings changed by {each.effect:+.2f} (95% interval "
                    f"{each.effect_low:.2f} to {each.effect_high:.2f}){p}",
                ]
        if not (self.reason or self.assemblies):
            lines += ["That is not evidence that there was no replay."]
        lines += [f"Caution: {caution.message}" for caution in self.cautions]
        lines += [
            f"Sought assemblies among {len(self.unit_ids)} units in {1000 * self.bin_width:g} ms "
            f"bins by {method_name(self.fits['task'].method)}, with seed {self.seed}.",
            self.masking,
        ]
        if self.excluded:
            units = ", ".join(names[unit] for unit in self.excluded)
            lines += [
                f"Left out of them {_count(len(self.excluded), 'unit')} with fewer than "
                f"{self.min_spikes} spikes in an epoch, or always active: {units}."
            ]
        if prefix := str(self.unit_ids[0]).removesuffix(names[self.unit_ids[0]]):
            lines += [f"Each unit's full id begins with {prefix!r}."]
        return "\n".join(lines)

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        names, table = short_names(self.unit_ids), self.table
        members = [", ".join(names[unit] for unit in units) for units in table["units"]]
        return str(self), table.assign(units=members)[
            ["units", "verdict", "effect", "p_value", "failed"]
        ]

    def __repr__(self) -> str:
        network = f"{self.network.headline} " if self.network else ""
        return f"<ReplayResult: {network}{self.headline}>"


def require_result(value: object, function: str, needs_verdict: bool = False) -> None:
    """Refuse anything but a replay result, and if asked, one whose method gives no verdict."""
    if not isinstance(value, ReplayResult):
        raise InputError(f"{function} takes results of detect_replay, not {type(value).__name__}.")
    if needs_verdict and value.verdict == "no verdict":
        raise InputError(f"{function} needs a verdict, but {value.reason}. Use the default method.")


def _count(n: int, singular: str, plural: str | None = None) -> str:
    return f"{n} {singular if n == 1 else plural or singular + 's'}"
