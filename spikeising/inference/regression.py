"""Newton's method for the units' logistic regressions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import kernel, map_threads
from spikeising.inference import conditionals
from spikeising.spikes.patterns import Patterns, merge_patterns
from spikeising.spikes.states import States

# Newton's method squares its error, so a step this small leaves about 1e-8.
_LAST_STEP = 1e-4
_LARGEST_STEP = 2.0


class Regressions(NamedTuple):
    """Regressions that share their predictors: the units at positions `columns`.

    `states` and `patterns` hold just those units, and `lanes` says which of them are predicted.
    """

    states: States
    patterns: Patterns
    columns: Ints
    lanes: range

    @property
    def units(self) -> Ints:
        """Positions of the predicted units in the whole population."""
        return self.columns[self.lanes]

    def bins(self, first: int, last: int) -> Patterns:
        """A run of bins, each as its own pattern."""
        indptr = self.states.matrix.indptr[first : last + 1].astype(np.int64)
        indices = self.states.matrix.indices[indptr[0] : indptr[-1]].astype(np.int32)
        return Patterns(indptr - indptr[0], indices, np.ones(last - first))


def map_regressions(
    function: Callable[[Regressions], None], states: States, patterns: Patterns, edges: Bools
) -> None:
    """Call a function, on threads, until every unit has been regressed on its neighbours."""
    n = states.n_units
    if edges.sum() == n * (n - 1):
        everyone = np.arange(n)
        conditionals.map_lanes(
            lambda lanes: function(Regressions(states, patterns, everyone, lanes)), n
        )
        return

    def on_neighbours(unit: int) -> None:
        columns = np.r_[unit, np.flatnonzero(edges[unit])]
        local = states.select(states.unit_ids[i] for i in columns)
        function(Regressions(local, merge_patterns(local), columns, range(1)))

    map_threads(on_neighbours, range(n))


def solve(problem: Regressions, l1: float, l2: float, max_steps: int) -> tuple[Floats, Ints]:
    """The weights of each lane, and how many steps it took; 0 if it did not settle."""
    lanes, states = problem.lanes, problem.states
    active = states.active_bins[lanes]
    weights = np.zeros((states.n_units + 1, len(lanes)))
    weights[-1] = np.log(active / (states.n_bins - active))
    steps, slopes = np.zeros_like(weights), np.zeros(len(lanes))
    n_steps = np.zeros(len(lanes), int)
    for count in range(1, max_steps + 1):
        gradients, hessians = conditionals.gradient_and_hessians(
            problem.patterns, weights + steps, lanes, l2
        )
        for lane in np.flatnonzero(n_steps == 0):
            start, step, gradient = (each[:, lane].copy() for each in (weights, steps, gradients))
            lasso = l1 * (np.abs(start + step)[:-1].sum() - np.abs(start)[:-1].sum())
            # The slopes at both ends of a step tell, by the trapezoid rule, if it overshot.
            if (slopes[lane] + gradient @ step) / 2 + lasso > 0.1 * (slopes[lane] + lasso):
                steps[:, lane] /= 2
                slopes[lane] /= 2
                continue
            weights[:, lane] = start = start + step
            if l1:
                step = _lasso_minimum(hessians[lane], gradient, start, l1) - start
            else:
                step = -np.linalg.solve(hessians[lane], gradient)
            size = np.abs(step).max()
            if size < _LAST_STEP:
                weights[:, lane] += step
                n_steps[lane] = count
                continue
            step *= min(1.0, _LARGEST_STEP / size)
            steps[:, lane], slopes[lane] = step, gradient @ step
        if n_steps.all():
            break
    return weights, n_steps


@kernel
def _lasso_minimum(hessian: Floats, gradient: Floats, start: Floats, l1: float) -> Floats:
    """Minimise a quadratic around `start` plus the lasso penalty, by coordinate descent."""
    weights, slope = start.copy(), gradient.copy()
    for _ in range(10_000):
        largest = 0.0
        for j in range(len(weights)):
            free = weights[j] - slope[j] / hessian[j, j]
            threshold = l1 / hessian[j, j] if j < len(weights) - 1 else 0.0
            change = np.sign(free) * max(abs(free) - threshold, 0.0) - weights[j]
            if change != 0:
                weights[j] += change
                for k in range(len(weights)):
                    slope[k] += change * hessian[j, k]
                largest = max(largest, abs(change))
        if largest < 1e-9:
            break
    return weights
