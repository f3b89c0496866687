"""The summary of a replay analysis, as one figure for a paper."""

from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from spikeising.plot.reactivation import (
    chosen_task,
    pattern_drawers,
    rest_against_task,
    similarity,
    time_course,
)
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import MUTED, assembly_colour, new_figure, plain, tidy
from spikeising.replay.result import ReplayResult, require_result

# Two columns of a journal, in inches; and its usual size of text, in points.
_WIDTH, _ROW_HEIGHT, _FONT_SIZE = 7.1, 2.05, 7
_STYLE: Any = {"font.size": _FONT_SIZE, "axes.linewidth": 0.6, "lines.markersize": 4}
# A matrix is about this high. Its units are named only if the names can be read.
_MATRIX_POINTS, _SMALLEST_FONT = 80, 4
_MOST_ASSEMBLIES, _MOST_MATRICES = 12, 4


def replay_summary(result: ReplayResult, *, figure: Figure | None = None) -> Figure:
    """Draw a figure for a paper, 180 mm wide and with lettered panels.

    The first row has the couplings that gave the verdict, before, in and after the task. The second
    row has each rest's similarity to the task, and the couplings at rest against those in the task.
    The third row has the time course, and the change in each assembly's coupling.

    Parameters
    ----------
    result : ReplayResult
    figure : matplotlib.figure.Figure, optional
        An empty figure to fill. By default, a new pyplot figure.
    """
    require_result(result, "replay_summary")
    figure = new_figure(_WIDTH, _ROW_HEIGHT) if figure is None else figure
    figure.set_size_inches(_WIDTH, _ROW_HEIGHT * (1 if result.reason else 3))
    figure.set_layout_engine("constrained")
    with matplotlib.rc_context(_STYLE):
        if result.reason:
            panels = [_assemblies(result, figure.subplots())]
            panels[0].set_title("The network could not be tested")
        else:
            panels = [*_panels(result, figure)]
        if name := result.network.name:
            figure.suptitle(plain(name), x=0.995, ha="right", color="#555555")
    for ax in figure.axes:
        ax.tick_params(labelsize=min(_label_size(ax), _FONT_SIZE), width=0.6)
    for text in figure.findobj(Text):
        text.set_fontsize(min(text.get_fontsize(), _FONT_SIZE + 1))
    for letter, ax in zip(ascii_lowercase, panels, strict=False):
        corner = (ax.get_yaxis().label if ax.get_ylabel() else ax, ax)
        style: Any = {"textcoords": "offset points", "fontsize": 10, "fontweight": "bold"}
        ax.annotate(letter, (0, 1), (-2 if ax.get_ylabel() else -9, 5), corner, **style)
    return figure


def _label_size(ax: Axes) -> float:
    labels = ax.get_yticklabels()
    return float(labels[0].get_fontsize()) if labels else _FONT_SIZE


def _panels(result: ReplayResult, figure: Figure) -> Iterator[Axes]:
    network, grid = result.network, figure.add_gridspec(3, 1)
    top, middle, bottom = (figure.add_subfigure(grid[k]) for k in range(3))
    drawers = [*pattern_drawers(network, chosen_task(network, None)).values()][:_MOST_MATRICES]
    for draw, ax in zip(drawers, top.subplots(1, len(drawers)), strict=True):
        draw(ax=ax)
        if (size := _MATRIX_POINTS / len(network.unit_ids)) < _SMALLEST_FONT:
            ax.set(xticks=[], yticks=[])
        ax.tick_params(labelsize=min(size, _FONT_SIZE))
        yield ax
    for draw, ax in zip((similarity, rest_against_task), middle.subplots(1, 2), strict=True):
        yield draw(result, ax=ax)
    if not result.assemblies:
        yield time_course(result, ax=bottom.subplots())
        return
    left, right = bottom.subplots(1, 2, width_ratios=[2, 1])
    yield time_course(result, ax=left)
    yield _assemblies(result, right)


def _assemblies(result: ReplayResult, ax: Axes) -> Axes:
    """Draw the change in each assembly's coupling, with its interval."""
    shown = result.assemblies[:_MOST_ASSEMBLIES]
    for row, each in enumerate(shown):
        ax.plot([each.effect_low, each.effect_high], [row, row], color=assembly_colour(row))
        ax.plot(each.effect, row, "o", color=assembly_colour(row))
    labels = [f"{k} ({len(each.units)} units)" for k, each in enumerate(shown, 1)]
    ax.set_yticks(range(len(shown)), labels)
    ax.set_ylim(max(len(shown), 1) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=4)
    ax.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
    columns = ["units", "effect", "effect_low", "effect_high", "p_value"]
    keep_numbers(ax, result.table[columns].head(len(shown)).reset_index())
    quantity = "Coupling at rest" if result.design.baseline is None else "Change in coupling"
    of_all = f" ({len(shown)} of {len(result.assemblies)})" if shown != result.assemblies else ""
    return tidy(ax, f"{quantity} (95% interval)", f"Assembly{of_all}" if shown else "No assembly")
