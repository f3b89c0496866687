"""Pairs whose spikes coincide more exactly than two neurons' could: a spike counted twice."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import checkpoint, kernel, map_threads, thread_count
from spikeising.spikes.stretches import Stretches

# Kilosort looks for double-counted spikes at lags of up to half of this.
WINDOW_SECONDS = 0.001
DUPLICATE_FRACTION = 0.3
# The largest lag of the central peak, of its shoulders and of the background, in windows.
_PEAK, _SHOULDERS, _BACKGROUND = 0.5, 2.5, 5.5
# Neurons that share input, even to within 1 ms, have a peak less than twice its shoulders.
_PEAK_OVER_SHOULDERS = 2.0
_CHANCE = 1e-6
# Two neurons' counts share their slow changes, but far less of those from one bin to the next.
_DUPLICATE_CORRELATION = 0.5
_SPIKES_PER_RUN = 200_000
# Each thread has counts of its own, which take 64 MB for 2,000 units.
_MOST_THREADS = 4
_MOST_LIMITS = 4


def double_counted(trains: Sequence[Floats], window: float) -> tuple[Bools, Bools]:
    """The pairs with a sharp peak of coincidences at zero lag, and those that are duplicates.

    The peak is judged against the lags just beside it, so that shared bursts and assemblies, which
    raise both alike, do not count. Duplicates share 30% of the sparser unit's spikes to within
    `window`, beyond chance.
    """
    limits = window * np.array([_PEAK, 1.0 + 1e-6, _SHOULDERS, _BACKGROUND])
    sizes = np.array([len(train) for train in trains])
    # Most spike pairs lie in the background, which can only weaken a suspicion. So it is counted
    # only for the units that are suspect without it.
    peak, in_window, to_shoulders = lag_counts(trains, limits[:-1])
    found = _judged(sizes, peak, in_window, to_shoulders, to_shoulders)
    if len(suspects := np.flatnonzero(np.any(found, axis=(0, 1)))):
        counts = lag_counts([trains[k] for k in suspects.tolist()], limits)
        for whole, part in zip(found, _judged(sizes[suspects], *counts), strict=True):
            whole[np.ix_(suspects, suspects)] = part
    return found


def _judged(
    sizes: Ints, peak: Ints, in_window: Ints, to_shoulders: Ints, total: Ints
) -> tuple[Bools, Bools]:
    """The two results of `double_counted`, from the units' spikes and the pairs' `lag_counts`."""
    shoulders = (to_shoulders - peak) * _PEAK / (_SHOULDERS - _PEAK)
    i, j = np.nonzero(peak > _PEAK_OVER_SHOULDERS * shoulders)
    is_sharp = np.zeros(peak.shape, bool)
    is_sharp[i, j] = bdtrc(peak[i, j] - 1, total[i, j], _PEAK / _BACKGROUND) < _CHANCE
    excess = in_window - (total - to_shoulders) / (_BACKGROUND - _SHOULDERS)
    is_duplicate = excess > np.maximum(DUPLICATE_FRACTION * np.minimum.outer(sizes, sizes), 3)
    return is_sharp, is_duplicate


def duplicates_in_bins(trains: Sequence[Floats], step: float) -> Bools:
    """Return the pairs that are duplicates, for spike times that lie on a coarse grid.

    With n_i(t) the count of unit i in step t, those are the pairs whose changes n(t + 1) − n(t)
    have a correlation above 0.5.
    """
    times, units = np.concatenate(trains), np.repeat(np.arange(len(trains)), [*map(len, trains)])
    steps = np.rint((times - times.min(initial=np.inf)) / step).astype(np.int64)
    shape = steps.max(initial=0) + 2, len(trains)
    counts = sparse.csr_array((np.ones(len(steps), np.float32), (steps, units)), shape)
    changes = counts[1:] - counts[:-1]
    products = (changes.T @ changes).toarray()
    lengths = np.sqrt(np.diag(products))
    is_alike = products > _DUPLICATE_CORRELATION * np.outer(lengths, lengths)
    return np.asarray(is_alike & ~np.eye(len(trains), dtype=bool))


def lag_counts(trains: Sequence[Floats], limits: Floats) -> Ints:
    """For up to four ascending limits and each two units, the spike pairs at most so far apart."""
    ends = [time for train in trains if len(train) for time in (train[0], train[-1])] or [0.0]
    cuts = np.linspace(min(ends), max(ends), 2 + sum(map(len, trains)) // _SPIKES_PER_RUN)
    cuts[-1] = np.inf
    stretches = Stretches(trains, cuts[:-1], cuts[1:] + 2 * limits[-1])

    # With a fixed number of limits, the kernel is compiled once and its loop over them unrolled.
    padded = tuple(np.pad(limits, (0, _MOST_LIMITS - len(limits)), "edge"))

    def count_runs(runs: Ints) -> Ints:
        counts = np.zeros((len(trains), len(limits), len(trains)), np.int32)
        for run in runs:
            checkpoint()
            times, units = stretches.in_order(run)
            # Unit by unit, so that the counts being added to stay in the cache.
            firsts = np.argsort(units[: times.searchsorted(cuts[run + 1])], kind="stable")
            _count_lags(times, units, firsts, padded, counts)
        return counts

    n_parts = min(thread_count(), _MOST_THREADS, len(cuts) - 1)
    parts = map_threads(count_runs, np.array_split(np.arange(len(cuts) - 1), n_parts))
    counts = np.sum(parts, axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32).swapaxes(0, 1)
    return np.asarray((counts + counts.swapaxes(1, 2)) * ~np.eye(len(trains), dtype=bool))


@kernel
def _count_lags(
    times: Floats, units: Ints, firsts: Ints, limits: tuple[float, ...], counts: Ints
) -> None:
    """Count each of the `firsts` with the spikes after it, under the first limit that fits."""
    for first in firsts:
        own, time = counts[units[first]], times[first]
        for second in range(np.uint64(first + 1), np.uint64(len(times))):
            lag, k = times[second] - time, np.uint64(0)
            if lag > limits[-1]:
                break
            for limit in limits[:-1]:
                k += np.uint64(lag > limit)
            own[k, units[second]] += 1
