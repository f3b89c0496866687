"""The distinct patterns among states, with how often each occurs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, kernel_part
from spikeising.spikes.binned.coincidences import count_coincidences
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import UnitIds

_KEY_BITS = 64


class Patterns(NamedTuple):
    """Pattern k has the active units ``indices[indptr[k]:indptr[k + 1]]``, in ascending order."""

    indptr: Ints
    indices: Ints
    counts: Floats

    @classmethod
    def of_rows(cls, matrix: Any) -> "Patterns":
        """The rows of a sparse matrix with sorted indices, each counted once."""
        indices = matrix.indices.astype(np.int32)
        return cls(matrix.indptr.astype(np.int64), indices, np.ones(matrix.shape[0]))

    @classmethod
    def joined(cls, parts: Sequence["Patterns"]) -> "Patterns":
        """The patterns of some parts, one after another."""
        sizes = np.concatenate([[0], *(np.diff(each.indptr) for each in parts)], dtype=np.int64)
        indices = [each.indices[each.indptr[0] : each.indptr[-1]] for each in parts]
        counts = np.concatenate([each.counts for each in parts])
        return cls(np.cumsum(sizes), np.concatenate(indices), counts)

    def states(self, unit_ids: UnitIds, bin_width: float | None) -> States:
        """The states in which each pattern is repeated by its count."""
        indptr, indices, counts = Patterns.joined([self])
        rows = np.repeat(np.arange(len(counts)), counts.astype(int))
        entries = np.ones(len(indices), np.int32), indices, indptr.astype(np.int32)
        matrix: Any = sparse.csr_array(entries, (len(counts), len(unit_ids)))
        return States(matrix[rows], unit_ids, bin_width)

    def run(self, first: int, last: int) -> "Patterns":
        """The patterns from `first` up to `last`, without a copy."""
        return Patterns(self.indptr[first : last + 1], self.indices, self.counts[first:last])

    def active_bins(self, n_units: int) -> Floats:
        """The number of bins in which each unit is active."""
        return _active_bins(*self, n_units)

    def coincidences(self, n_units: int) -> Floats:
        """The number of bins in which both units of a pair are active."""
        return count_coincidences(self.indptr, self.indices, n_units, self.counts)


def merge_patterns(states: States) -> Patterns:
    """Merge equal bins. Spike data repeats itself, so sums over patterns are much shorter."""
    return _merged(states)[0]


def numbered_patterns(states: States) -> tuple[Patterns, Ints]:
    """The patterns, and the number of each bin's."""
    patterns, numbers, order = _merged(states)
    return patterns, order.argsort().astype(np.int32)[numbers]


def _merged(states: States) -> tuple[Patterns, Ints, Ints]:
    """The patterns; and by their first appearance, the number of each bin's and of each pattern.

    The patterns come in order of size, so that the processor can foresee where each one ends.
    """
    # A pattern's key is the sum of its units' codes. Up to 64 units, no two patterns share one.
    is_unique = states.n_units <= _KEY_BITS
    codes = np.uint64(1) << np.arange(_KEY_BITS, dtype=np.uint64)
    if not is_unique:
        codes = np.random.default_rng(0).integers(2**64, size=states.n_units, dtype=np.uint64)
    indptr, indices = states.matrix.indptr, states.matrix.indices
    numbers, firsts, counts = _numbered(indptr, indices, codes, is_unique)
    order = np.argsort((indptr[firsts + 1] - indptr[firsts]).astype(np.uint16), kind="stable")
    patterns = Patterns(*_rows(indptr, indices, firsts[order]), counts[order].astype(float))
    return patterns, numbers, order


@kernel
def _numbered(indptr: Ints, indices: Ints, codes: Ints, is_unique: bool) -> tuple[Ints, Ints, Ints]:
    """Each bin's pattern, by first appearance; and each pattern's first bin and count."""
    n_bins, n_patterns = len(indptr) - 1, 0
    numbers, keys = np.empty(n_bins, np.int32), np.empty(n_bins, np.uint64)
    firsts, counts = np.empty(n_bins, np.int32), np.empty(n_bins, np.int32)
    table = _hash_table(keys[:0])
    for t in range(n_bins):
        key = np.uint64(0)
        for a in range(np.uint64(indptr[t]), np.uint64(indptr[t + 1])):
            key += codes[np.uint64(indices[a])]
        slot = _first_slot(key, len(table))
        while table[slot] >= 0:
            other = table[slot]
            if keys[other] == key and (is_unique or _are_equal(indptr, indices, t, firsts[other])):
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], keys[n_patterns] = n_patterns, key
            firsts[n_patterns], counts[n_patterns] = t, 0
            n_patterns += 1
        numbers[t] = table[slot]
        counts[numbers[t]] += 1
        if 2 * n_patterns > len(table):
            table = _hash_table(keys[:n_patterns])
    return numbers, firsts[:n_patterns], counts[:n_patterns]


@kernel_part
def _hash_table(keys: Ints) -> Ints:
    """The position of each key, or −1, with linear probing. It is at most a quarter full."""
    table = np.full(1 << max(int(np.log2(len(keys) + 1)) + 3, 15), -1, np.int32)
    for k, key in enumerate(keys):
        slot = _first_slot(key, len(table))
        while table[slot] >= 0:
            slot = (slot + 1) & (len(table) - 1)
        table[slot] = k
    return table


@kernel_part
def _first_slot(key: Any, size: int) -> int:
    leading_bits = key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
    return int(np.int64(leading_bits * np.uint64(size) >> np.uint64(32)))


@kernel_part
def _are_equal(indptr: Ints, indices: Ints, a: int, b: int) -> bool:
    size = indptr[a + 1] - indptr[a]
    same = indptr[b + 1] - indptr[b] == size
    for k in range(size if same else 0):
        same &= indices[indptr[a] + k] == indices[indptr[b] + k]
    return bool(same)


@kernel
def _rows(indptr: Ints, indices: Ints, rows: Ints) -> tuple[Ints, Ints]:
    starts = np.zeros(len(rows) + 1, np.int64)
    for k, row in enumerate(rows):
        starts[k + 1] = starts[k] + indptr[row + 1] - indptr[row]
    units = np.empty(starts[-1], np.int32)
    for k, row in enumerate(rows):
        # Unsigned positions spare the checks for negative ones.
        source, target = np.uint64(indptr[row]), np.uint64(starts[k])
        for a in range(np.uint64(starts[k + 1] - starts[k])):
            units[target + a] = indices[source + a]
    return starts, units


@kernel
def _active_bins(indptr: Ints, indices: Ints, counts: Floats, n_units: int) -> Floats:
    sums = np.zeros(n_units)
    for pattern, count in enumerate(counts):
        for a in range(np.uint64(indptr[pattern]), np.uint64(indptr[pattern + 1])):
            sums[np.uint64(indices[a])] += count
    return sums
