"""How blocks of time move the couplings of a K-pairwise fit."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from spikeising._arrays import Floats
from spikeising.inference.ising.features import as_features, block_deviations
from spikeising.inference.k_pairwise.potential import quadratic_fit
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.states import States


def coupling_influence(states: States, V: Floats, solve: Callable[[Floats], Floats]) -> Floats:
    """Shape (n_blocks, n_pairs). `solve` applies the inverse Fisher matrix of h and J, given K."""
    levels, level, counts = np.unique(states.n_active, return_inverse=True, return_counts=True)
    fractions, edges = counts / states.n_bins, block_edges(states)
    means = np.array(
        [as_features(states.select_bins(level == k).moments().cofiring) for k in range(len(levels))]
    )
    by_block = np.array([np.bincount(level[a:b], None, len(levels)) for a, b in pairwise(edges)])
    of_activity = (by_block - np.outer(np.diff(edges), fractions)) / states.n_bins
    shifts = solve(block_deviations(states) - of_activity @ means)
    # V follows P(K), and its quadratic trend is counted in every coupling.
    trend = quadratic_fit(np.bincount(states.n_active) / states.n_bins)[2, levels]
    in_common = (of_activity / fractions * (1 + V[levels]) - shifts @ means.T) @ trend
    return np.asarray(shifts[:, states.n_units :] + in_common[:, None])
