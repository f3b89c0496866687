"""How coarsely spike times were rounded."""

from collections.abc import Sequence

import numpy as np

from spikeising._arrays import Floats
from spikeising.spikes.intervals import Intervals

_MOST_UNITS = 20
_MOST_SPIKES = 500
_FEWEST_SPIKES = 100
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
    times = np.sort(np.concatenate(parts))[end]
    gaps = np.diff(np.unique(times.round(9)))
    if len(times) < _FEWEST_SPIKES or not len(gaps):
        return 0.0
    multiples = gaps / gaps.min()
    n_kinds = max(len(np.unique(np.round(np.diff(part) / gaps.min()))) for part in parts)
    if n_kinds < _FEWEST_DISTINCT_INTERVALS or np.mean(np.abs(multiples - multiples.round())) > 0.1:
        return 0.0
    return float(gaps.sum() / multiples.round().sum())
