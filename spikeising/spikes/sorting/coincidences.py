"""Pairs whose spikes coincide more exactly than two neurons' could: a spike counted twice."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import checkpoint, kernel, map_threads, thread_count

# Kilosort looks for double-counted spikes at lags of up to half of this.
WINDOW_SECONDS = 0.001
DUPLICATE_FRACTION = 0.3
# The largest lag of the central peak, of its shoulders and of the background, in windows.
_PEAK, _SHOULDERS, _BACKGROUND = 0.5, 2.5, 5.5
# Neurons that share input, even to within 1 ms, have a peak less than twice its shoulders.
_PEAK_OVER_SHOULDERS = 2.0
_CHANCE = 1e-6
_SPIKES_PER_RUN = 200_000
# Each thread has counts of its own, which take 64 MB for 2,000 units.
_MOST_THREADS = 4


def double_counted(trains: Sequence[Floats], window: float) -> tuple[Bools, Bools]:
    """The pairs with a sharp peak of coincidences at zero lag, and those that are duplicates.

    The peak is judged against the lags just beside it, so that shared bursts and assemblies, which
    raise both alike, do not count. Duplicates share 30% of the sparser unit's spikes to within
    `window`, beyond chance.
    """
    limits = window * np.array([_PEAK, 1.0 + 1e-6, _SHOULDERS, _BACKGROUND])
    peak, in_window, to_shoulders, total = lag_counts(trains, limits)
    shoulders = (to_shoulders - peak) * _PEAK / (_SHOULDERS - _PEAK)
    i, j = np.nonzero(peak > _PEAK_OVER_SHOULDERS * shoulders)
    is_sharp = np.zeros(peak.shape, bool)
    is_sharp[i, j] = bdtrc(peak[i, j] - 1, total[i, j], _PEAK / _BACKGROUND) < _CHANCE
    sizes = np.array([len(train) for train in trains])
    excess = in_window - (total - to_shoulders) / (_BACKGROUND - _SHOULDERS)
    is_duplicate = excess > np.maximum(DUPLICATE_FRACTION * np.minimum.outer(sizes, sizes), 3)
    return is_sharp, is_duplicate


def lag_counts(trains: Sequence[Floats], limits: Floats) -> Ints:
    """For each ascending limit and each two units, the pairs of spikes at most that far apart."""
    ends = [time for train in trains if len(train) for time in (train[0], train[-1])] or [0.0]
    # Merging the trains a stretch at a time keeps the memory small.
    cuts = np.linspace(min(ends), max(ends), 2 + sum(map(len, trains)) // _SPIKES_PER_RUN)
    cuts[-1] = np.inf
    lows = np.array([train.searchsorted(cuts[:-1]) for train in trains]).T
    highs = np.array([train.searchsorted(cuts[1:] + limits[-1], "right") for train in trains]).T

    def count_runs(runs: Ints) -> Ints:
        counts = np.zeros((len(trains), len(limits), len(trains)), np.int32)
        for run in runs:
            checkpoint()
            spans = zip(trains, lows[run].tolist(), highs[run].tolist(), strict=True)
            times = np.concatenate([train[low:high] for train, low, high in spans])
            units = np.repeat(np.arange(len(trains), dtype=np.uint16), highs[run] - lows[run])
            order = np.argsort(times)
            by_unit = np.empty_like(order)
            by_unit[order] = np.arange(len(order))
            _count_lags(times[order], units[order], by_unit, cuts[run + 1], limits, counts)
        return counts

    n_parts = min(thread_count(), _MOST_THREADS, len(lows))
    parts = map_threads(count_runs, np.array_split(np.arange(len(lows)), n_parts))
    counts = np.sum(parts, axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32).swapaxes(0, 1)
    return np.asarray((counts + counts.swapaxes(1, 2)) * ~np.eye(len(trains), dtype=bool))


@kernel
def _count_lags(
    times: Floats, units: Ints, by_unit: Ints, stop: float, limits: Floats, counts: Ints
) -> None:
    """Count each spike before `stop` with those that follow it, under the first limit that fits."""
    n_first = np.searchsorted(times, stop)
    # Where each limit ends for each spike. All ends only ever move forward.
    ends = np.empty((n_first, len(limits)), np.uint32)
    for k, limit in enumerate(limits):
        end = 0
        for first in range(n_first):
            while end < len(times) and times[end] - times[first] <= limit:
                end += 1
            ends[first, k] = end
    # Unit by unit, so that the counts being added to stay in the cache.
    for first in by_unit[by_unit < n_first]:
        begin = np.uint32(first + 1)
        for k in range(len(limits)):
            row = counts[units[first], k]
            for second in range(begin, ends[first, k]):
                row[units[second]] += 1
            begin = ends[first, k]
