"""The choice between L-BFGS and Newton's method."""

from spikeising._arrays import Floats, Ints
from spikeising.inference.logistic import newton, quasi_newton
from spikeising.inference.logistic.regression import Regressions


def solve(problem: Regressions, l1: float, l2: float, max_steps: int) -> tuple[Floats, Ints]:
    """The weights of each lane, and how many steps it took; 0 if it did not converge."""
    if l1 or not l2:
        return newton.solve(problem, problem.independent_weights(), l1, l2, max_steps)
    weights, n_steps = quasi_newton.solve(problem, l2, max_steps)
    if n_steps.all():
        return weights, n_steps
    weights, n_steps = newton.solve(problem, weights, 0.0, l2, max_steps)
    return weights, n_steps + max_steps * (n_steps > 0)
