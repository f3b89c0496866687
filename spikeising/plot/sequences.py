"""Single replays: their spikes, their posteriors and their paths."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from spikeising._arrays import Floats
from spikeising.errors import InputError, listing
from spikeising.inference.method import require_in_range
from spikeising.maps import routes
from spikeising.maps.task_map import TaskMap
from spikeising.plot.maps import (
    PLACE_LABEL,
    breaks,
    draw_maze,
    floor_axes,
    label_units,
)
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import MOST_LABELLED_UNITS, new_figure, plain, tidy
from spikeising.replay.design import BASELINE
from spikeising.replay.sequences.result import Sequences
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.trains import ordered_checksum

_RUN_SECONDS, _RUN_BIN, _MOST_RUNS = 8.0, 0.25, 300
_EVENT_BIN = 0.02
_SPIKES, _MAZE = "#1A1A1A", "#DDDDDD"


def replay_event(
    recording: Recording,
    result: Sequences,
    event: Any,
    *,
    movement: bool = True,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw one event: its spikes in the order of the fields, its posterior, and its path.

    The model of movement draws a smooth path through noise too, so go by the spikes and the
    p-value.

    Parameters
    ----------
    recording : Recording
    result : Sequences
    event : int or row
        A label or a row of ``result.events``.
    movement : bool
        Whether to show the posterior of the test's own model, or that of each 20 ms alone.
    axes : list of matplotlib.axes.Axes, optional
        For the spikes and the posterior; and, unless the track is straight, for the maze.
    """
    task_map = _map_of(recording, result)
    row = result.events.loc[result.event_label(event)].to_dict()
    start, stop, floor = row["start"], row["stop"], floor_axes(task_map)
    if axes is None:
        layout: Any = (
            [["spikes"], ["posterior"]]
            if floor is None
            else [["spikes", "maze"], ["posterior", "maze"]]
        )
        panels = new_figure(4.4 if floor is None else 8.4, 5.2).subplot_mosaic(layout)
        axes = [panels[name] for name in ("spikes", "posterior", "maze") if name in panels]
    elif len(axes) not in (2, 3):
        raise InputError(f"Give 2 or 3 axes, for the spikes, posterior and maze, not {len(axes)}.")
    if movement:
        decoded = result.posterior(event)
    else:
        decoded = task_map.decode(recording, [(start, stop)], min(_EVENT_BIN, stop - start))

    place = routes.field_places(task_map, row["task"])
    order, colours = (
        place.argsort(kind="stable"),
        colormaps["viridis"](0.85 * place / task_map.place.max()),
    )
    _spikes(
        axes[0], recording, task_map, (start, stop), 1000, order.argsort().astype(float), colours
    )
    axes[0].set(ylim=(-1, len(order)), title=_title(row))
    label_units(axes[0], task_map, order, MOST_LABELLED_UNITS // 2)
    tidy(axes[0], "", f"{len(order)} units, by field")
    _posterior(axes[1], task_map, decoded, (start, stop), 1000)
    tidy(axes[1], f"Time from {start:,.2f} s (ms)", PLACE_LABEL)
    if floor is not None and len(axes) > 2:
        draw_maze(axes[2], task_map, floor, color=_MAZE)
        path, times = decoded["position"].to_numpy()[:, floor], decoded["time"].to_numpy()
        axes[2].plot(*path.T, color="#777777", linewidth=1)
        dots = axes[2].scatter(
            path[:, 0], path[:, 1], c=1000 * (times - start), s=45, cmap="plasma", zorder=3
        )
        axes[2].figure.colorbar(dots, ax=axes[2], label="Time in the event (ms)", shrink=0.6)
        axes[2].set_title("The likeliest path")
        keep_numbers(
            axes[2],
            _in_axis_units(times, start, 1000)
            | dict(zip("xyz", decoded["position"].to_numpy().T, strict=False)),
        )
    return list(axes)


def sequences(
    recording: Recording,
    result: Sequences,
    *,
    task: str | None = None,
    epoch: str | None = None,
    n_events: int = 5,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw one run of the task, and then a gallery of the best events.

    Each panel has the spikes, at the places of their units' fields, over the posterior. The arms of
    a maze are laid end to end, between dotted lines. The best of
    many events look ordered even by chance. The verdict is the test.

    Parameters
    ----------
    recording : Recording
    result : Sequences
    task : str, optional
        One route alone. By default the run is of the best event's task.
    epoch : str, optional
        By default the rests after the task.
    n_events : int
        Six panels make a row.
    axes : list of matplotlib.axes.Axes, optional
        One for the run, and one for each event.
    """
    task_map = _map_of(recording, result)
    require_in_range("n_events", n_events, 1, 60)
    if task is not None and task not in task_map.tasks:
        raise InputError(f"No task {task!r} was tested. Use one of {listing(task_map.tasks)}.")
    wanted = {name: value for name, value in (("task", task), ("epoch", epoch)) if value}
    events = result.replays(1, **wanted)
    events = events if epoch else events[events["epoch"] != BASELINE]
    n = n_events if axes is None else len(axes) - 1
    best = events.sort_values(["p_value", "score"], ascending=[True, False]).head(n)
    if axes is None:
        n_rows, n_columns = len(best) // 6 + 1, min(len(best) + 1, 6)
        figure = new_figure(0.6 + 1.75 * n_columns, 3.4 * n_rows)
        axes = [figure.add_subplot(n_rows, n_columns, k + 1) for k in range(len(best) + 1)]

    task = task or [*best["task"], *task_map.tasks][0]
    run = _clearest_run(recording, task_map, result.epochs[task])
    _overlay(
        axes[0], recording, task_map, task, task_map.decode(recording, [run], _RUN_BIN), run, 1
    )
    name = "A run of" if recording.tracking else "Part of"
    axes[0].set_title(f"{name}\n{plain(task[:24])}", fontsize=10)
    tidy(axes[0], f"s from\n{run[0]:,.0f} s", PLACE_LABEL)
    for ax, (label, row) in zip(axes[1:], best.to_dict("index").items(), strict=False):
        bounds = row["start"], row["stop"]
        _overlay(ax, recording, task_map, row["task"], result.posterior(label), bounds, 1000)
        ax.set_title(f"Event {label}\n{_outcome(row)}", fontsize=10)
        tidy(ax, f"ms from\n{row['start']:,.1f} s", "").set_yticks([])
    return list(axes)


def _map_of(recording: Recording, result: Sequences) -> TaskMap:
    require_recording(recording)
    if not isinstance(result, Sequences):
        raise InputError(
            f"This figure takes the result of si.detect_sequences, not {type(result).__name__}. "
            "Run si.detect_sequences on the recording."
        )
    if ordered_checksum(result.source) != ordered_checksum(recording.source):
        raise InputError(
            "This result is of other spikes than the recording's. Give the recording as it was "
            "read for si.detect_sequences."
        )
    if result.events.empty or result.task_map is None:
        raise InputError(f"There are no events to draw. {result.headline}")
    return result.task_map


def _outcome(row: Any) -> str:
    has_direction = row["kind"] == "path" and row["direction"] != "unknown"
    what = {"path": "path", "place": "one place", "neither": "no path"}[row["kind"]]
    return f"{row['direction'] if has_direction else what}, p = {row['p_value']:.1g}"


def _title(row: Any) -> str:
    return f"{plain(row['epoch'][:24])}: {_outcome(row)}"


def _clearest_run(recording: Recording, task_map: TaskMap, task: Intervals) -> tuple[float, float]:
    """Return the stretch of running whose spikes decode to the most places, one after another."""
    if recording.tracking and (running := (task & recording.running()).at_least(2 * _RUN_BIN)):
        task = running
    stretches = [
        (first, min(first + _RUN_SECONDS, stop))
        for start, stop in task.at_least(2 * _RUN_BIN)
        for first in np.arange(start, stop - _RUN_BIN, _RUN_SECONDS + _RUN_BIN)
    ]
    stretches = stretches[:: 1 + len(stretches) // _MOST_RUNS]
    decoded = task_map.decode(recording, stretches, _RUN_BIN)
    posterior, interval = task_map.by_place(decoded["posterior"].values), decoded["interval"].values
    place, certainty = posterior.argmax(axis=1), posterior.max(axis=1)
    is_onward = (
        (np.abs(np.diff(place)) <= 4)
        & (np.diff(interval) == 0)
        & (decoded["n_spikes"].values[1:] > 1)
    )
    # The peak of a flat posterior wanders by chance, so a step counts by how certain its ends are.
    steps = np.diff(place) * is_onward * certainty[:-1] * certainty[1:]
    progress = np.bincount(interval[1:], steps, len(stretches))
    start, stop = stretches[int(np.abs(progress).argmax())]
    return float(start), float(stop)


def _overlay(
    ax: Axes,
    recording: Recording,
    task_map: TaskMap,
    task: str,
    decoded: xr.Dataset,
    bounds: tuple[float, float],
    scale: float,
) -> None:
    _posterior(ax, task_map, decoded, bounds, scale)
    # Units with the same place share its row in equal parts.
    place = routes.field_places(task_map, task)
    order = place.argsort(kind="stable")
    within = (np.arange(len(order)) - place[order].searchsorted(place[order]))[order.argsort()]
    rows = place - 0.5 + (within + 0.5) / np.bincount(place)[place]
    _spikes(ax, recording, task_map, bounds, scale, rows, np.full(len(rows), _SPIKES))


def _spikes(
    ax: Axes,
    recording: Recording,
    task_map: TaskMap,
    bounds: tuple[float, float],
    scale: float,
    rows: Floats,
    colours: Any,
) -> None:
    trains = recording.select(task_map.unit_ids).trains
    shown = [train[slice(*train.searchsorted(bounds))] for train in trains]
    unit, times = np.repeat(np.arange(len(shown)), [*map(len, shown)]), np.concatenate(shown)
    half = max(float(np.ptp(rows)) / 55, 0.4)
    ends = rows[unit] - half, rows[unit] + half
    ax.vlines(
        scale * (times - bounds[0]),
        *ends,
        colors=colours[unit],
        linewidths=1.5 if scale > 1 else 0.6,
    )
    ax.set_xlim(0, scale * (bounds[1] - bounds[0]))
    keep_numbers(
        ax,
        {"unit": np.array(task_map.unit_ids)[unit], "row": rows[unit]}
        | _in_axis_units(times, bounds[0], scale),
    )


def _posterior(
    ax: Axes, task_map: TaskMap, decoded: xr.Dataset, bounds: tuple[float, float], scale: float
) -> None:
    posterior, times = (
        task_map.by_place(decoded["posterior"].to_numpy()),
        decoded["time"].to_numpy(),
    )
    half, n_places = decoded.attrs["bin_width"] / 2, posterior.shape[1]
    left, right = scale * (times[[0, -1]] + [-half, half] - bounds[0])
    style: Any = {"origin": "lower", "aspect": "auto", "interpolation": "none", "cmap": "Oranges"}
    limits = left, right, -0.5, n_places - 0.5
    ax.imshow(posterior.T, norm=PowerNorm(0.7, 0, 0.6), extent=limits, **style)
    ax.set(
        xlim=(0, scale * (bounds[1] - bounds[0])),
        ylim=limits[2:],
        facecolor=colormaps["Oranges"](0.0),
    )
    ax.hlines(breaks(task_map), *ax.get_xlim(), "#999999", linewidth=0.6, linestyle=":")
    places = np.tile(np.arange(n_places), len(times))
    keep_numbers(
        ax,
        _in_axis_units(times.repeat(n_places), bounds[0], scale)
        | {"place": places, "posterior": posterior.ravel()},
    )


def _in_axis_units(times: Floats, start: float, scale: float) -> dict[str, Any]:
    """Return the columns of some times: as they are drawn, and on the recording's clock."""
    unit = "s" if scale == 1 else "ms"
    return {f"time from the start ({unit})": scale * (times - start), "time": times}
