"""Choosing settings by how well they predict held-out blocks of time."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from spikeising._arrays import Bools, Floats
from spikeising.errors import InputError
from spikeising.inference.prediction import log_pseudolikelihood
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.base import Binned
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.patterns import merge_patterns
from spikeising.spikes.binned.states import States

N_FOLDS = 5

Settings = Mapping[str, Any]


def fold_masks(states: Binned) -> list[Bools]:
    """The bins of each fold: every fifth block.

    Shuffled bins would not do. A held-out bin's neighbours would be in the training set, and
    they resemble it enough to reward overfitting.
    """
    sizes = np.diff(block_edges(states))
    fold = np.repeat(np.arange(len(sizes)) % N_FOLDS, sizes)
    return [fold == k for k in range(min(N_FOLDS, len(sizes)))]


def hold_out(states: States) -> tuple[States, States]:
    """Split states into four fifths for fitting and one fifth for testing, by blocks of time.

    Examples
    --------
    >>> hold_out(States.from_array([[0], [1]] * 500))
    (<States: 800 bins × 1 units>, <States: 200 bins × 1 units>)
    """
    if states.n_bins < N_FOLDS:
        raise InputError(f"{states.n_bins} bins are too few to hold some out.")
    masks = fold_masks(states)
    test = masks[len(masks) // 2]
    return states.select_bins(~test), states.select_bins(test)


class Fold:
    """One split of an epoch into training and held-out bins."""

    def __init__(self, states: States, held_out: Bools) -> None:
        self.training = states.select_bins(~held_out)
        self._held_out = merge_patterns(states.select_bins(held_out))

    @cached_property
    def moments(self) -> Moments:
        """The moments of the training bins."""
        return self.training.moments()

    def score(self, model: IsingModel) -> float:
        """Summed log pseudo-likelihood of the held-out bins."""
        return log_pseudolikelihood(self._held_out, model)


def folds_of(states: States) -> list[Fold]:
    """All folds of an epoch, on the units that vary in every training set."""
    masks = fold_masks(states)
    usable = np.full(states.n_units, len(masks) > 1)
    for mask in masks:
        remaining = states.active_bins - states.select_bins(mask).active_bins
        usable &= (remaining > 0) & (remaining < np.count_nonzero(~mask))
    if not usable.any():
        return []
    states = states.select(states.unit_ids[i] for i in np.flatnonzero(usable))
    return [Fold(states, mask) for mask in masks]


def choose_settings(
    epochs: Sequence[States],
    grid: Mapping[str, Sequence[Any]],
    fit_fold: Callable[[Settings, Fold], IsingModel],
) -> Settings:
    """The point of a grid with the best held-out pseudo-likelihood, summed over the epochs."""
    folds = [fold for states in epochs for fold in folds_of(states)]
    return climb(grid, lambda at: sum(fold.score(fit_fold(at, fold)) for fold in folds))


def climb(grid: Mapping[str, Sequence[Any]], score_at: Callable[[Settings], float]) -> Settings:
    """The best point of a grid, found from its middle along one ordered axis at a time."""
    sizes = [len(values) for values in grid.values()]

    def settings_at(point: tuple[int, ...]) -> Settings:
        return {name: values[k] for (name, values), k in zip(grid.items(), point, strict=True)}

    @cache
    def score(point: tuple[int, ...]) -> float:
        try:
            return score_at(settings_at(point))
        except InputError:  # too little regularisation for these data
            return -np.inf

    best, previous = tuple(size // 2 for size in sizes), None
    while best != previous:
        previous = best
        for axis, size in enumerate(sizes):
            steps = [k for k in range(best[axis] - 2, best[axis] + 3) if 0 <= k < size]
            best = max([best, *((*best[:axis], k, *best[axis + 1 :]) for k in steps)], key=score)
    return settings_at(best)


def geometric_grid(low: float, high: float) -> list[float]:
    """Round numbers from `low` to `high`, about three to a decade."""
    values: Floats = np.geomspace(low, high, max(2, round(3 * np.log10(high / low)) + 1))
    return [float(f"{value:.2g}") for value in values]
