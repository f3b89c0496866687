"""Standard errors from leaving out one block of time after another."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from spikeising._arrays import Floats
from spikeising._compute import with_progress
from spikeising.inference.family import Family
from spikeising.inference.method import Method, Uncertainty
from spikeising.models.base import Model
from spikeising.models.pairs import Pairs
from spikeising.spikes.binned.base import Binned
from spikeising.spikes.binned.blocks import block_edges


def jackknife(data: Binned, couplings_without: Callable[[slice], Floats], pairs: Pairs) -> Floats:
    """Block influences, shape (n_blocks, n_pairs), from the couplings without each block."""
    blocks = [slice(*ends) for ends in pairwise(block_edges(data))]
    in_turn = with_progress(blocks, "Standard errors", "block")
    couplings = np.array([pairs.listed(couplings_without(block)) for block in in_turn])
    return np.asarray((couplings.mean(axis=0) - couplings) * (1 - 1 / len(blocks)), np.float32)


def refitting_uncertainty(
    family: Family, method: Method, data: Binned, model: Model, rng: np.random.Generator
) -> Uncertainty:
    """The uncertainty of any method, at the cost of one fit per block."""

    def couplings_without(block: slice) -> Floats:
        rest = data.select_bins(np.delete(np.arange(data.n_bins), block))
        # A unit that varies only within this block has no couplings without it.
        constant, couplings = family.constant_units(rest), np.zeros(model.couplings.shape)
        if varying := [i for i, unit in enumerate(data.unit_ids) if unit not in constant]:
            rest = rest.select(data.unit_ids[i] for i in varying)
            couplings[np.ix_(varying, varying)] = method.estimate(rest, rng).model.couplings
        return couplings

    influence, floor = jackknife(data, couplings_without, model.pairs), family.fisher_variance
    return Uncertainty(influence, floor(data, rng) if floor else np.zeros(len(model.pairs)))
