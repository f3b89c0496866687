"""How coarsely spike times were rounded."""

from collections.abc import Sequence

import numpy as np

from spikeising._arrays import Floats
from spikeising.spikes.intervals import Intervals

_MOST_UNITS = 20
_MOST_SPIKES = 500
_FEWEST_SPIKES = 100
_MOST_STEPS_IN_SHORTEST_GAP = 4
# With fewer kinds of interval the trains are periodic, which says nothing of their clock.
_FEWEST_DISTINCT_INTERVALS = 5


def time_step(trains: Sequence[Floats], during: Intervals) -> float:
    """The spacing of the grid that spike times lie on, in seconds; 0 if none shows.

    Rounding to significant digits, or to float32, is coarsest far from zero. So it is the spikes
    at that end of the intervals that are examined.
    """
    first, last = during.starts[0], during.stops[-1]
    end = slice(-_MOST_SPIKES, None) if abs(last) >= abs(first) else slice(_MOST_SPIKES)
    busiest = sorted(trains, key=len)[-_MOST_UNITS:]
    parts = [train[slice(*train.searchsorted([first, last]))][end] for train in busiest]
    # Together the units have more spikes to go by, but one finely timed unit would hide the rest.
    each_own = [_step(part, [part]) for part in parts if len(part) >= _FEWEST_SPIKES] or [0.0]
    together = _step(np.sort(np.concatenate(parts))[end], parts)
    return max(together, sorted(each_own)[len(each_own) // 2])


def _step(times: Floats, trains: Sequence[Floats]) -> float:
    gaps = np.diff(np.unique(times.round(9)))
    if len(times) < _FEWEST_SPIKES or not len(gaps):
        return 0.0
    for step in gaps.min() / np.arange(1, _MOST_STEPS_IN_SHORTEST_GAP + 1):
        n_steps = np.round(gaps / step)
        if np.mean(np.abs(gaps / step - n_steps)) < 0.05:
            n_kinds = (len(np.unique(np.round(np.diff(train) / step))) for train in trains)
            is_irregular = any(n >= _FEWEST_DISTINCT_INTERVALS for n in n_kinds)
            return float(gaps.sum() / n_steps.sum()) if is_irregular else 0.0
    return 0.0
