"""The data of an analysis, made once: its epochs by role, their blocks and events, and the mask."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import product
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.errors import collected_warnings, option, silenced_warnings
from spikeising.replay import text
from spikeising.replay.design import (
    BASELINE,
    LATER,
    SLACK_SECONDS,
    TASK,
    ReplayDesign,
    Times,
    bin_widths_for,
)
from spikeising.replay.events import RestEvents, event_strength, sparse_trains, with_events
from spikeising.replay.notes import Caution, Note, UntestableError
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.parameters import FEWEST_SPIKES, Parameters
from spikeising.replay.shared_work import SharedWork
from spikeising.replay.sleep import in_one_state
from spikeising.spikes.binned.binning import event_states
from spikeising.spikes.binned.disjoint import require_disjoint
from spikeising.spikes.binned.states import States, share_their_ones
from spikeising.spikes.bursts import LONGEST_SEARCH, bursts_in
from spikeising.spikes.epochs import UnknownEpochError
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.resolution import time_step
from spikeising.spikes.sorting.masking import DoubleCounted, PairMask, mask_pairs
from spikeising.spikes.units import UnitId, UnitIds

# Of an epoch. A brief pause of the recording needs no action.
_MUCH_LEFT_OUT = 0.1


@dataclass(frozen=True, eq=False)
class Epoch:
    """One task or rest.

    Attributes
    ----------
    name : str
    given : str or Intervals
        The epoch as the design has it.
    states : States
        All the units, in bins of the narrowest width.
    events : RestEvents or None
        A rest's events, if the rests are compared within events and this rest has enough.
    too_short, too_few_events : Note or None
        Why the epoch cannot be tested, if it cannot.
    """

    name: str
    given: Times
    states: States
    events: RestEvents | None = None
    too_short: Note | None = None
    too_few_events: Note | None = None

    @property
    def time(self) -> Intervals:
        """The time that was recorded, with any partial bins and the time between events."""
        return _recorded_time(self.states)

    @cached_property
    def blocks(self) -> Blocks:
        """The blocks of time from whose spread the errors come; with events, blocks of those."""
        return self.events.blocks if self.events else Blocks.of(self.states)

    @property
    def reason(self) -> Note | None:
        """Why the epoch cannot be tested, if it cannot."""
        return self.too_short or self.too_few_events

    def fits_bin_width(self, bin_width: float) -> bool:
        """Whether the epoch's intervals hold enough bins of this width. Events take any width."""
        return self.events is not None or self.blocks.fits_bin_width(bin_width)


class Comparisons(NamedTuple):
    """The pairs of a task and a later rest that can be tested, and a note on each one left out."""

    baseline: Epoch | None
    tasks: list[Epoch]
    later: list[Epoch]
    pairs: list[tuple[Epoch, Epoch]]
    notes: list[Note]

    @property
    def rests(self) -> list[Epoch]:
        """Any baseline, and then the later rests."""
        return [self.baseline, *self.later] if self.baseline else self.later


