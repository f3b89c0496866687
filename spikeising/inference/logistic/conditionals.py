"""Sums over patterns for the logistic regression of each unit on all the others.

The regressions of `WIDTH` units at a time run side by side, one per *lane* of a vector. Their
weights have shape (N + 1, n_lanes): row j is the coupling from unit j, and the last row is the
field, which acts as a unit that is always active.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from spikeising._arrays import Floats, Ints
from spikeising._compute import checkpoint, kernel, kernel_part, map_threads
from spikeising._vectors import WIDTH, add_to_row, filled, load, minimum, store, zero_rows
from spikeising.models.energy import EnergyModel
from spikeising.spikes.binned.patterns import Patterns

Result = TypeVar("Result")

# Single precision is summed over this many patterns at most, for Hessians and for gradients, and
# double precision from there.
_PATTERNS_PER_SLAB, _PATTERNS_PER_SUM = 8192, 1024
_PATTERNS_PER_BATCH, _PATTERNS_PER_CALL = 32, 1 << 17
# With fewer ones in the patterns, a pass is over before another thread has woken.
ONES_FOR_THREADS = 60_000
_LARGEST_ODDS = 1e30
# By the bytes of a number: a little within its range.
_LOG_RANGES = {4: (-80.0, 80.0), 8: (-640.0, 640.0)}


def lane_runs(n_units: int) -> list[range]:
    """The units, in runs that fill a vector."""
    return [range(i, min(i + WIDTH, n_units)) for i in range(0, n_units, WIDTH)]


def map_lanes(
    function: Callable[[range], Result], n_units: int, description: str | None = None
) -> list[Result]:
    """Apply a function on threads to each of the `lane_runs`."""
    return map_threads(function, lane_runs(n_units), description)


def model_weights(model: EnergyModel, lanes: range) -> Floats:
    """The regression weights that a model implies."""
    return np.vstack([model.J[:, lanes], model.h[lanes]])


def observed(patterns: Patterns, n_units: int, lanes: range) -> Floats:
    """Σ_t x_j x_i for each predictor j and each lane's unit i, shaped like the weights."""
    return _count_coincidences(*patterns, n_units, lanes.start, lanes.stop)


def expected(patterns: Patterns, weights: Floats, dtype: DTypeLike = np.float64) -> Floats:
    """Σ_t x_j p_i, where p_i is the probability that the weights give to x_i = 1."""
    return np.asarray(_sums(patterns, weights, dtype, 1)[0])


def expected_and_curvature(patterns: Patterns, weights: Floats, dtype: DTypeLike) -> Floats:
    """`expected`, stacked on its slope Σ_t x_j p_i (1 − p_i)."""
    return _sums(patterns, weights, dtype, 2)


def field_sums(patterns: Patterns, weights: Floats, dtype: DTypeLike = np.float64) -> Floats:
    """The field's row of `expected_and_curvature` alone, for one run: shape (2, n_lanes)."""
    sums = zero_rows(2, np.float64)
    _add_field_sums(*patterns, _odds_ratios(weights, dtype), sums)
    return sums[:, : weights.shape[1]]


def variances(patterns: Patterns, weights: Floats) -> Iterator[tuple[Patterns, Floats]]:
    """Runs of patterns, with count × p(1 − p) for each of them as a single-precision vector."""
    odds_ratios = _odds_ratios(weights, np.float64)
    for slab in _slabs(patterns, _PATTERNS_PER_SLAB):
        values = zero_rows(len(slab.counts), np.float32)
        _fill_variances(*slab, odds_ratios, values)
        yield slab, values


def log_odds_against(
    patterns: Patterns, weights: Floats, boosts: Floats, lanes: range
) -> Iterator[tuple[Patterns, Floats]]:
    """Runs of patterns, with the log odds against the state that each lane's unit has in each.

    ``boosts[K]`` is added to the log odds of firing when K other units are active.
    """
    rows = zero_rows(len(weights), np.float64)
    rows[:, : len(lanes)] = weights
    for slab in _slabs(patterns, _PATTERNS_PER_SUM):
        against = zero_rows(len(slab.counts), np.float64)
        _fill_log_odds(slab.indptr, slab.indices, rows, boosts, lanes.start, against)
        yield slab, against[:, : len(lanes)]


def _sums(patterns: Patterns, weights: Floats, dtype: DTypeLike, n_sums: int) -> Floats:
    sums = np.empty((n_sums, *weights.shape))

    def fill(run: range) -> None:
        total, part = (zero_rows(n_sums * len(weights), each) for each in (np.float64, dtype))
        terms = zero_rows(2 * _PATTERNS_PER_BATCH, dtype)
        odds_ratios = _odds_ratios(weights[:, run.start : run.stop], dtype)
        for slab in _slabs(patterns, _PATTERNS_PER_CALL):
            _add_sums(*slab, odds_ratios, terms, part, total)
        sums[..., run.start : run.stop] = total.reshape(n_sums, -1, WIDTH)[..., : len(run)]

    runs = lane_runs(weights.shape[1])
    if len(runs) > 1 and len(patterns.indices) > ONES_FOR_THREADS:
        map_threads(fill, runs)
    else:
        for run in runs:
            fill(run)
    return sums


