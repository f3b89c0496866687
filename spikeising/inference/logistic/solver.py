"""The choice between L-BFGS and Newton's method."""

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.inference.logistic import newton, quasi_newton
from spikeising.inference.logistic.regression import Regressions


def solve(
    problem: Regressions, l1: float, l2: float, max_steps: int, description: str | None = None
) -> tuple[Floats, Ints]:
    """The weights of each lane, and how many steps it took; 0 if it did not converge."""
    if l1 or not l2:
        weights, n_steps = problem.independent_weights(), np.zeros(len(problem.lanes), int)
        n_taken = 0
    else:
        weights, n_steps = quasi_newton.solve(problem, l2, max_steps, description)
        n_taken = max_steps

    def finish(run: Regressions) -> None:
        lanes = slice(run.lanes.start, run.lanes.stop)
        if not n_steps[lanes].all():
            weights[:, lanes], more = newton.solve(run, weights[:, lanes], l1, l2, max_steps)
            n_steps[lanes] = more + n_taken * (more > 0)

    if not n_steps.all():
        problem.map_runs(finish, description)
    return weights, n_steps
