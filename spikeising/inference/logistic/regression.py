"""The units' logistic regressions, in runs that are solved together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import map_threads
from spikeising.inference.logistic import conditionals
from spikeising.spikes.binned.patterns import Patterns, merge_patterns
from spikeising.spikes.binned.states import States, weighted_coincidences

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
    precision: Callable[[], Floats]
    """The inverse of the predictors' correlation matrix."""

    @property
    def units(self) -> Ints:
        """Positions of the predicted units in the whole population."""
        return self.columns[self.lanes]

    @property
    def own(self) -> tuple[Ints, Ints]:
        """Where the weights would have a unit predict itself."""
        return np.array(self.lanes), np.arange(len(self.lanes))

    @cached_property
    def _observed(self) -> Floats:
        return conditionals.observed(self.patterns, len(self.columns), self.lanes)

    def independent_weights(self) -> Floats:
        """The best weights without any coupling."""
        weights, active = np.zeros(self._observed.shape), self._observed[-1]
        weights[-1] = np.log(np.maximum(active, 0.5) / (self.states.n_bins - active))
        return weights

    def gradient(self, expected: Floats, weights: Floats, l2: float) -> Floats:
        """Of each lane's penalised negative log-likelihood, given `conditionals.expected`."""
        gradient = expected - self._observed
        gradient[:-1] += l2 * weights[:-1]
        gradient[self.own] = 0
        return gradient

    def score(self, weights: Floats, first: int, last: int) -> Floats:
        """The gradient of the log-likelihood of a run of bins."""
        indptr = self.states.matrix.indptr[first : last + 1].astype(np.int64)
        indices = self.states.matrix.indices[indptr[0] : indptr[-1]].astype(np.int32)
        bins = Patterns(indptr - indptr[0], indices, np.ones(last - first))
        score = conditionals.observed(bins, len(self.columns), self.lanes)
        score -= conditionals.expected(bins, weights)
        score[self.own] = 0
        return score


def map_regressions(
    function: Callable[[Regressions], None],
    states: States,
    patterns: Patterns,
    edges: Bools,
    description: str,
) -> None:
    """Call a function, on threads, until every unit has been regressed on its neighbours."""
    n = states.n_units
    if edges.sum() == n * (n - 1):
        everyone, precision = np.arange(n), cache(partial(_precision, patterns, n))
        conditionals.map_lanes(
            lambda lanes: function(Regressions(states, patterns, everyone, lanes, precision)),
            n,
            description,
        )
        return

    by_unit = states.matrix.tocsc()

    def on_neighbours(unit: int) -> None:
        columns = np.r_[unit, np.flatnonzero(edges[unit])]
        local = States(by_unit[:, columns].tocsr(), tuple(columns.tolist()))
        merged = merge_patterns(local)
        precision = partial(_precision, merged, len(columns))
        function(Regressions(local, merged, columns, range(1), precision))

    map_threads(on_neighbours, range(n), description)


def _precision(patterns: Patterns, n_units: int) -> Floats:
    cofiring = weighted_coincidences(*patterns, n_units) / patterns.counts.sum()
    covariance = cofiring - np.outer(np.diag(cofiring), np.diag(cofiring))
    spread = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    correlation = (1 - _SHRINKAGE) * covariance / spread / spread[:, None]
    np.fill_diagonal(correlation, 1)
    return np.linalg.inv(correlation)
