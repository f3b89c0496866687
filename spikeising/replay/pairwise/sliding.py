"""Covariances in a window that slides, so that no grid of bins decides which spikes coincide.

The result is exactly the mean over every offset of the bins.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, map_threads
from spikeising.replay.pairwise.covariances import Blocks, Covariances
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

_STEPS_PER_LOCAL_MEAN = 4


class SlidingCovariances(Covariances):
    """Excess coincidences per second, averaged over widths with some weights.

    Attributes
    ----------
    rates : ndarray
        Each unit's active bins per second.
    spike_rates : ndarray
        Its spikes per second.
    """

    def __init__(
        self,
        by_block: Floats,
        blocks: Blocks,
        rates: tuple[Floats, Floats],
        widths: Sequence[float],
        shares: Floats,
    ) -> None:
        super().__init__(by_block, blocks)
        self.rates, self.spike_rates = rates
        short, long = np.minimum.outer(widths, widths), np.maximum.outer(widths, widths)
        # A coincidence counts by a triangle in its lag. These are its area, and its square's.
        self._area = float(shares @ widths)
        self._square_area = float(shares @ (short * (1 - short / (3 * long))) @ shares)

    def chance(self, i: Any, j: Any) -> Floats:
        """The coincidences per second of independent units."""
        return np.asarray(self.rates[i] * self.rates[j] * self._area)

    def chance_variance(self, i: Any, j: Any) -> Floats:
        """That of the estimate for independent units that do not burst."""
        variance = np.diag(self.whole).clip(0)
        n_events = variance[i] * variance[j] * self._square_area * self.duration
        return np.asarray(n_events / self.duration**2)


def sliding_covariances(
    recording: Recording,
    blocks: Blocks,
    widths: Sequence[float],
    weights: Sequence[float],
    local_seconds: Sequence[float],
) -> list[SlidingCovariances]:
    """An epoch's covariances about its running means, for each length of those."""
    n, limits = recording.n_units, np.r_[blocks.starts, blocks.intervals.stops[-1]]
    by_block: Any = np.zeros((len(local_seconds), len(blocks.starts), n, n), np.float32)
    rates = np.zeros((len(blocks.starts), n))
    shares = np.divide(weights, sum(weights))
    clocks = [_WindowClock(blocks.intervals, width) for width in widths]

    def fill(block: int) -> None:
        start, stop = limits[block : block + 2]
        times, units = _merged(recording.trains, start, stop + max(widths))
        for clock, share in zip(clocks, shares, strict=True):
            first, last = clock.at(np.array([start, stop]))
            begins, ends = (
                clock.at(t).clip(first, last) - first for t in (times - clock.width, times)
            )
            n_steps = max(round(_STEPS_PER_LOCAL_MEAN * (last - first) / min(local_seconds)), 1)
            together, active = _overlaps(begins, ends, units, n, last - first, n_steps)
            rates[block] += share / clock.width * active.mean(axis=0)
            for k, seconds in enumerate(local_seconds):
                covariance = _about_local_means(
                    together, active, seconds, last - first, clock.width
                )
                by_block[k, block] += share / clock.width * covariance

    map_threads(fill, range(len(blocks.starts)))
    n_spikes = [np.count_nonzero(blocks.intervals.contains(train)) for train in recording.trains]
    both = blocks.fractions @ rates, np.divide(n_spikes, blocks.intervals.duration)
    return [SlidingCovariances(each, blocks, both, widths, shares) for each in by_block]


class _WindowClock:
    """Time that runs only while a window that starts then lies within one interval."""

    def __init__(self, intervals: Intervals, width: float) -> None:
        self.width = width
        fits = intervals.stops - intervals.starts > width
        starts, stops = intervals.starts[fits], intervals.stops[fits] - width
        self._times = np.column_stack([starts, stops]).ravel()
        self._elapsed = np.r_[0, np.cumsum(stops - starts)].repeat(2)[1:-1]

    def at(self, times: Floats) -> Floats:
        return np.asarray(np.interp(times, self._times, self._elapsed))


def _merged(trains: Sequence[Floats], start: float, stop: float) -> tuple[Floats, Ints]:
    """All units' spikes in order of time, and the unit of each."""
    parts = [train[slice(*train.searchsorted((start, stop)))] for train in trains]
    times = np.concatenate(parts)
    order = np.argsort(times)
    return times[order], np.repeat(np.arange(len(parts)), [len(each) for each in parts])[order]


@kernel
def _overlaps(
    begins: Floats, ends: Floats, units: Ints, n_units: int, seconds: float, n_steps: int
) -> tuple[Floats, Floats]:
    """The fraction of time in which each pair is active, and each unit in each step of time.

    A spike makes its unit active from `begins`, which is overwritten, to `ends`, which ascends.
    """
    together, active_until = np.zeros((n_units, n_units)), np.zeros(n_units)
    active, step = np.zeros((n_steps, n_units)), seconds / n_steps
    for k, unit in enumerate(units):
        begin = begins[k] = max(begins[k], active_until[unit])
        active_until[unit], row, earlier = ends[k], together[unit], k - 1
        while earlier >= 0 and ends[earlier] > begin:
            row[units[earlier]] += ends[earlier] - max(begin, begins[earlier])
            earlier -= 1
        row[unit] += (ends[k] - begin) / 2
        # Shared between the two nearest steps, so that their edges hardly matter.
        position = (begin + ends[k]) / (2 * step)
        below, amount = int(position), (ends[k] - begin) / step
        active[below % n_steps, unit] += amount * (1 + below - position)
        active[(below + 1) % n_steps, unit] += amount * (position - below)
    return (together + together.T) / seconds, active


def _about_local_means(
    together: Floats, active: Floats, local_seconds: float, seconds: float, width: float
) -> Floats:
    n_steps = int(np.clip(round(len(active) * local_seconds / seconds), 1, len(active)))
    means = uniform_filter1d(active, n_steps, axis=0, output=np.float32, mode="wrap")
    # The means hold this much of every coincidence.
    absorbed = width * len(active) / (n_steps * seconds)
    return np.asarray((together - means.T @ means / len(means)) / (1 - absorbed))
