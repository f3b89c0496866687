"""Blocks of time that all bin widths share, and the covariances within them."""

from copy import copy
from math import isqrt
from typing import Any, NamedTuple, Self

import numpy as np

from spikeising._arrays import Floats, Ints, lower_triangle, triangle_positions
from spikeising._compute import kernel
from spikeising._lapack import mirrored
from spikeising._vectors import WIDTH
from spikeising.replay.parameters import MAX_BLOCKS
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.grid import Grid
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals

_FEWEST_BINS = 10
_SECOND_GRID = 0.5


class Blocks(NamedTuple):
    """An epoch's recorded time, and the start, middle and fraction of each of its blocks."""

    intervals: Intervals
    starts: Floats
    middles: Floats
    fractions: Floats

    @classmethod
    def of(cls, states: States) -> "Blocks":
        """Return the blocks of an epoch, from its states in the narrowest bins."""
        assert states.binning is not None
        assert states.bin_times is not None
        edges, times = block_edges(states, MAX_BLOCKS), states.bin_times
        middles, fractions = times[(edges[:-1] + edges[1:]) // 2], np.diff(edges) / states.n_bins
        return cls(states.binning.intervals, times[edges[:-1]], middles, fractions)

    def fits_bin_width(self, bin_width: float) -> bool:
        """Whether such bins cover at least half of every block, and each block has ten of them."""
        if (self.intervals.stops - self.intervals.starts).max() < (1 + _SECOND_GRID) * bin_width:
            return False
        n_bins = np.diff(
            self.edges(shifted_grid(self.intervals, bin_width, _SECOND_GRID).bin_times())
        )
        whole = self.fractions * self.intervals.duration / bin_width
        return bool(np.all(n_bins >= np.maximum(whole / 2, _FEWEST_BINS)))

    def edges(self, bin_times: Floats) -> Ints:
        """Return the first of these bins in each block, followed by the number of bins."""
        return np.append(bin_times.searchsorted(self.starts - 1e-6), len(bin_times))


class Covariances:
    """Each block's covariance matrix, about local means.

    Local means keep a slow drift that units share from counting as coupling.

    Attributes
    ----------
    by_block : ndarray, shape (n_blocks, n_units (n_units + 1) / 2)
        The `lower_triangle` of each block's matrix.
    whole : ndarray, shape (n_units, n_units)
        The mean over the blocks, weighted by their `fractions` of the epoch.
    strength : float
        The factor by which stronger events are expected to raise any co-firing above the
        baseline's.
    """

    def __init__(self, by_block: Floats, blocks: Blocks, strength: float = 1.0) -> None:
        self.by_block, self.fractions, self.strength = by_block, blocks.fractions, strength
        self.duration = blocks.intervals.duration
        n_units = isqrt(2 * by_block.shape[1])
        lower = np.empty((n_units, n_units))
        lower[np.tri(n_units, dtype=bool)] = np.einsum("b,bk->k", self.fractions, by_block)
        self.whole: Floats = mirrored(lower)

    def select(self, units: Ints) -> Self:
        """Return the covariances of the units at these positions."""
        chosen, entries = copy(self), lower_triangle(triangle_positions(units[:, None], units))
        chosen.by_block = self.by_block.take(entries, axis=1)
        chosen.whole = self.whole[np.ix_(units, units)]
        return chosen


def grid_offsets(width: float, time_step: float, n_grids: int) -> tuple[float, ...]:
    """Return where evenly spaced grids of bins start, as fractions of a bin.

    If the spike times are rounded, the grids move by whole steps, and so there may be fewer.
    """
    n_steps = max(round(width / time_step), 1) if time_step else n_grids
    return tuple(dict.fromkeys(k * n_steps // n_grids / n_steps for k in range(n_grids)))


def shifted_grid(intervals: Intervals, width: float, offset: float) -> Grid:
    """Return the bins that start a fraction of a bin after the start of each interval."""
    bounds = np.column_stack([intervals.starts + offset * width, intervals.stops])
    return Grid.over(Intervals(bounds[bounds[:, 0] < bounds[:, 1]]), width, "An epoch")


@kernel
def fill_covariance(triangle: Floats, tiles: Any, factor: float, chance: Floats) -> None:
    """Write the lower triangle of factor · (T + Tᵀ) − chance, where T is stored in `tiles`."""
    n = len(chance)
    for top in range(0, n, WIDTH):
        for left in range(0, top + 1, WIDTH):
            own, opposite = tiles[left // WIDTH], tiles[top // WIDTH]
            for i in range(top, min(top + WIDTH, n)):
                for j in range(left, min(left + WIDTH, i + 1)):
                    together = factor * own[i, j - left] + factor * opposite[j, i - top]
                    triangle[i * (i + 1) // 2 + j] = together - chance[i, j]
