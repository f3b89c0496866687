"""Maximum likelihood by enumeration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logit

from spikeising._arrays import Bools, Floats, pair_matrix
from spikeising.inference.ising.features import as_features, block_deviations
from spikeising.inference.ising.pseudolikelihood import (
    DEFAULT_L2,
    Pseudolikelihood,
)
from spikeising.inference.method import (
    Estimate,
    Strength,
    Uncertainty,
    as_moments,
    require_states,
    require_strength,
)
from spikeising.models.enumeration import (
    all_active_probabilities,
    enumerate_states,
    require_enumerable,
)
from spikeising.models.graphs import adjacency
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States

if TYPE_CHECKING:
    import networkx as nx

_MAX_STEPS = 100
_LAST_STEP = 1e-6
_LARGEST_STEP = 2.0


@dataclass(frozen=True, eq=False)
class Exact:
    """Fit up to 24 units by exact maximum likelihood, with Newton's method over all 2^N states.

    Parameters
    ----------
    l2 : float or "cv"
        The L2 penalty: the precision (1/variance) of a Gaussian prior on each coupling. It has no
        effect on exact moments, which stand for unlimited data. ``"cv"`` takes the value that
        `Pseudolikelihood` would choose by cross-validation.
    graph : networkx.Graph, optional
        The pairs that may be coupled, with unit ids as nodes. By default, all pairs.

    Examples
    --------
    >>> import spikeising as si
    >>> model = si.IsingModel([-1, -1], [[0, 2], [2, 0]])
    >>> si.fit(model.moments(), method=Exact()).model.h.round(10)
    array([-1., -1.])
    """

    l2: Strength = DEFAULT_L2
    graph: "nx.Graph[Any] | None" = None

    def __post_init__(self) -> None:
        require_strength("l2", self.l2)

    def require_few_enough(self, n_units: int) -> None:
        """Raise `InputError` if there are too many units to enumerate all states."""
        require_enumerable(n_units)

    def tuned(self, epochs: Sequence[States]) -> "Exact":
        """Return the method with `l2` chosen by cross-validation, if `l2` is ``"cv"``."""
        if self.l2 != "cv":
            return self
        return replace(self, l2=Pseudolikelihood("cv", graph=self.graph).tuned(epochs).l2 or 0)

    def estimate(self, data: States | Moments, rng: np.random.Generator) -> Estimate:
        """Fit a model; see `Method`."""
        require_enumerable(data.n_units)
        if self.l2 == "cv":
            require_states(data, "Cross-validation")
        moments, n = as_moments(data), data.n_units
        likelihood = self._likelihood(moments)
        theta = as_features(np.diag(logit(moments.firing)))
        loss, probabilities = likelihood.loss(theta)
        for count in range(1, _MAX_STEPS + 1):
            gradient, hessian = likelihood.derivatives(theta, probabilities)
            step = np.zeros_like(theta)
            step[likelihood.free] = -np.linalg.solve(hessian, gradient)
            size = np.abs(step).max()
            if size < _LAST_STEP:
                model = IsingModel(*_parameters(theta + step, n), data.unit_ids)
                return Estimate(model, details={"steps": count})
            step *= min(1.0, _LARGEST_STEP / size)
            while (trial := likelihood.loss(theta + step))[0] > loss + 1e-12:
                step /= 2
            theta, (loss, probabilities) = theta + step, trial
        message = (
            f"The couplings were still changing after {_MAX_STEPS} steps. Raise l2, and give "
            "moments their n_bins: a pair that never fires together needs a prior."
        )
        model = IsingModel(*_parameters(theta, n), data.unit_ids)
        return Estimate(model, message, {"steps": _MAX_STEPS})

    def uncertainty(
        self, states: States, model: IsingModel, rng: np.random.Generator
    ) -> Uncertainty:
        """Return the couplings' uncertainty, from the inverse Hessian and from blocks of time.

        A block's influence is the inverse Hessian times the deviation of its moments from the mean.
        """
        likelihood = self._likelihood(states.moments())
        theta, free = as_features(model.J + np.diag(model.h)), likelihood.free
        inverse = np.zeros((len(theta), len(theta)))
        hessian = likelihood.derivatives(theta, model.probabilities())[1]
        inverse[np.ix_(free, free)] = np.linalg.inv(hessian)
        influence = block_deviations(states) @ inverse[:, model.n_units :]
        return Uncertainty(influence, np.diag(inverse)[model.n_units :] / states.n_bins)

    def _likelihood(self, moments: Moments) -> "_Likelihood":
        prior = float(self.l2) / (moments.n_bins or np.inf)
        return _Likelihood(moments, adjacency(self.graph, moments.unit_ids), prior)


class _Likelihood:
    """The penalised negative log-likelihood per bin, as a function of (h, J_{i<j})."""

    def __init__(self, moments: Moments, edges: Bools, prior: float) -> None:
        self._n = n = moments.n_units
        self._target = as_features(moments.cofiring)
        self._prior = as_features(prior * edges)
        self.free = as_features(edges | np.eye(n, dtype=bool))
        bits = 1 << np.arange(n)
        self._unit_sets = as_features(bits[:, None] | bits)[self.free]

    def loss(self, theta: Floats) -> tuple[float, Floats]:
        """The loss, and the probability of every state."""
        probabilities, log_z = enumerate_states(*_parameters(theta, self._n))
        return float(log_z - theta @ self._target + self._prior @ theta**2 / 2), probabilities

    def derivatives(self, theta: Floats, probabilities: Floats) -> tuple[Floats, Floats]:
        """Gradient and Hessian in the free parameters."""
        all_active, sets = all_active_probabilities(probabilities), self._unit_sets
        mean = all_active[sets]
        gradient = mean + (self._prior * theta - self._target)[self.free]
        covariance = all_active[sets[:, None] | sets] - np.outer(mean, mean)
        # The tiny ridge keeps an unpenalised problem with duplicate units solvable.
        return gradient, covariance + np.diag(self._prior[self.free] + 1e-13 * mean + 1e-300)


def _parameters(theta: Floats, n_units: int) -> tuple[Floats, Floats]:
    return theta[:n_units], pair_matrix(theta[n_units:], n_units)
