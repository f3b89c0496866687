"""Sums over patterns for the logistic regression of each unit on all the others.

The regressions of several units run side by side, one per *lane*, so that the inner loops
vectorise. Their weights have shape (N + 1, n_lanes): row j is the coupling from unit j, and the
last row is the field.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, map_threads, thread_count
from spikeising.models.ising import IsingModel
from spikeising.spikes.patterns import Patterns

Result = TypeVar("Result")

_HESSIAN_BYTES = 1 << 26
_MIN_LANES = 4
_LARGEST_LOG = 300.0


def map_lanes(function: Callable[[range], Result], n_units: int) -> list[Result]:
    """Apply a function on threads to runs of units whose Hessians fit in memory together."""
    affordable = _HESSIAN_BYTES // (8 * (n_units + 1) ** 2)
    n_lanes = max(_MIN_LANES, min(affordable, -(-n_units // thread_count())))
    runs = [range(i, min(i + n_lanes, n_units)) for i in range(0, n_units, n_lanes)]
    return map_threads(function, runs)


def model_weights(model: IsingModel, lanes: range) -> Floats:
    """The regression weights that a model implies."""
    return np.vstack([model.J[:, lanes], model.h[lanes]]).copy(order="C")


def gradient(patterns: Patterns, weights: Floats, lanes: range, l2: float = 0.0) -> Floats:
    """Gradient of each lane's penalised negative log-likelihood, shaped like the weights."""
    return _derivatives(patterns, weights, lanes, l2, np.zeros((0, 0, 0)))


def gradient_and_hessians(
    patterns: Patterns, weights: Floats, lanes: range, l2: float
) -> tuple[Floats, Floats]:
    """The gradient, and each lane's Hessian, shape (n_lanes, N + 1, N + 1)."""
    size = len(weights)
    lower = np.zeros((size, size, len(lanes)))
    first = _derivatives(patterns, weights, lanes, l2, lower)
    return first, _complete_hessians(lower, lanes.start, l2)


def _derivatives(
    patterns: Patterns, weights: Floats, lanes: range, l2: float, lower: Floats
) -> Floats:
    total = np.zeros(weights.shape)
    _accumulate(*patterns, np.exp(np.ascontiguousarray(weights)), lanes.start, total, lower)
    total[:-1] += l2 * weights[:-1]
    total[lanes, range(len(lanes))] = 0  # a unit does not predict itself
    return total


@kernel
def _accumulate(
    indptr: Ints,
    indices: Ints,
    counts: Floats,
    odds_ratios: Floats,
    first_unit: int,
    total: Floats,
    lower: Floats,
) -> None:
    bias, n_lanes = odds_ratios.shape[0] - 1, odds_ratios.shape[1]
    odds, residual, variance = np.empty(n_lanes), np.empty(n_lanes), np.empty(n_lanes)
    for pattern in range(len(counts)):
        start, stop, count = indptr[pattern], indptr[pattern + 1], counts[pattern]
        # Multiplying odds ratios spares an exponential per unit and pattern.
        for lane in range(n_lanes):
            odds[lane] = odds_ratios[bias, lane]
        for a in range(start, stop):
            j = indices[a]
            for lane in range(n_lanes):
                odds[lane] *= odds_ratios[j, lane]
        for lane in range(n_lanes):
            finite_odds = min(odds[lane], 1e150)
            silent = 1 / (1 + finite_odds)
            residual[lane] = count * finite_odds * silent
            variance[lane] = residual[lane] * silent
        for a in range(start, stop):
            if 0 <= indices[a] - first_unit < n_lanes:
                residual[indices[a] - first_unit] -= count

        for a in range(start, stop + 1):
            j = indices[a] if a < stop else bias
            for lane in range(n_lanes):
                total[j, lane] += residual[lane]
            for b in range(start, min(a + 1, stop) if len(lower) else start):
                k = indices[b]
                for lane in range(n_lanes):
                    lower[j, k, lane] += variance[lane]
        for lane in range(n_lanes if len(lower) else 0):
            lower[bias, bias, lane] += variance[lane]


