"""Pairs whose spikes coincide more exactly than two neurons' could: a spike counted twice."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import kernel

# Kilosort looks for double-counted spikes at lags of up to half of this.
WINDOW_SECONDS = 0.001
DUPLICATE_FRACTION = 0.3
# The largest lag of the central peak, of its shoulders and of the background, in windows.
_PEAK, _SHOULDERS, _BACKGROUND = 0.5, 2.5, 5.5
# Neurons that share input, even to within 1 ms, have a peak less than twice its shoulders.
_PEAK_OVER_SHOULDERS = 2.0
_CHANCE = 1e-6
_SPIKES_PER_RUN = 200_000


def double_counted(trains: Sequence[Floats], window: float = WINDOW_SECONDS) -> tuple[Bools, Bools]:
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
    counts = np.zeros((len(limits), len(trains), len(trains)), np.int32)
    ends = [time for train in trains if len(train) for time in (train[0], train[-1])] or [0.0]
    # Merging the trains a stretch at a time keeps the memory small.
    cuts = np.linspace(min(ends), max(ends), 2 + sum(map(len, trains)) // _SPIKES_PER_RUN)
    cuts[-1] = np.inf
    lows = np.array([train.searchsorted(cuts[:-1]) for train in trains]).T
    highs = np.array([train.searchsorted(cuts[1:] + limits[-1], "right") for train in trains]).T
    for low, high, stop in zip(lows, highs, cuts[1:], strict=True):
        times = np.concatenate([t[a:b] for t, a, b in zip(trains, low, high, strict=True)])
        units, order = np.repeat(np.arange(len(trains)), high - low), np.argsort(times)
        _count_lags(times[order], units[order], stop, limits, counts)
    counts = counts.cumsum(axis=0, dtype=np.int32)
    return np.asarray(counts + counts.transpose(0, 2, 1))


@kernel
def _count_lags(times: Floats, units: Ints, stop: float, limits: Floats, counts: Ints) -> None:
    """Count each spike before `stop` with those that follow it, under the first limit that fits."""
    for first in range(np.searchsorted(times, stop)):
        limit = 0
        for second in range(first + 1, len(times)):
            lag = times[second] - times[first]
            if lag > limits[-1]:
                break
            while lag > limits[limit]:
                limit += 1
            counts[limit, units[first], units[second]] += units[first] != units[second]
