"""Figures of an energy landscape."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from spikeising.diagnostics.landscape import Landscape
from spikeising.errors import InputError
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import (
    MOST_LABELLED_UNITS,
    assembly_colour,
    axes_or_new,
    new_figure,
    plain,
    tidy,
    unit_labels,
)

_MOST_BASINS = 10


def landscape(found: Landscape, *, axes: Sequence[Axes] | None = None) -> list[Axes]:
    """Draw the ten most occupied minima: their active units, and their occupancy in each epoch."""
    n = _n_shown(found)
    if axes is None:
        axes = new_figure(9, 1.6 + 0.3 * n).subplots(1, 2, width_ratios=[3, 2])
    if len(axes) != 2:
        raise InputError(f"Give two axes, for the minima and their occupancy, not {len(axes)}.")
    left, right = axes
    minima, ids = found.minima[:n], found.model.unit_ids
    order = np.lexsort(~minima[::-1])
    left.imshow(minima[:, order], "Greys", vmin=0, vmax=1, aspect="auto", interpolation="none")
    left.hlines(np.arange(n - 1) + 0.5, -0.5, len(ids) - 0.5, "#CCCCCC", linewidth=0.6)
    left.set_xticks([])
    if len(ids) <= MOST_LABELLED_UNITS:
        names = unit_labels(ids)
        left.set_xticks(range(len(ids)), [names[ids[k]] for k in order], rotation=90, fontsize=7)
    left.set_yticks(range(n), _labels(found, n))
    left.set(xlabel=f"Active units, of {len(ids)}", ylabel=f"Basin, of {len(found.minima):,}")

    shown = found.occupancy[found.occupancy["basin"] < n]
    keep_numbers(left, found.table.head(n).reset_index())
    keep_numbers(right, shown[["epoch", "basin", "fraction", "low", "high"]])
    least = 0.5 / max(map(len, found.basins.values()))
    for k, (epoch, rows) in enumerate(shown.groupby("epoch", sort=False)):
        y = rows["basin"] + 0.5 * ((k + 0.5) / len(found.basins) - 0.5)
        right.hlines(y, rows["low"].clip(least), rows["high"], assembly_colour(k))
        fractions = rows["fraction"].where(rows["fraction"] > 0)
        right.plot(fractions, y, "o", ms=4, color=assembly_colour(k), label=plain(epoch))
    right.set(xscale="log", ylim=left.get_ylim(), yticks=[])
    right.set_xlim(
        min(right.get_xlim()[0], 0.008), 1.3
    )  # two decades, so that only they are labelled
    if len(found.basins) > 1:
        right.legend(frameon=False, loc="best", fontsize=9, handletextpad=0.1)
    tidy(right, "Fraction of bins (95% interval)", "")
    return [left, right]


def basins(found: Landscape, epoch: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the fraction of bins in each of the ten most occupied basins, over an epoch's time."""
    n, course = _n_shown(found), found.time_course(epoch)
    ax = axes_or_new(ax, (9, 1.4 + 0.25 * n))
    _draw_fractions(ax, course.to_numpy().T[:n], "Fraction of bins")
    keep_numbers(ax, course.iloc[:, :n].add_prefix("basin ").reset_index())
    ax.set_yticks(range(n), _labels(found, n))
    # By position, since an epoch can have gaps.
    ticks = np.unique(np.linspace(0, len(course) - 1, 7).round().astype(int))
    ax.set_xticks(ticks, [f"{each:,.0f}" for each in course.index[ticks]])
    ax.set(xlabel="Time (s)" if course.index.name == "time" else "Bin", ylabel="Basin")
    return ax


def transitions(found: Landscape, epoch: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the transition probabilities, from bin to bin, among the ten most occupied basins."""
    n, steps, ax = _n_shown(found), found.transitions, axes_or_new(ax, (5.4, 4.2))
    is_shown = (steps["epoch"] == found.epoch_called(epoch)) & (steps["source"] < n)
    steps, matrix = steps[is_shown & (steps["target"] < n)], np.zeros((n, n))
    matrix[steps["source"], steps["target"]] = steps["probability"]
    _draw_fractions(ax, matrix, "Probability")
    keep_numbers(ax, steps)
    ax.set(xticks=range(n), yticks=range(n), xlabel="Basin in the next bin", ylabel="Basin")
    return ax


def _draw_fractions(ax: Axes, fractions: np.ndarray, label: str) -> None:
    norm = LogNorm(fractions[fractions > 0].min(initial=0.1), 1)
    colours = matplotlib.colormaps["viridis"].with_extremes(bad="#EEEEEE")
    image = ax.imshow(fractions, colours, norm, aspect="auto", interpolation="none")
    ax.figure.colorbar(image, ax=ax, label=f"{label} (grey: none)")


def _labels(found: Landscape, n: int) -> list[str]:
    return [f"{k}" if row.any() else f"{k} (silent)" for k, row in enumerate(found.minima[:n])]


def _n_shown(found: Landscape) -> int:
    if not isinstance(found, Landscape):
        raise InputError(f"Give the result of si.energy_landscape, not {type(found).__name__}.")
    return min(len(found.minima), _MOST_BASINS)
