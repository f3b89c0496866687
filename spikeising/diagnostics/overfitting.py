"""How much better a model describes the bins that it was fitted to than it would others."""

from itertools import pairwise

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.inference.ising.pseudolikelihood import DEFAULT_L2, Pseudolikelihood
from spikeising.inference.result import Fit
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.states import States
from spikeising.stats.contrast import block_variance

_LEAST_L2 = 0.01
# Pairs already fix the total, the mean and the variance of the number of active units.
_FIXED_BY_PAIRS = 3


def effective_parameters(fit: Fit) -> tuple[float, float]:
    """Of the fields, and of everything else.

    Each parameter counts as its variance over blocks of time, divided by its Fisher variance
    (Takeuchi's criterion, on the diagonal). So correlated bins raise the count, and a prior lowers
    it. A fit's log-likelihood per bin is too high by the count over twice the number of bins.
    """
    states, model = fit.states, fit.model
    blocks = [states.select_bins(slice(*ends)) for ends in pairwise(block_edges(states))]
    fields = _inflation(np.array([block.active_bins for block in blocks]), states).sum()
    others = 0.0
    if (is_free := fit.couplings != 0).any():
        l2 = max(float(getattr(fit.method, "l2", DEFAULT_L2) or 0), _LEAST_L2)
        if isinstance(fit.method, Pseudolikelihood):
            errors = fit.uncertainty
        else:
            method, rng = Pseudolikelihood(l2), np.random.default_rng(0)
            errors = method.uncertainty(states, method.estimate(states, rng).model, rng)
        others += np.sum(
            block_variance(errors.influence)[is_free] / errors.fisher_variance[is_free]
        )
    if model.V is not None:
        counts = np.array([np.bincount(block.n_active, None, len(model.V)) for block in blocks])
        others += np.sort(_inflation(counts[:, counts.any(axis=0)], states))[
            :-_FIXED_BY_PAIRS
        ].sum()
    return float(fields), float(others)


def _inflation(counts: Ints, states: States) -> Floats:
    """The variance of frequencies over that of independent bins, from their counts by block."""
    p = counts.sum(axis=0) / states.n_bins
    variance = block_variance(counts - np.outer(np.diff(block_edges(states)), p))
    return np.asarray(variance / np.maximum(states.n_bins * p * (1 - p), 1e-300))
