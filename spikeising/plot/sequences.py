"""Rasters of replay in order, beside the task itself."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from spikeising._arrays import Floats
from spikeising.errors import InputError, listing
from spikeising.inference.method import require_in_range
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import new_figure, plain, tidy
from spikeising.replay.sequences.result import Sequences
from spikeising.spikes.binned.events import n_firing
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.trains import ordered_checksum
from spikeising.spikes.units import UnitId

_MARGIN = 1.0
_STEP = 0.25


def sequences(
    recording: Recording,
    result: Sequences,
    *,
    task: str | None = None,
    epoch: str | None = None,
    n_events: int = 5,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw one run of the task, and then the best events, with the cells in the task's order.

    The best of many events look ordered even by chance. The verdict is the test.

    Parameters
    ----------
    recording : Recording
    result : Sequences
    task : str, optional
        By default the first that has a verdict.
    epoch : str, optional
        By default the rests after the task.
    n_events : int
    axes : list of matplotlib.axes.Axes, optional
        One for the task, and one for each event.
    """
    require_recording(recording)
    source = ordered_checksum(recording.source)
    if not isinstance(result, Sequences) or ordered_checksum(result.source) != source:
        raise InputError("Give a recording, and the result of si.detect_sequences on it.")
    require_in_range("n_events", n_events, 1, 20)
    if not (tasks := result.events["task"].unique().tolist()):
        raise InputError(f"There are no events to draw. {result.headline}")
    with_verdict = result.table.dropna()["task"].tolist() if len(result.table) else []
    if (task := task or [*with_verdict, *tasks][0]) not in tasks:
        raise InputError(f"No task {task!r} was tested. Use one of {listing(tasks)}.")
    events = result.replays(1, task=task, **({"epoch": epoch} if epoch else {}))
    events = events if epoch else events[events["epoch"] != "pre"]
    n = n_events if axes is None else len(axes) - 1
    best = events.sort_values(["p_value", "score"], ascending=[True, False]).head(n)
    if axes is None:
        figure = new_figure(3 + 1.4 * len(best), 3.8)
        axes = list(
            figure.subplots(1, 1 + len(best), squeeze=False, width_ratios=[2] + [1] * len(best))[0]
        )
    order = result.order[result.order["task"] == task]
    trains = {unit: recording.spike_times(unit) for unit in order["unit"].tolist()}
    start, stop = _clearest_run([*trains.values()], order["time"].to_numpy(), result.epochs[task])
    _raster(axes[0], trains, start, stop, 1).set_title(
        f"{plain(task[:30])}\nfrom {start:,.0f} s", fontsize=10
    )
    tidy(axes[0], "Time (s)", f"{len(trains)} units, in the task's order")
    for ax, row in zip(axes[1:], best.to_dict("records"), strict=False):
        title = f"{row['direction']}\np = {row['p_value']:.1g}"
        _raster(ax, trains, row["start"], row["stop"], 1000).set_title(title, fontsize=10)
        tidy(ax, f"ms from\n{row['start']:,.1f} s", "")
    return list(axes)


def _clearest_run(trains: list[Floats], times: Floats, task: Intervals) -> tuple[float, float]:
    """The stretch in which the most cells fire when they are due."""
    starts = np.concatenate([np.arange(start, stop, _STEP) for start, stop in task])
    due = [train - time for train, time in zip(trains, times, strict=True)]
    start = starts[n_firing(due, starts, _MARGIN).argmax()]
    return float(start - _MARGIN), float(start + times.max() + _MARGIN)


def _raster(
    ax: Axes, trains: Mapping[UnitId, Floats], start: float, stop: float, scale: float
) -> Axes:
    shown = [t[slice(*t.searchsorted([start, stop]))] for t in trains.values()]
    colours: Any = colormaps["viridis"](np.linspace(0, 0.85, len(trains)))
    length = max(0.9, len(trains) / 40)
    rows = np.repeat(np.arange(len(shown)), [*map(len, shown)])
    ends, width = (rows - length / 2, rows + length / 2), 1.0 if scale == 1 else 1.8
    times = np.concatenate(shown)
    ax.vlines(scale * (times - start), *ends, colors=colours[rows], linewidths=width)
    keep_numbers(ax, {"unit": np.array([*trains])[rows], "place_in_order": rows, "time": times})
    ax.set(xlim=(0, scale * (stop - start)), ylim=(-1, len(trains)), yticks=[])
    return ax
