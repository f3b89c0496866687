"""The times at which enough members of a group fire together."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from spikeising._arrays import Floats
from spikeising.spikes.binned.events import n_firing
from spikeising.spikes.binned.grid import Grid
from spikeising.spikes.intervals import Intervals

WINDOW = 0.05
STEPS_PER_WINDOW = 5


def joint_events(trains: Sequence[Floats], during: Intervals) -> Floats:
    """Return the `Activation.event_times` of some members, by the default settings."""
    step = WINDOW / STEPS_PER_WINDOW
    if not (during := during.at_least(2 * step)):
        return np.zeros(0)
    times = Grid.over(during, step, "The epoch").bin_times() + step / 2
    is_joint = n_firing(trains, times, WINDOW) >= enough_members(len(trains))
    return (windows_around(times[is_joint], WINDOW) & during).centres


def enough_members(n_members: int) -> int:
    """Return how many members make an event: half of them, and at least three."""
    return min(n_members, max(3, ceil(n_members / 2)))


def windows_around(centres: Floats, width: float) -> Intervals:
    """Return the windows around some times, merged where they overlap."""
    return Intervals(np.column_stack([centres - width / 2, centres + width / 2]))