class Prepared:
    """A recording, cut into the epochs of a design. Every analysis starts from one.

    Parameters
    ----------
    recording : Recording
    design : ReplayDesign
    parameters : Parameters, optional
    shared : SharedWork, optional
        What other analyses of these spikes have already worked out.
    double_counted : DoubleCounted, optional
        The pairs that share spikes, if they are known and need not be looked for again.

    Attributes
    ----------
    baseline : Epoch or None
    tasks, later : list of Epoch
    events : Intervals or None
        The events of all the rests, if the design asks for events. Bursts have one threshold.
    cautions : list of Caution
        The warnings from reading and binning, and any about the events.
    """

    def __init__(
        self,
        recording: Recording,
        design: ReplayDesign,
        parameters: Parameters | None = None,
        shared: SharedWork | None = None,
        double_counted: DoubleCounted | None = None,
    ) -> None:
        self.recording, self.design = recording, design
        self.parameters, self.shared = parameters or Parameters(), shared or SharedWork()
        self._double_counted = double_counted

        # The narrowest bins decide which time was recorded, and where the blocks lie.
        with collected_warnings() as warnings:
            states = {name: self._binned(given) for name, given in design.epochs.items()}
        require_disjoint(states)
        share_their_ones(states.values())
        self.rest_time = reduce(or_, (_recorded_time(states[name]) for name in design.rests))
        self.events = self._events()
        self._first_strength: float | None = None

        self.baseline = None
        if design.baseline is not None:
            self.baseline = self._rest(BASELINE, design.baseline, states[BASELINE])
        self.tasks = [self._task(name, given, states[name]) for name, given in design.tasks.items()]
        self.later = [self._rest(name, given, states[name]) for name, given in design.later.items()]
        self.cautions = [
            *(Caution("reading", note) for note in recording.notes),
            *(Caution("binning", warning) for warning in warnings),
            *(self._much_left_out(states) if warnings else ()),
            *(
                Caution.of(text.weak_events(rest.name))
                for rest in self.rests
                if rest.events and not rest.events.raise_the_firing
            ),
        ]

    def _much_left_out(self, states: Mapping[str, States]) -> Iterator[Caution]:
        """Yield a caution if a large part of any epoch was not recorded."""
        lost = {
            name: 1 - _recorded_time(states[name]).duration / self.recording.during(given).duration
            for name, given in self.design.epochs.items()
        }
        if much := {name: fraction for name, fraction in lost.items() if fraction > _MUCH_LEFT_OUT}:
            yield Caution.of(text.much_left_out(much, self.recording.observed is not None))

    @property
    def rests(self) -> list[Epoch]:
        """Any baseline, and then the later rests."""
        return [self.baseline, *self.later] if self.baseline else self.later

    @property
    def epochs(self) -> list[Epoch]:
        """Any baseline, the tasks and the later rests."""
        return [*filter(None, [self.baseline]), *self.tasks, *self.later]

    @cached_property
    def joined(self) -> tuple[Epoch, Epoch]:
        """All the tasks as one epoch, and all the later rests as another."""
        design = self.design.joined(self.recording)
        task, later = design.tasks[TASK], design.later[LATER]
        with silenced_warnings():  # they have been given for the parts
            if len(self.tasks) == 1:
                joined_task = replace(self.tasks[0], name=TASK)
            else:
                joined_task = self._task(TASK, task, self._binned(task))
            if len(self.later) == 1:
                return joined_task, replace(self.later[0], name=LATER)
            return joined_task, self._rest(LATER, later, self._binned(later))

    def bursts(self, population: Recording) -> Intervals:
        """Return some units' bursts, with one threshold for all rests; none in very long ones."""
        if self.rest_time.duration > LONGEST_SEARCH:
            return Intervals()
        find = partial(bursts_in, population.trains, self.rest_time)
        return self.shared.cached(find, population, self.rest_time, "bursts")

    @cached_property
    def time_step(self) -> float:
        """The step in seconds to which the spike times are rounded; 0 if none shows."""
        return time_step(self.recording.trains, self.rest_time)

    @cached_property
    def active_units(self) -> UnitIds:
        """The units that fire enough in the tasks and in the rests for any statement about them."""
        tasks, rests = ([epoch.states for epoch in role] for role in (self.tasks, self.rests))
        sparse = sparse_units(tasks, rests, self.design.min_spikes or FEWEST_SPIKES)
        return tuple(unit for unit in self.recording.unit_ids if unit not in sparse)

    def with_design(self, design: ReplayDesign) -> "Prepared":
        """Return the same spikes under another design, without giving their warnings again."""
        with silenced_warnings():
            return Prepared(
                self.recording, design, self.parameters, self.shared, self._double_counted
            )

    def states_at(self, epoch: Epoch, bin_width: float) -> States:
        """Return an epoch's states in bins of any width."""
        if bin_width == epoch.states.bin_width:
            return epoch.states
        with silenced_warnings():
            return self.shared.states(self.recording, bin_width, epoch.given)

    def mask(self, units: UnitIds) -> PairMask:
        """Return the pairs of some units that a sorter could have confused, in these epochs."""
        during = reduce(or_, (epoch.states.intervals for epoch in self.epochs))
        kept = self.recording.select(units)
        found = self._double_counted or self.shared.double_counted(self.recording, kept, during)
        return mask_pairs(kept, found, self.design.mask_distance, not self.design.mask_electrodes)

    def comparisons(
        self, unusable: Iterable[tuple[Epoch, Note]] = (), needs_baseline: bool = True
    ) -> Comparisons:
        """Return what can be compared with the baseline, or raise `UntestableError`.

        `unusable` adds an analysis's own reasons against some epochs. A rest is not compared with
        a task that follows it, unless every rest precedes every task, as in a control.
        """
        if needs_baseline and self.baseline is None:
            raise UntestableError(text.no_baseline())
        own = dict(unusable)
        found = {
            each: each.too_short or own.get(each) or each.too_few_events for each in self.epochs
        }
        reasons = {epoch: reason for epoch, reason in found.items() if reason}
        for role in ([*filter(None, [self.baseline])], self.tasks, self.later):
            if role and all(epoch in reasons for epoch in role):
                raise UntestableError(reasons[role[0]])
        tasks = [epoch for epoch in self.tasks if epoch not in reasons]
        later = [epoch for epoch in self.later if epoch not in reasons]
        every_pair = list(product(self.tasks, self.later))
        early = [
            (task, rest)
            for task, rest in every_pair
            if rest.time.stops[-1] <= task.time.starts[0] + SLACK_SECONDS
        ]
        if early == every_pair:
            early = []
        left_out = [*reasons.values(), *(text.early_rest(t.name, rest.name) for t, rest in early)]
        pairs = [pair for pair in product(tasks, later) if pair not in early]
        if not pairs:
            raise UntestableError(left_out[0])
        return Comparisons(self.baseline, tasks, later, pairs, [*map(text.not_tested, left_out)])

    def _binned(self, given: Times) -> States:
        return self.shared.states(self.recording, min(self.design.bin_widths), given)

    def _events(self) -> Intervals | None:
        if self.design.event_kind is None:
            return None
        if self.design.events is None:
            return bursts_in(self.recording.trains, self.rest_time)
        return self.design.events.within(self.rest_time)

    def _task(self, name: str, given: Times, states: States) -> Epoch:
        too_short = too_short_for(name, states, self.parameters.min_task_seconds)
        return Epoch(name, given, states, too_short=too_short)

    def _rest(self, name: str, given: Times, states: States) -> Epoch:
        too_short = too_short_for(name, states, self.parameters.min_rest_seconds)
        rest = Epoch(name, given, states, too_short=too_short)
        if self.events is None:
            return rest
        own, least = self.events.within(rest.time), self.parameters.min_events
        if len(own) < least:
            reason = text.few_events(name, len(own), str(self.design.event_kind), least)
            return replace(rest, too_few_events=reason)
        strength = event_strength(self._sparse_trains, rest.time, own, self.parameters)
        self._first_strength = self._first_strength or strength
        in_events = event_states(self.recording, rest.time, own)
        events = RestEvents(in_events, Blocks.of(in_events), strength / self._first_strength)
        return replace(rest, events=events)

    @cached_property
    def _sparse_trains(self) -> list[Floats]:
        return sparse_trains(self.recording, self.rest_time)


