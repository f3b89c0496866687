"""Which units, pairs, epochs and bin widths have enough data for the network test."""

from collections.abc import Mapping
from itertools import compress, product

import numpy as np

from spikeising._arrays import Bools, Ints
from spikeising.models.pairs import Pairs
from spikeising.replay.design import (
    ReplayDesign,
    sparse_units,
    spike_counts,
)
from spikeising.replay.event_rests import EventRests
from spikeising.replay.network.areas import Areas
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.spikes.binned.states import States
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import PairMask

FEWEST_SPIKES = 10
_FEWEST_UNITS = 8
# Beyond one for each unit, which its own term takes up.
_FEWEST_SPARE_PAIRS = 15
# Of a unit's later rate.
_NEARLY_SILENT = 0.1


class Selection:
    """What the network test compares.

    Attributes
    ----------
    blocks : mapping of epoch to Blocks
    excluded : mapping of unit id to str
    notes : list of str
    reason : str or None
        Why there can be no test. The attributes below are then empty, or missing.
    tasks, rests : list of str
        The epochs that can be used. The first rest is pre.
    rows : list of (task, later rest)
        Those to test.
    recording : Recording
        The units that are kept, with any lag between the areas taken out.
    mask : PairMask
    pairs : (ndarray, ndarray)
        The two units of each pair that counts.
    widths : list of float
    """

    mask: PairMask
    pairs: tuple[Ints, Ints]
    recording: Recording

    def __init__(
        self,
        recording: Recording,
        design: ReplayDesign,
        areas: Areas,
        states: Mapping[str, States],
        event_rests: EventRests,
    ) -> None:
        self.design, self.areas, self.states = design, areas, states
        self.event_rests = event_rests
        compared = {**states, **{name: each.states for name, each in self.event_rests.items()}}
        self.blocks = {name: Blocks.of(each) for name, each in compared.items()}
        wanted = set(compress(recording.unit_ids, areas.first | areas.second))
        too_few = sparse_units(compared, FEWEST_SPIKES, design.tasks, design.rests)
        self.excluded = {unit: reason for unit, reason in too_few.items() if unit in wanted}
        self.is_kept = np.array([u in wanted and u not in too_few for u in recording.unit_ids])
        self.notes = [areas.note] if areas.note else []
        self.tasks: list[str] = []
        self.rests: list[str] = []
        self.rows: list[tuple[str, str]] = []
        self.widths: list[float] = []
        self.reason = (
            self._too_few_units()
            or self._choose_epochs()
            or self._choose_pairs(recording)
            or self._choose_widths()
        )

    def nearly_silent_before(self, rests: list[str]) -> Bools:
        """Whether each unit has under a tenth of its later rate in the first rest."""
        before, *later = (spike_counts(self.states[k]) / self.states[k].duration for k in rests)
        return np.asarray(before < _NEARLY_SILENT * np.mean(later, axis=0))

    def _too_few_units(self) -> str | None:
        if self.is_kept.sum() >= _FEWEST_UNITS:
            return None
        return (
            f"it needs {_FEWEST_UNITS} units with {FEWEST_SPIKES} spikes both in the task and at "
            f"rest, and has only {self.is_kept.sum()} of {len(self.is_kept)}"
        )

    def _choose_epochs(self) -> str | None:
        design, too_few_events = self.design, self.event_rests.too_few
        unusable = {
            k: why for k in self.states if (why := self._unusable(k) or too_few_events.get(k))
        }
        for role in (design.rests[:1], design.tasks, design.rests[1:]):
            if set(role) <= unusable.keys():
                return unusable[role[0]]
        self.tasks, self.rests = (
            [name for name in role if name not in unusable] for role in (design.tasks, design.rests)
        )
        rows = [*product(design.tasks, design.rests[1:])]
        early = [row for row in rows if self._ends_before(*row)]
        early = early if len(early) < len(rows) else []  # in a control, all do
        self.rows = [row for row in rows if row not in early and unusable.keys().isdisjoint(row)]
        self.notes += [f"Not tested: {reason}." for reason in unusable.values()]
        self.notes += [f"Not tested: {post} comes before {task}." for task, post in early]
        return None

    def _ends_before(self, task: str, rest: str) -> bool:
        return bool(self.blocks[rest].intervals.stops[-1] <= self.blocks[task].starts[0] + 1)

    def _unusable(self, name: str) -> str | None:
        """The reason, if an epoch is too short, or is a rest in which most units never fire."""
        states, n_kept = self.states[name], self.is_kept.sum()
        if reason := self.design.too_short(name, states):
            return reason
        n_firing = np.count_nonzero(spike_counts(states)[self.is_kept])
        if name in self.design.rests and n_firing < n_kept / 2:
            return f"only {n_firing} of its {n_kept} units fire at all in {name}"
        return None

    def _choose_pairs(self, recording: Recording) -> str | None:
        units = tuple(compress(recording.unit_ids, self.is_kept))
        self.recording = self.areas.aligned(recording).select(units)
        self.mask = self.design.mask(recording, units, self.states)
        apart = ~self.areas.pairs[np.ix_(self.is_kept, self.is_kept)]
        pairs = Pairs(units).without(self.mask.masked | apart)
        i, j = (each[pairs.listed(pairs.usable)] for each in pairs.index)
        self.pairs = i, j
        if len(i) < (needed := len(units) + _FEWEST_SPARE_PAIRS):
            return f"only {len(i)} pairs of its {len(units)} units count, not {needed}"
        return None

    def _choose_widths(self) -> str | None:
        in_bins = [self.blocks[k] for k in (*self.tasks, *self.rests) if k not in self.event_rests]
        wanted = sorted(self.design.bin_widths)
        self.widths = [w for w in wanted if all(each.hold(w) for each in in_bins)]
        return None if self.widths else "the bins are too wide for the epochs or their intervals"
