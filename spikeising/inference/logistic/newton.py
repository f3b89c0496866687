"""Newton's method for the units' logistic regressions: slower than L-BFGS, but it always works."""

import numpy as np
from scipy.linalg import lapack

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel
from spikeising.inference.logistic import conditionals
from spikeising.inference.logistic.hessians import Hessians
from spikeising.inference.logistic.regression import Regressions

_LAST_STEP = 1e-5
_LARGEST_STEP = 2.0
# A Hessian still serves after the weights have moved this far, and costs many gradients.
_STALE_DISTANCE = 0.15


def solve(
    problem: Regressions, start: Floats, l1: float, l2: float, max_steps: int
) -> tuple[Floats, Ints]:
    """The weights of each lane, and how many steps it took; 0 if it did not converge."""
    searches = [_Search(weights.copy(), l1) for weights in start.T]
    n_steps = np.zeros(len(searches), int)
    for count in range(1, max_steps + 1):
        unconverged = np.flatnonzero(n_steps == 0).tolist()
        if not unconverged:
            break
        trials = np.column_stack([search.weights + search.step for search in searches])
        gradients = problem.gradient(conditionals.expected(problem.patterns, trials), trials, l2)
        is_stale = any(searches[lane].is_stale for lane in unconverged)
        hessians = (
            Hessians(problem.patterns, trials, problem.own_predictors, l2) if is_stale else None
        )
        for lane in unconverged:
            if searches[lane].advance(gradients[:, lane].copy(), hessians, lane):
                n_steps[lane] = count
    return np.column_stack([search.weights for search in searches]), n_steps


class _Search:
    """One regression's progress. It does not depend on which lanes run beside it."""

    def __init__(self, start: Floats, l1: float) -> None:
        self.weights, self.step = start, np.zeros_like(start)
        self._l1, self._slope = l1, 0.0
        self._curvature: Floats = np.zeros(0)
        self._curvature_at = np.full_like(start, np.inf)
        self._is_slow = False

    @property
    def is_stale(self) -> bool:
        """Whether the next step needs a fresh Hessian."""
        distance = np.abs(self.weights + self.step - self._curvature_at).max()
        return self._is_slow or bool(distance > _STALE_DISTANCE)

    def advance(self, gradient: Floats, hessians: Hessians | None, lane: int) -> bool:
        """Take or halve the pending step, given the gradient at its end. True once converged."""
        end, l1 = self.weights + self.step, self._l1
        lasso = l1 and l1 * (np.abs(end[:-1]).sum() - np.abs(self.weights[:-1]).sum())
        # The slopes at both ends of a step tell, by the trapezoid rule, if it overshot.
        if (self._slope + gradient @ self.step) / 2 + lasso > 0.1 * (self._slope + lasso):
            self.step, self._slope = self.step / 2, self._slope / 2
            return False
        if is_fresh := self.is_stale:
            assert hessians is not None
            self._curvature = hessians.matrix(lane) if l1 else hessians.factor(lane)
            self._curvature_at = end
        if l1:
            step = lasso_minimum(self._curvature, gradient, end, l1) - end
        else:
            step = -lapack.dpotrs(self._curvature, gradient)[0]
        size = np.abs(step).max()
        if size < _LAST_STEP:
            self.weights, self.step = end + step, np.zeros_like(step)
            return True
        self._is_slow = not is_fresh and size > 0.3 * np.abs(self.step).max()
        self.weights, self.step = end, step * min(1.0, _LARGEST_STEP / size)
        self._slope = float(gradient @ self.step)
        return False


@kernel
def lasso_minimum(hessian: Floats, gradient: Floats, start: Floats, l1: float) -> Floats:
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
