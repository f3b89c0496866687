"""Each event by itself: its p-value, its posterior, and the path that it takes."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from spikeising._arrays import Floats, Ints
from spikeising._compute import map_threads
from spikeising.maps import routes
from spikeising.maps.markov import averaged_over_walks, step_matrix
from spikeising.maps.runs import BIN_WIDTH
from spikeising.maps.task_map import TaskMap
from spikeising.replay.sequences.events import Event
from spikeising.replay.sequences.models import EventModels, Likelihoods

SHARED, UNKNOWN = "shared", "unknown"
# Permuting stops at this many scores as high as the event's (Besag and Clifford 1991).
_ENOUGH_AS_HIGH = 10
_FIRST_BATCH, _LARGEST_BATCH = 24, 96
_BINS_PER_BATCH = 2000
# A move this many times as long as the usual one is a teleport, as in virtual reality.
_TELEPORT = 5.0
# An event has a route if it spends this much of its time on that route's own nodes, and this many
# times as much as on those of any other route, and if this many of its cells have fields there.
_OWN_TIME, _CLEARLY_MORE, _ARM_CELLS = 0.35, 3.0, 3


def p_values(
    models: EventModels,
    event: Event,
    likelihoods: Likelihoods,
    rng: np.random.Generator,
    most: int,
) -> tuple[float, float]:
    """Return the p-value of a path, and that of any order, from up to `most` permutations.

    The cells are permuted among the times. The statistic is the Bayes factor F of a path against
    groups that fire together. Groups can beat their permutations even so. So the p-value of a path
    is 1 if F is under 1, and that of any order times (2 / F)² if F is under 2.
    """

    def statistic(cells: Ints) -> Floats:
        found = models.log_bayes_factors(event.times, cells, likelihoods)
        return np.asarray(found[:, 0] - found[:, 1])

    own = float(statistic(event.cells[None])[0])
    n_done, n_as_high, size = 0, 0, _FIRST_BATCH
    while n_done < most:
        orders = rng.permuted(np.tile(event.cells, (min(size, most - n_done), 1)), axis=1)
        as_high = n_as_high + np.cumsum(statistic(orders) >= own - 1e-4)
        if as_high[-1] >= _ENOUGH_AS_HIGH:
            of_order = _ENOUGH_AS_HIGH / (n_done + int(as_high.searchsorted(_ENOUGH_AS_HIGH)) + 1)
            break
        n_done, n_as_high, size = n_done + len(orders), int(as_high[-1]), _LARGEST_BATCH
    else:
        of_order = (n_as_high + 1) / (most + 1)
    if own < 0:
        return 1.0, of_order
    penalty = max(models.parameters.min_path_factor * float(np.exp(-own)), 1) ** 2
    return min(penalty * of_order, 1.0), of_order


def posteriors(
    models: EventModels, events: Sequence[Event], likelihoods: Likelihoods
) -> tuple[Floats, Floats]:
    """Return the posterior of some events that have equally many bins, and that of their walks.

    The shapes are (n_bins, n_events, n_nodes) and (n_walks, n_events).
    """
    bins = [models.bins(each.times) for each in events]
    summed = np.zeros((bins[0][-1] + 1, len(events), len(models.start)), np.float32)
    log_narrow = np.log(likelihoods.narrow)
    for k, (own, event) in enumerate(zip(bins, events, strict=True)):
        firsts = np.flatnonzero(np.diff(own, prepend=-1))
        summed[own[firsts], k] = np.add.reduceat(log_narrow[event.cells], firsts)
    likelihood = np.exp((summed - summed.max(axis=2, keepdims=True)).clip(-20))
    return averaged_over_walks(likelihood, models.steps, models.start.astype(np.float32))


def posteriors_by_place(
    models: EventModels, events: Sequence[Event], likelihoods: Likelihoods
) -> list[Floats]:
    """Return each event's posterior, shape (n_bins, n_places)."""
    found: list[Floats] = [np.zeros(0)] * len(events)

    def fill(chosen: Ints) -> None:
        posterior = posteriors(models, [events[k] for k in chosen], likelihoods)[0]
        for k, own in zip(chosen, posterior.transpose(1, 0, 2), strict=True):
            found[k] = models.task_map.by_place(own)

    map_threads(fill, _batches(models, events))
    return found


