"""The outcome of a replay analysis."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from spikeising._display import Summarised, plural
from spikeising._version import __version__
from spikeising.errors import InputError
from spikeising.inference.registry import method_name
from spikeising.inference.result import Fit
from spikeising.inference.settings import method_settings
from spikeising.models.pairs import Pairs
from spikeising.replay.assemblies.assembly import TESTS, Assembly, Verdict
from spikeising.replay.data_checks import Caution
from spikeising.replay.description import result_lines
from spikeising.replay.design import DEFAULT_BIN_WIDTHS, ReplayDesign
from spikeising.replay.network.result import NetworkReactivation
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.sorting.quality import QualityFilter
from spikeising.spikes.times import Seconds
from spikeising.spikes.trains import ordered_checksum
from spikeising.spikes.units import UnitId, UnitIds, short_names

_COLUMNS = [
    *("units", "verdict", "p_value", "weight", "effect", "effect_low", "effect_high"),
    *("cofiring_pre", "cofiring_post", *(f"p_{test}" for test in TESTS), "failed"),
]
_BEHAVIOUR_COLUMNS = [
    "behaviour",
    "cofiring_running",
    "cofiring_still",
    "rate_running",
    "rate_still",
]


@dataclass(frozen=True, eq=False)
class ReplayResult(Summarised):
    """What `detect_replay` found. Printing it gives the verdict in words.

    Attributes
    ----------
    candidates : tuple of Assembly
        Every group that was tested, the best supported first.
    fits : mapping of str to Fit
        The fits of ``"pre"``, ``"task"`` and ``"post"``, on the same units.
    mask : PairMask
        The pairs that carry no evidence, because a sorter could have confused their units.
    cautions : tuple of Caution
        What the checks of the data found, and the warnings from reading and binning them.
    reason : str or None
        Why there is no test, when the verdict is ``"untestable"``.
    min_spikes : int
        Spikes that a unit needed in the task, and in the rests together.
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
    bin_widths : tuple of float
        The widths that were pooled, in seconds. A caution names any that was too wide.
    members : pandas.DataFrame
        Indexed by candidate, one row per ``unit``: its ``weight`` from 0 to 1; its
        ``contribution`` to the rise from ``cofiring_pre`` to ``cofiring_post``; its ``stability``,
        the fraction of resampled tasks in which it is a member; its rate in each epoch in Hz; and
        the sorter's ``quality`` label.
    time_course : pandas.DataFrame
        Indexed by candidate, one row per block of each rest: its ``epoch`` and ``time``, the
        group's excess ``cofiring`` per second, and its ``smoothed`` value with a 95% band.
    by_epoch : pandas.DataFrame
        If `post` had several parts: each candidate's test in each, corrected over all the rows.
        This and the two tables above are None in a result saved before release 0.5.0.
    groups : tuple of tuple, or None
        The groups that were named, if any.
    later : mapping of str to Intervals
        The parts of `post`, if it had several.
    sleep_state, event_kind
        As in `NetworkReactivation`.
    events : Intervals or None
        Those within which the rests were compared. ``network.events`` has their scores.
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
    bin_widths: tuple[float, ...] = ()
    members: pd.DataFrame | None = None
    time_course: pd.DataFrame | None = None
    by_epoch: pd.DataFrame | None = None
    groups: tuple[UnitIds, ...] | None = None
    later: Mapping[str, Intervals] = field(default_factory=dict)
    sleep_state: str | None = None
    event_kind: str | None = None
    events: Intervals | None = None

    @property
    def is_from_cliques(self) -> bool:
        """Whether it was saved before release 0.5.0, whose groups and tests were other ones."""
        return self.members is None

    @property
    def effect_unit(self) -> str:
        """What the candidates' effects are measured in."""
        return "log odds" if self.is_from_cliques else "times chance"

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
        return self.fits["task"].model.pairs.without(self.mask.masked)

    @property
    def bin_width(self) -> float:
        """That of the `fits`, in seconds."""
        return self.fits["task"].bin_width or 0.0

    @property
    def states(self) -> dict[str, States]:
        """The binned spikes of ``"pre"``, ``"task"`` and ``"post"``."""
        return {role: fit.states for role, fit in self.fits.items()}

    @property
    def epochs(self) -> dict[str, Intervals]:
        """The time that was analysed as ``"pre"``, ``"task"`` and ``"post"``."""
        binnings = {role: each.binning for role, each in self.states.items()}
        return {role: binning.intervals for role, binning in binnings.items() if binning}

    @property
    def design(self) -> ReplayDesign:
        """The epochs and settings, to repeat the analysis with."""
        masking = self.mask_electrodes, self.mask.distance
        method = self.fits["task"].requested
        widths = [
            *map(
                Seconds,
                self.network.bin_widths if self.network else self.bin_widths or [self.bin_width],
            )
        ]
        settings = method, widths, self.min_spikes, *masking, self.seed
        design = ReplayDesign(self.epochs, *settings, self.groups, self.later)
        return replace(
            design, sleep_state=self.sleep_state, event_kind=self.event_kind, events=self.events
        )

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
            ordered_checksum(self.source),
            self.unit_ids,
            epochs,
            self.bin_width,
            mask.tolist(),
        )
        if self.network and self.network.bin_widths != DEFAULT_BIN_WIDTHS:
            facts += self.network.bin_widths
        if not self.is_from_cliques:
            facts += (self.groups,)
        if self.events is not None:
            facts += (list(self.events),)
        return zlib.crc32(repr((facts, method_name(method), method_settings(method))).encode())

    def analysed_part(self, recording: Recording) -> Recording:
        """The analysed units of the recording that gave this result."""
        require_recording(recording)
        if ordered_checksum(recording.source) != ordered_checksum(self.source):
            raise InputError("The result is of another recording. Pass the one that was analysed.")
        return recording.select(self.unit_ids)

    @property
    def has_gaps(self) -> bool:
        """Whether time was left out of an epoch, as not recorded."""
        return any(each.check == "binning" for each in self.cautions)

    @property
    def excluded(self) -> Mapping[UnitId, str]:
        """Units that were left out of all three epochs, and why."""
        return self.fits["task"].excluded

    @property
    def table(self) -> pd.DataFrame:
        """One row per candidate, numbered from 1: the main fields of `Assembly`, and ``failed``."""
        rows = [{**vars(each), "failed": ", ".join(each.failed)} for each in self.candidates]
        index = pd.RangeIndex(1, len(rows) + 1, name="candidate")
        named = ["name"] if any(each.name for each in self.candidates) else []
        tracked = _BEHAVIOUR_COLUMNS if any(each.behaviour for each in self.candidates) else []
        return pd.DataFrame(rows, index=index, columns=[*named, *_COLUMNS, *tracked])

    @property
    def headline(self) -> str:
        """The verdict on assemblies in one sentence."""
        if self.reason:
            return f"{self.verdict.capitalize()}: {self.reason}."
        among = f"among {plural(len(self.candidates), 'candidate group')} from the task"
        if self.groups:
            among = f"among {plural(len(self.candidates), 'named group')}"
        if self.event_kind:
            among += f", tested within {self.event_kind}s"
        if self.assemblies:
            found = plural(len(self.assemblies), "reactivated assembly", "reactivated assemblies")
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
        return "\n".join(result_lines(self))

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        names, table = short_names(self.unit_ids), self.table
        members = [", ".join(names[unit] for unit in units) for units in table["units"]]
        return str(self), table.assign(units=members)[
            ["units", "verdict", "effect", "p_value", "failed"]
        ]

    def __repr__(self) -> str:
        network = f"{self.network.headline} " if self.network else ""
        return f"<ReplayResult: {network}{self.headline}>"


def require_result(value: object, function: str, needs_current: bool = False) -> None:
    """Refuse anything but a replay result, and if asked, one whose tests are not today's."""
    if not isinstance(value, ReplayResult):
        raise InputError(f"{function} takes results of detect_replay, not {type(value).__name__}.")
    if needs_current and value.is_from_cliques:
        raise InputError(
            f"This result is from release {value.version}, whose assemblies depended on where the "
            f"bins start. Run detect_replay again, and give {function} the new result."
        )