@kernel
def _complete_hessians(lower: Floats, first_unit: int, l2: float) -> Floats:
    size, n_lanes = lower.shape[1], lower.shape[2]
    hessians = np.empty((n_lanes, size, size))
    for j in range(size):
        for k in range(j + 1):
            for lane in range(n_lanes):
                hessians[lane, j, k] = hessians[lane, k, j] = lower[j, k, lane]
    for lane in range(n_lanes):
        own = first_unit + lane
        for j in range(size):
            hessians[lane, own, j] = hessians[lane, j, own] = 0
            # The tiny ridge keeps an unpenalised problem with duplicate units solvable.
            hessians[lane, j, j] += 1e-12 * (1 + hessians[lane, j, j]) + l2 * (j < size - 1)
        hessians[lane, own, own] = 1
    return hessians


def fit_fields(patterns: Patterns, J: Floats, start: Floats) -> Floats:
    """The fields that maximise the pseudo-likelihood, given the couplings."""
    n_ones = np.diff(patterns.indptr)
    active = np.bincount(patterns.indices, np.repeat(patterns.counts, n_ones), len(J))
    h = np.clip(start, -_LARGEST_LOG, _LARGEST_LOG)
    odds_ratios = np.exp(np.clip(J, -_LARGEST_LOG, _LARGEST_LOG))
    low, high = np.full(len(J), -np.inf), np.full(len(J), np.inf)
    for iteration in range(200):
        expected, slope = _expected_activity(*patterns, odds_ratios, np.exp(h))
        low, high = np.where(expected < active, h, low), np.where(expected > active, h, high)
        reach = min(2.0**iteration, 30.0)
        step = np.clip((active - expected) / np.maximum(slope, 1e-300), -reach, reach)
        # Newton's method, with bisection whenever a step would leave the bracket.
        leaves = (h + step < low) | (h + step > high)
        step[leaves] = (low[leaves] + high[leaves]) / 2 - h[leaves]
        h = np.clip(h + step, -_LARGEST_LOG, _LARGEST_LOG)
        if np.abs(step).max() < 1e-5:
            break
    return h


@kernel
def _expected_activity(
    indptr: Ints, indices: Ints, counts: Floats, odds_ratios: Floats, base_odds: Floats
) -> tuple[Floats, Floats]:
    n = len(base_odds)
    odds, expected, slope = np.empty(n), np.zeros(n), np.zeros(n)
    for pattern in range(len(counts)):
        count = counts[pattern]
        for i in range(n):
            odds[i] = base_odds[i]
        for a in range(indptr[pattern], indptr[pattern + 1]):
            j = indices[a]
            for i in range(n):
                odds[i] *= odds_ratios[j, i]
        for i in range(n):
            finite_odds = min(odds[i], 1e150)
            silent = 1 / (1 + finite_odds)
            expected[i] += count * finite_odds * silent
            slope[i] += count * finite_odds * silent * silent
    return expected, slope


def log_pseudolikelihood(patterns: Patterns, model: IsingModel) -> float:
    """Σ_t Σ_i ln P(x_i | the others)."""
    return _log_pseudolikelihood(*patterns, model.h, model.J)


@kernel
def _log_pseudolikelihood(
    indptr: Ints, indices: Ints, counts: Floats, h: Floats, J: Floats
) -> float:
    field, total = np.empty(len(h)), 0.0
    for pattern in range(len(counts)):
        active = indices[indptr[pattern] : indptr[pattern + 1]]
        for i in range(len(h)):
            field[i] = h[i]
        for j in active:
            for i in range(len(h)):
                field[i] += J[j, i]
        for j in active:
            field[j] = -field[j]  # now the log odds against what each unit did
        surprise, product = 0.0, 1.0
        for i in range(len(h)):
            surprise += max(field[i], 0.0)
            product *= 1 + np.exp(-abs(field[i]))  # one logarithm then serves many units
            if product > 1e300:
                surprise, product = surprise + np.log(product), 1.0
        total -= counts[pattern] * (surprise + np.log(product))
    return total
