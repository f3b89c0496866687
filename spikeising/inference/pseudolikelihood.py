"""Pseudo-likelihood: a logistic regression of each unit on all the others."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import logit

from spikeising._arrays import Floats, Ints, upper_pairs
from spikeising.inference import conditionals
from spikeising.inference.method import Estimate, Uncertainty, require_in_range, require_states
from spikeising.models.ising import IsingModel
from spikeising.spikes.blocks import block_edges
from spikeising.spikes.moments import Moments
from spikeising.spikes.patterns import Patterns, merge_patterns
from spikeising.spikes.states import States

# Newton's method squares its error, so a step this small leaves about 1e-8.
_LAST_STEP = 1e-4
_LARGEST_STEP = 2.0


@dataclass(frozen=True, eq=False)
class Pseudolikelihood:
    """Maximum pseudo-likelihood (Besag 1975), the default method.

    For each unit i it maximises Σ_t ln P(x_i | the others) − (l2/2) Σ_j J_ij², then averages
    J_ij and J_ji and fits the fields again.

    Parameters
    ----------
    l2 : float
        Precision of the Gaussian prior on each coupling; 1/C in scikit-learn.
    max_steps : int
        Newton steps allowed.

    Examples
    --------
    >>> import spikeising as si
    >>> states = si.IsingModel([-2, -2], [[0, 1], [1, 0]]).sample(200_000, rng=0)
    >>> si.fit(states, method=Pseudolikelihood(l2=0.4)).model.J.round(1)
    array([[0., 1.],
           [1., 0.]])
    """

    l2: float = 1.0
    max_steps: int = 60

    def __post_init__(self) -> None:
        require_in_range("l2", self.l2, 0)
        require_in_range("max_steps", self.max_steps, 1)

    def estimate(self, data: States | Moments, rng: np.random.Generator) -> Estimate:
        """Fit a model; see `Method`."""
        states = require_states(data, self)
        patterns = merge_patterns(states)
        independent = logit(states.active_bins / states.n_bins)
        parts = conditionals.map_lanes(
            lambda lanes: self._regress(patterns, independent, lanes), states.n_units
        )
        weights = np.hstack([weights for weights, _ in parts])
        n_steps = np.concatenate([n_steps for _, n_steps in parts])
        J = (weights[:-1] + weights[:-1].T) / 2
        model = IsingModel(conditionals.fit_fields(patterns, J, weights[-1]), J, states.unit_ids)
        shortfall = None
        if n_unsettled := np.count_nonzero(n_steps == 0):
            remedy = "max_steps" if self.l2 else "l2: a pair that never fires together needs it"
            shortfall = (
                f"The couplings of {n_unsettled} units were still changing after "
                f"{self.max_steps} steps. Raise {remedy}."
            )
        steps = self.max_steps if shortfall else int(n_steps.max())
        return Estimate(model, shortfall, {"steps": steps})

    def _regress(self, patterns: Patterns, fields: Floats, lanes: range) -> tuple[Floats, Ints]:
        """Damped Newton steps. Returns the weights and each lane's step count, 0 if unsettled."""
        weights = np.zeros((len(fields) + 1, len(lanes)))
        weights[-1] = fields[lanes]
        step, slope = np.zeros_like(weights), np.zeros(len(lanes))
        n_steps = np.zeros(len(lanes), int)
        for count in range(1, int(self.max_steps) + 1):
            gradient, hessians = conditionals.gradient_and_hessians(
                patterns, weights + step, lanes, self.l2
            )
            for lane in np.flatnonzero(n_steps == 0):
                lane_gradient = gradient[:, lane].copy()
                # The loss is convex, so a steep rise at the end of a step means it overshot.
                if lane_gradient @ step[:, lane].copy() > -0.8 * slope[lane]:
                    step[:, lane] /= 2
                    slope[lane] /= 2
                    continue
                weights[:, lane] += step[:, lane]
                newton = -np.linalg.solve(hessians[lane], lane_gradient)
                size = np.abs(newton).max()
                if size < _LAST_STEP:
                    weights[:, lane] += newton
                    n_steps[lane] = count
                    continue
                newton *= min(1.0, _LARGEST_STEP / size)
                step[:, lane], slope[lane] = newton, lane_gradient @ newton
            if n_steps.all():
                break
        return weights, n_steps

    def uncertainty(
        self, states: States, model: IsingModel, rng: np.random.Generator
    ) -> Uncertainty:
        """The inverse Hessian, alone and times each block's centred score."""
        n, edges = states.n_units, block_edges(states)
        patterns = merge_patterns(states)
        blocks = [merge_patterns(states.select_bins(slice(*ends))) for ends in pairwise(edges)]
        shares = np.diff(edges) / states.n_bins
        influence = np.empty((len(blocks), n, n), np.float32)
        variance = np.empty((n, n))

        def fill(lanes: range) -> None:
            weights = conditionals.model_weights(model, lanes)
            hessians = conditionals.gradient_and_hessians(patterns, weights, lanes, self.l2)[1]
            scores = -np.array([conditionals.gradient(block, weights, lanes) for block in blocks])
            scores -= shares[:, None, None] * scores.sum(axis=0)
            for lane, unit in enumerate(lanes):
                inverse = np.linalg.inv(hessians[lane])
                influence[:, unit] = scores[:, :, lane].copy() @ inverse[:, :n]
                variance[unit] = np.diag(inverse)[:n]

        conditionals.map_lanes(fill, n)
        # J_ij and J_ji rest on the same coincidences, so their mean is no more certain than each.
        symmetric = np.array([upper_pairs(block + block.T) / 2 for block in influence])
        return Uncertainty(symmetric, upper_pairs(variance + variance.T) / 2)


def fisher_variance(states: States, rng: np.random.Generator, l2: float = 1.0) -> Floats:
    """How well the data fix each coupling, whichever method estimates it, shape (n_pairs,)."""
    method = Pseudolikelihood(l2)
    return method.uncertainty(states, method.estimate(states, rng).model, rng).fisher_variance
