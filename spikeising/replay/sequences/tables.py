"""The tables that describe the events, the epochs and the order of the fields."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from spikeising.maps import routes
from spikeising.maps.markov import step_matrix
from spikeising.maps.runs import BIN_WIDTH
from spikeising.maps.task_map import TaskMap
from spikeising.replay.design import TASK
from spikeising.replay.finding import reported_p_value, verdict_of
from spikeising.replay.parameters import LEVEL
from spikeising.replay.sequences import single_events, text
from spikeising.replay.sequences.epochs import ScoredEpoch, evidence_for
from spikeising.replay.sequences.models import EventModels
from spikeising.replay.sequences.order import in_threads
from spikeising.replay.sequences.result import EVENT_COLUMNS
from spikeising.replay.sequences.share import widened
from spikeising.replay.sequences.verdicts import whole_task
from spikeising.spikes.recording import Recording

# Enough to know the fraction that pass with relabelled cells to about one in a hundred.
_MOST_RELABELLED, _RELABELLINGS, _FEW_PERMUTATIONS = 500, 10, 199


def described(
    recording: Recording, epochs: Sequence[ScoredEpoch], models: EventModels, seed: int
) -> dict[str, Any]:
    """Return the attributes of `Sequences` that describe the events and the epochs."""
    task_map = models.task_map
    events = {each: _events(recording, each, models, seed) for each in epochs if each.events}
    found: dict[str, Any] = {
        "order": _order(task_map),
        "rests": pd.DataFrame([_rest(each, events.get(each), models, seed) for each in epochs]),
    }
    if events:
        every = [event for each in events for event in each.events]
        found["events"] = pd.concat(events.values(), ignore_index=True).rename_axis("event")
        found["event_cells"] = np.concatenate([each.cells for each in every]).astype(np.int32)
        found["event_times"] = np.concatenate([each.times for each in every])
    return found


def _events(
    recording: Recording, epoch: ScoredEpoch, models: EventModels, seed: int
) -> pd.DataFrame:
    events, likelihoods, parameters = epoch.events, epoch.order.likelihoods, models.parameters
    task_map, (start, stop) = models.task_map, epoch.bounds.T

    def test(k: int, rng: np.random.Generator) -> tuple[float, ...]:
        return (
            *single_events.p_values(
                models, events[k], likelihoods, rng, parameters.max_permutations
            ),
            models.log_bayes_factor_of_place(events[k].cells, likelihoods),
        )

    tests = in_threads(test, len(events), seed, f"Events of {epoch.name}")
    p_value, p_shuffles, of_place = np.transpose(tests)
    is_place = of_place >= np.log(parameters.place_bayes_factor)
    n_units = np.array([len(each.cells) for each in events])
    table = single_events.paths(task_map, models, events, likelihoods).assign(
        epoch=epoch.name,
        time=(start + stop) / 2,
        start=start,
        stop=stop,
        n_units=n_units,
        participation=n_units / len(task_map.unit_ids),
        score=epoch.order.log_bayes_factors,
        p_value=p_value,
        p_shuffles=p_shuffles,
        kind=np.select([p_value <= LEVEL, is_place], ["path", "place"], "neither").tolist(),
        distance=np.nan,
    )
    if task_map.axes and recording.tracking:
        starts = table[[f"start_{axis}" for axis in task_map.axes]].to_numpy()
        table["distance"] = np.linalg.norm(starts - recording.tracking.at(start), axis=1)
    return table[[*EVENT_COLUMNS, *table.columns.difference(EVENT_COLUMNS, sort=False)]]


def _rest(
    epoch: ScoredEpoch, events: pd.DataFrame | None, models: EventModels, seed: int
) -> dict[str, Any]:
    """Return an epoch's own test against chance, and the fractions of its events that pass."""
    row: dict[str, Any] = {TASK: whole_task(models.task_map), "epoch": epoch.name}
    row |= {"n_events": epoch.n_events, "n_tested": len(epoch.events)}
    row |= dict.fromkeys(("share", "low", "high", "p_value", "p_shuffles", "sensitivity"), np.nan)
    if not epoch.reason:
        found = evidence_for(None, epoch)
        row["share"] = float(np.clip(found.effect.value, -1, 1))
        row["low"], row["high"] = widened(*found.effect.interval, epoch.scale_error)
        row["p_value"] = reported_p_value(found.p_values["effect"], found.p_value)
        row |= {"p_shuffles": found.p_values["shuffles"], "sensitivity": epoch.sensitivity}
    row["verdict"] = verdict_of(row["p_value"], text.WORDS.finding)
    if events is None:
        return row | dict.fromkeys(("passed", "forward", "reverse", "relabelled"), np.nan)
    passes = events["p_value"] <= LEVEL
    row["passed"] = float(passes.mean())
    for direction in ("forward", "reverse"):
        fraction = float((passes & (events["direction"] == direction)).mean())
        row[direction] = fraction if models.task_map.is_directional else np.nan
    return row | {"relabelled": _relabelled_fraction(epoch, models, seed)}


def _relabelled_fraction(epoch: ScoredEpoch, models: EventModels, seed: int) -> float:
    rng = np.random.default_rng(seed)
    tables = [epoch.order.relabelled_likelihoods(rng) for _ in range(_RELABELLINGS)]
    chosen = rng.permutation(len(epoch.events))[:_MOST_RELABELLED]

    def passes(k: int, rng: np.random.Generator) -> bool:
        event, likelihoods = epoch.events[chosen[k]], tables[k % len(tables)]
        return (
            single_events.p_values(models, event, likelihoods, rng, _FEW_PERMUTATIONS)[0] <= LEVEL
        )

    return float(np.mean(in_threads(passes, len(chosen), seed)))


def _order(task_map: TaskMap) -> pd.DataFrame:
    """Return the units of each task, with the seconds of running at which their fields come."""
    parts = []
    for task, moves in zip(task_map.tasks, task_map.moves, strict=True):
        leaving, visits = 1 - np.diag(step_matrix(moves)), moves.sum(axis=1)
        is_visited = (leaving > 0) & (visits > visits.mean() / 10)
        dwell = np.zeros(task_map.place.max() + 1)
        dwell[task_map.place[is_visited]] = BIN_WIDTH / leaving[is_visited]
        place = routes.field_places(task_map, task)
        units = pd.DataFrame(
            {TASK: task, "unit": task_map.unit_ids, "time": (dwell.cumsum() - dwell)[place]}
        )
        parts.append(units.assign(place=place)[dwell[place] > 0].sort_values("time", kind="stable"))
    return pd.concat(parts, ignore_index=True)