def paths(
    task_map: TaskMap, models: EventModels, events: Sequence[Event], likelihoods: Likelihoods
) -> pd.DataFrame:
    """Return a row for each event: its likeliest task, direction, compression, speed and ends."""
    compressions, tasks = np.array(models.parameters.compressions), np.array(task_map.tasks, object)
    visits, running_speed = routes.visits(task_map).T, _running_speed(task_map)
    arm_of = _arm_finder(task_map, events)

    def describe(chosen: Ints) -> pd.DataFrame:
        posterior, walks = posteriors(models, [events[k] for k in chosen], likelihoods)
        walks = walks.T.reshape(len(chosen), 2, len(compressions))
        of_speed = walks.sum(axis=1).astype(float)
        compression = np.exp(of_speed @ np.log(compressions))
        time_at_node = posterior.mean(axis=0)
        is_forward = walks[:, 0].sum(axis=1) >= 0.5
        direction = (
            np.where(is_forward, "forward", "reverse") if task_map.is_directional else UNKNOWN
        )
        route = np.append(tasks, SHARED)[arm_of(chosen, time_at_node)]
        table = {
            "task": np.where(route == SHARED, tasks[(time_at_node @ visits).argmax(axis=1)], route),
            "route": route,
            "direction": direction,
            "compression": compression,
            "speed": compression * (time_at_node @ running_speed),
        }
        for end, nodes in (("start", posterior[0]), ("end", posterior[-1])):
            node = task_map.likeliest_nodes(nodes)
            table[f"{end}_place"] = task_map.place[node]
            table |= {f"{end}_{a}": task_map.position[node, k] for k, a in enumerate(task_map.axes)}
        return pd.DataFrame(table, chosen)

    return pd.concat(map_threads(describe, _batches(models, events))).sort_index()


def _batches(models: EventModels, events: Sequence[Event]) -> Iterator[Ints]:
    lengths = np.array([models.bins(each.times)[-1] + 1 for each in events])
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        yield from np.array_split(
            alike, min(1 + len(alike) * length // _BINS_PER_BATCH, len(alike))
        )


def arms(models: EventModels, events: Sequence[Event], likelihoods: Likelihoods) -> Ints:
    """Return the route whose arm each event enters, or the number of routes if it enters none."""
    arm_of, found = _arm_finder(models.task_map, events), np.empty(len(events), int)

    def fill(chosen: Ints) -> None:
        posterior = posteriors(models, [events[k] for k in chosen], likelihoods)[0]
        found[chosen] = arm_of(chosen, posterior.mean(axis=0))

    map_threads(fill, _batches(models, events))
    return found


def _arm_finder(task_map: TaskMap, events: Sequence[Event]) -> Callable[[Ints, Floats], Ints]:
    """Return the function that gives some events' `arms`, from their time at each node."""
    n_routes, is_own, is_of_arm = (
        len(task_map.tasks),
        routes.own_nodes(task_map),
        routes.arm_units(task_map),
    )

    def arm_of(chosen: Ints, time_at_node: Floats) -> Ints:
        if n_routes == 1:
            return np.zeros(len(chosen), int)
        time = time_at_node @ is_own.T
        best, (*_, second, first) = time.argmax(axis=1), np.sort(time, axis=1).T
        # Without this, a path drifts freely into an arm that has few fields.
        n_cells = [
            is_of_arm[arm, events[k].cells].sum() for k, arm in zip(chosen, best, strict=True)
        ]
        is_clear = (first >= _OWN_TIME) & (first >= _CLEARLY_MORE * second)
        return np.where(is_clear & (np.array(n_cells) >= _ARM_CELLS), best, n_routes)

    return arm_of


def _running_speed(task_map: TaskMap) -> Floats:
    """Return the speed of the map's own walk at each node; NaN without a position.

    The departures from a node that are teleports take the map's median speed.
    """
    if not task_map.axes:
        return np.full(len(task_map.place), np.nan)
    distance = np.linalg.norm(task_map.position[:, None] - task_map.position, axis=2)
    step = step_matrix(task_map.moves.sum(axis=0))
    travel, departures = step * distance, (1 - np.diag(step)).clip(1e-9)
    is_teleport = distance > _TELEPORT * np.median(travel.sum(axis=1) / departures)
    share_of_teleports = step.sum(axis=1, where=is_teleport) / departures
    usual = np.median(travel.sum(axis=1))
    per_bin = travel.sum(axis=1, where=~is_teleport) + share_of_teleports * usual
    return np.asarray(per_bin / BIN_WIDTH)
