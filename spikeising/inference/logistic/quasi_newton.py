"""L-BFGS for the units' logistic regressions, which spares a Hessian per unit.

Most units need some eight passes over the data. A few need twice that, so the lanes that are left
are regrouped after every step.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import kernel, kernel_part, map_threads, progress_bar
from spikeising._loops import add_multiple, inner
from spikeising._vectors import WIDTH
from spikeising.inference.logistic import conditionals
from spikeising.inference.logistic.curvature import InverseCurvature, learn, multiply, rescale
from spikeising.inference.logistic.regression import Regressions

_LARGEST_STEP = 1.0
_STALE_DISTANCE = 1.0
_LAST_STEP = 3e-6
# A short step could also mean a poor guess of the curvature. But the prior's curvature is certain,
# so the slope bounds the remaining error.
_LARGEST_ERROR_BOUND = 5e-3
# Single precision is twice as fast. A lane leaves it if this many short steps have not ended it.
_SHORT_STEP, _MOST_SHORT_STEPS = 1e-5, 3
# Of a pattern's weights. With less, no product that leaves single precision's range comes back.
_LARGEST_SINGLE_SUM = 140.0


class _Search(NamedTuple):
    """A row for each lane: its weights, the gradient there, and the step to be tried next."""

    weights: Floats
    gradient: Floats
    step: Floats
    n_short_steps: Ints
    observed: Floats
    l2: float
    most_active: int


def solve(
    problem: Regressions, l2: float, max_steps: int, description: str | None = None
) -> tuple[Floats, Ints]:
    """The weights of each lane, and how many steps it took; 0 if it did not converge.

    `l2` must be positive.
    """
    patterns, guess = problem.patterns, InverseCurvature.of(problem)
    search = _start(problem, guess, float(l2))
    scaled_at, n_steps = search.weights.copy(), np.zeros(len(problem.lanes), int)

    def advance(lanes: Ints) -> Ints:
        end = search.weights[lanes] + search.step[lanes]
        dtype = np.float64 if search.n_short_steps[lanes[0]] >= _MOST_SHORT_STEPS else np.float32
        if np.abs(end - scaled_at[lanes]).max() > _STALE_DISTANCE:
            means, slopes = conditionals.expected_and_curvature(patterns, end.T, dtype)
            rescale(guess, lanes, slopes, search.l2)
            scaled_at[lanes] = end
        else:
            means = conditionals.expected(patterns, end.T, dtype)
        return lanes[_advance(search, guess, lanes, means)]

    size = WIDTH if len(patterns.indices) > conditionals.ONES_FOR_THREADS else 4 * WIDTH
    with progress_bar(description, len(n_steps), "unit") as bar:
        for count in range(1, max_steps + 1):
            if not len(left := np.flatnonzero(n_steps == 0)):
                break
            is_double = search.n_short_steps[left] >= _MOST_SHORT_STEPS
            kinds = left[is_double], left[~is_double]
            groups = [kind[k : k + size] for kind in kinds for k in range(0, len(kind), size)]
            for converged in map_threads(advance, groups):
                n_steps[converged] = count
                bar.update(len(converged))
    return search.weights.T, n_steps


def _start(problem: Regressions, guess: InverseCurvature, l2: float) -> _Search:
    """Without couplings the sums are known, so the first step is a closed form."""
    weights, lanes = problem.independent_weights(), np.arange(len(problem.lanes))
    p = expit(weights[-1])
    means = np.outer(np.append(np.diag(problem.coincidences), problem.states.n_bins), p)
    rescale(guess, lanes, means * (1 - p), l2)
    gradient = np.ascontiguousarray(problem.gradient(means, weights, l2).T)
    multiply(guess, lanes, step := -gradient)
    # That step gives ratios of odds less one, in place of their logarithms.
    excess = step[:, :-1] - np.sign(step[:, :-1]) * np.log1p(np.abs(step[:, :-1]))
    step[:, :-1] -= excess
    step[:, -1] += np.sum(guess.centre * excess, axis=1)
    step *= _LARGEST_STEP / np.maximum(np.abs(step).max(axis=1, keepdims=True), _LARGEST_STEP)
    weights, observed = (np.ascontiguousarray(each.T) for each in (weights, problem.observed))
    most_active = int(np.diff(problem.patterns.indptr).max())
    return _Search(weights, gradient, step, np.zeros_like(lanes), observed, l2, most_active)


@kernel
def _advance(search: _Search, guess: InverseCurvature, lanes: Ints, means: Floats) -> Bools:
    """Take or shorten some lanes' steps, given the means at their ends. True if converged."""
    n = len(means) - 1
    products, is_taken = np.empty((len(lanes), n + 1)), np.empty(len(lanes), np.bool_)
    for k, lane in enumerate(lanes):
        weights, step, gradient = search.weights[lane], search.step[lane], search.gradient[lane]
        at_end = products[k]
        for j in range(n + 1):
            pull = search.l2 * (weights[j] + step[j]) if j < n else 0.0
            at_end[j] = (means[j, k] - search.observed[lane, j] + pull) * (j != guess.own[lane])
        # The slopes at both ends of a step tell, by the trapezoid rule, if it overshot.
        before, after = inner(gradient, step), inner(at_end, step)
        is_taken[k] = (before + after) / 2 <= 0.1 * before
        if is_taken[k]:
            learn(guess, lane, step, gradient, at_end)
            for j in range(n + 1):
                weights[j], gradient[j] = weights[j] + step[j], at_end[j]
        else:
            add_multiple(step, min(max(before / min(before - after, -1e-300), 0.1), 0.5) - 1, step)
    multiply(guess, lanes, products)
    converges = np.zeros(len(lanes), np.bool_)
    for k, lane in enumerate(lanes):
        step = search.step[lane]
        size = _largest(products[k] if is_taken[k] else step)
        if is_taken[k]:
            for j in range(n + 1):
                step[j] = -products[k, j] * (_LARGEST_STEP / max(size, _LARGEST_STEP))
            if size < _LAST_STEP and _is_certain(search, guess, lane):
                add_multiple(search.weights[lane], 1.0, step)
                converges[k] = True
        search.n_short_steps[lane] += size < _SHORT_STEP
    return converges


@kernel_part
def _is_certain(search: _Search, guess: InverseCurvature, lane: int) -> bool:
    """Whether the slope bounds the error, and was summed in a precision that held the odds."""
    weights, gradient, slope = search.weights[lane], search.gradient[lane], 0.0
    for j, centre in enumerate(guess.centre[lane]):
        slope = max(slope, abs(gradient[j] - centre * gradient[-1]))
    largest_sum = np.sqrt(search.most_active * inner(weights[:-1], weights)) + abs(weights[-1])
    is_double = search.n_short_steps[lane] >= _MOST_SHORT_STEPS
    is_held = is_double or largest_sum < _LARGEST_SINGLE_SUM
    return bool(is_held and slope < _LARGEST_ERROR_BOUND * search.l2)


@kernel_part
def _largest(values: Floats) -> float:
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value))
    return largest
