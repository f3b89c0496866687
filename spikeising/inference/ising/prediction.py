"""How well a model predicts each unit from the others, and the fields that predict best."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from spikeising._arrays import Floats, softplus
from spikeising.inference.cross_validation import Settings, cross_validated, fold_masks
from spikeising.inference.logistic import conditionals
from spikeising.models.energy import EnergyModel
from spikeising.spikes.binned.patterns import Patterns, merge_patterns
from spikeising.spikes.binned.states import States

_LARGEST_LOG = 300.0
# Single precision is faster, and double precision has the last word.
_LAST_STEPS = {np.float32: 3e-3, np.float64: 1e-5}


def best_predicting(
    method: Settings,
    grid: Mapping[str, Sequence[Any]],
    epochs: Sequence[States],
    prepare: Callable[[States], Any] = lambda states: states,
) -> Settings:
    """The method with the grid's settings of best held-out pseudo-likelihood.

    `prepare` turns each training set into what the method is given.
    """

    def scorer(training: States, held_out: States) -> Callable[[Settings], float]:
        data, patterns, rng = prepare(training), merge_patterns(held_out), np.random.default_rng(0)
        return lambda each: log_pseudolikelihood(patterns, each.estimate(data, rng).model)

    parts = [
        states.select(units) for states in epochs if grid and (units := _always_varying(states))
    ]
    return cross_validated(method, grid, parts, scorer)


def _always_varying(states: States) -> list[Any]:
    """The units that vary in every training set."""
    masks = fold_masks(states)
    varies = np.full(states.n_units, len(masks) > 1)
    for mask in masks:
        remaining = states.active_bins - states.select_bins(mask).active_bins
        varies &= (remaining > 0) & (remaining < np.count_nonzero(~mask))
    return [states.unit_ids[i] for i in np.flatnonzero(varies)]


def fit_fields(patterns: Patterns, J: Floats, start: Floats) -> Floats:
    """The fields that maximise the pseudo-likelihood, given the couplings."""
    active = patterns.active_bins(len(J))

    def fit_run(lanes: range) -> Floats:
        weights = np.clip(np.vstack([J[:, lanes], start[lanes]]), -_LARGEST_LOG, _LARGEST_LOG)
        for dtype, last_step in _LAST_STEPS.items():
            _match_activity(patterns, weights, active[lanes], dtype, last_step)
        return np.asarray(weights[-1])

    return np.concatenate(conditionals.map_lanes(fit_run, len(J)))


def _match_activity(
    patterns: Patterns, weights: Floats, active: Floats, dtype: type, last_step: float
) -> None:
    h: Floats = weights[-1]
    low, high = np.full(len(h), -np.inf), np.full(len(h), np.inf)
    for iteration in range(200):
        expected, slope = conditionals.field_sums(patterns, weights, dtype)
        low, high = np.where(expected < active, h, low), np.where(expected > active, h, high)
        reach = min(2.0**iteration, 30.0)
        step = np.clip((active - expected) / np.maximum(slope, 1e-300), -reach, reach)
        # Newton's method, with bisection whenever a step would leave the bracket.
        leaves = (h + step < low) | (h + step > high)
        step[leaves] = (low[leaves] + high[leaves]) / 2 - h[leaves]
        h[:] = np.clip(h + step, -_LARGEST_LOG, _LARGEST_LOG)
        if np.abs(step).max() < last_step:
            break


def log_pseudolikelihood(patterns: Patterns, model: EnergyModel) -> float:
    """Σ_t Σ_i ln P(x_i | the others)."""
    boosts = np.r_[model.boosts, 0]

    def of_run(lanes: range) -> float:
        weights = conditionals.model_weights(model, lanes)
        slabs = conditionals.log_odds_against(patterns, weights, boosts, lanes)
        return sum(float((slab.counts @ softplus(against)).sum()) for slab, against in slabs)

    return -sum(conditionals.map_lanes(of_run, model.n_units))
