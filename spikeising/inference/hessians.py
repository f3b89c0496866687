"""Hessians of the units' logistic regressions: the costliest sums in the package."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from scipy.linalg import lapack

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel
from spikeising.spikes.patterns import Patterns

WIDTH = 16


class HessianSums:
    """Σ_t p(1 − p) x_j x_k for each lane, with the field as an always-active last unit."""

    def __init__(self, n_units: int, lanes: range, l2: float) -> None:
        self._lanes, self._l2 = lanes, l2
        n_groups, n_entries = -(-len(lanes) // WIDTH), (n_units + 1) * (n_units + 2) // 2
        self._size = n_units + 1
        self._lower = np.zeros((n_groups, n_entries, WIDTH))

    def add(self, patterns: Patterns, variances: Floats) -> None:
        """Add patterns, given count × p(1 − p) for each of them and each lane."""
        _add_patterns(patterns.indptr, patterns.indices, variances, self._size - 1, self._lower)

    def matrix(self, lane: int) -> Floats:
        """One lane's penalised Hessian, shape (N + 1, N + 1)."""
        group, place = divmod(lane, WIDTH)
        return _unpack(self._lower[group], place, self._size, self._lanes[lane], self._l2)

    def factor(self, lane: int) -> Floats:
        """The lower Cholesky factor of `matrix`."""
        for damping in (0, 1e-6, 1e-3):  # rounding can spoil an unpenalised, singular problem
            matrix = self.matrix(lane)
            matrix.flat[:: self._size + 1] *= 1 + damping
            factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
            if not failed:
                break
        return np.asarray(factor)

    def inverse(self, lane: int) -> Floats:
        """The inverse of `matrix`."""
        lower = lapack.dpotri(self.factor(lane), lower=True, overwrite_c=True)[0]
        inverse = lower + lower.T
        inverse.flat[:: self._size + 1] /= 2
        return np.asarray(inverse)


@intrinsic  # type: ignore[untyped-decorator]
def _add_vector(typing_context: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """``target[at : at + WIDTH] += source[start : start + WIDTH]``, on flat float32 arrays.

    Written as a loop, its checks for overlap and remainders would cost more than the additions.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), WIDTH).as_pointer()
        pointers = []
        for k in (0, 2):
            data = context.make_array(signature.args[k])(context, builder, arguments[k]).data
            pointers.append(builder.bitcast(builder.gep(data, [arguments[k + 1]]), vector))
        total = builder.fadd(*(builder.load(pointer, align=4) for pointer in pointers))
        builder.store(total, pointers[0], align=4)

    return types.void(target, types.intp, source, types.intp), generate


@kernel
def _add_patterns(indptr: Ints, indices: Ints, variances: Floats, n: int, lower: Floats) -> None:
    # Visiting the patterns unit by unit keeps the row being summed in the fastest cache.
    n_patterns, n_lanes = variances.shape
    starts = np.zeros(n + 2, np.int64)
    for a in range(indptr[0], indptr[-1]):
        starts[indices[a] + 2] += 1
    starts = np.cumsum(starts)
    visits = np.empty((indptr[-1] - indptr[0], 2), np.int32)
    for pattern in range(n_patterns):
        for a in range(indptr[pattern], indptr[pattern + 1]):
            slot = starts[indices[a] + 1]
            visits[slot, 0], visits[slot, 1] = pattern, a + 1 - indptr[pattern]
            starts[indices[a] + 1] += 1

    flat, row = variances.ravel(), np.empty((n + 1) * WIDTH, np.float32)
    row = row[-np.int64(row.ctypes.data) % (4 * WIDTH) // 4 :]  # a vector per cache line
    last_row = n * (n + 1) // 2
    for group in range(len(lower)):
        for j in range(n):
            row[: (j + 1) * WIDTH] = 0
            for visit in range(starts[j], starts[j + 1]):
                pattern, n_up_to_j = visits[visit, 0], visits[visit, 1]
                first, source = indptr[pattern], pattern * n_lanes + group * WIDTH
                for b in range(first, first + n_up_to_j):
                    _add_vector(row, indices[np.uint64(b)] * WIDTH, flat, source)
            totals = lower[group, j * (j + 1) // 2 :].ravel()
            for k in range((j + 1) * WIDTH):
                totals[k] += row[k]
            for lane in range(WIDTH):
                lower[group, last_row + j, lane] += row[j * WIDTH + lane]
        for pattern in range(n_patterns):
            for lane in range(WIDTH):
                lower[group, last_row + n, lane] += variances[pattern, group * WIDTH + lane]


@kernel
def _unpack(lower: Floats, lane: int, size: int, own: int, l2: float) -> Floats:
    hessian = np.empty((size, size))
    for j in range(size):
        for k in range(j + 1):
            hessian[j, k] = hessian[k, j] = lower[j * (j + 1) // 2 + k, lane]
        hessian[j, j] += 1e-12 * (1 + hessian[j, j]) + l2 * (j < size - 1)
    hessian[own, :] = hessian[:, own] = 0
    hessian[own, own] = 1
    return hessian
