"""Replays that are drawn from a map, with the times of real events."""

from collections.abc import Sequence

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel
from spikeising._loops import n_up_to
from spikeising.maps import routes
from spikeising.maps.markov import step_matrix
from spikeising.maps.runs import BIN_WIDTH
from spikeising.replay.sequences.events import Event
from spikeising.replay.sequences.models import EventModels

_N_CANDIDATES = 4


def planted_replays(
    models: EventModels,
    route: int | None,
    participation: Floats,
    times: Sequence[Floats],
    rng: np.random.Generator,
) -> list[Event]:
    """Return a steady replay for each array of `times`, on one route of the map or on any.

    A unit fires once in an event, so a large event needs a path through many fields. Of a few
    candidates, one is kept by the chance that its draws of cells are all different.
    """
    parameters, n = models.parameters, len(times)
    sizes = np.array([len(each) for each in times])
    elapsed = np.zeros((n, sizes.max()))
    for row, each in zip(elapsed, times, strict=True):
        row[: len(each)] = each - each[0]
    shares = models.shares(participation, parameters.planted_sharpness)
    chances = (1 - parameters.stray) * shares + parameters.stray * participation

    moves = (
        routes.balanced_moves(models.task_map) if route is None else models.task_map.moves[route]
    )
    visits = moves.sum(axis=1)
    start = models.start * (visits > np.average(visits, weights=visits > 0) / 10)

    slowest, fastest = parameters.planted_compressions
    candidates, log_chances = [], []
    for _ in range(_N_CANDIDATES):
        compression = slowest * (fastest / slowest) ** rng.random((n, 1))
        nodes = _steady_paths(moves, start, compression * elapsed, rng)
        cells, log_chance = _different_cells(chances.astype(np.float32), nodes, sizes, rng)
        candidates.append(cells)
        log_chances.append(log_chance)
    kept = np.argmax(log_chances + rng.gumbel(size=(_N_CANDIDATES, n)), axis=0)
    replays = [Event(candidates[kept[k]][k, : sizes[k]], times[k]) for k in range(n)]
    return replays if route is None else _thinned(replays, models, route, rng)


def _thinned(
    replays: list[Event], models: EventModels, route: int, rng: np.random.Generator
) -> list[Event]:
    """Return the replays with fewer cells of the route's arm, if that arm has fewer fields."""
    is_of_arm, thinned = routes.arm_units(models.task_map), []
    n_fields = is_of_arm.sum(axis=1)
    chance = np.where(is_of_arm[route], n_fields[route] / n_fields.max(), 1)
    for cells, times in replays:
        is_kept = rng.random(len(cells)) < chance[cells]
        is_kept[0] |= not is_kept.any()
        thinned.append(Event(cells[is_kept], times[is_kept]))
    return thinned


def _steady_paths(moves: Floats, start: Floats, seconds: Floats, rng: np.random.Generator) -> Ints:
    """Return the node of each replay after some seconds of running, one row for each replay.

    A replay stays at each node for the usual time, and does not turn back. Every other replay is
    reversed. The middle of the path is drawn first, which keeps the path among the fields.
    """
    n_replays = len(seconds)
    middle = _drawn(np.tile(start, (n_replays, 1)), rng)
    offsets = seconds - seconds.max(axis=1, keepdims=True) / 2
    offsets *= np.where(np.arange(n_replays) % 2, -1, 1)[:, None]
    nodes = np.tile(middle[:, None], seconds.shape[1])
    for sign, step in ((1, step_matrix(moves)), (-1, step_matrix(moves.T))):
        exits = step * (1 - np.eye(len(step))) + 1e-9 * np.eye(len(step))
        dwell = BIN_WIDTH / exits.sum(axis=1)
        previous, node, leaving = middle, middle, dwell[middle] * rng.random(n_replays)
        while (is_beyond := sign * offsets > leaving[:, None]).any():
            onward = exits[node] ** 2  # rare moves are mostly noise
            onward[np.arange(n_replays), previous] *= 1e-3
            previous, node = node, _drawn(onward, rng)
            nodes, leaving = np.where(is_beyond, node[:, None], nodes), leaving + dwell[node]
    return nodes


def _different_cells(
    chances: Floats, nodes: Ints, sizes: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Return a cell for each of the first `sizes` nodes in each row, drawn without replacement.

    The second result is each row's log chance that draws with replacement would all differ.
    """
    cells, is_free = np.zeros_like(nodes), np.ones((len(nodes), chances.shape[1]), bool)
    log_chance, is_unused = np.zeros(len(nodes)), np.arange(nodes.shape[1]) >= sizes[:, None]
    # Filling the times in random order favours none of them.
    slots = np.argsort(rng.random(nodes.shape) + is_unused, axis=1)
    for k in range(nodes.shape[1]):
        rows = np.flatnonzero(sizes > k)
        free = chances[nodes[rows, slots[rows, k]]] * is_free[rows]
        drawn = _drawn(free, rng)
        cells[rows, slots[rows, k]], is_free[rows, drawn] = drawn, False
        log_chance[rows] += np.log(free.sum(axis=1))
    return cells, log_chance


def _drawn(weights: Floats, rng: np.random.Generator) -> Ints:
    """Return one index for each row, with a chance in proportion to its weights."""
    return _quantile_in_rows(np.asarray(weights, float), rng.random(len(weights)))


@kernel
def _quantile_in_rows(weights: Floats, fractions: Floats) -> Ints:
    """Return where the running sum of each row first exceeds a fraction of the row's total."""
    found, sums = np.empty(len(weights), np.int64), np.empty(weights.shape[1])
    for row in range(len(weights)):
        total = 0.0
        for k in range(len(sums)):
            total += weights[row, k]
            sums[k] = total
        found[row] = n_up_to(sums, fractions[row] * total) % len(sums)
    return found
