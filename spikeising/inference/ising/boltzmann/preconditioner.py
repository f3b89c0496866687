"""An approximate inverse of the likelihood's curvature."""

import numpy as np

from spikeising._arrays import Floats
from spikeising.inference.logistic import conditionals
from spikeising.inference.logistic.curvature import InverseCurvature, multiply, rescale
from spikeising.inference.logistic.regression import Regressions
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.patterns import merge_patterns
from spikeising.spikes.binned.states import States


class Preconditioner:
    """Turns a mismatch in co-firing probabilities into a step in h and J.

    It averages the approximate inverse Hessians of the units' logistic regressions. These know
    which units burst together, yet cost N² numbers where the full Fisher matrix costs N⁴.
    """

    def __init__(self, states: States, model: IsingModel, l2: float) -> None:
        n, patterns = states.n_units, merge_patterns(states)
        self._units, self._n_bins = np.arange(n), states.n_bins
        coincidences = patterns.coincidences(n)
        self._guess = InverseCurvature.of(
            Regressions(states, patterns, self._units, range(n), coincidences)
        )
        weights = conditionals.model_weights(model, range(n))
        slopes = conditionals.expected_and_curvature(patterns, weights, np.float32)[1]
        rescale(self._guess, self._units, slopes, float(l2))

    def step(self, mismatch: Floats, limit: float = np.inf) -> tuple[Floats, Floats]:
        """Changes of h and J for a symmetric mismatch, none of them (much) beyond `limit`."""
        # Entry (i, j) is the mean of x_j over the bins that inform unit i's regression.
        centre, rates = self._guess.centre, np.diag(mismatch)
        explained, by_unit = centre * rates[:, None], np.zeros((len(rates), len(rates) + 1))
        by_unit[:, :-1] = mismatch - explained - explained.T
        multiply(self._guess, self._units, by_unit)
        J = np.clip((by_unit[:, :-1] + by_unit[:, :-1].T) * (self._n_bins / 4), -limit, limit)
        h = np.clip(rates * self._n_bins / self._guess.field_curvature, -limit, limit)
        return h - (centre * J).sum(axis=1), J
