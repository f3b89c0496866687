"""The model without couplings, against which the others are measured."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from spikeising.inference.method import Estimate, Uncertainty, as_moments
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States


@dataclass(frozen=True, eq=False)
class Independent:
    """Fit uncoupled units, as a baseline: J = 0 and h = logit p, for firing probabilities p.

    Examples
    --------
    >>> import spikeising as si
    >>> si.fit(si.States.from_array([[0], [1]]), method=Independent()).model.h
    array([0.])
    """

    def estimate(self, data: States | Moments, rng: np.random.Generator) -> Estimate:
        """Fit a model; see `Method`."""
        J = np.zeros((data.n_units, data.n_units))
        return Estimate(IsingModel(logit(as_moments(data).firing), J, data.unit_ids))

    def uncertainty(
        self, states: States, model: IsingModel, rng: np.random.Generator
    ) -> Uncertainty:
        """Return an uncertainty of zero, since the couplings are fixed at zero."""
        return Uncertainty.of_fixed_couplings(len(block_edges(states)) - 1, len(model.pairs))
