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
from spikeising.inference.hessians import WIDTH, HessianSums
from spikeising.models.ising import IsingModel
from spikeising.spikes.patterns import Patterns

Result = TypeVar("Result")

_HESSIAN_BYTES = 1 << 26
_PATTERNS_PER_SLAB = 16_384


def map_lanes(function: Callable[[range], Result], n_units: int) -> list[Result]:
    """Apply a function on threads to runs of units whose Hessians fit in memory together."""
    affordable = _HESSIAN_BYTES // (8 * WIDTH * (n_units + 1) ** 2)
    n_lanes = WIDTH * max(1, min(affordable, -(-n_units // (WIDTH * thread_count()))))
    runs = [range(i, min(i + n_lanes, n_units)) for i in range(0, n_units, n_lanes)]
    return map_threads(function, runs)


def model_weights(model: IsingModel, lanes: range) -> Floats:
    """The regression weights that a model implies."""
    return np.vstack([model.J[:, lanes], model.h[lanes]])


def gradient(
    patterns: Patterns,
    weights: Floats,
    lanes: range,
    l2: float = 0.0,
    hessians: HessianSums | None = None,
) -> Floats:
    """Gradient of each lane's penalised negative log-likelihood, shaped like the weights.

    The same pass fills `hessians`, if they are given.
    """
    # Whole vectors of lanes run faster than a few lanes fewer.
    n_groups = -(-len(lanes) // WIDTH)
    odds_ratios = np.ones((len(weights), n_groups * WIDTH))
    odds_ratios[:, : len(lanes)] = np.exp(weights)
    total = np.zeros(odds_ratios.shape)
    for first in range(0, len(patterns.counts), _PATTERNS_PER_SLAB):
        counts = patterns.counts[first : first + _PATTERNS_PER_SLAB]
        slab = Patterns(patterns.indptr[first : first + len(counts) + 1], patterns.indices, counts)
        variances = np.empty((len(counts) if hessians else 1, n_groups * WIDTH), np.float32)
        _accumulate(*slab, odds_ratios, lanes.start, total, variances)
        if hessians:
            hessians.add(slab, variances)
    total = total[:, : len(lanes)]
    total[:-1] += l2 * weights[:-1]
    total[lanes, range(len(lanes))] = 0  # a unit does not predict itself
    return total


def hessians_at(patterns: Patterns, weights: Floats, lanes: range, l2: float) -> HessianSums:
    """The Hessians that go with `gradient`."""
    hessians = HessianSums(len(weights) - 1, lanes, l2)
    gradient(patterns, weights, lanes, l2, hessians)
    return hessians


@kernel
def _accumulate(
    indptr: Ints,
    indices: Ints,
    counts: Floats,
    odds_ratios: Floats,
    first_unit: int,
    total: Floats,
    variances: Floats,
) -> None:
    bias, n_lanes = odds_ratios.shape[0] - 1, odds_ratios.shape[1]
    odds, residual = np.empty(n_lanes), np.empty(n_lanes)
    for pattern in range(len(counts)):
        start, stop, count = indptr[pattern], indptr[pattern + 1], counts[pattern]
        # Multiplying odds ratios spares an exponential per unit and pattern.
        for lane in range(n_lanes):
            odds[lane] = odds_ratios[bias, lane]
        for a in range(start, stop):
            j = indices[a]
            for lane in range(n_lanes):
                odds[lane] *= odds_ratios[j, lane]
        row = min(pattern, len(variances) - 1)
        for lane in range(n_lanes):
            finite_odds = min(odds[lane], 1e150)
            silent = 1 / (1 + finite_odds)
            residual[lane] = count * finite_odds * silent
            variances[row, lane] = residual[lane] * silent
        for a in range(start, stop):
            if 0 <= indices[a] - first_unit < n_lanes:
                residual[indices[a] - first_unit] -= count
        for a in range(start, stop + 1):
            j = indices[a] if a < stop else bias
            for lane in range(n_lanes):
                total[j, lane] += residual[lane]
