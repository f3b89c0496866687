"""Potts models that need no iteration."""

import numpy as np

from spikeising.errors import InputError
from spikeising.inference.potts.encoding import Indicators, between_units, with_own_blocks
from spikeising.models.potts import PottsModel


def independent(data: Indicators) -> PottsModel:
    """Each unit with its own frequencies, and no coupling."""
    singles = np.diag(data.smoothed_frequencies).reshape(data.n, data.q)
    return PottsModel(np.log(singles), np.zeros((data.n, data.n, data.q, data.q)))


def mean_field(data: Indicators, pseudocount: float) -> PottsModel:
    """J = −C⁻¹, from frequencies mixed with uniform ones in the proportion `pseudocount`."""
    n, q, own = data.n, data.q, np.diag(data.smoothed_frequencies)
    frequencies = data.frequencies if pseudocount else data.smoothed_frequencies
    singles = (1 - pseudocount) * np.diag(frequencies) + pseudocount / q
    pairs = with_own_blocks((1 - pseudocount) * frequencies + pseudocount / q**2, singles, q)
    free = np.ix_(*[np.arange(n * q) % q != np.repeat(data.usual, q)] * 2)
    covariance = (pairs - np.outer(singles, singles))[free]
    scale = np.outer(*[np.diag(covariance) ** -0.5] * 2)
    try:
        is_singular = np.diag(np.linalg.cholesky(covariance * scale)).min() < 1e-6
    except np.linalg.LinAlgError:
        is_singular = True
    if is_singular:
        raise InputError("The covariance is singular. Raise pseudocount.")
    W = np.zeros_like(pairs)
    W[free] = -np.linalg.inv(covariance * scale) * scale
    W = (W + W.T) / 2 * between_units(n, q)
    # The fields keep the data's own frequencies, which the pseudocount would flatten.
    h = np.log(own) - W @ own
    return PottsModel.from_matrix(h.reshape(n, q), W, None)
