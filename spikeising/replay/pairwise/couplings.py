"""Couplings that do not depend on an epoch's length, with each block's influence on them.

A fit with a prior shrinks a short epoch's couplings more than a long one's, which looks like
change. Mean-field couplings are almost linear in the coincidences, and so are free of that bias.
"""

from collections.abc import Hashable, Mapping
from typing import cast

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import map_threads
from spikeising.replay.pairwise.covariances import Covariances
from spikeising.stats.couplings import Couplings

SHRINKAGE = 0.5
# Of the median unit's variance, added to each unit's, so that a few spikes cannot weigh much.
_ADDED_VARIANCE = 0.2
# How far a unit's variance in one rest is drawn towards its mean over the rests.
_POOLING = 0.3


class PairList:
    """The usable pairs: their two `units`, and a matrix of each one's `number`, or −1."""

    def __init__(self, usable: Bools) -> None:
        i, j = self.units = cast(tuple[Ints, Ints], np.nonzero(np.triu(usable)))
        self.number = np.full(usable.shape, -1)
        self.number[i, j] = self.number[j, i] = np.arange(len(i))

    def full(self, values: Floats) -> Floats:
        """As a symmetric matrix, with zero for the other pairs."""
        return np.where(self.number >= 0, values[self.number], 0)

    def by_unit(self, values: Floats, pairs: Ints | slice = slice(None)) -> Floats:
        """Each unit's sum, of values for all pairs or for some."""
        first, second = (np.bincount(u[pairs], values, len(self.number)) for u in self.units)
        return np.asarray(first + second, float)

    def within(self, weights: Floats) -> tuple[Ints, Floats]:
        """The pairs of the units that have a weight, and the product of the two for each."""
        members = np.flatnonzero(weights)
        pairs = np.unique(self.number[np.ix_(members, members)])[1:]
        return pairs, weights[self.units[0][pairs]] * weights[self.units[1][pairs]]


class UnitScale:
    """One scale for all rests, on which couplings follow rates less than correlations do."""

    def __init__(self, rests: Mapping[str, Covariances]) -> None:
        variances = [padded_variance(each) for each in rests.values()]
        self.mean_variance: Floats = np.mean(variances, axis=0)
        self.spread: Floats = (
            np.mean([1 / self._pooled(each) for each in variances], axis=0) ** -0.5
        )

    def per_variance(self, variance: Floats) -> Floats:
        """What turns each unit's covariances in one rest into couplings on this scale."""
        return self.spread / self._pooled(variance)

    def _pooled(self, variance: Floats) -> Floats:
        # A unit that is nearly silent in one rest then has couplings near zero there.
        typical = self.mean_variance * variance.sum() / self.mean_variance.sum()
        return np.asarray((1 - _POOLING) * variance + _POOLING * typical)


def mean_field_couplings(
    covariances: Covariances,
    epoch: Hashable,
    pairs: tuple[Ints, Ints],
    scale: UnitScale | None = None,
) -> Couplings:
    """Shrunk mean-field couplings, each over the noise that `scale` expects of its pair.

    Without a scale they are close to partial correlations. A jackknife removes their bias.
    """
    added = _added_variance(covariances)

    def estimate(block: int | None) -> Floats:
        covariance = covariances.whole if block is None else covariances.without(block)
        variance = np.diag(covariance) + added
        spread = np.sqrt(variance)
        shrunk = covariance * np.outer((1 - SHRINKAGE) / spread, 1 / spread)
        np.fill_diagonal(shrunk, 1)
        factor = spread * scale.per_variance(variance) if scale else np.ones(len(spread))
        partial = np.linalg.inv(shrunk)[pairs] / (SHRINKAGE - 1)
        return np.asarray(partial * factor[pairs[0]] * factor[pairs[1]], np.float32)

    n = len(covariances.fractions)
    whole, without = estimate(None), np.array(map_threads(estimate, range(n)))
    mean = without.mean(axis=0, dtype=np.float64)
    without -= mean
    without *= -(n - 1) / n
    return Couplings(whole - (n - 1) * (mean - whole), without, epoch)


def excess_coincidences(
    covariances: Covariances, epoch: Hashable, pairs: tuple[Ints, Ints], spread: Floats
) -> Couplings:
    """Coincidences per bin beyond chance, over the product of the two units' `spread`."""
    factor, whole = 1 / (spread[pairs[0]] * spread[pairs[1]]), covariances.whole[pairs]
    blocks = zip(covariances.by_block, covariances.fractions, strict=True)
    influence = [((each[pairs] - whole) * f * factor).astype(np.float32) for each, f in blocks]
    return Couplings(whole * factor, np.array(influence), epoch)


def padded_variance(covariances: Covariances) -> Floats:
    """The variances on whose scale `mean_field_couplings` are partial correlations."""
    return np.asarray(np.diag(covariances.whole) + _added_variance(covariances))


def _added_variance(covariances: Covariances) -> float:
    variance = np.diag(covariances.whole)
    return _ADDED_VARIANCE * float(max(np.median(variance), variance.mean() / 10, 1e-12))
