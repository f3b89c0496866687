"""The distinct patterns among states, with how often each occurs."""

from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel
from spikeising.spikes.binned.states import States


class Patterns(NamedTuple):
    """Pattern k has the active units ``indices[indptr[k]:indptr[k + 1]]``, in ascending order."""

    indptr: Ints
    indices: Ints
    counts: Floats

    def run(self, first: int, last: int) -> "Patterns":
        """The patterns from `first` up to `last`, without a copy."""
        return Patterns(self.indptr[first : last + 1], self.indices, self.counts[first:last])


def merge_patterns(states: States) -> Patterns:
    """Merge equal bins. Spike data repeats itself, so sums over patterns are much shorter."""
    counts = np.bincount(first_occurrences(states)).astype(np.float64)
    first = np.flatnonzero(counts)
    distinct = states.matrix[first]
    return Patterns(
        distinct.indptr.astype(np.int64), distinct.indices.astype(np.int32), counts[first]
    )


def first_occurrences(states: States) -> Ints:
    """For each bin, the first bin that has its pattern."""
    return _first_occurrences(states.matrix.indptr, states.matrix.indices)


@kernel
def _first_occurrences(indptr: Ints, indices: Ints) -> Ints:
    n_bins = len(indptr) - 1
    bits = int(np.log2(n_bins)) + 2
    first_bin = np.full(1 << bits, -1, np.int32)  # a hash table with linear probing
    firsts = np.empty(n_bins, np.int64)
    for t in range(n_bins):
        start, size = indptr[t], indptr[t + 1] - indptr[t]
        key = np.uint64(1)
        for k in range(size):
            key = (key + np.uint64(indices[start + k])) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(key >> np.uint64(64 - bits))
        while first_bin[slot] >= 0:
            other = indptr[first_bin[slot]]
            same = indptr[first_bin[slot] + 1] - other == size
            for k in range(size if same else 0):
                same &= indices[start + k] == indices[other + k]
            if same:
                break
            slot = (slot + 1) & ((1 << bits) - 1)
        if first_bin[slot] < 0:
            first_bin[slot] = t
        firsts[t] = first_bin[slot]
    return firsts
