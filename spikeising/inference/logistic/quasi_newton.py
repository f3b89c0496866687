"""L-BFGS for the units' logistic regressions, which spares a Hessian per unit.

Each unit's Hessian is close to the population's correlation matrix, once that is centred and
scaled by the unit's own curvatures. From that guess, some twenty passes over the data suffice.
"""

from collections import deque

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.inference.logistic import conditionals
from spikeising.inference.logistic.regression import Regressions

_MEMORY = 10
_LARGEST_STEP = 1.0
_STALE_DISTANCE = 0.3
# Single precision is twice as fast, and double precision has the last word.
_LAST_STEPS = {np.float32: 1e-5, np.float64: 3e-6}
# A short step could also mean a poor guess of the curvature. But the prior's curvature is certain,
# so the slope bounds the remaining error.
_LARGEST_ERROR_BOUND = 5e-3


def solve(problem: Regressions, l2: float, max_steps: int) -> tuple[Floats, Ints]:
    """The weights of each lane, and how many steps it took; 0 if it did not converge.

    `l2` must be positive.
    """
    weights, curvature = problem.independent_weights(), _InverseCurvature(problem, l2)
    gradient, step = np.zeros_like(weights), np.zeros_like(weights)
    n_steps, count = np.zeros(len(problem.lanes), int), 0
    for dtype, last_step in _LAST_STEPS.items():
        n_steps[:] = 0
        while count < max_steps and not n_steps.all():
            count += 1
            end = weights + step
            if curvature.is_stale_at(end):
                means, slopes = conditionals.expected_and_curvature(problem.patterns, end, dtype)
                curvature.rescale(end, slopes)
            else:
                means = conditionals.expected(problem.patterns, end, dtype)
            end_gradient = problem.gradient(means, end, l2)

            # The slopes at both ends of a step tell, by the trapezoid rule, if it overshot.
            before, after = _dot(gradient, step), _dot(end_gradient, step)
            accepted = (before + after) / 2 <= 0.1 * before
            curvature.learn(step * accepted, end_gradient - gradient)
            weights = np.where(accepted, end, weights)
            gradient = np.where(accepted, end_gradient, gradient)
            shorter = step * np.clip(before / np.minimum(before - after, -1e-300), 0.1, 0.5)
            step = np.where(accepted, -curvature.times(gradient), shorter)
            size = np.abs(step).max(axis=0)
            step *= _LARGEST_STEP / np.maximum(size, _LARGEST_STEP)

            converges = (size < last_step) & (n_steps == 0)
            if dtype is np.float64:
                bound = np.abs(curvature.centred(gradient)).max(axis=0) / l2
                converges &= accepted & (bound < _LARGEST_ERROR_BOUND)
            n_steps[converges] = count
            weights += step * converges
            step *= n_steps == 0
    return weights, n_steps


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("jl,jl->l", a, b))


class _InverseCurvature:
    """Each lane's approximate inverse Hessian."""

    def __init__(self, problem: Regressions, l2: float) -> None:
        self._l2, self._own, self._precision = l2, problem.own, problem.precision()
        # Subtracting this, in proportion, inverts the correlations without the lane's own unit.
        self._own_part = self._precision[:, self._own[0]] / np.diag(self._precision)[self._own[0]]
        self._history: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=_MEMORY)
        self._scaled_at: Floats | float = np.inf

    def is_stale_at(self, weights: Floats) -> bool:
        """Whether the weights have moved far since the last `rescale`."""
        return bool(np.abs(weights - self._scaled_at).max() > _STALE_DISTANCE)

    def rescale(self, weights: Floats, slopes: Floats) -> None:
        """Take in the Hessians' diagonals, which for 0/1 predictors are also their last rows."""
        self._scaled_at, self._field_curvature = weights, slopes[-1] + 1e-12
        self._centre = slopes[:-1] / self._field_curvature
        self._scale = (slopes[:-1] * np.maximum(1 - self._centre, 0) + self._l2) ** -0.5
        self._centre[self._own] = self._scale[self._own] = 0

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        """Remember how the gradient changed along a step."""
        along = _dot(step, gradient_change)
        if (along > 0).any():
            self._history.append((step, gradient_change, 1 / np.where(along > 0, along, np.inf)))

    def centred(self, gradient: Floats) -> Floats:
        """The gradient of the couplings, if the field follows them."""
        return np.asarray(gradient[:-1] - self._centre * gradient[-1])

    def times(self, gradient: Floats) -> Floats:
        """The product with a gradient, by the two-loop recursion of L-BFGS."""
        projections = []
        for step, change, inverse in reversed(self._history):
            projections.append(inverse * _dot(step, gradient))
            gradient = gradient - projections[-1] * change
        couplings = self._precision @ (self.centred(gradient) * self._scale)
        if self._own_part.size:
            couplings -= self._own_part * couplings[self._own]
        couplings *= self._scale
        field = gradient[-1] / self._field_curvature - _dot(self._centre, couplings)
        product = np.vstack([couplings, field])
        for (step, change, inverse), projection in zip(
            self._history, reversed(projections), strict=True
        ):
            product += step * (projection - inverse * _dot(change, product))
        return product
