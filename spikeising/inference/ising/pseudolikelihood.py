"""Pseudo-likelihood: a logistic regression of each unit on all the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from spikeising._arrays import Floats, pair_positions, upper_pairs
from spikeising.inference.cross_validation import geometric_grid
from spikeising.inference.ising.prediction import best_predicting, fit_fields
from spikeising.inference.logistic.hessians import Hessians
from spikeising.inference.logistic.regression import Regressions, map_regressions
from spikeising.inference.logistic.solver import solve
from spikeising.inference.method import (
    Estimate,
    Strength,
    Uncertainty,
    require_in_range,
    require_states,
    require_strength,
)
from spikeising.models.graphs import adjacency
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.patterns import merge_patterns
from spikeising.spikes.binned.states import States

if TYPE_CHECKING:
    import networkx as nx

DEFAULT_L2 = 1.0


@dataclass(frozen=True, eq=False)
class Pseudolikelihood:
    """Fit by maximum pseudo-likelihood (Besag 1975), which is the default method.

    Each unit i is predicted from all the others by logistic regression, which maximises
    Σ_t ln P(x_i | the others) − (l2/2) Σ_j J_ij² − l1 Σ_j abs(J_ij) over the bins t. J_ij and J_ji
    are then averaged, and the fields are fitted again.

    Parameters
    ----------
    l2 : float or "cv", optional
        The L2 penalty: the precision (1/variance) of a Gaussian prior on each coupling, or 1/C in
        scikit-learn. ``"cv"`` chooses it by cross-validation over blocks of time. The default is 1
        in `spikeising.fit` and 16 in `spikeising.detect_replay`, or 0 when `l1` is used.
    l1 : float or "cv"
        The weight of the lasso (L1) penalty. A coupling is exactly zero when the regressions of
        both of its units set it to zero.
    graph : networkx.Graph, optional
        The pairs that may be coupled, with unit ids as nodes. By default, all pairs.
    max_steps : int
        Steps allowed to L-BFGS, and then to Newton's method if that has not converged.

    Examples
    --------
    >>> import spikeising as si
    >>> states = si.IsingModel([-2, -2], [[0, 1], [1, 0]]).sample(200_000, rng=0)
    >>> si.fit(states, method=Pseudolikelihood(l2=0.4)).model.J.round(1)
    array([[0., 1.],
           [1., 0.]])
    """

    l2: Strength | None = None
    l1: Strength = 0.0
    graph: "nx.Graph[Any] | None" = None
    max_steps: int = 60

    def __post_init__(self) -> None:
        require_strength("l2", self.l2 or 0)
        require_strength("l1", self.l1)
        require_in_range("max_steps", self.max_steps, 1)

    def with_default(self, l2: float) -> "Pseudolikelihood":
        """Return the method with any unset `l2` filled in: by this value, or by 0 with a lasso."""
        return replace(self, l2=0.0 if self.l1 else l2) if self.l2 is None else self

    @property
    def _l2(self) -> float:
        return float(self.with_default(DEFAULT_L2).l2 or 0)

    def tuned(self, epochs: Sequence[States]) -> "Pseudolikelihood":
        """Return the method with each penalty that is ``"cv"`` chosen by cross-validation."""
        grid = {}
        if self.l2 == "cv":
            grid["l2"] = geometric_grid(0.01, 1000)
        if self.l1 == "cv":
            grid["l1"] = geometric_grid(0.05, max(1.0, *map(largest_l1, epochs)))
        return best_predicting(self, grid, epochs)

    def estimate(self, data: States | Moments, rng: np.random.Generator) -> Estimate:
        """Fit a model; see `Method`."""
        states = require_states(data, "Pseudo-likelihood")
        n, patterns = states.n_units, merge_patterns(states)
        J, h, n_steps = np.zeros((n, n)), np.empty(n), np.empty(n, int)

        def fill(problem: Regressions, description: str | None) -> None:
            weights, n_steps[problem.units] = solve(
                problem, float(self.l1), self._l2, int(self.max_steps), description
            )
            J[np.ix_(problem.columns, problem.units)], h[problem.units] = weights[:-1], weights[-1]

        edges = adjacency(self.graph, states.unit_ids)
        map_regressions(fill, states, patterns, edges, f"Fitting {states.epoch or 'states'}")
        J = (J + J.T) / 2
        model = IsingModel(fit_fields(patterns, J, h), J, states.unit_ids)
        message = None
        if n_unconverged := np.count_nonzero(n_steps == 0):
            unpenalised = "l2: a pair that never fires together needs it"
            remedy = "max_steps" if self.l1 or self._l2 else unpenalised
            message = (
                f"The couplings of {n_unconverged} units were still changing after "
                f"{self.max_steps} steps. Raise {remedy}."
            )
        steps = self.max_steps if message else int(n_steps.max())
        return Estimate(model, message, {"steps": steps})

    def uncertainty(
        self, states: States, model: IsingModel, rng: np.random.Generator
    ) -> Uncertainty:
        """Return the couplings' uncertainty, from the inverse Hessian and from blocks of time.

        A block's influence is the inverse Hessian times its centred score (the gradient of its log
        pseudo-likelihood). The errors ignore that a lasso selects couplings: every coupling is
        treated as free to vary.
        """
        n, edges = states.n_units, block_edges(states)
        fractions = np.diff(edges) / states.n_bins
        influence = np.zeros((n * (n - 1) // 2, len(fractions)), np.float32)
        variance, writing = np.zeros((n, n)), Lock()

        def fill(problem: Regressions) -> None:
            columns = problem.columns
            weights = np.vstack([model.J[np.ix_(columns, problem.units)], model.h[problem.units]])
            hessians = Hessians(problem.patterns, weights, problem.own_predictors, self._l2)
            scores = np.array([problem.score(weights, *ends).T for ends in pairwise(edges)])
            scores -= fractions[:, None, None] * scores.sum(axis=0)
            for lane, unit in enumerate(problem.units):
                root, others = hessians.inverse_factor(lane), np.flatnonzero(columns != unit)
                shifts = root @ (root.T @ scores[:, lane].T)
                variance[unit, columns] = np.einsum("jk,jk->j", root, root)[:-1]
                with writing:  # a pair gets two terms, so their order cannot change the sum
                    halves = (shifts[others] / 2).astype(np.float32)
                    influence[pair_positions(unit, columns[others], n)] += halves

        neighbours = adjacency(self.graph, states.unit_ids)
        map_regressions(
            lambda problem, description: problem.map_runs(fill, description),
            states,
            merge_patterns(states),
            neighbours,
            "Standard errors",
        )
        # J_ij and J_ji rest on the same coincidences, so their mean is no more certain than each.
        return Uncertainty(influence.T, upper_pairs(variance + variance.T) / 2)


def largest_l1(states: States) -> float:
    """The lasso weight from which every coupling is zero."""
    return float(np.abs(upper_pairs(states.moments().covariance)).max(initial=0) * states.n_bins)


def fisher_variance(states: States, rng: np.random.Generator, **settings: Any) -> Floats:
    """How well the data fix each coupling, for methods that cannot say, shape (n_pairs,)."""
    method = Pseudolikelihood(**settings)
    return method.uncertainty(states, method.estimate(states, rng).model, rng).fisher_variance
