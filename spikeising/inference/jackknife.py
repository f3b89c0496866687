"""Error bars from leaving out one block of time after another."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from spikeising._arrays import Floats, Ints, upper_pairs
from spikeising.inference.ising.pseudolikelihood import Pseudolikelihood, fisher_variance
from spikeising.inference.method import Method, Uncertainty
from spikeising.spikes.binned.base import Binned
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States


def jackknife(
    states: Binned,
    couplings_without: Callable[[slice], Floats],
    listed: Callable[[Floats], Floats] = upper_pairs,
) -> Floats:
    """Block influences, shape (n_blocks, n_pairs), from the couplings without each block."""
    blocks = [slice(*ends) for ends in pairwise(block_edges(states))]
    couplings = np.array([listed(couplings_without(block)) for block in blocks])
    return np.asarray((couplings.mean(axis=0) - couplings) * (1 - 1 / len(blocks)), np.float32)


def refitting_uncertainty(method: Method, states: States, rng: np.random.Generator) -> Uncertainty:
    """The uncertainty of any method, at the cost of one fit per block."""

    def couplings_without(block: slice) -> Floats:
        kept = np.ones(states.n_bins, bool)
        kept[block] = False
        rest = states.select_bins(kept)
        # A unit that varies only within this block has no couplings without it.
        varying = np.flatnonzero(rest.active_bins % rest.n_bins)
        J = np.zeros((states.n_units, states.n_units))
        if len(varying):
            rest = rest.select(states.unit_ids[i] for i in varying)
            J[np.ix_(varying, varying)] = method.estimate(rest, rng).model.J
        return J

    return Uncertainty(
        jackknife(states, couplings_without), fisher_variance(states, Pseudolikelihood(), rng)
    )


def moments_without(states: States, coincidences: Ints, bins: slice) -> Moments:
    """The moments of all but some bins, given the coincidences of the whole.

    A unit that varies only within those bins is made independent of the others.
    """
    left_out = states.select_bins(bins)
    n_bins = states.n_bins - left_out.n_bins
    cofiring = (coincidences - left_out.coincidences()) / n_bins
    p = np.diag(cofiring).copy()
    constant = (p == 0) | (p == 1)
    p[constant] = np.diag(coincidences)[constant] / states.n_bins
    cofiring = np.where(constant[:, None] | constant, np.outer(p, p), cofiring)
    np.fill_diagonal(cofiring, p)
    return Moments(cofiring, n_bins, states.unit_ids)
