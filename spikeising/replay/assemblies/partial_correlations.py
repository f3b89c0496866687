"""The task's correlations without what third units explain, in which groups stand apart."""

import numpy as np

from spikeising._arrays import Floats, Ints, triangle_positions
from spikeising._compute import kernel, map_threads
from spikeising._lapack import factorise, invert_factorised, mirrored
from spikeising.replay.design import TASK
from spikeising.replay.pairwise.covariances import Covariances
from spikeising.stats.couplings import Couplings


def partial_correlations(
    covariances: Covariances, pairs: tuple[Ints, Ints], variance: Floats, shrinkage: float
) -> Couplings:
    """Return the shrunk partial correlations of some pairs, and each block's influence on them.

    With the shrinkage λ, and the correlations R that the units' `variance` gives, those are

        −[((1 − λ) R + λ I)⁻¹]_ij / (1 − λ).

    A jackknife over the blocks gives the influences, and removes the bias.
    """
    n_blocks, (i, j) = len(covariances.fractions), pairs
    lower_entries = np.maximum(i, j) * len(variance) + np.minimum(i, j)
    # Row k lacks block k, and the last row has all the blocks.
    estimates = np.empty((n_blocks + 1, len(i)), np.float32)
    fractions, whole = covariances.fractions[:, None], np.diag(covariances.whole)
    units = np.arange(len(variance))
    own = covariances.by_block[:, triangle_positions(units, units)]
    variances = np.vstack([(whole - fractions * own) / (1 - fractions), whole]) + (variance - whole)

    def estimate(k: int) -> None:
        lower = _precision(covariances, variances[k], k, shrinkage)
        estimates[k] = lower.take(lower_entries) / (shrinkage - 1)

    map_threads(estimate, range(n_blocks + 1))
    return Couplings(_jackknife(estimates), estimates[:-1], TASK)


def _precision(covariances: Covariances, variance: Floats, k: int, shrinkage: float) -> Floats:
    """Return the lower triangle of the shrunk correlations' inverse, without block k.

    If k is the number of blocks, no block is left out.
    """
    block, fraction = covariances.by_block[0], 0.0
    if k < len(covariances.fractions):
        block, fraction = covariances.by_block[k], covariances.fractions[k]
    factors = np.sqrt((1 - shrinkage) / (1 - fraction) / variance)
    shrunk = _scaled_without(covariances.whole, block, fraction, factors)
    if factorise(shrunk):
        invert_factorised(shrunk)
        return shrunk
    # Taking out the local means can leave a matrix that is not positive definite.
    shrunk = _scaled_without(covariances.whole, block, fraction, factors)
    return np.linalg.inv(mirrored(shrunk))


@kernel
def _scaled_without(whole: Floats, block: Floats, fraction: float, factors: Floats) -> Floats:
    """Return the lower triangle of (whole − fraction · block)_ij f_i f_j, with a diagonal of 1."""
    lower = np.empty(whole.shape, np.float32)
    for i in range(len(whole)):
        row, of_whole, of_block = lower[i], whole[i], block[i * (i + 1) // 2 :]
        for j in range(i):
            row[j] = (of_whole[j] - fraction * of_block[j]) * factors[i] * factors[j]
        row[i] = 1
    return lower


def _jackknife(estimates: Floats) -> Floats:
    """Return the last row θ without its bias, θ − (n − 1)(θ̄ − θ).

    The other n rows θ_k each lack one block, and θ̄ is their mean. They are overwritten by the
    blocks' influences, (θ̄ − θ_k)(n − 1) / n.
    """
    n, mean = len(estimates) - 1, estimates[:-1].mean(axis=0, dtype=np.float64)
    for row in estimates[:-1]:
        row[:] = (mean - row) * ((n - 1) / n)
    return np.asarray(estimates[n] - (n - 1) * (mean - estimates[n]))
