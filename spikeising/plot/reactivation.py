"""Figures of the whole network's reactivation."""

import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spikeising._arrays import upper_pairs
from spikeising.errors import InputError, listing
from spikeising.models.pairs import Pairs
from spikeising.plot.matrices import (
    COLOUR_BAR,
    COMPARED_SCALE,
    colour_limit,
    draw_matrix,
)
from spikeising.plot.ordering import in_clusters, unit_order
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import MUTED, SERIES_COLOURS, axes_or_new, panels_or_new, plain, tidy
from spikeising.replay.design import BASELINE
from spikeising.replay.network.result import NetworkReactivation, as_network
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.units import UnitIds

_BEFORE, _AFTER = "#6B6B6B", SERIES_COLOURS
_LONGEST_STEP = 2.5
# In characters, for a legend of one row that fits a narrow screen.
_LONGEST_LEGEND = 36
_GROUP_EDGES = (0.02, 0.1, 0.4, 0.75, 0.9, 0.96, 0.99)


def similarity(result: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each rest's similarity to the task, with 95% intervals.

    With one task and one later epoch, each bin width is drawn beside their pooled value.

    Parameters
    ----------
    result : NetworkReactivation or ReplayResult
    ax : matplotlib.axes.Axes, optional
    """
    network = as_network(result, "similarity")
    rows = network.table.dropna().to_dict("records")
    labels = [f"{epoch_label(row['task'], 10)}\n→ {epoch_label(row['post'], 10)}" for row in rows]
    if len(network.table) == 1:
        widths = network.by_width.to_dict("records")
        labels = [f"{1000 * row['bin_width']:g} ms" for row in widths]
        rows, labels = (
            (widths, labels) if len(widths) == 1 else (rows + widths, ["Pooled", *labels])
        )
    described = pd.DataFrame(rows, columns=["task", "post", "bin_width"])
    described["bin width (ms)"] = 1000 * described.pop("bin_width")
    described = described.astype(object).fillna("pooled")
    ax = axes_or_new(ax, (1.4 + 0.95 * max(len(rows), 3), 3.6))
    series = [(-0.13, "pre", _BEFORE, "Before"), (0.13, "post", _AFTER[0], "After")]
    if not network.has_baseline:
        series = [(0.0, "post", _AFTER[0], "At rest; 0 is chance")]
    for shift, rest, colour, key in series:
        value, low, high = np.array(
            [[row[f"similarity_{rest}{end}"] for row in rows] for end in ("", "_low", "_high")]
        )
        x = np.arange(len(rows)) + shift
        ax.errorbar(x, value, [value - low, high - value], fmt="o", color=colour, label=key)
        keep_numbers(ax, described.assign(rest=rest, similarity=value, low=low, high=high))
    ax.axhline(0, color=MUTED, linewidth=0.8, zorder=0)
    ax.set_xticks(range(len(rows)), labels)
    ax.set_xlim(-0.6, len(rows) - 0.4)
    ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 0.98))
    return tidy(ax, "", "Similarity to the task\n(95% interval)")


def rest_against_task(result: Any, *, task: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each pair's coupling in each rest against that in the task.

    Lines join the means of pairs with like couplings in the task. Each axis is of one epoch
    alone, so without replay the lines of before and after agree.

    Parameters
    ----------
    result : NetworkReactivation or ReplayResult
    task : str, optional
        By default the first.
    ax : matplotlib.axes.Axes, optional
    """
    network = as_network(result, "rest_against_task")
    task, ax = chosen_task(network, task), axes_or_new(ax, (4.6, 4.0))
    x = upper_pairs(_couplings(network, task))
    counts, x = ~np.isnan(x), x[~np.isnan(x)]
    # Most pairs lie near zero, so the groups get smaller towards both ends.
    cuts = np.unique(np.clip(np.round(np.multiply(_GROUP_EDGES, len(x))), 5, len(x) - 5))
    groups = np.split(np.argsort(x), cuts.astype(int))
    drawn = Pairs(network.unit_ids).labels[counts].assign(**{f"in {task}": x})
    for rest, colour in rest_colours(network, task).items():
        y = drawn[f"in {rest}"] = upper_pairs(_couplings(network, rest))[counts]
        size, is_many = np.clip(6000 / len(x), 1, 12), len(x) > 2000
        ax.scatter(x, y, size, colour, alpha=0.3, linewidths=0, rasterized=is_many)
        means = np.array([[x[group].mean(), y[group].mean()] for group in groups])
        ax.plot(
            *means.T, "o-", color=colour, mec="white", lw=2, label=epoch_label(rest, 24), zorder=3
        )
    for line in (ax.axhline, ax.axvline):
        line(0, color=MUTED, linewidth=0.8, zorder=0)
    ax.legend(frameon=False, loc="upper left")
    ax.locator_params(axis="x", nbins=5)
    keep_numbers(ax, drawn)
    return tidy(ax, f"Coupling in {plain(task)}", "Coupling at rest")


def draw_course(ax: Axes, blocks: pd.DataFrame, column: str, colour: Any, label: str = "") -> None:
    """Draw one rest's blocks against minutes, with their smoothed value and its band."""
    drawn = blocks[["epoch", "time", column, "smoothed", "low", "high"]]
    keep_numbers(ax, drawn.assign(time=blocks["time"] / 60), time_unit="min")
    steps = blocks["time"].diff()
    # No line is drawn across a gap between two bouts of sleep.
    for k, bout in blocks.groupby((steps > _LONGEST_STEP * steps.median()).cumsum()):
        minutes = bout["time"] / 60
        ax.fill_between(minutes, bout["low"], bout["high"], color=colour, alpha=0.2, lw=0)
        ax.plot(minutes, bout["smoothed"], color=colour, label="" if k else label)
        ax.plot(minutes, bout[column], ".", color=colour, markersize=4)


def shade_task(ax: Axes, task: Intervals, label: str = "") -> None:
    """Shade each of a task's intervals against minutes, and not the time between them."""
    spans = [(start / 60, (stop - start) / 60) for start, stop in task]
    place = ax.get_xaxis_transform()
    ax.broken_barh(spans, (0, 1), transform=place, color="#EEEEEE", label=label, zorder=0)


def time_course(result: Any, *, task: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw reactivation through each rest: every block, and their local mean with a 95% band.

    Parameters
    ----------
    result : NetworkReactivation or ReplayResult
    task : str, optional
        By default the first.
    ax : matplotlib.axes.Axes, optional
    """
    network = as_network(result, "time_course")
    task, ax = chosen_task(network, task), axes_or_new(ax, (8, 3))
    course = network.time_course[network.time_course["task"] == task]
    trend = network.trend[network.trend["task"] == task]
    decay_times = dict(zip(trend["epoch"], trend["decay_time"] / 60, strict=True))
    for rest, colour in rest_colours(network, task).items():
        part, label = course[course["epoch"] == rest], epoch_label(rest, 24)
        if not np.isnan(decay_times[rest]):
            label += f" (decay time {decay_times[rest]:.1f} min)"
        draw_course(ax, part, "reactivation", colour, label)
    shade_task(ax, network.epochs[task], epoch_label(task, 24))
    ax.axhline(0, color=MUTED, linewidth=0.8, zorder=0)
    is_long = sum(map(len, ax.get_legend_handles_labels()[1])) > _LONGEST_LEGEND
    place: Any = {"loc": "lower center", "bbox_to_anchor": (0.5, 0.98), "columnspacing": 1}
    ax.legend(frameon=False, ncols=2 if is_long else 4, handlelength=1.2, **place)
    return tidy(ax, "Time (min)", f"Similarity to {epoch_label(task, 16)}")


def patterns(
    result: Any, *, task: str | None = None, order: Any = None, axes: Sequence[Axes] | None = None
) -> list[Axes]:
    """Draw the couplings that the network test compares: of pre, the task and each later epoch.

    Units that are coupled in the task lie side by side, so its pattern is a band or blocks along
    the diagonal. The rests share one colour scale, and the task has its own.

    Parameters
    ----------
    result : NetworkReactivation or ReplayResult
    task : str, optional
        By default the first.
    order : optional
        Another order of the units, as in `couplings`.
    axes : list of matplotlib.axes.Axes, optional
    """
    network = as_network(result, "patterns")
    drawers = pattern_drawers(network, chosen_task(network, task), order=order)
    panels = panels_or_new(axes, len(drawers), width=4.2)
    return [draw(ax=ax) for draw, ax in zip(drawers.values(), panels, strict=True)]


def pattern_drawers(
    network: NetworkReactivation, task: str, groups: Sequence[UnitIds] = (), order: Any = None
) -> dict[str, Callable[..., Axes]]:
    """For each panel of `patterns`, by its epoch, the function that draws it on some `ax`."""
    rests = [*rest_colours(network, task)]
    template = _couplings(network, task)
    order = (
        in_clusters(template) if order is None else unit_order(order, network.unit_ids, template)
    )
    is_second = np.array([unit not in network.first_area for unit in network.unit_ids])
    order = order[np.argsort(is_second[order], kind="stable")]
    rest_limit = colour_limit(*(_couplings(network, rest) for rest in rests))

    def draw(epoch: str, ax: Axes) -> Axes:
        matrix = _couplings(network, epoch).copy()
        np.fill_diagonal(matrix, 0)
        limit = colour_limit(matrix) if epoch == task else rest_limit
        image = draw_matrix(ax, matrix, network.unit_ids, [*groups], limit, order)
        ax.figure.colorbar(image, ax=ax, label=COMPARED_SCALE, **COLOUR_BAR | {"shrink": 0.65})
        if network.first_area:
            ax.set_xlabel(f"{len(order)} units, area by area\ngrey: pairs that do not count")
        ax.set_title(epoch_label(epoch, 30))
        return ax

    return {epoch: partial(draw, epoch) for epoch in network.epochs if epoch in (task, *rests)}


def epoch_label(name: str, width: int) -> str:
    """An epoch's name in at most two lines. A legend would drop one that starts with "_"."""
    text = plain(textwrap.fill(name, width, max_lines=2, placeholder="…"))
    return f" {text}" if text.startswith("_") else text


def _couplings(network: NetworkReactivation, epoch: str) -> Any:
    return network.couplings["coupling"].sel(epoch=epoch).values


def rest_colours(network: NetworkReactivation, task: str) -> dict[str, str]:
    """The colour of each rest that was tested against a task, pre first."""
    rests = network.trend["epoch"][network.trend["task"] == task].tolist()
    later = [rest for rest in rests if rest != BASELINE]
    colours = {rest: _AFTER[k % len(_AFTER)] for k, rest in enumerate(later)}
    return {rest: colours.get(rest, _BEFORE) for rest in rests}


def chosen_task(network: NetworkReactivation, task: str | None) -> str:
    """The task of this name, or the first that was tested."""
    tested = network.trend["task"].unique().tolist()
    if task not in (None, *tested):
        raise InputError(f"No task {task!r} was tested. Use one of {listing(tested)}.")
    return str(task or tested[0])
