"""The units' logistic regressions, in sets that are solved together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import map_threads
from spikeising.inference.logistic import conditionals
from spikeising.spikes.binned.patterns import Patterns, merge_patterns
from spikeising.spikes.binned.states import States

Result = TypeVar("Result")

# Keeps the correlations invertible when units are duplicates.
_SHRINKAGE = 0.05


@dataclass(frozen=True, eq=False)
class Regressions:
    """Regressions that share their predictors: the units at positions `columns`.

    `states` and `patterns` hold just those units, and `lanes` says which of them are predicted.
    """

    states: States
    patterns: Patterns
    columns: Ints
    lanes: range
    coincidences: Floats
    """The number of bins in which each two predictors are active."""

    @property
    def units(self) -> Ints:
        """Positions of the predicted units in the whole population."""
        return self.columns[self.lanes]

    @property
    def own_predictors(self) -> range:
        """Each lane's own unit among the predictors, if it is one."""
        return self.lanes

    @property
    def own(self) -> tuple[Ints, Ints]:
        """Where the weights would have a unit predict itself."""
        return np.array(self.own_predictors, int), np.arange(len(self.own_predictors))

    @cached_property
    def observed(self) -> Floats:
        """Σ_t x_j x_i for each predictor j and each lane's unit i, shaped like the weights."""
        return np.vstack([self.coincidences[:, self.lanes], np.diag(self.coincidences)[self.lanes]])

    def precision(self) -> Floats:
        """The inverse of the predictors' correlation matrix."""
        cofiring = self.coincidences / self.states.n_bins
        covariance = cofiring - np.outer(np.diag(cofiring), np.diag(cofiring))
        spread = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
        correlation = (1 - _SHRINKAGE) * covariance / spread / spread[:, None]
        np.fill_diagonal(correlation, 1)
        return np.linalg.inv(correlation)

    def map_runs(self, function: Callable[[Self], Result], description: str | None) -> list[Result]:
        """Apply a function, on threads, to each run of the lanes that fills a vector."""
        return conditionals.map_lanes(
            lambda run: function(replace(self, lanes=run)), len(self.lanes), description
        )

    def independent_weights(self) -> Floats:
        """The best weights without any coupling."""
        weights, active = np.zeros(self.observed.shape), self.observed[-1]
        weights[-1] = np.log(np.maximum(active, 0.5) / np.maximum(self.states.n_bins - active, 0.5))
        return weights

    def gradient(self, expected: Floats, weights: Floats, l2: float) -> Floats:
        """Of each lane's penalised negative log-likelihood, given `conditionals.expected`."""
        gradient = expected - self.observed
        gradient[:-1] += l2 * weights[:-1]
        gradient[self.own] = 0
        return gradient

    def score(self, weights: Floats, first: int, last: int) -> Floats:
        """The gradient of the log-likelihood of a run of bins."""
        score = self._observed_in(first, last)
        score -= conditionals.expected(self._bins(first, last), weights)
        score[self.own] = 0
        return score

    def _observed_in(self, first: int, last: int) -> Floats:
        return conditionals.observed(self._bins(first, last), len(self.columns), self.lanes)

    def _bins(self, first: int, last: int) -> Patterns:
        indptr = self.states.matrix.indptr[first : last + 1].astype(np.int64)
        indices = self.states.matrix.indices[indptr[0] : indptr[-1]].astype(np.int32)
        return Patterns(indptr - indptr[0], indices, np.ones(last - first))


def map_regressions(
    function: Callable[[Regressions, str | None], object],
    states: States,
    patterns: Patterns,
    edges: Bools,
    description: str,
) -> None:
    """Call a function until every unit has been regressed on its neighbours.

    If one call is enough, it is given the description for its own progress bar.
    """
    n = states.n_units
    if edges.sum() == n * (n - 1):
        coincidences = patterns.coincidences(n)
        function(Regressions(states, patterns, np.arange(n), range(n), coincidences), description)
        return

    by_unit = states.matrix.tocsc()

    def on_neighbours(unit: int) -> None:
        columns = np.r_[unit, np.flatnonzero(edges[unit])]
        local = States(by_unit[:, columns].tocsr(), tuple(columns.tolist()))
        merged = merge_patterns(local)
        coincidences = merged.coincidences(len(columns))
        function(Regressions(local, merged, columns, range(1), coincidences), None)

    map_threads(on_neighbours, range(n), description)
