"""Choosing settings by how well they predict held-out blocks of time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from spikeising._arrays import Bools, Floats
from spikeising._compute import checkpoint, progress_bar
from spikeising.errors import InputError
from spikeising.spikes.binned.base import Binned
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.states import States

N_FOLDS = 5

Settings = TypeVar("Settings", bound=Any)
Data = TypeVar("Data", bound=Binned)


def fold_masks(states: Binned) -> list[Bools]:
    """The bins of each fold: every fifth block.

    Shuffled bins would not do. A held-out bin's neighbours would be in the training set, and
    they resemble it enough to reward overfitting.
    """
    sizes = np.diff(block_edges(states))
    fold = np.repeat(np.arange(len(sizes)) % N_FOLDS, sizes)
    return [fold == k for k in range(min(N_FOLDS, len(sizes)))]


def hold_out(states: States) -> tuple[States, States]:
    """Split states by blocks of time, and return four fifths for fitting and a fifth for testing.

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


def cross_validated(
    method: Settings,
    grid: Mapping[str, Sequence[Any]],
    epochs: Sequence[Data],
    scorer: Callable[[Data, Data], Callable[[Settings], float]],
) -> Settings:
    """The method with the grid's settings that score best, summed over all folds of the epochs.

    `scorer` takes a training and a held-out part, and gives the score of any method. The search
    climbs from the middle of the grid, along one ordered axis at a time.
    """
    if not grid:
        return method
    folds = [
        scorer(data.select_bins(~mask), data.select_bins(mask))
        for data in epochs
        for mask in fold_masks(data)
    ]
    sizes = [len(values) for values in grid.values()]

    def method_at(point: tuple[int, ...]) -> Settings:
        settings = {name: values[k] for (name, values), k in zip(grid.items(), point, strict=True)}
        return replace(method, **settings)

    @cache
    def score(point: tuple[int, ...]) -> float:
        total = 0.0
        for fold in folds:
            checkpoint()
            try:
                total += fold(method_at(point))
            except InputError:  # too little regularisation for these data
                return -np.inf
            bar.update()
        return total

    best, previous = tuple(size // 2 for size in sizes), None
    with progress_bar("Cross-validation", None, "fit") as bar:
        while best != previous:
            previous = best
            for axis, size in enumerate(sizes):
                steps = [k for k in range(best[axis] - 2, best[axis] + 3) if 0 <= k < size]
                near = ((*best[:axis], k, *best[axis + 1 :]) for k in steps)
                best = max([best, *near], key=score)
    return method_at(best)


def geometric_grid(low: float, high: float) -> list[float]:
    """Round numbers from `low` to `high`, about three to a decade."""
    values: Floats = np.geomspace(low, high, max(2, round(3 * np.log10(high / low)) + 1))
    return [float(f"{value:.2g}") for value in values]
