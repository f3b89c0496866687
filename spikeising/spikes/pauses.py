"""When a recording was running, as far as its spikes tell."""

from collections.abc import Sequence

import numpy as np

from spikeising._arrays import Floats
from spikeising.spikes.intervals import Intervals

# The DOWN states of sleep are far shorter than this.
SHORTEST_PAUSE = 4.0
# A silence is not the brain's if the population would have fired this often in it.
EXPECTED_SPIKES = 200
# A few neurons may well fall silent together.
_FEWEST_UNITS = 5


def running_time(trains: Sequence[Floats], known: Intervals) -> Intervals:
    """From the first spike to the last, less the pauses; or the `known` time, if there is any."""
    firing = sorted(filter(len, trains), key=len, reverse=True)
    if not firing:
        return known
    span = Intervals([min(t[0] for t in firing), max(t[-1] for t in firing)])
    if known:
        return known | (span - silences(firing, span, SHORTEST_PAUSE))
    if len(firing) < _FEWEST_UNITS:
        return span
    shortest = max(SHORTEST_PAUSE, EXPECTED_SPIKES * span.duration / sum(map(len, firing)))
    return span - silences(firing, span, shortest)


def silences(trains: Sequence[Floats], during: Intervals, shortest: float) -> Intervals:
    """The stretches of over `shortest` seconds in which no unit fires. Put busy trains first."""
    silent = np.asarray(during)
    for train in trains:
        bounds = train.searchsorted(silent)
        inside = [train[low:high] for low, high in bounds[bounds[:, 0] < bounds[:, 1]]]
        edges = np.sort(np.concatenate([silent.ravel(), *inside]))
        long = np.flatnonzero(np.diff(edges) > shortest)
        gaps = np.column_stack([edges[long], edges[long + 1]])
        silent = gaps[silent.ravel().searchsorted(gaps.mean(axis=1)) % 2 == 1]
        if not len(silent):
            break
    return Intervals(silent)
