"""The outcome of `detect_replay`."""

import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from spikeising._display import Summarised
from spikeising._version import __version__
from spikeising.errors import InputError
from spikeising.inference.epoch_couplings import WHOLE_EPOCH_L2
from spikeising.inference.registry import as_ising_method, method_name
from spikeising.inference.result import Fit
from spikeising.inference.settings import method_settings, plain_data
from spikeising.models.pairs import Pairs
from spikeising.replay.advice import printed_lines, unstable_units
from spikeising.replay.assemblies import text
from spikeising.replay.assemblies.assembly import Assembly, Verdict, candidate_table, overlap_table
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.design import TASK, ReplayDesign
from spikeising.replay.epoch_fits import fit_epochs
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.notes import Caution, Note
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.sorting.quality import QualityFilter
from spikeising.spikes.trains import ordered_checksum
from spikeising.spikes.units import UnitId, UnitIds, short_names


@dataclass(frozen=True, eq=False, kw_only=True)
class ReplayResult(Summarised):
    """What `detect_replay` found. Printing it gives the verdicts in words.

    Its `verdict`, `detected`, `effect`, `interval`, `p_value` and `reason` are those of the
    network. The verdict on the assemblies is `assembly_verdict`.

    Attributes
    ----------
    network : NetworkReactivation
        How much of the whole network came back.
    candidates : tuple of Assembly
        Every group that was tested, the best supported first.
    assembly_reason : str or None
        Why the assemblies could not be tested, if they could not.
    cautions : tuple of Caution
        The network's cautions about the data, followed by any about the groups. `advice` has the
        ones that call for action.
    members : pandas.DataFrame
        Indexed by candidate, one row per ``unit``: its ``weight`` from 0 to 1; its
        ``contribution`` to the rise from ``cofiring_pre`` to ``cofiring_post``; its ``stability``,
        the fraction of resampled tasks in which it is a member; its rate in each epoch in Hz; and
        the sorter's ``quality`` label.
    time_course : pandas.DataFrame
        Indexed by candidate, one row per block of each rest: its ``epoch`` and ``time``, the
        group's excess ``cofiring`` per second, and its ``smoothed`` value with a 95% band.
    by_epoch : pandas.DataFrame
        With several later rests, each candidate's test in each rest, corrected over all the rows.
    states : mapping of str to States
        The binned spikes of ``"pre"``, ``"task"`` and ``"post"``, with the epochs of a role joined.
    has_usable_units : bool
        Whether there were enough units, and enough time in each role, to look for assemblies.
    mask : PairMask
        The pairs that carry no evidence, because a sorter could have confused their units.
    excluded : mapping of unit id to str
        The units that were left out of the search for assemblies, and why.
    bin_widths : tuple of float
        The widths that were pooled, in seconds. A caution names any that was too wide.
    parameters : Parameters
        The numbers with which the assemblies were found and tested.
    design : ReplayDesign
        The epochs as they were recorded, and the settings, with which controls repeat the analysis.
    quality_filter : QualityFilter or None
        The rule by which the recording's units were read.
    effect_unit : str
        The scale of the candidates' effects.
    version : str
        The release of spikeising that made the result.
    checksum : int
        A number that tells this analysis from one of other spikes, units, epochs or settings.
    """

    network: NetworkReactivation
    candidates: tuple[Assembly, ...]
    assembly_reason: Note | None
    cautions: tuple[Caution, ...]
    members: pd.DataFrame
    time_course: pd.DataFrame
    by_epoch: pd.DataFrame
    states: Mapping[str, States]
    has_usable_units: bool
    mask: PairMask
    excluded: Mapping[UnitId, str]
    bin_widths: tuple[float, ...]
    parameters: AssemblyParameters
    design: ReplayDesign
    quality_filter: QualityFilter | None
    effect_unit: str = text.EFFECT_UNIT
    version: str = __version__
    checksum: int = 0

    def __post_init__(self) -> None:
        if not self.checksum:
            design = vars(self.design) | {
                "baseline": None if self.design.baseline is None else [*self.design.baseline],
                "tasks": [[*each] for each in self.design.tasks.values()],
                "later": [[*each] for each in self.design.later.values()],
                "events": [*(self.events or ())],
                "method": (method_name(self.design.method), method_settings(self.design.method)),
                "seed": None,  # it changes no verdict beyond the noise of sampling
            }
            facts = ordered_checksum(self.source), self.unit_ids, design, asdict(self.parameters)
            checksum = zlib.crc32(json.dumps(plain_data(facts)).encode())
            vars(self)["checksum"] = zlib.crc32(self.mask.masked.tobytes(), checksum)

    @property
    def verdict(self) -> str:
        """The verdict of the `network`, such as ``"reactivation"`` or ``"not detected"``."""
        return self.network.verdict

    @property
    def detected(self) -> bool:
        """Whether the network is reactivated."""
        return self.network.detected

    @property
    def effect(self) -> float:
        """The rise of the couplings' similarity to the task."""
        return self.network.effect

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the `effect`."""
        return self.network.interval

    @property
    def p_value(self) -> float:
        """The network's p-value."""
        return self.network.p_value

    @property
    def reason(self) -> Note | None:
        """Why the network could not be tested, if it could not."""
        return self.network.reason

    @property
    def headline(self) -> str:
        """The verdict on the network in words, followed by the `assembly_headline`."""
        return f"{self.network.headline} {self.assembly_headline}"

    @property
    def advice(self) -> tuple[Caution, ...]:
        """The cautions that call for action: the network's, and then the `assembly_advice`."""
        return (*self.network.advice, *self.assembly_advice)

    @property
    def assembly_advice(self) -> tuple[Caution, ...]:
        """The cautions about groups and bin widths that could not be tested as given."""
        return tuple(each for each in self.cautions if each.check in ("groups", "bin width"))

    @property
    def assemblies(self) -> list[Assembly]:
        """The candidates that were reactivated; or without a baseline, present beyond chance."""
        return [each for each in self.candidates if each.verdict in text.FINDINGS]

    @property
    def assembly_verdict(self) -> Verdict:
        """The best verdict of any candidate; ``"untestable"`` if there is no candidate."""
        return self.candidates[0].verdict if self.candidates else "untestable"

    @property
    def assembly_headline(self) -> str:
        """The verdict on the assemblies in one sentence."""
        return text.headline(
            self.assembly_reason,
            len(self.assemblies),
            len(self.candidates),
            are_named=bool(self.groups),
            event_kind=self.event_kind,
            has_baseline=self.design.baseline is not None,
            finder=self.design.candidates,
        )

    @property
    def overlaps(self) -> pd.DataFrame:
        """One row for each two assemblies that share ``units``, numbered ``first`` and ``second``.

        The numbers are those of the `table`. A row in which ``is_duplicate`` is true instead gives
        a near-duplicate, as ``second``, and the assembly that it repeats.
        """
        return overlap_table(self.candidates)

    @property
    def assembly_share(self) -> float:
        """The fraction of the network's `effect` that comes from pairs within the assemblies.

        It is NaN unless the network is reactivated. The assemblies were chosen for their rise, so
        the fraction is somewhat too large if they barely pass.
        """
        return self._within_assemblies[0]

    @cached_property
    def _within_assemblies(self) -> tuple[float, float]:
        """The assemblies' fraction of the network's effect, and their fraction of its pairs."""
        if not self.detected:
            return np.nan, np.nan
        parts, units = self.network.couplings["contribution"].values, self.network.unit_ids
        is_within = np.zeros(parts.shape, bool)
        for assembly in self.assemblies:
            is_member = np.array([unit in assembly.units for unit in units])
            is_within |= np.outer(is_member, is_member)
        share = np.nansum(parts[is_within]) / np.nansum(parts)
        return float(share), float(is_within[~np.isnan(parts)].mean())

    @property
    def assembly_summary(self) -> list[str]:
        """Sentences on the assemblies' effects, shared units and part of the network."""
        names = short_names([*self.unit_ids, *self.excluded])
        rows = self.overlaps.query("not is_duplicate")[["first", "second", "units"]].to_numpy()
        sentences = [text.effect_scale()] if self.assemblies and self.is_repeatable else []
        sentences += [text.overlap(a, b, [names[unit] for unit in units]) for a, b, units in rows]
        if n := sum(each.verdict == text.NEAR_DUPLICATE for each in self.candidates):
            sentences.append(text.near_duplicates(n))
        if self.assemblies and self.detected:
            sentences.append(text.share_of_network(len(self.assemblies), *self._within_assemblies))
        return sentences

    @property
    def table(self) -> pd.DataFrame:
        """One row per candidate, numbered from 1: the main fields of `Assembly`, and ``failed``."""
        return candidate_table(self.candidates)

    @cached_property
    def fits(self) -> Mapping[str, Fit]:
        """The result's method fitted to the whole `states` of each role, on first use.

        These are models to inspect, whose open settings suit a whole epoch. The verdicts rest on
        fits to pieces of equal length, whose mean is in ``network.couplings``. There are no fits
        without usable units.
        """
        if not self.has_usable_units:
            return {}
        method = as_ising_method(self.design.method, WHOLE_EPOCH_L2)
        return fit_epochs(self.states, method, self.excluded, self.seed)

    @property
    def is_repeatable(self) -> bool:
        """Whether this release has the procedure that made the result."""
        return isinstance(self.parameters, AssemblyParameters)

    @property
    def unit_ids(self) -> UnitIds:
        """The units among which assemblies were sought."""
        return self.states[TASK].unit_ids

    @property
    def pairs(self) -> Pairs:
        """The pairs of those units, with the `mask`."""
        return Pairs(self.unit_ids).without(self.mask.masked)

    @property
    def masking(self) -> str:
        """The masked pairs in words, with what the masking could not do."""
        return text.masking(self.mask, self.mask_electrodes)

    @property
    def bin_width(self) -> float:
        """The width of the bins of the `states`, in seconds."""
        return self.states[TASK].bin_width or 0.0

    @property
    def epochs(self) -> dict[str, Intervals]:
        """The time that was analysed as ``"pre"``, ``"task"`` and ``"post"``."""
        return {role: each.binning.intervals for role, each in self.states.items() if each.binning}

    @property
    def later(self) -> dict[str, Intervals]:
        """The later rests by name, if there were several."""
        rests = self.design.later
        return {name: Intervals(each) for name, each in rests.items()} if len(rests) > 1 else {}

    @property
    def has_gaps(self) -> bool:
        """Whether time was left out of an epoch, as not recorded."""
        return any(each.check == "binning" for each in self.cautions)

    @property
    def source(self) -> int | None:
        """The recording's checksum."""
        return self.states[TASK].source

    @property
    def min_spikes(self) -> int:
        """The spikes that a member needed in the tasks, and in the rests together."""
        return self.parameters.min_spikes

    @property
    def mask_electrodes(self) -> bool:
        """Whether pairs other than duplicates could be masked."""
        return self.design.mask_electrodes

    @property
    def seed(self) -> int:
        """Pass this as `rng` to repeat the analysis."""
        return self.design.seed

    @property
    def groups(self) -> tuple[UnitIds, ...] | None:
        """The groups that were named, if any."""
        return self.design.groups

    @property
    def sleep_state(self) -> str | None:
        """The state within which the rests were compared, if sleep was scored."""
        return self.design.sleep_state

    @property
    def event_kind(self) -> str | None:
        """``"burst"`` or ``"event"`` if the rests were compared within events."""
        return self.design.event_kind

    @property
    def events(self) -> Intervals | None:
        """The events within which the rests were compared. ``network.events`` has their scores."""
        return self.design.events

    def analysed_part(self, recording: Recording) -> Recording:
        """Return the analysed units of the recording that gave this result."""
        require_recording(recording)
        if ordered_checksum(recording.source) != ordered_checksum(self.source):
            raise InputError("The result is of another recording. Pass the one that was analysed.")
        return recording.select(self.unit_ids)

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield f"{self.network}\n\n{text.QUESTION} {self.assembly_headline}"
        names = short_names([*self.unit_ids, *self.excluded])
        members = self.members.assign(unit=self.members["unit"].map(names))
        for number, each in enumerate(self.candidates, 1):
            yield from text.candidate_lines(
                number,
                vars(each) | {"failed": ", ".join(each.failed)},
                members.loc[[number]],
                self.by_epoch[self.by_epoch.index == number].to_dict("records"),
                is_named=bool(self.groups),
                has_test=not self.assembly_reason,
                effect_unit=self.effect_unit,
                has_baseline=self.design.baseline is not None,
            )
        yield from self.assembly_summary
        in_assemblies = tuple(dict.fromkeys(u for each in self.assemblies for u in each.units))
        if unstable := unstable_units(self.cautions, in_assemblies):
            yield text.unstable_members([names[unit] for unit in unstable])
        if not (self.assembly_reason or self.assemblies):
            yield text.NOT_ABSENCE
        n_near_misses = sum(each.verdict == text.NOT_GROUP_WIDE for each in self.candidates)
        if n_near_misses and not self.groups:
            yield text.near_misses(n_near_misses)
        yield from printed_lines(self.assembly_advice)
        if self.has_usable_units:
            yield text.analysed(len(self.unit_ids), self.bin_widths or [self.bin_width], self.seed)
        if self.masking not in self.network.notes:
            yield self.masking
        if self.excluded:
            yield text.left_out([names[unit] for unit in self.excluded])
        yield from text.prefix_lines(self.unit_ids[0], names[self.unit_ids[0]])

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        names, table = short_names(self.unit_ids), self.table
        if not self.groups:
            table = table.iloc[: len(self.assemblies)]
        members = [", ".join(names[unit] for unit in units) for units in table["units"]]
        shown = ["units", "verdict", "effect", "effect_low", "effect_high", "p_value"]
        lines = [self.network.headline, self.assembly_headline, *printed_lines(self.advice)]
        return "\n".join(lines), table.assign(units=members)[shown]

    def __repr__(self) -> str:
        return f"<ReplayResult: {self.headline}>"


def require_result(
    value: object, function: str, needs_units: bool = False, needs_design: bool = False
) -> None:
    """Refuse anything but a replay result, and a result that lacks what the `function` needs."""
    if not isinstance(value, ReplayResult):
        raise InputError(
            f"{function} takes results of detect_replay, not {type(value).__name__}. Run "
            "detect_replay, and pass its result."
        )
    if needs_units and not value.has_usable_units:
        raise InputError(
            f"{function} needs the units of the search for assemblies, and there are none. "
            f"{value.assembly_headline}"
        )
    if needs_design and not value.is_repeatable:
        raise InputError(
            f"{function} repeats an analysis, but this result is from release {value.version}, "
            "whose procedure was different. Run detect_replay again, and pass its result."
        )
