"""The kinetic Ising model's one method: a logistic regression of each unit on the recent past."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from spikeising._arrays import Floats
from spikeising.inference.cross_validation import cross_validated, geometric_grid
from spikeising.inference.family import Family
from spikeising.inference.logistic.hessians import Hessians
from spikeising.inference.logistic.regression import Regressions
from spikeising.inference.logistic.solver import solve
from spikeising.inference.method import (
    Estimate,
    Strength,
    Uncertainty,
    require_in_range,
    require_states,
    require_strength,
)
from spikeising.models.kinetic import KineticModel
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.history import as_lags, history
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.patterns import merge_patterns
from spikeising.spikes.binned.states import States


@dataclass(frozen=True, eq=False)
class Kinetic:
    """Fit the kinetic Ising model, whose couplings are directed, by maximum likelihood.

    Each unit j is predicted from the earlier bins of all units, by maximising
    Σ_t ln P(x_j(t) | past) − (l2/2) Σ J². A bin is not predicted if its past would cross a gap in
    time.

    Parameters
    ----------
    lags : int or list of int
        The number of earlier bins to predict from, or a list of their lags: 3 means ``[1, 2, 3]``.
        Unless `lags` is 1, J has a third axis for the lags.
    l2 : float or "cv"
        The L2 penalty: the precision (1/variance) of a Gaussian prior on each coupling, or 1/C in
        scikit-learn. ``"cv"`` chooses it by the likelihood of held-out blocks of time.
    max_steps : int
        As for `Pseudolikelihood`.

    Examples
    --------
    >>> import spikeising as si
    >>> states = si.KineticModel([-2, -2], [[-1, 1], [0, 0]]).sample(400_000, rng=0)
    >>> si.fit(states, "kinetic").model.J.round(1) + 0
    array([[-1.,  1.],
           [ 0.,  0.]])
    """

    lags: Any = 1
    l2: Strength = 1.0
    max_steps: int = 60

    def __post_init__(self) -> None:
        require_strength("l2", self.l2)
        require_in_range("max_steps", self.max_steps, 1)
        object.__setattr__(self, "lags", as_lags(self.lags))

    def tuned(self, epochs: Sequence[States]) -> Self:
        """Return the method with `l2` chosen by cross-validation, if `l2` is ``"cv"``."""

        def scorer(training: States, held_out: States) -> Callable[[Self], float]:
            rng, n = np.random.default_rng(0), held_out.n_bins
            return lambda each: (
                n * float(each.estimate(training, rng).model.log_likelihood(held_out))
            )

        grid = {"l2": geometric_grid(0.01, 1000)} if self.l2 == "cv" else {}
        return cross_validated(self, grid, epochs, scorer)

    def estimate(self, data: States | Moments, rng: np.random.Generator) -> Estimate:
        """Fit a model; see `Method`."""
        states = require_states(data, "The kinetic model")
        settings = 0.0, float(self.l2), int(self.max_steps)
        problem, description = self._regressions(states), f"Fitting {states.epoch or 'states'}"
        weights, n_steps = solve(problem, *settings, description)
        model = KineticModel(weights[-1], self._by_pair(weights), self.lags, states.unit_ids)
        if n_unconverged := np.count_nonzero(n_steps == 0):
            return Estimate(
                model,
                f"The couplings to {n_unconverged} units were still changing after "
                f"{self.max_steps} steps. Raise {'max_steps' if self.l2 else 'l2'}.",
            )
        return Estimate(model, details={"steps": int(n_steps.max())})

    def uncertainty(
        self, states: States, model: KineticModel, rng: np.random.Generator
    ) -> Uncertainty:
        """Return the couplings' uncertainty, computed as in `Pseudolikelihood.uncertainty`."""

        def of_run(problem: _OnHistory) -> tuple[Floats, Floats]:
            weights, edges = model.weights[:, problem.lanes], block_edges(problem.present)
            hessians = Hessians(problem.patterns, weights, problem.own_predictors, float(self.l2))
            scores = np.array([problem.score(weights, *ends) for ends in pairwise(edges)])
            scores -= np.diff(edges)[:, None, None] / edges[-1] * scores.sum(axis=0)
            influence, variance = np.empty(scores.shape, np.float32), np.empty(weights.shape)
            for lane in range(len(problem.lanes)):
                root = hessians.inverse_factor(lane)
                influence[:, :, lane] = scores[:, :, lane] @ root @ root.T
                variance[:, lane] = np.einsum("jk,jk->j", root, root)
            return influence, variance

        runs = self._regressions(states).map_runs(of_run, "Standard errors")
        influence, variance = (np.concatenate(each, axis=-1) for each in zip(*runs, strict=True))
        by_block = np.array([self._by_pair(each).ravel() for each in influence])
        return Uncertainty(by_block, self._by_pair(variance).ravel())

    def _regressions(self, states: States) -> "_OnHistory":
        matrix, present = history(states, self.lags)
        columns = np.arange(matrix.shape[1])
        past = States(matrix, tuple(columns.tolist()))
        patterns = merge_patterns(past)
        coincidences = patterns.coincidences(len(columns))
        return _OnHistory(past, patterns, columns, range(states.n_units), coincidences, present)

    def _by_pair(self, weights: Floats) -> Floats:
        """The inverse of `KineticModel.weights`, without the fields."""
        n = weights.shape[1]
        by_lag = np.moveaxis(weights[:-1].reshape(-1, n, n), 0, 2)
        return by_lag.reshape(n, n, *np.shape(self.lags))


@dataclass(frozen=True, eq=False)
class _OnHistory(Regressions):
    """The `states` are the past, and the `lanes` are units of the `present`."""

    present: States

    @property
    def own_predictors(self) -> range:
        return range(0)

    @cached_property
    def observed(self) -> Floats:
        return self._observed_in(0, self.states.n_bins)

    def _observed_in(self, first: int, last: int) -> Floats:
        x = self.present.matrix[first:last, self.lanes.start : self.lanes.stop]
        together = (x.T.tocsr() @ self.states.matrix[first:last]).toarray()
        return np.vstack([together.T, x.sum(axis=0)]).astype(float)


KINETIC = Family(
    "kinetic",
    KineticModel,
    parameters=("h", "J", "lag_bins"),
    methods={"kinetic": Kinetic},
    # A unit's copy is a predictor like any other, since neither predicts the other's present.
    repeated_units=lambda data: {},
)
