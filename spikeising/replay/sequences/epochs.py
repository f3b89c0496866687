"""One epoch's events, scored against a map; and the evidence that they replay it."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil

import numpy as np

from spikeising._arrays import Floats
from spikeising.replay.notes import Note
from spikeising.replay.prepare import Epoch
from spikeising.replay.sequences import share, text
from spikeising.replay.sequences.events import Event
from spikeising.replay.sequences.models import EventModels
from spikeising.replay.sequences.order import EpochOrder
from spikeising.spikes.units import positions
from spikeising.stats.contrast import Contrast, change
from spikeising.stats.evidence import Evidence, Guard

_EVENTS_PER_BLOCK, _MOST_BLOCKS = 3, 30


class ScoredEpoch:
    """The events of an epoch in which enough of a map's units fire.

    Attributes
    ----------
    n_events : int
        The number of all the epoch's events.
    bounds : ndarray, shape (n_tested, 2)
    events : list of Event
    """

    def __init__(
        self, epoch: Epoch, bounds: Floats, events: Sequence[Event], models: EventModels
    ) -> None:
        self.name, self.epoch, self.models = epoch.name, epoch, models
        parameters, n_units = models.parameters, len(models.task_map.unit_ids)
        self._least = max(parameters.min_cells, ceil(parameters.min_participation * n_units - 1e-9))
        tested = [k for k, each in enumerate(events) if len(each.cells) >= self._least]
        self.bounds, self.events = bounds[tested], [events[k] for k in tested]
        self.n_events, self._all = len(events), (bounds, events)

    def on(self, part: EventModels) -> "ScoredEpoch":
        """Return the same events, with only the units of a part of the map."""
        unit_ids, (bounds, events) = self.models.task_map.unit_ids, self._all
        index = np.full(len(unit_ids), -1)
        index[positions(unit_ids, part.task_map.unit_ids)] = range(len(part.task_map.unit_ids))
        own = [(index[each.cells], each.times) for each in events]
        kept = [Event(cells[cells >= 0], times[cells >= 0]) for cells, times in own]
        return ScoredEpoch(self.epoch, bounds, kept, part)

    @property
    def reason(self) -> Note | None:
        """Why the epoch as a whole cannot be tested, if it cannot."""
        needed = self.models.parameters.min_events
        if self.epoch.reason or len(self.events) >= needed:
            return self.epoch.reason
        return text.few_tested(self.name, len(self.events), self._least, needed)

    @cached_property
    def order(self) -> EpochOrder:
        """The scores, in blocks of equally many consecutive events."""
        n = len(self.events)
        blocks = np.arange(n) * min(max(n // _EVENTS_PER_BLOCK, 1), _MOST_BLOCKS) // n
        return EpochOrder(self.name, self.models, self.events, blocks)

    @cached_property
    def sensitivity(self) -> float:
        """The mean excess order that replays would have in these events."""
        return share.sensitivity(self.order)

    @property
    def share(self) -> Contrast:
        """The share of all the events that are replays. Those with too few cells count as none."""
        return self.order.beyond_groups * (len(self.events) / self.n_events / self.sensitivity)

    @property
    def scale_error(self) -> float:
        """The factor by which the share may be off, if real replays are clearer or fainter."""
        parameters = self.models.parameters
        factor = self.sensitivity**-parameters.sensitivity_error
        return float(max(factor, parameters.min_scale_error))

    @cached_property
    def size(self) -> Floats:
        """The tested events' mean duration, spread of times, and number of cells."""
        spread = np.mean([each.times.std() for each in self.events])
        n_cells = np.mean([len(each.cells) for each in self.events])
        return np.array([np.diff(self.bounds).mean(), spread, n_cells])


def evidence_for(baseline: ScoredEpoch | None, later: ScoredEpoch) -> Evidence:
    """Return the share of replay in an epoch, or its rise from a baseline, with the guards.

    The events must also be more ordered than shuffles of their times are.

    Longer and fuller events show the same replay more clearly, about as the square of their size.
    So the later excess order must also exceed the baseline's, multiplied by

        max(d², s², 1) · max(strength, n², 1).

    Here d, s and n are the ratios of the events' duration, spread of times and number of cells.
    """
    after, shuffles = later.share, Guard(later.order.beyond_shuffles)
    if baseline is None:
        return Evidence(Contrast(0.0, {}), after, after, {"shuffles": shuffles})

    assert later.epoch.events is not None
    sizes, before = (len(baseline.events), len(later.events)), baseline.share
    duration, spread, n_cells = (later.size / baseline.size.clip(1e-300)) ** 2
    factor = max(duration, spread, 1) * max(later.epoch.events.strength, n_cells, 1)
    expected = baseline.order.beyond_groups * float(factor)
    guards = {
        "beyond_size": Guard(change(expected, later.order.beyond_groups, sizes), is_two_sided=True),
        "order": Guard(after, is_two_sided=True),
        "shuffles": shuffles,
    }
    return Evidence(before, after, change(before, after, sizes), guards)