def _slabs(patterns: Patterns, size: int) -> Iterator[Patterns]:
    for first in range(0, len(patterns.counts), size):
        checkpoint()
        yield patterns.run(first, first + size)


def _odds_ratios(weights: Floats, dtype: DTypeLike) -> Floats:
    ratios = zero_rows(len(weights), dtype)
    ratios[:, : weights.shape[1]] = np.exp(weights.clip(*_LOG_RANGES[ratios.itemsize]))
    return ratios


@kernel_part
def _probabilities(indptr: Ints, indices: Ints, pattern: int, odds_ratios: Floats) -> Any:
    """Vectors p and 1 − p. Multiplying odds ratios spares an exponential per unit and pattern."""
    odds = load(odds_ratios, len(odds_ratios) - 1)
    for a in range(np.uint64(indptr[pattern]), np.uint64(indptr[pattern + 1])):
        odds = odds * load(odds_ratios, indices[a])
    odds = minimum(odds, _LARGEST_ODDS)
    silent = 1 / (1 + odds)
    return odds * silent, silent


@kernel
def _add_sums(
    indptr: Ints,
    indices: Ints,
    counts: Floats,
    odds_ratios: Floats,
    terms: Floats,
    part: Floats,
    total: Floats,
) -> None:
    """Add to the means in `total`, and to the slopes if it has rows for them too."""
    size, n_sums = len(odds_ratios), len(total) // len(odds_ratios)
    for first in range(0, len(counts), _PATTERNS_PER_BATCH):
        batch = range(first, min(first + _PATTERNS_PER_BATCH, len(counts)))
        # In a loop of their own, the slow divisions of several patterns overlap.
        for pattern in batch:
            active, silent = _probabilities(indptr, indices, pattern, odds_ratios)
            store(terms, 2 * (pattern - first), active * counts[pattern])
            if n_sums > 1:
                store(terms, 2 * (pattern - first) + 1, active * counts[pattern] * silent)
        for k in range(n_sums):
            field = filled(part, 0)
            for pattern in batch:
                term = load(terms, 2 * (pattern - first) + k)
                for a in range(np.uint64(indptr[pattern]), np.uint64(indptr[pattern + 1])):
                    add_to_row(part, k * size + indices[a], term)
                field = field + term
            add_to_row(total, k * size + size - 1, field)
        if batch.stop % _PATTERNS_PER_SUM == 0 or batch.stop == len(counts):
            for row in range(len(total)):
                add_to_row(total, row, load(part, row))
                store(part, row, 0)


@kernel
def _add_field_sums(
    indptr: Ints, indices: Ints, counts: Floats, odds_ratios: Floats, sums: Floats
) -> None:
    for first in range(0, len(counts), _PATTERNS_PER_BATCH):
        mean = slope = filled(odds_ratios, 0)
        for pattern in range(first, min(first + _PATTERNS_PER_BATCH, len(counts))):
            active, silent = _probabilities(indptr, indices, pattern, odds_ratios)
            term = active * counts[pattern]
            mean, slope = mean + term, slope + term * silent
        add_to_row(sums, 0, mean)
        add_to_row(sums, 1, slope)


@kernel
def _fill_variances(
    indptr: Ints, indices: Ints, counts: Floats, odds_ratios: Floats, values: Floats
) -> None:
    for pattern in range(len(counts)):
        active, silent = _probabilities(indptr, indices, pattern, odds_ratios)
        store(values, pattern, active * counts[pattern] * silent)


@kernel
def _fill_log_odds(
    indptr: Ints, indices: Ints, weights: Floats, boosts: Floats, first_unit: int, against: Floats
) -> None:
    for pattern in range(len(against)):
        start, stop = np.uint64(indptr[pattern]), np.uint64(indptr[pattern + 1])
        n_active = indptr[pattern + 1] - indptr[pattern]
        field = load(weights, len(weights) - 1) + boosts[n_active]
        for a in range(start, stop):
            field = field + load(weights, indices[a])
        store(against, pattern, field)
        for a in range(start, stop):
            lane = indices[a] - first_unit
            if 0 <= lane < WIDTH:
                # An active unit has one other fewer, and its odds are those of staying silent.
                own = against[pattern, lane] + boosts[n_active - 1] - boosts[n_active]
                against[pattern, lane] = -own


@kernel
def _count_coincidences(
    indptr: Ints, indices: Ints, counts: Floats, n_units: int, first: int, last: int
) -> Floats:
    sums = np.zeros((last - first, n_units + 1))
    for pattern in range(len(counts)):
        start, stop = np.uint64(indptr[pattern]), np.uint64(indptr[pattern + 1])
        for a in range(start, stop):
            if first <= indices[a] < last:
                row = sums[indices[a] - first]
                for b in range(start, stop):
                    row[np.uint64(indices[b])] += counts[pattern]
                row[n_units] += counts[pattern]
    return sums.T
