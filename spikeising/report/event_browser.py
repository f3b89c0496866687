"""The data from which a report's script draws any one event. `templates/events.js` reads them."""

import json
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.maps import routes
from spikeising.maps.task_map import TaskMap
from spikeising.plot.maps import breaks, widest_axes
from spikeising.plot.reactivation import chosen_task, rest_colours
from spikeising.plot.style import assembly_colour
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.result import ReplayResult
from spikeising.replay.sequences.parameters import SequenceParameters
from spikeising.replay.sequences.result import Sequences
from spikeising.report.rendering import compressed
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.units import short_names

# A probability p is sent as one of the letters from "0" on, whose rank is this many times √p.
_DARKEST_SHADE = 20


def browser_data(recording: Recording, result: ReplayResult, sequences: Sequences) -> str | None:
    """Return the events as compressed JSON, or None if the analysis has no single events.

    The events are those that were decoded. Without a map, they are those of the network test.
    """
    network, task_map = result.network, sequences.task_map
    data: dict[str, Any] = {"course": _time_course(network)}
    if task_map and len(sequences.events):
        own_units, table = task_map.unit_ids, sequences.events
        events = _decoded_events(sequences)
        data |= {"kind": sequences.event_kind, "map": _map(sequences, task_map)}
    elif len(network.events):
        own_units = network.unit_ids
        table = network.events[network.events["task"] == chosen_task(network, None)]
        events = table[["epoch"]].assign(score=table["score"].round(2)).to_dict("records")
        data |= {"kind": network.event_kind, "map": None}
    else:
        return None
    members = [unit for each in result.assemblies for unit in each.units]
    units = [*dict.fromkeys([*own_units, *members])]
    names = short_names([*units, *result.unit_ids, *result.excluded])
    whole = dict(zip(recording.unit_ids, recording.trains, strict=True))
    spikes = _spikes([whole[unit] for unit in units if unit in whole], table)
    data["units"] = [names[unit] for unit in units if unit in whole]
    data["events"] = [event | own for event, own in zip(events, spikes, strict=True)]
    data["assemblies"] = [
        {"colour": assembly_colour(k), "units": [names[unit] for unit in each.units]}
        for k, each in enumerate(result.assemblies)
    ]
    return compressed(json.dumps(data, separators=(",", ":")).encode())


def _spikes(trains: list[Floats], events: pd.DataFrame) -> list[dict[str, Any]]:
    """Return each event's label, start and duration, and its spikes' units and times in ms."""
    bounds = events[["start", "stop"]].to_numpy(float)
    within = [*map(Intervals(bounds).select, trains)]
    times, units = np.concatenate(within), np.repeat(range(len(within)), [*map(len, within)])
    order = times.argsort(kind="stable")
    times, units = times[order], units[order]
    return [
        {
            "label": label,
            "start": round(start, 4),
            "duration": round(1000 * (stop - start), 1),
            "units": units[first:last].tolist(),
            "times": np.round(1000 * (times[first:last] - start)).astype(int).tolist(),
        }
        for label, (start, stop), (first, last) in zip(
            events.index.tolist(), bounds.tolist(), times.searchsorted(bounds), strict=True
        )
    ]


def _decoded_events(sequences: Sequences) -> list[dict[Any, Any]]:
    table = sequences.events
    described = table[["epoch", "task", "kind", "direction", "route"]].assign(
        p=table["p_value"], score=table["score"].round(2)
    )
    return [
        event
        | {
            "firstBin": round(1000 * first_time, 1),
            "posterior": _as_letters(posterior),
            "path": posterior.argmax(axis=1).tolist(),
        }
        for event, (first_time, posterior) in zip(
            described.to_dict("records"), sequences.posteriors_by_place(), strict=True
        )
    ]


def _as_letters(probabilities: Floats) -> str:
    shades = np.round(_DARKEST_SHADE * np.sqrt(probabilities.clip(0, 1)))
    return bytes((ord("0") + shades).astype(np.uint8).ravel()).decode()


def _map(sequences: Sequences, task_map: TaskMap) -> dict[str, Any]:
    assert isinstance(sequences.parameters, SequenceParameters)
    points = task_map.position[task_map.first_nodes]
    axes = widest_axes(np.ptp(points, axis=0))
    return {
        "nPlaces": len(points),
        "breaks": breaks(task_map).tolist(),
        "points": points[:, axes].round(3).tolist() if task_map.axes else None,
        "fields": [[task, routes.field_places(task_map, task).tolist()] for task in task_map.tasks],
        "binWidth": 1000 * sequences.parameters.event_bin_width,
        "darkestShade": _DARKEST_SHADE,
    }


def _time_course(network: NetworkReactivation) -> dict[str, Any]:
    """Return the smoothed similarity through each rest, and when the task took place."""
    if network.reason:
        return {"rests": [], "task": []}
    task = chosen_task(network, None)
    course = network.time_course[network.time_course["task"] == task].dropna(subset="smoothed")
    rests = [
        {
            "name": rest,
            "colour": colour,
            "points": course[course["epoch"] == rest][["time", "smoothed"]].values.tolist(),
        }
        for rest, colour in rest_colours(network, task).items()
    ]
    every_task = reduce(or_, (network.epochs[name] for name in network.table["task"].unique()))
    return {"rests": rests, "task": np.asarray(every_task).tolist()}
