"""Counting the bins in which both units of a pair are active."""

from typing import Any

import numpy as np

from spikeising._arrays import Floats, Ints, unwritable
from spikeising._compute import checkpoint, kernel, kernel_part, map_threads, thread_count
from spikeising._lapack import mirrored

_ONES_PER_THREAD = 50_000
# Visiting a pair of active units takes about as long as comparing this many bins as bits.
_BINS_PER_VISIT = 400
# With fewer units, either way is quick, and a first run need not compile both.
_FEWEST_UNITS_FOR_BITS = 64
# The bits of 1,000 units then fit into a core's own cache.
_BINS_PER_SLAB = 64 * 128


def count_coincidences(
    indptr: Ints, indices: Ints, n_units: int, counts: Floats | None = None
) -> Floats:
    """Return Σ_t c_t x_ti x_tj for the rows t of a sparse 0/1 matrix, shape (n_units, n_units).

    Each row's `indices` must be in ascending order. The `counts` c are whole numbers, and by
    default 1. So the sums are exact, and do not depend on the number of threads.
    """
    n_rows, n_active = len(indptr) - 1, np.diff(indptr).astype(float)
    counts = np.ones(n_rows) if counts is None else counts
    is_dense = _BINS_PER_VISIT * np.square(n_active).sum() > n_units**2 * counts.sum()
    in_bits = is_dense and n_units >= _FEWEST_UNITS_FOR_BITS
    indptr, indices = indptr.astype(np.int64), unwritable(indices)
    n_parts = min(thread_count(), 1 + int(n_active.sum()) // (_ONES_PER_THREAD + n_units**2))
    edges = np.arange(n_parts + 1) * n_rows // n_parts

    def count(part: int) -> Floats:
        lower = np.zeros((n_units, n_units))
        for first in range(edges[part], edges[part + 1], _BINS_PER_SLAB):
            checkpoint()
            last = min(first + _BINS_PER_SLAB, edges[part + 1])
            rows = indptr[first : last + 1], indices, counts[first:last]
            if in_bits:
                _add_shared_bits(_as_bits(*rows, n_units), lower)
            else:
                _add_active_pairs(*rows, lower)
        return lower

    total, *others = map_threads(count, range(n_parts))
    for each in others:
        total += each
    return mirrored(total)


def _as_bits(indptr: Ints, indices: Ints, counts: Floats, n_units: int) -> Ints:
    """Return each unit's states as a row of words, each of which has the bits of 64 bins."""
    # Whole vectors of words leave the processor no remainder to count one by one.
    words = np.zeros((n_units, -(-int(counts.sum()) // 2048) * 32), np.uint64)
    _set_bits(indptr, indices, counts, words)
    return words


@kernel
def _set_bits(indptr: Ints, indices: Ints, counts: Floats, words: Any) -> None:
    t = 0
    for row in range(len(counts)):
        for _ in range(int(counts[row])):
            column, bit, t = np.uint64(t // 64), np.uint64(1) << np.uint64(t % 64), t + 1
            # Unsigned positions spare the checks for negative ones.
            for a in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                words[np.uint64(indices[a]), column] |= bit


@kernel_part
def n_bits(word: np.uint64) -> int:
    """Return the number of ones in a word. The compiler turns this loop into one instruction."""
    n = 0
    while word:
        word, n = word & (word - np.uint64(1)), n + 1
    return n


@kernel
def _add_shared_bits(words: Any, lower: Floats) -> None:
    """Two units meet two others at a time, so that each word that is loaded serves twice."""
    for i in range(0, len(words), 2):
        below = min(i + 1, len(words) - 1)
        for j in range(0, i + 1, 2):
            right = min(j + 1, len(words) - 1)
            top_left = top_right = low_left = low_right = 0
            for k in range(words.shape[1]):
                top_left += n_bits(words[i, k] & words[j, k])
                top_right += n_bits(words[i, k] & words[right, k])
                low_left += n_bits(words[below, k] & words[j, k])
                low_right += n_bits(words[below, k] & words[right, k])
            lower[i, j] += top_left
            if right > j:
                lower[i, right] += top_right
            if below > i:
                lower[below, j] += low_left
                lower[below, right] += low_right


@kernel
def _add_active_pairs(indptr: Ints, indices: Ints, weights: Floats, lower: Floats) -> None:
    for t in range(len(weights)):
        start, weight = np.uint64(indptr[t]), weights[t]
        for a in range(start, np.uint64(indptr[t + 1])):
            row = lower[np.uint64(indices[a])]
            for b in range(start, a + np.uint64(1)):
                row[np.uint64(indices[b])] += weight
