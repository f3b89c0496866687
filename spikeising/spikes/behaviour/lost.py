"""The samples in which a tracker had lost the animal."""

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising.errors import InputError
from spikeising.spikes.behaviour.signals import longest_step
from spikeising.spikes.behaviour.speed import is_known, jumps
from spikeising.spikes.intervals import Intervals

_MOST_STRAYS = 0.5
# Changes of direction per second in a camera's picture of a still animal. A wheel has hardly any.
_LEAST_JITTER = 0.5
# A sleeping rat can stay on one pixel about a hundred times as long as it does in a usual stop.
_LONGEST_REPEAT_IN_STOPS, _LONGEST_REPEAT_SECONDS = 100, 60.0


def is_stray(times: Floats, position: Floats, per_cm: float) -> Bools:
    """The samples that are NaN, or lie between two jumps and are brief or on one fixed point.

    A tracker writes such samples when it follows a reflection, or marks a loss with (0, 0).
    """
    is_lost = ~is_known(position)
    for shortest in (0.0, longest_step(times)):
        kept, places = times[~is_lost], position[~is_lost]
        if len(kept) < 2 or not (is_jump := jumps(kept, places, per_cm)).any():
            break
        first, last = _stretches(is_jump)
        moves = np.r_[0, np.cumsum(np.diff(places, axis=0).any(axis=1))]
        is_apart = (kept[last] - kept[first] < shortest) | (moves[last] == moves[first])
        is_lost[~is_lost] = np.repeat(is_apart, last - first + 1)
    n_stray_places = len(np.unique(position[is_lost & is_known(position)], axis=0))
    if n_stray_places > 2 and (
        n_stray_places > _MOST_STRAYS * len(np.unique(position[~is_lost], axis=0)) + 2
    ):
        raise InputError(
            "The position jumps about too much to be a path. Give one point on one animal in one "
            "session, and check which values are the times, and the units of time and length."
        )
    return np.asarray(is_lost)


def is_frozen(times: Floats, position: Floats, stops: Intervals, per_cm: float) -> Bools:
    """The samples in which a camera's tracker only repeats where it last saw the animal.

    The animal's `stops` tell a camera from a wheel or a virtual track. A camera's position jitters
    in most stops, whereas a wheel truly stands on one value and so is never taken to be frozen.
    A repeat counts as frozen if it far outlasts those of a usual stop, or if it ends in a jump.
    """
    known, frozen = is_known(position), np.zeros(len(times), bool)
    gap, times, position = longest_step(times), times[known], position[known]
    bounds = times.searchsorted(np.asarray(stops))
    jitter = _reversals(position, bounds) / (stops.stops - stops.starts)
    if not stops or np.median(jitter) < _LEAST_JITTER:
        return frozen
    first, last = _stretches(np.count_nonzero(np.diff(position, axis=0), axis=1) > 0)
    lengths, seconds = last - first + 1, times[last] - times[first]
    by_sample = np.repeat(seconds, lengths)
    usual = np.median([by_sample[start:stop].max(initial=0) for start, stop in bounds])
    longest = min(_LONGEST_REPEAT_IN_STOPS * usual, _LONGEST_REPEAT_SECONDS)
    ends_in_jump = np.r_[jumps(times, position, per_cm), False][last]
    frozen[known] = np.repeat((seconds > gap) & ((seconds > longest) | ends_in_jump), lengths)
    return frozen


def _stretches(is_break: Bools) -> tuple[Ints, Ints]:
    """The first and the last sample of each stretch, given the steps that part the stretches."""
    first = np.r_[0, np.flatnonzero(is_break) + 1]
    return first, np.r_[first[1:] - 1, len(is_break)]


def _reversals(position: Floats, bounds: Ints) -> Ints:
    """How often any axis changes its direction, between each first and last sample of `bounds`."""
    counts = np.zeros(len(bounds), np.int64)
    for steps in np.diff(position, axis=0).T:
        moves = np.flatnonzero(steps)
        turns = moves[1:][np.diff(np.sign(steps[moves])) != 0]
        counts += np.diff(turns.searchsorted(bounds), axis=1)[:, 0]
    return counts