def design_for(
    recording: Recording,
    pre: Any = BASELINE,
    task: Any = TASK,
    post: Any = LATER,
    *,
    sleep_state: str = "auto",
    events: Any = None,
    **settings: Any,
) -> ReplayDesign:
    """Return the design of a user's arguments, with its sleep state and its events settled."""
    require_recording(recording)
    design = ReplayDesign.of(pre, task, post, **settings)
    _require_baseline_epoch(recording, pre)
    design = in_one_state(design, recording, sleep_state)
    if settings.get("bin_widths") is None:
        times = filter(None, map(recording.during, design.epochs.values()))
        step = max((time_step(recording.trains, each) for each in times), default=0.0)
        design = replace(design, bin_widths=bin_widths_for(step))
    return with_events(design, recording, events)


def _require_baseline_epoch(recording: Recording, pre: Any) -> None:
    try:
        if isinstance(pre, str) and recording.epochs:
            recording.during(pre)
    except UnknownEpochError as error:
        advice = f"If there was no rest before the task, give {option('pre', None)}."
        raise UnknownEpochError(f"{error} {advice}") from None


def too_short_for(name: str, states: States, least_seconds: float) -> Note | None:
    """Return the reason, if an epoch lasts less than a test needs."""
    if states.duration >= least_seconds - SLACK_SECONDS:
        return None
    return text.short_epoch(name, states.duration, least_seconds)


def spike_counts(states: States) -> Ints:
    """Return each unit's number of spikes in the bins, shape (n_units,)."""
    assert states.binning is not None
    return states.binning.binned_spikes


def sparse_units(
    tasks: Sequence[States], rests: Sequence[States], min_spikes: int
) -> dict[UnitId, str]:
    """Return the units with too few spikes in the tasks or in the rests, each with the reason.

    The rests count together, so that a unit may be silent before the task.
    """
    excluded = {}
    for epochs in (rests, tasks):
        counts = np.sum([spike_counts(each) for each in epochs], axis=0)
        for k in np.flatnonzero(counts < min_spikes):
            excluded[epochs[0].unit_ids[k]] = text.few_spikes(counts[k], epochs is rests)
    return excluded


def _recorded_time(states: States) -> Intervals:
    assert states.binning is not None
    return states.binning.intervals
