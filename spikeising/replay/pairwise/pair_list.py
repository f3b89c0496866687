"""The pairs that count, and their coincidences beyond chance."""

from collections.abc import Hashable
from typing import cast

import numpy as np

from spikeising._arrays import Bools, Floats, Ints, triangle_positions
from spikeising._lapack import mirrored
from spikeising.replay.pairwise.covariances import Covariances
from spikeising.stats.couplings import Couplings, scaled_columns


class PairList:
    """The usable pairs: their two `units`, and a matrix of each one's `number`, or −1."""

    def __init__(self, usable: Bools) -> None:
        self._is_listed = np.triu(usable)
        i, j = self.units = cast(tuple[Ints, Ints], np.nonzero(self._is_listed))
        self.number = np.full(usable.shape, -1, np.int32)
        self.number[i, j] = self.number[j, i] = np.arange(len(i))

    def full(self, values: Floats) -> Floats:
        """Return the pairs' values as a symmetric matrix, with zero for the other pairs."""
        return mirrored(self.upper(values).T).T

    def upper(self, values: Floats) -> Floats:
        """Return the upper triangle of the `full` matrix, which is quicker to make."""
        matrix = np.zeros(self.number.shape)
        matrix[self._is_listed] = values
        return matrix

    def by_unit(self, values: Floats, pairs: Ints | slice = slice(None)) -> Floats:
        """Return each unit's sum of the values of its pairs, among all `pairs` or some."""
        first, second = (np.bincount(u[pairs], values, len(self.number)) for u in self.units)
        return np.asarray(first + second, float)

    def within(self, weights: Floats) -> tuple[Ints, Floats]:
        """Return the pairs of the units that have a weight, and each pair's product of weights."""
        members = np.flatnonzero(weights)
        block = self.number[members[:, None], members]
        pairs = block[(block >= 0) & (members[:, None] < members)].astype(np.intp)
        return pairs, weights[self.units[0][pairs]] * weights[self.units[1][pairs]]


def excess_coincidences(
    covariances: Covariances, epoch: Hashable, pairs: tuple[Ints, Ints], spread: Floats
) -> Couplings:
    """Return each pair's coincidences beyond chance, C_ij / (spread_i · spread_j)."""
    factors = 1 / (spread[pairs[0]] * spread[pairs[1]])
    value = covariances.whole[pairs] * factors
    influence = scaled_columns(covariances.by_block, triangle_positions(*pairs), factors)
    influence -= value.astype(np.float32)
    influence *= covariances.fractions.astype(np.float32)[:, None]
    return Couplings(value, influence, epoch)


def padded(variance: Floats, fraction: float) -> Floats:
    """Return each unit's variance, plus a `fraction` of the typical unit's."""
    typical = max(np.median(variance), variance.mean() / 10, 1e-12)  # most units may be silent
    return np.asarray(variance + fraction * typical)
