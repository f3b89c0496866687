"""The covariances of 0/1 states, in blocks of time that all bin widths share."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.spikes.binned.blocks import BLOCK_SECONDS, block_edges
from spikeising.spikes.binned.grid import Grid
from spikeising.spikes.binned.states import States, weighted_coincidences
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

_MOST_BLOCKS = 30
_FEWEST_BINS = 10
# Of a bin. Two spikes that an edge parts on one grid are likely to be together on the other.
_OFFSETS = (0.0, 0.5)


class Blocks(NamedTuple):
    """An epoch's recorded time, and the start, middle and fraction of each of its blocks."""

    intervals: Intervals
    starts: Floats
    middles: Floats
    fractions: Floats

    @classmethod
    def of(cls, states: States) -> "Blocks":
        """From the epoch's states at the narrowest bins."""
        assert states.binning is not None
        assert states.bin_times is not None
        edges, times = block_edges(states, _MOST_BLOCKS), states.bin_times
        middles, fractions = times[(edges[:-1] + edges[1:]) // 2], np.diff(edges) / states.n_bins
        return cls(states.binning.intervals, times[edges[:-1]], middles, fractions)

    def hold(self, bin_width: float) -> bool:
        """Whether such bins cover half of every block, and are short beside it."""
        if (self.intervals.stops - self.intervals.starts).max() < (1 + max(_OFFSETS)) * bin_width:
            return False
        n_bins = np.diff(self.edges(_grid(self.intervals, bin_width, max(_OFFSETS)).bin_times()))
        whole = self.fractions * self.intervals.duration / bin_width
        return bool(np.all(n_bins >= np.maximum(whole / 2, _FEWEST_BINS)))

    def edges(self, bin_times: Floats) -> Ints:
        """The first of these bins in each block, followed by their number."""
        return np.append(bin_times.searchsorted(self.starts - 1e-6), len(bin_times))


class Covariances:
    """Each block's covariance matrix, about local means.

    Local means keep a slow drift that units share from counting as coupling.

    Attributes
    ----------
    strength : float
        The factor by which any co-firing is expected to exceed pre's, through stronger events.
    """

    strength = 1.0

    def __init__(self, by_block: Floats, blocks: Blocks) -> None:
        self.by_block, self.fractions = by_block, blocks.fractions
        self.duration = blocks.intervals.duration
        self.whole: Floats = np.einsum("b,bij->ij", self.fractions, by_block)

    def without(self, block: int) -> Floats:
        """The covariance of the other blocks."""
        fraction = self.fractions[block]
        return np.asarray((self.whole - fraction * self.by_block[block]) / (1 - fraction))


def binned_covariances(recording: Recording, blocks: Blocks, bin_width: float) -> Covariances:
    """On two grids of bins, about the means of 30 s windows."""
    n = recording.n_units
    by_block: Any = np.zeros((len(blocks.starts), n, n), np.float32)
    for offset in _OFFSETS:
        grid = _grid(blocks.intervals, bin_width, offset)
        counts = grid.spike_counts(recording.trains)[0]
        edges = blocks.edges(grid.bin_times())
        for block, (first, last) in zip(by_block, pairwise(edges), strict=True):
            indptr = counts.indptr[first : last + 1]
            block += _covariance(indptr, counts.indices, n, bin_width) / len(_OFFSETS)
    return Covariances(by_block, blocks)


def _grid(intervals: Intervals, width: float, offset: float) -> Grid:
    bounds = np.column_stack([intervals.starts + offset * width, intervals.stops])
    return Grid.over(Intervals(bounds[bounds[:, 0] < bounds[:, 1]]), width, "An epoch")


def _covariance(indptr: Ints, indices: Ints, n_units: int, bin_width: float) -> Floats:
    """Of a run of bins, from which units are active in each."""
    n_bins = len(indptr) - 1
    n_windows = min(max(1, round(n_bins * bin_width / BLOCK_SECONDS)), n_bins // 2)
    edges = np.arange(n_windows + 1) * n_bins // n_windows
    counts = np.array(
        [np.bincount(indices[a:b], None, n_units) for a, b in pairwise(indptr[edges])]
    )
    together = weighted_coincidences(indptr, indices, np.ones(n_bins), n_units)
    return np.asarray((together - (counts.T / np.diff(edges)) @ counts) / (n_bins - n_windows))
