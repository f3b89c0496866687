"""Hessians of the units' logistic regressions: the costliest sums in the package."""

from collections.abc import Sequence

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import checkpoint, kernel
from spikeising._lapack import factorise, invert_factor, mirrored
from spikeising._vectors import WIDTH, load, store, zero_rows
from spikeising.inference.logistic import conditionals
from spikeising.spikes.binned.patterns import Patterns


class Hessians:
    """Σ_t p(1 − p) x_j x_k for each lane, penalised, with the field as the last predictor.

    `own` holds each lane's own predictor, which is left out; it is empty if they have none.
    """

    def __init__(self, patterns: Patterns, weights: Floats, own: Sequence[int], l2: float) -> None:
        self._own, self._l2, self._size = own, l2, len(weights)
        lower = zero_rows(self._size * (self._size + 1) // 2, np.float64)
        row = zero_rows(self._size, np.float32)
        for slab, variances in conditionals.variances(patterns, weights):
            _add_patterns(slab.indptr, slab.indices, variances, row, lower)
        self._lower = _by_lane(lower, weights.shape[1])

    def matrix(self, lane: int) -> Floats:
        """One lane's Hessian, shape (N + 1, N + 1)."""
        return mirrored(self._triangle(lane))

    def factor(self, lane: int) -> Floats:
        """The upper triangle U, with UᵀU = `matrix`."""
        for damping in (0, 1e-6, 1e-3):  # rounding can spoil an unpenalised, singular problem
            lower = self._triangle(lane)
            lower.flat[:: self._size + 1] *= 1 + damping
            if factorise(lower):
                break
        return lower.T

    def inverse_factor(self, lane: int) -> Floats:
        """The upper triangle V, with VVᵀ the inverse of `matrix`."""
        upper = self.factor(lane)
        invert_factor(upper.T)
        return upper

    def _triangle(self, lane: int) -> Floats:
        checkpoint()
        return _unpack(
            self._lower[lane], self._size, self._own[lane] if self._own else -1, self._l2
        )


@kernel
def _add_patterns(
    indptr: Ints, indices: Ints, variances: Floats, row: Floats, lower: Floats
) -> None:
    # Visiting the patterns unit by unit keeps the row being summed in the fastest cache.
    n = len(row) - 1
    starts = np.zeros(n + 2, np.int64)
    for a in range(indptr[0], indptr[-1]):
        starts[indices[a] + 2] += 1
    for j in range(n + 1):
        starts[j + 1] += starts[j]
    visits = np.empty((indptr[-1] - indptr[0] + 1, 3), np.uint32)
    visits[-1, 0] = 0  # which is fetched ahead of the last one
    for pattern in range(len(variances)):
        first = indptr[pattern] - indptr[0]
        for a in range(first, indptr[pattern + 1] - indptr[0]):
            slot = starts[indices[indptr[0] + a] + 1]
            visits[slot, 0], visits[slot, 1], visits[slot, 2] = pattern, first, a + 1
            starts[indices[indptr[0] + a] + 1] += 1

    units, field = indices[indptr[0] : indptr[-1]].astype(np.uint16), n * (n + 1) // 2
    upcoming = load(variances, visits[0, 0])
    for j in range(n):
        for visit in range(starts[j], starts[j + 1]):
            # Fetching one visit ahead hides the wait for memory.
            variance, upcoming = upcoming, load(variances, visits[visit + 1, 0])
            for b in range(np.uint64(visits[visit, 1]), np.uint64(visits[visit, 2])):
                store(row, units[b], load(row, units[b]) + variance)
        store(lower, field + j, load(lower, field + j) + load(row, j))
        for k in range(j + 1):
            entry = j * (j + 1) // 2 + k
            store(lower, entry, load(lower, entry) + load(row, k))
            store(row, k, 0)
    for pattern in range(len(variances)):
        store(lower, field + n, load(lower, field + n) + load(variances, pattern))


@kernel
def _by_lane(rows: Floats, n_lanes: int) -> Floats:
    """The transpose, in tiles that stay in the cache."""
    columns = np.empty((n_lanes, len(rows)))
    for first in range(0, len(rows), WIDTH):
        for lane in range(n_lanes):
            for k in range(first, min(first + WIDTH, len(rows))):
                columns[lane, k] = rows[k, lane]
    return columns


@kernel
def _unpack(entries: Floats, size: int, own: int, l2: float) -> Floats:
    lower = np.zeros((size, size))
    for j in range(size):
        source, target = entries[j * (j + 1) // 2 :], lower[j]
        for k in range(j + 1):
            target[k] = source[k]
        target[j] += 1e-12 * (1 + target[j]) + l2 * (j < size - 1)
    if own >= 0:
        for k in range(size):
            lower[own, k] = lower[k, own] = 0
        lower[own, own] = 1
    return lower
