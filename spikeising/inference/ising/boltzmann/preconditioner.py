"""An approximate inverse of the likelihood's curvature."""

import numpy as np

from spikeising._arrays import Floats
from spikeising.inference.logistic import conditionals
from spikeising.inference.logistic.hessians import Hessians
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.patterns import merge_patterns
from spikeising.spikes.binned.states import States


class Preconditioner:
    """Turns a mismatch in co-firing probabilities into a step in h and J.

    It averages the inverse Hessians of the units' logistic regressions. These know which units
    burst together, yet cost N³ numbers where the full Fisher matrix costs N⁴.
    """

    def __init__(self, states: States, model: IsingModel, l2: float) -> None:
        n, patterns = states.n_units, merge_patterns(states)
        self._field_curvature = np.empty(n)
        # Entry (i, j) is the mean of x_j over the bins that inform unit i's regression.
        self._centre = np.empty((n, n))
        self._inverses = np.empty((n, n, n), np.float32)

        def fill(lanes: range) -> None:
            weights = conditionals.model_weights(model, lanes)
            hessians = Hessians(patterns, weights, lanes, l2)
            for lane, unit in enumerate(lanes):
                field_row = hessians.matrix(lane)[n]
                self._field_curvature[unit] = field_row[n] / states.n_bins
                self._centre[unit] = field_row[:n] / field_row[n]
                root = hessians.inverse_factor(lane)[:n]
                self._inverses[unit] = root @ root.T * states.n_bins

        conditionals.map_lanes(fill, n)

    def step(self, mismatch: Floats, limit: float = np.inf) -> tuple[Floats, Floats]:
        """Changes of h and J for a symmetric mismatch, none of them (much) beyond `limit`."""
        rates = np.diag(mismatch)
        explained = self._centre * rates[:, None]
        pairs = (mismatch - explained - explained.T).astype(np.float32)
        np.fill_diagonal(pairs, 0)
        by_unit = (self._inverses @ pairs[:, :, None])[:, :, 0].astype(np.float64)
        J = np.clip((by_unit + by_unit.T) / 4, -limit, limit)
        h = np.clip(rates / self._field_curvature, -limit, limit) - (self._centre * J).sum(axis=1)
        return h, J
