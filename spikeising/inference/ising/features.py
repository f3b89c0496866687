"""The statistics that maximum likelihood matches: each x_i, then each x_i x_j with i < j."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from spikeising._arrays import Floats, Ints, upper_pairs
from spikeising._compute import kernel
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.patterns import Patterns
from spikeising.spikes.binned.states import States


def as_features(matrix: NDArray[Any]) -> NDArray[Any]:
    """A symmetric matrix as one vector: its diagonal, then its pairs."""
    return np.concatenate([np.diag(matrix), upper_pairs(matrix)])


def block_deviations(states: States) -> Floats:
    """Each block's fraction of the error in the mean features, shape (n_blocks, n_features)."""
    edges = block_edges(states)
    blocks = (states.select_bins(slice(*ends)) for ends in pairwise(edges))
    sums = np.array([as_features(block.coincidences()) for block in blocks]) / states.n_bins
    return np.asarray(sums - np.outer(np.diff(edges) / states.n_bins, sums.sum(axis=0)))


def feature_matrix(patterns: Patterns, n_units: int) -> "sparse.csr_array[np.float32]":
    """The features of each pattern, shape (n_patterns, n_features)."""
    sizes = np.diff(patterns.indptr)
    indptr = np.r_[0, np.cumsum(sizes * (sizes + 1) // 2)]
    columns = _feature_columns(patterns.indptr, patterns.indices, n_units, indptr[-1])
    shape = len(sizes), n_units * (n_units + 1) // 2
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, indptr), shape=shape)


@kernel
def _feature_columns(indptr: Ints, indices: Ints, n: int, n_entries: int) -> Ints:
    columns, count = np.empty(n_entries, np.int32), 0
    for pattern in range(len(indptr) - 1):
        for a in range(indptr[pattern], indptr[pattern + 1]):
            for b in range(a, indptr[pattern + 1]):
                i, j = indices[a], indices[b]
                columns[count] = i if a == b else n + i * (2 * n - i - 1) // 2 + j - i - 1
                count += 1
    return columns
