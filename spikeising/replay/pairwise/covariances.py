"""The covariances of 0/1 states, in blocks of time that all bin widths share."""

from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, map_threads
from spikeising._vectors import WIDTH, add_to_row, filled, load, zero_rows, zero_tiles
from spikeising.replay.parameters import MAX_BLOCKS
from spikeising.spikes.binned.blocks import BLOCK_SECONDS, block_edges
from spikeising.spikes.binned.grid import Grid
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

_FEWEST_BINS = 10
# Of a bin. Two spikes that an edge parts on one grid are likely to be together on the other.
GRID_OFFSETS = (0.0, 0.5)
_MOST_IN_BYTE = 255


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
        if (self.intervals.stops - self.intervals.starts).max() < (
            1 + max(GRID_OFFSETS)
        ) * bin_width:
            return False
        n_bins = np.diff(
            self.edges(_grid(self.intervals, bin_width, max(GRID_OFFSETS)).bin_times())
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
    by_block : ndarray, shape (n_blocks, n_units, n_units)
    whole : ndarray, shape (n_units, n_units)
        The mean over the blocks, weighted by their `fractions` of the epoch.
    strength : float
        The factor by which stronger events are expected to raise any co-firing above the
        baseline's.
    is_reused : bool
        If so, `mean_field_couplings` leaves its inverses' lower triangles in `precisions`.
    """

    is_reused = False
    precisions: Floats | None = None

    def __init__(self, by_block: Floats, blocks: Blocks, strength: float = 1.0) -> None:
        self.by_block, self.fractions, self.strength = by_block, blocks.fractions, strength
        self.duration = blocks.intervals.duration
        self.whole: Floats = _weighted_sum(self.fractions, by_block)

    def select(self, units: Ints) -> Self:
        """Return the covariances of the units at these positions."""
        chosen = copy(self)
        chosen.by_block = _among(self.by_block, units)
        chosen.whole = _among(self.whole[None], units)[0]
        chosen.precisions, chosen.is_reused = None, False
        # Inverses depend on all the units, though not on their order.
        if self.precisions is not None and len(units) == len(self.whole):
            chosen.precisions = _among(self.precisions, units)
        return chosen


def binned_covariances(recording: Recording, blocks: Blocks, bin_width: float) -> Covariances:
    """Return each block's covariances of the 0/1 states x, about the means m of 30 s windows.

        C_ij = Σ_t (x_ti − m_ti)(x_tj − m_tj) / (n_bins − n_windows)

    This is averaged over two grids of bins, of which one starts half a bin later.
    """
    n, grids = (
        recording.n_units,
        [_grid(blocks.intervals, bin_width, each) for each in GRID_OFFSETS],
    )
    edges = [blocks.edges(grid.bin_times()) for grid in grids]
    binners = [
        grid.by_unit(recording.trains, each) for grid, each in zip(grids, edges, strict=True)
    ]
    by_block = np.empty((len(blocks.starts), n, n), np.float32)

    def fill(block: int) -> None:
        together, means = zero_tiles(n, n, np.float32), []
        for of_run, n_bins in zip(binners, np.diff(edges)[:, block].tolist(), strict=True):
            n_windows = min(max(1, round(n_bins * bin_width / BLOCK_SECONDS)), n_bins // 2)
            windows = np.arange(n_windows + 1) * n_bins // n_windows
            active, weight = of_run(block), 1 / (n_bins - n_windows) / len(GRID_OFFSETS)
            _add_coincidences(
                active.bins, active.ends, weight, zero_rows(n_bins, np.uint8), together
            )
            counts = _window_counts(active.bins, active.ends, windows)
            means.append(counts * np.sqrt(weight / np.diff(windows))[:, None])
        stacked = np.vstack(means)
        fill_covariance(by_block[block], together, 1.0, stacked.T @ stacked.copy())

    map_threads(fill, range(len(by_block)))
    return Covariances(by_block, blocks)


def _grid(intervals: Intervals, width: float, offset: float) -> Grid:
    bounds = np.column_stack([intervals.starts + offset * width, intervals.stops])
    return Grid.over(Intervals(bounds[bounds[:, 0] < bounds[:, 1]]), width, "An epoch")


@kernel
def fill_covariance(covariance: Floats, tiles: Any, factor: float, chance: Floats) -> None:
    """Set `covariance` to factor · (T + Tᵀ) − chance, where the matrix T is stored in `tiles`."""
    n = len(covariance)
    for top in range(0, n, WIDTH):
        for left in range(0, n, WIDTH):
            own, mirrored = tiles[left // WIDTH], tiles[top // WIDTH]
            for i in range(top, min(top + WIDTH, n)):
                for j in range(left, min(left + WIDTH, n)):
                    together = factor * own[i, j - left] + factor * mirrored[j, i - top]
                    covariance[i, j] = together - chance[i, j]


@kernel
def _add_coincidences(bins: Ints, ends: Ints, weight: float, dense: Ints, tiles: Floats) -> None:
    """Add each unit's coincidences with the units before it to `tiles`.

    Pairs within one tile are met twice, so they count half.
    A tile's states are written out as bytes, and each unit sums the rows of its active bins.
    """
    n = len(ends) - 1
    for tile in range(len(tiles)):
        sums, first, last = tiles[tile], tile * WIDTH, min((tile + 1) * WIDTH, n)
        dense[:] = 0
        for unit in range(first, last):
            for row in bins[ends[unit] : ends[unit + 1]]:
                dense[row, unit - first] = 1
        for unit in range(first, n):
            rows, total = bins[ends[unit] : ends[unit + 1]], filled(sums, 0)
            for start in range(0, len(rows), _MOST_IN_BYTE):
                counts = filled(dense, 0)
                for row in rows[start : start + _MOST_IN_BYTE]:
                    counts = counts + load(dense, row)
                total = total + counts
            add_to_row(sums, unit, total * (weight / 2 if unit < last else weight))


@kernel
def _window_counts(bins: Ints, ends: Ints, edges: Ints) -> Floats:
    """Return each unit's active bins in each window, shape (n_windows, N)."""
    counts = np.empty((len(edges) - 1, len(ends) - 1))
    for unit in range(len(ends) - 1):
        rows, before = bins[ends[unit] : ends[unit + 1]], 0
        for window in range(len(counts)):
            reached = np.searchsorted(rows, edges[window + 1])
            counts[window, unit], before = reached - before, reached
    return counts


@kernel
def _weighted_sum(weights: Floats, matrices: Floats) -> Floats:
    total = np.zeros(matrices.shape[1:])
    for i in range(len(total)):
        for k, weight in enumerate(weights):
            for j in range(len(total)):
                total[i, j] += weight * matrices[k, i, j]
    return total


@kernel
def _among(matrices: Any, units: Ints) -> Floats:
    """Return the rows and columns of some units in symmetric matrices, from the lower triangles."""
    chosen = np.empty((len(matrices), len(units), len(units)), matrices.dtype)
    columns = units.astype(np.uint32)
    for k in range(len(matrices)):
        for i, unit in enumerate(columns):
            row, source = chosen[k, i], matrices[k]
            for j, other in enumerate(columns):
                row[j] = source[max(unit, other), min(unit, other)]
    return chosen
