"""Covariances in a window that slides, so that no grid of bins decides which spikes coincide.

The result is exactly the mean over every offset of the bins.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import checkpoint, map_threads
from spikeising.replay.pairwise.covariances import Blocks, Covariances, fill_covariance
from spikeising.replay.pairwise.overlaps import Overlaps, WindowClock, Windows
from spikeising.spikes.recording import Recording
from spikeising.spikes.stretches import Stretches

# Each call has to fetch all the sums into the cache, so more units need more spikes in it.
_SPIKES_PER_CALL, _SPIKES_PER_UNIT = 20_000, 100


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
        width_weights: Floats,
        strength: float = 1.0,
    ) -> None:
        super().__init__(by_block, blocks, strength)
        self.rates, self.spike_rates = rates
        short, long = np.minimum.outer(widths, widths), np.maximum.outer(widths, widths)
        # A coincidence counts by a triangle in its lag. These are its area, and its square's.
        self._area = float(width_weights @ widths)
        self._square_area = float(
            width_weights @ (short * (1 - short / (3 * long))) @ width_weights
        )

    def select(self, units: Ints) -> Self:
        """Return the covariances of the units at these positions."""
        chosen = super().select(units)
        chosen.rates, chosen.spike_rates = self.rates[units], self.spike_rates[units]
        return chosen

    def chance(self, i: Any, j: Any) -> Floats:
        """Return the coincidences per second of independent units: r_i · r_j · mean width."""
        return np.asarray(self.rates[i] * self.rates[j] * self._area)

    def chance_variance(self, i: Any, j: Any) -> Floats:
        """Return the variance of the estimate for units that are independent and do not burst."""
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
    """Return an epoch's covariances about its running means, for each of `local_seconds`.

    Let x_i(t) be 1 if unit i fires in the window of width w that starts at t, and m_i(t) be the
    running mean of x_i. The covariance is the time average of (x_i x_j − m_i m_j) / w, and so is
    in coincidences per second. It is averaged over the `widths` with their `weights`.
    """
    n, limits = recording.n_units, np.r_[blocks.starts, blocks.intervals.stops[-1]]
    by_block = np.empty((len(local_seconds), len(blocks.starts), n * (n + 1) // 2), np.float32)
    width_weights = np.divide(weights, sum(weights))
    clocks = [WindowClock(blocks.intervals, width) for width in widths]
    spikes = Stretches(recording.trains, limits[:-1], limits[1:] + max(widths))
    chunk_size = max(_SPIKES_PER_CALL, _SPIKES_PER_UNIT * n)

    def fill(block: int) -> Floats:
        times, units = spikes.in_order(block)
        windows = [Windows(each, limits[block : block + 2], n, local_seconds) for each in clocks]
        # The local means hold a part of every coincidence, which this makes up for.
        factors = width_weights / widths / (1 - np.transpose([each.absorbed for each in windows]))
        overlaps = [Overlaps(n, each, [w.seconds for w in windows]) for each in factors]
        for first in range(0, len(times), chunk_size):
            checkpoint()
            chunk = slice(first, first + chunk_size)
            spans = np.empty((len(windows), 2, len(times[chunk])))
            for each, own in zip(windows, spans, strict=True):
                each.follow(times[chunk], units[chunk], own)
            for sums in overlaps:
                sums.add(spans, units[chunk])
        for k, sums in enumerate(overlaps):
            pairs = zip(windows, factors[k], strict=True)
            means = np.vstack([each.local_means(k, factor) for each, factor in pairs])
            fill_covariance(by_block[k, block], sums.tiles, sums.per_tick, means.T @ means)
        return np.asarray(width_weights / widths @ [each.active.mean(axis=0) for each in windows])

    rates = blocks.fractions @ map_threads(fill, range(len(blocks.starts)))
    n_spikes = [len(blocks.intervals.select(train)) for train in recording.trains]
    both = rates, np.divide(n_spikes, blocks.intervals.duration)
    return [SlidingCovariances(each, blocks, both, widths, width_weights) for each in by_block]
