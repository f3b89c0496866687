"""A task's map: its place fields, and its places on the maze."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from spikeising._arrays import Floats, Ints
from spikeising.errors import InputError
from spikeising.maps.task_map import TaskMap
from spikeising.plot.source_data import by_unit, keep_numbers
from spikeising.plot.style import MOST_LABELLED_UNITS, axes_or_new, tidy, unit_labels

PLACE_LABEL = "Place along the track"
# Of the arena's length. A track that is narrower is drawn as a line.
_NARROWEST = 0.1


def place_fields(task_map: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each unit's rate at each place, relative to its peak, in the order of the peaks.

    The places of a maze are laid end to end. At a place that is run both ways, the higher of the
    two rates is drawn. `task_map` is the result of `learn_map` or of `detect_sequences`.
    """
    task_map = getattr(task_map, "task_map", task_map)
    if not isinstance(task_map, TaskMap):
        raise InputError("place_fields takes the result of si.learn_map or si.detect_sequences.")
    task_map.require_usable()
    order = task_map.field_places.argsort(kind="stable")
    rates = np.maximum.reduceat(task_map.rates, task_map.first_nodes).T[order]
    units, ax = [task_map.unit_ids[k] for k in order], axes_or_new(ax)
    relative = rates / rates.max(axis=1, keepdims=True)
    image = ax.imshow(
        relative, "Greys", vmin=0, origin="lower", aspect="auto", interpolation="none"
    )
    ax.figure.colorbar(image, ax=ax, label="Rate, relative to the unit's peak")
    keep_numbers(ax, by_unit(rates, units, (f"place {k} (Hz)" for k in range(rates.shape[1]))))
    label_units(ax, task_map, order)
    return tidy(ax, PLACE_LABEL, f"{len(units)} units, in the order of their fields")


def label_units(ax: Axes, task_map: TaskMap, order: Ints, most: int = MOST_LABELLED_UNITS) -> None:
    """Name the rows of some axes by their units, unless those are too many."""
    labels = unit_labels(task_map.unit_ids)
    shown = order if len(order) <= most else order[:0]
    ax.set_yticks(range(len(shown)), [labels[task_map.unit_ids[k]] for k in shown], fontsize=6)


def breaks(task_map: TaskMap) -> Floats:
    """Return where the places, laid end to end, jump from one part of the maze to another."""
    firsts, moves = task_map.first_nodes, task_map.moves.sum(axis=0)
    links = np.add.reduceat(np.add.reduceat(moves + moves.T, firsts), firsts, axis=1)
    is_joined = [links[max(k - 2, 0) : k, k : k + 2].any() for k in range(1, len(links))]
    return np.flatnonzero(np.logical_not(is_joined)) + 0.5


def widest_axes(extents: Floats) -> Ints:
    """Return the two axes of a position that have the largest extents, in their own order."""
    return np.sort(np.argsort(-extents)[:2])


def floor_axes(task_map: TaskMap) -> Ints | None:
    """Return the two axes along which the maze lies; None for a straight track, or no position."""
    if len(task_map.axes) < 2:
        return None
    extents = np.ptp(task_map.position, axis=0)
    axes = widest_axes(extents)
    return axes if extents[axes].min() > _NARROWEST * extents.max() else None


def draw_maze(ax: Axes, task_map: TaskMap, axes: Ints, **style: Any) -> Any:
    """Draw a dot for each place, and return the dots."""
    points: Floats = task_map.position[task_map.first_nodes][:, axes]
    dots = ax.scatter(points[:, 0], points[:, 1], s=70, **style)
    ax.set_aspect("equal", "datalim")
    unit = " (cm)" if task_map.length_unit else ""
    tidy(ax, *(task_map.axes[k] + unit for k in axes))
    return dots
