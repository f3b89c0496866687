"""The routes of a map that has several tasks: the nodes and the fields of each."""

from dataclasses import replace

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising.maps.task_map import TaskMap

# A node is a route's own if that route has this fraction of its visits, and on it from this one.
_OWN, _ON_ROUTE = 0.85, 0.1
# A field on a route reaches this fraction of the unit's peak, and this multiple of its mean there.
_OF_PEAK, _OVER_MEAN = 0.25, 1.5
_FEWEST_UNITS, _FEWEST_PLACES = 5, 3


def visits(task_map: TaskMap) -> Floats:
    """Return each route's fraction of the visits to each node, shape (n_routes, n_nodes).

    The routes count alike, however often each was run.
    """
    counts = task_map.moves.sum(axis=2)
    counts = counts / counts.sum(axis=1, keepdims=True).clip(1e-300)
    return np.asarray(counts / counts.sum(axis=0).clip(1e-300))


def own_nodes(task_map: TaskMap) -> Bools:
    """Return whether each node lies on one route alone, shape (n_routes, n_nodes)."""
    return visits(task_map) > _OWN


def field_places(task_map: TaskMap, task: str) -> Ints:
    """Return the place of each unit's field on a task's route, or else of its field elsewhere."""
    nodes = _nodes_of(task_map, task)
    on_route = task_map.place[nodes][task_map.rates[nodes].argmax(axis=0)]
    return np.where(_has_field(task_map, nodes), on_route, task_map.field_places)


def route_map(task_map: TaskMap, task: str) -> TaskMap | None:
    """Return the map of one task's whole route; None if that has too few fields."""
    nodes = _nodes_of(task_map, task)
    units = _has_field(task_map, nodes)
    if units.sum() < _FEWEST_UNITS or len(np.unique(task_map.place[nodes])) < _FEWEST_PLACES:
        return None
    return replace(
        task_map,
        tasks=(task,),
        unit_ids=tuple(task_map.unit_ids[k] for k in np.flatnonzero(units)),
        rates=task_map.rates[np.ix_(nodes, units)],
        moves=task_map.moves[task_map.tasks.index(task)][np.ix_(nodes, nodes)][None],
        place=task_map.place[nodes],
        position=task_map.position[nodes],
    )


def arm_units(task_map: TaskMap) -> Bools:
    """Return whether each unit has a field on each route's own nodes, shape (n_routes, n_units).

    A unit whose field is stronger on the shared nodes has none.
    """
    is_own = own_nodes(task_map)
    on_stem = task_map.rates[~is_own.any(axis=0)].max(axis=0, initial=0)
    found = np.zeros((len(is_own), len(task_map.unit_ids)), bool)
    for row, nodes in zip(found, is_own, strict=True):
        if nodes.any():
            row[:] = _has_field(task_map, nodes) & (task_map.rates[nodes].max(axis=0) > on_stem)
    return found


def _nodes_of(task_map: TaskMap, task: str) -> Bools:
    return np.asarray(
        visits(task_map)[task_map.tasks.index(task)] > _ON_ROUTE / len(task_map.tasks)
    )


def _has_field(task_map: TaskMap, nodes: Bools) -> Bools:
    rates = task_map.rates[nodes]
    least = np.maximum(_OF_PEAK * task_map.rates.max(axis=0), _OVER_MEAN * rates.mean(axis=0))
    return np.asarray(rates.max(axis=0) >= least)


def balanced_moves(task_map: TaskMap) -> Floats:
    """Return the moves of all the routes together, as if each route had been run equally often."""
    visits = task_map.moves.sum(axis=2)
    typical = (visits**2).sum(axis=1) / visits.sum(axis=1).clip(1e-300)
    return np.tensordot(typical.mean() / typical.clip(1e-300), task_map.moves, 1)
