"""Each regression's approximate inverse Hessian, for L-BFGS.

A unit's Hessian is close to the population's correlation matrix, once that is centred and scaled
by the unit's own curvatures. The last few steps correct that guess. Arrays have a row for each
lane, with the field last.
"""

from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, kernel_part
from spikeising._loops import add_multiple, inner
from spikeising.inference.logistic.regression import Regressions

_MEMORY = 10


class InverseCurvature(NamedTuple):
    """What the kernels below know of the lanes.

    Attributes
    ----------
    precision : ndarray, shape (N, N)
    own : ndarray
        Each lane's own predictor, or −1.
    centre, scale : ndarray, shape (n_lanes, N)
    field_curvature : ndarray, shape (n_lanes,)
    steps, changes : ndarray, shape (n_lanes, memory, N + 1)
        Rings of the last steps, and of how the gradient changed along them.
    products : ndarray, shape (n_lanes, memory)
        Those of the two.
    n_learnt : ndarray, shape (n_lanes,)
    """

    precision: Floats
    own: Ints
    centre: Floats
    scale: Floats
    field_curvature: Floats
    steps: Floats
    changes: Floats
    products: Floats
    n_learnt: Ints

    @classmethod
    def of(cls, problem: Regressions) -> "InverseCurvature":
        """Each lane still needs a `rescale`."""
        n_lanes, n = len(problem.lanes), len(problem.columns)
        own = np.array(problem.own_predictors or [-1] * n_lanes, np.int64)
        centre, scale = np.empty((2, n_lanes, n))
        steps, changes = np.empty((2, n_lanes, _MEMORY, n + 1), np.float32)
        products, n_learnt = np.empty((n_lanes, _MEMORY)), np.zeros(n_lanes, np.int64)
        precision, fields = np.ascontiguousarray(problem.precision(), np.float32), np.empty(n_lanes)
        return cls(precision, own, centre, scale, fields, steps, changes, products, n_learnt)


@kernel
def rescale(guess: InverseCurvature, lanes: Ints, slopes: Floats, l2: float) -> None:
    """Take in the Hessians' diagonals, which for 0/1 predictors are also their last rows."""
    for k, lane in enumerate(lanes):
        guess.field_curvature[lane] = slopes[-1, k] + 1e-12
        for j in range(len(slopes) - 1):
            centre, is_free = slopes[j, k] / guess.field_curvature[lane], j != guess.own[lane]
            guess.centre[lane, j] = is_free * centre
            guess.scale[lane, j] = is_free / np.sqrt(slopes[j, k] * max(1 - centre, 0) + l2)


@kernel_part
def learn(guess: InverseCurvature, lane: int, step: Floats, before: Floats, after: Floats) -> None:
    """Remember how the gradient changed along a step."""
    product = inner(step, after) - inner(step, before)
    if product > 0:
        slot = guess.n_learnt[lane] % _MEMORY
        for j in range(len(step)):
            guess.steps[lane, slot, j], guess.changes[lane, slot, j] = step[j], after[j] - before[j]
        guess.products[lane, slot] = product
        guess.n_learnt[lane] += 1


@kernel
def multiply(guess: InverseCurvature, lanes: Ints, vectors: Floats) -> None:
    """Turn some lanes' gradients into their products, by the two-loop recursion of L-BFGS."""
    n = len(guess.precision)
    projections, scaled = np.zeros((len(lanes), _MEMORY)), np.empty((len(lanes), n), np.float32)
    for k, lane in enumerate(lanes):
        vector, n_learnt = vectors[k], guess.n_learnt[lane]
        for count in range(n_learnt - 1, max(n_learnt - _MEMORY, 0) - 1, -1):
            slot = count % _MEMORY
            along = inner(guess.steps[lane, slot], vector) / guess.products[lane, slot]
            add_multiple(vector, -along, guess.changes[lane, slot])
            projections[k, slot] = along
        for j in range(n):
            scaled[k, j] = (vector[j] - guess.centre[lane, j] * vector[n]) * guess.scale[lane, j]
    couplings = np.empty((len(lanes), n), np.float32)
    np.dot(scaled, guess.precision, couplings)
    for k, lane in enumerate(lanes):
        vector, n_learnt, own = vectors[k], guess.n_learnt[lane], guess.own[lane]
        if own >= 0:  # this inverts the correlations without the lane's own unit
            row = guess.precision[own]
            add_multiple(couplings[k], -float(couplings[k, own] / row[own]), row)
        for j in range(n):
            vector[j] = couplings[k, j] * guess.scale[lane, j]
        vector[n] = vector[n] / guess.field_curvature[lane] - inner(guess.centre[lane], vector)
        for count in range(max(n_learnt - _MEMORY, 0), n_learnt):
            slot = count % _MEMORY
            along = inner(guess.changes[lane, slot], vector) / guess.products[lane, slot]
            add_multiple(vector, projections[k, slot] - along, guess.steps[lane, slot])
