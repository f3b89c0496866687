"""The pairs that count, and their coincidences beyond chance."""

from collections.abc import Hashable
from typing import cast

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import kernel
from spikeising.replay.pairwise.covariances import Covariances
from spikeising.stats.couplings import Couplings


class PairList:
    """The usable pairs: their two `units`, and a matrix of each one's `number`, or −1."""

    def __init__(self, usable: Bools) -> None:
        i, j = self.units = cast(tuple[Ints, Ints], np.nonzero(np.triu(usable)))
        self.number = np.full(usable.shape, -1)
        self.number[i, j] = self.number[j, i] = np.arange(len(i))

    def full(self, values: Floats) -> Floats:
        """Return the pairs' values as a symmetric matrix, with zero for the other pairs."""
        return np.asarray(np.append(values, 0)[self.number])

    def by_unit(self, values: Floats, pairs: Ints | slice = slice(None)) -> Floats:
        """Return each unit's sum of the values of its pairs, among all `pairs` or some."""
        first, second = (np.bincount(u[pairs], values, len(self.number)) for u in self.units)
        return np.asarray(first + second, float)

    def within(self, weights: Floats) -> tuple[Ints, Floats]:
        """Return the pairs of the units that have a weight, and each pair's product of weights."""
        members = np.flatnonzero(weights)
        block = self.number[members[:, None], members]
        pairs = block[(block >= 0) & (members[:, None] < members)]
        return pairs, weights[self.units[0][pairs]] * weights[self.units[1][pairs]]


def excess_coincidences(
    covariances: Covariances, epoch: Hashable, pairs: tuple[Ints, Ints], spread: Floats
) -> Couplings:
    """Return each pair's coincidences beyond chance, C_ij / (spread_i · spread_j)."""
    value = covariances.whole[pairs] / (spread[pairs[0]] * spread[pairs[1]])
    i, j = (each.astype(np.uint32) for each in pairs)
    influence = np.empty((len(covariances.fractions), len(i)), np.float32)
    blocks = covariances.by_block, covariances.fractions
    _block_deviations(*blocks, i, j, 1 / spread, value, influence)
    return Couplings(value, influence, epoch)


def padded(variance: Floats, fraction: float) -> Floats:
    """Return each unit's variance, plus a `fraction` of the typical unit's."""
    typical = max(np.median(variance), variance.mean() / 10, 1e-12)  # most units may be silent
    return np.asarray(variance + fraction * typical)


@kernel
def _block_deviations(
    by_block: Floats,
    fractions: Floats,
    i: Ints,
    j: Ints,
    factors: Floats,
    whole: Floats,
    influence: Floats,
) -> None:
    for k, fraction in enumerate(fractions):
        block, row = by_block[k], influence[k]
        for pair in range(len(i)):
            a, b = i[pair], j[pair]
            row[pair] = (block[a, b] * factors[a] * factors[b] - whole[pair]) * fraction
