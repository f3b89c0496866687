"""Couplings that do not depend on an epoch's length, with each block's influence on them.

A fit with a prior shrinks a short epoch's couplings more than a long one's, which looks like
change. Mean-field couplings are almost linear in the coincidences, and so are free of that bias.
"""

from collections.abc import Hashable, Mapping
from typing import cast

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import kernel, map_threads
from spikeising._lapack import factorise, invert_factorised, mirrored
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
        return np.asarray(np.append(values, 0)[self.number])

    def by_unit(self, values: Floats, pairs: Ints | slice = slice(None)) -> Floats:
        """Each unit's sum, of values for all pairs or for some."""
        first, second = (np.bincount(u[pairs], values, len(self.number)) for u in self.units)
        return np.asarray(first + second, float)

    def within(self, weights: Floats) -> tuple[Ints, Floats]:
        """The pairs of the units that have a weight, and the product of the two for each."""
        members = np.flatnonzero(weights)
        block = self.number[members[:, None], members]
        pairs = block[(block >= 0) & (members[:, None] < members)]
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
        ratio = variance.sum(axis=-1, keepdims=True) / self.mean_variance.sum()
        typical = self.mean_variance * ratio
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
    n, i, j = len(covariances.fractions), *(each.astype(np.uint32) for each in pairs)
    estimates, variances = np.empty((n + 1, len(i)), np.float32), _variances(covariances)
    factors = np.sqrt(variances) * scale.per_variance(variances) if scale else variances**0

    known = covariances.precisions
    is_kept = covariances.is_reused and known is None
    kept = np.empty((is_kept * (n + 1), *covariances.whole.shape), np.float32)

    def estimate(k: int) -> None:
        lower = _precision(covariances, variances, k) if known is None else known[k]
        _scaled_pairs(lower, i, j, factors[k], 1 / (SHRINKAGE - 1), estimates[k])
        if is_kept:
            kept[k] = lower

    map_threads(estimate, range(n + 1))
    if is_kept:
        covariances.precisions = kept
    return Couplings(_jackknife(estimates), estimates[:-1], epoch)


def excess_coincidences(
    covariances: Covariances, epoch: Hashable, pairs: tuple[Ints, Ints], spread: Floats
) -> Couplings:
    """Coincidences per bin beyond chance, over the product of the two units' `spread`."""
    value = covariances.whole[pairs] / (spread[pairs[0]] * spread[pairs[1]])
    i, j = (each.astype(np.uint32) for each in pairs)
    influence = np.empty((len(covariances.fractions), len(i)), np.float32)
    blocks = covariances.by_block, covariances.fractions
    _block_deviations(*blocks, i, j, 1 / spread, value, influence)
    return Couplings(value, influence, epoch)


def padded_variance(covariances: Covariances) -> Floats:
    """The variances on whose scale `mean_field_couplings` are partial correlations."""
    return np.asarray(np.diag(covariances.whole) + _added_variance(covariances))


def _added_variance(covariances: Covariances) -> float:
    variance = np.diag(covariances.whole)
    return _ADDED_VARIANCE * float(max(np.median(variance), variance.mean() / 10, 1e-12))


def _variances(covariances: Covariances) -> Floats:
    """Each unit's `padded_variance` without each block, and then with all."""
    fractions, whole = covariances.fractions[:, None], np.diag(covariances.whole)
    own = np.diagonal(covariances.by_block, axis1=1, axis2=2)
    without = (whole - fractions * own) / (1 - fractions)
    return np.vstack([without, whole]) + _added_variance(covariances)


def _precision(covariances: Covariances, variances: Floats, k: int) -> Floats:
    """The lower triangle of the shrunk correlations' inverse, for row k of `_variances`."""
    is_whole = k == len(covariances.fractions)
    left_out = covariances.by_block[k - is_whole], 0.0 if is_whole else covariances.fractions[k]
    shrunk = _shrunk_correlations(covariances.whole, *left_out, variances[k])
    if factorise(shrunk):
        invert_factorised(shrunk)
        return shrunk
    # Taking out the local means of few events can leave a matrix that is not positive definite.
    shrunk = _shrunk_correlations(covariances.whole, *left_out, variances[k])
    return np.linalg.inv(mirrored(shrunk))


@kernel
def _shrunk_correlations(whole: Floats, block: Floats, fraction: float, variance: Floats) -> Floats:
    lower = np.empty(whole.shape, np.float32)
    factors = np.sqrt((1 - SHRINKAGE) / (1 - fraction) / variance)
    for i in range(len(whole)):
        row, of_whole, of_block = lower[i], whole[i], block[i]
        for j in range(i):
            row[j] = (of_whole[j] - fraction * of_block[j]) * factors[i] * factors[j]
        row[i] = 1
    return lower


@kernel
def _scaled_pairs(
    lower: Floats, i: Ints, j: Ints, factors: Floats, common: float, values: Floats
) -> None:
    for pair in range(len(i)):
        a, b = max(i[pair], j[pair]), min(i[pair], j[pair])
        values[pair] = lower[a, b] * factors[a] * factors[b] * common


@kernel
def _jackknife(estimates: Floats) -> Floats:
    """The last row without its bias. The others, each without a block, become the influences."""
    n, mean = len(estimates) - 1, np.zeros(estimates.shape[1])
    for k in range(n):
        for pair in range(len(mean)):
            mean[pair] += estimates[k, pair] * (1 / n)
    for k in range(n):
        for pair in range(len(mean)):
            estimates[k, pair] = (mean[pair] - estimates[k, pair]) * ((n - 1) / n)
    return np.asarray(estimates[n] - (n - 1) * (mean - estimates[n]))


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
