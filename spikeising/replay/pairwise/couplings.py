"""Couplings that do not depend on an epoch's length, with each block's influence on them.

A fit with a prior shrinks a short epoch's couplings more than a long one's, which looks like
change. Mean-field couplings are almost linear in the coincidences, and so are free of that bias.
"""

from collections.abc import Hashable, Iterable
from typing import cast

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import kernel, map_threads
from spikeising._lapack import factorise, invert_factorised, mirrored
from spikeising.replay.pairwise.covariances import Covariances
from spikeising.replay.parameters import Parameters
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


class UnitScale:
    """One scale for all rests, on which couplings follow rates less than correlations do.

    A unit's variance v in one rest is drawn towards its typical variance by the fraction `pooling`.
    Its `spread` is then the square root of the harmonic mean of v over the rests.
    """

    def __init__(
        self, rests: Iterable[Covariances], parameters: Parameters, pooling: float
    ) -> None:
        variances = [padded_variance(each, parameters) for each in rests]
        self._pooling = pooling
        self.mean_variance: Floats = np.mean(variances, axis=0)
        self.spread: Floats = (
            np.mean([1 / self._pooled(each) for each in variances], axis=0) ** -0.5
        )

    def per_variance(self, variance: Floats) -> Floats:
        """Return the factors that turn each unit's covariances in one rest into couplings."""
        return self.spread / self._pooled(variance)

    def _pooled(self, variance: Floats) -> Floats:
        # A unit that is nearly silent in one rest then has couplings near zero there.
        ratio = variance.sum(axis=-1, keepdims=True) / self.mean_variance.sum()
        typical = self.mean_variance * ratio
        return np.asarray((1 - self._pooling) * variance + self._pooling * typical)


def mean_field_couplings(
    covariances: Covariances,
    epoch: Hashable,
    pairs: tuple[Ints, Ints],
    parameters: Parameters,
    scale: UnitScale | None = None,
) -> Couplings:
    """Return an epoch's shrunk mean-field couplings, and each block's influence on them.

    With the correlations R and the shrinkage λ, the coupling of units i and j is

        J_ij = −[((1 − λ) R + λ I)⁻¹]_ij · f_i f_j / (1 − λ).

    Without a `scale`, f is 1 and J is close to a partial correlation. With a scale, f divides each
    coupling by the noise that is expected of its pair. A jackknife over the blocks removes the
    bias.
    """
    n_blocks, shrinkage = len(covariances.fractions), parameters.shrinkage
    i, j = (each.astype(np.uint32) for each in pairs)
    # Row k lacks block k, and the last row has all the blocks.
    estimates = np.empty((n_blocks + 1, len(i)), np.float32)
    variances = _variances(covariances, parameters)
    factors = (
        np.sqrt(variances) * scale.per_variance(variances) if scale else np.ones_like(variances)
    )

    known, kept = covariances.precisions, None
    if covariances.is_reused and known is None:
        kept = np.empty((n_blocks + 1, *covariances.whole.shape), np.float32)

    def estimate(k: int) -> None:
        lower = _precision(covariances, variances[k], k, shrinkage) if known is None else known[k]
        _scaled_pairs(lower, i, j, factors[k], 1 / (shrinkage - 1), estimates[k])
        if kept is not None:
            kept[k] = lower

    map_threads(estimate, range(n_blocks + 1))
    if kept is not None:
        covariances.precisions = kept
    return Couplings(_jackknife(estimates), estimates[:-1], epoch)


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


def padded_variance(covariances: Covariances, parameters: Parameters) -> Floats:
    """Return each unit's variance, plus the `added_variance` that all units get."""
    return np.asarray(np.diag(covariances.whole) + _added_variance(covariances, parameters))


def _added_variance(covariances: Covariances, parameters: Parameters) -> float:
    variance = np.diag(covariances.whole)
    typical = max(np.median(variance), variance.mean() / 10, 1e-12)  # most units may be silent
    return parameters.added_variance * float(typical)


def _variances(covariances: Covariances, parameters: Parameters) -> Floats:
    """Return each unit's `padded_variance` without each block, and then with all the blocks."""
    fractions, whole = covariances.fractions[:, None], np.diag(covariances.whole)
    own = np.diagonal(covariances.by_block, axis1=1, axis2=2)
    without = (whole - fractions * own) / (1 - fractions)
    return np.vstack([without, whole]) + _added_variance(covariances, parameters)


def _precision(covariances: Covariances, variance: Floats, k: int, shrinkage: float) -> Floats:
    """Return the lower triangle of the shrunk correlations' inverse, without block k.

    If k is the number of blocks, no block is left out.
    """
    block, fraction = covariances.by_block[0], 0.0
    if k < len(covariances.fractions):
        block, fraction = covariances.by_block[k], covariances.fractions[k]
    shrunk = _shrunk_correlations(covariances.whole, block, fraction, variance, shrinkage)
    if factorise(shrunk):
        invert_factorised(shrunk)
        return shrunk
    # Taking out the local means of few events can leave a matrix that is not positive definite.
    shrunk = _shrunk_correlations(covariances.whole, block, fraction, variance, shrinkage)
    return np.linalg.inv(mirrored(shrunk))


@kernel
def _shrunk_correlations(
    whole: Floats, block: Floats, fraction: float, variance: Floats, shrinkage: float
) -> Floats:
    lower = np.empty(whole.shape, np.float32)
    factors = np.sqrt((1 - shrinkage) / (1 - fraction) / variance)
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
    """Return the last row θ without its bias, θ − (n − 1)(θ̄ − θ).

    The other n rows θ_k each lack one block, and θ̄ is their mean. They are overwritten by the
    blocks' influences, (θ̄ − θ_k)(n − 1) / n.
    """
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
