"""Figures of a cohort."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spikeising.errors import InputError, option
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import MUTED, SERIES_COLOURS, axes_or_new, plain, tidy
from spikeising.replay.cohort.pooling import IN_GENERAL
from spikeising.replay.cohort.result import Cohort, require_cohort

_MOST_ROWS_WITH_RECORDINGS = 60
_MOST_NAMED_ANIMALS = 8
_ROW_INCHES = 0.24
_NARROW_INCHES = 5
_ESTIMATE = ["effect", "low", "high"]
_FOREST_COLUMNS = ["row", "condition", "animal", "name", *_ESTIMATE]


def forest(cohort: Cohort, *, ax: Axes | None = None) -> Axes:
    """Draw the effect of each recording, animal and condition, with 95% intervals.

    Recordings are dots, animals with several of them squares, and conditions diamonds. A diamond
    is hollow unless it generalises to other animals. Beyond 60 rows, only animals are drawn.
    """
    require_cohort(cohort, "forest")
    rows = _forest_table(cohort)
    colours, words = _colours(cohort), cohort.words
    gaps = 0.7 * (rows["condition"] != rows["condition"].shift()).cumsum()
    heights = np.arange(len(rows)) + gaps.to_numpy()
    ax = axes_or_new(ax, forest_size(cohort))
    for y, row in zip(heights, rows.to_dict("records"), strict=True):
        _draw_forest_row(ax, y, row, colours[row["condition"]])
    for side in _label_rows(ax, heights, rows["label"], rows[_ESTIMATE], words.decimals):
        for label, kind in zip(side.get_yticklabels(), rows["row"], strict=True):
            label.set(fontweight="bold" if kind == "condition" else "normal")
            label.set(color="#555555" if kind == "recording" else "black")
    keep_numbers(ax, rows.reindex(columns=_FOREST_COLUMNS))
    change = "Rise in the " if cohort.recordings["has_baseline"].any() else "The "
    return tidy(ax, textwrap.fill(f"{change}{words.quantity} (95% interval)", 32), "")


def _label_rows(ax: Axes, heights: Any, labels: Any, estimates: pd.DataFrame, n: int) -> list[Any]:
    """Name the rows on the left, and give their numbers on the right unless the figure is narrow.

    Return the axes that carry labels.
    """
    ax.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
    ax.set_yticks(heights, [plain(label) for label in labels], fontsize=9)
    sides: list[Any] = [ax]
    if ax.figure.figure.get_figwidth() > _NARROW_INCHES:
        sides.append(ax.secondary_yaxis("right"))
        texts = [f"{e:+.{n}f} ({a:.{n}f} to {b:.{n}f})" for e, a, b in estimates.to_numpy()]
        sides[1].set_yticks(heights, texts, fontsize=9)
    for side in sides:
        side.tick_params(axis="y", length=0)
        side.spines[["left", "right"]].set_visible(False)
    ax.set_ylim(heights[-1] + 0.9, heights[0] - 0.7)
    return sides


def differences(cohort: Cohort, *, ax: Axes | None = None) -> Axes:
    """Draw the difference between the effects of each two conditions, with its 95% interval.

    A diamond is hollow unless the difference generalises to other animals.
    """
    require_cohort(cohort, "differences")
    if (rows := cohort.differences.dropna(subset="difference")).empty:
        raise InputError(
            f"This cohort has no difference between conditions to draw. Give {option('by')} the "
            "column that holds the conditions."
        )
    ax, heights = axes_or_new(ax, differences_size(cohort)), 2 * np.arange(len(rows))
    for y, row in zip(heights.tolist(), rows.to_dict("records"), strict=True):
        _draw_forest_row(ax, y, row | {"row": "condition", "effect": row["difference"]}, "#333333")
    labels = [f"{_short(b, 24)}\nminus {_short(a, 18)}" for a, b in rows[["a", "b"]].to_numpy()]
    _label_rows(ax, heights, labels, rows[["difference", "low", "high"]], cohort.words.decimals)
    keep_numbers(ax, rows[["a", "b", "difference", "low", "high", "p_value"]])
    return tidy(ax, "Difference between the effects\n(95% interval)", "")


def differences_size(cohort: Cohort) -> tuple[float, float]:
    """The inches that the figure of the `differences` needs."""
    return 7.2, 1.0 + 2 * _ROW_INCHES * cohort.differences["difference"].count()


def forest_size(cohort: Cohort) -> tuple[float, float]:
    """The inches that the `forest` needs."""
    return 7.2, 0.9 + _ROW_INCHES * (len(_forest_table(cohort)) + 0.7 * len(cohort.table))


def _forest_table(cohort: Cohort) -> pd.DataFrame:
    rows = pd.DataFrame(_forest_rows(cohort, with_recordings=True))
    if len(rows) > _MOST_ROWS_WITH_RECORDINGS:
        return pd.DataFrame(_forest_rows(cohort, with_recordings=False))
    return rows


def _forest_rows(cohort: Cohort, with_recordings: bool) -> Iterator[dict[Any, Any]]:
    tested = cohort.tested
    for condition, animals in cohort.by_animal.groupby("condition", sort=False):
        for animal in animals.to_dict("records"):
            own = tested[
                (tested["condition"] == condition) & (tested["animal"] == animal["animal"])
            ]
            called = _short(animal["animal"], 20)
            for each in own.to_dict("records") if with_recordings else ():
                name, is_told = _short(each["name"], 30), str(each["animal"]) in each["name"]
                label = name if is_told or len(own) > 1 else f"{called}: {name}"
                yield each | {"row": "recording", "label": label}
            if len(own) > 1 or not with_recordings:
                yield animal | {"row": "animal", "label": called}
        pooled: Any = cohort.table.loc[str(condition)].to_dict()
        label = _short(condition, 30) if cohort.by else "All animals"
        yield pooled | {"row": "condition", "condition": condition, "animal": "", "label": label}


def _draw_forest_row(ax: Axes, y: float, row: dict[Any, Any], colour: str) -> None:
    effect, low, high = row["effect"], row["low"], row["high"]
    if row["row"] == "condition":
        face = "white" if row["scope"] != IN_GENERAL else colour
        ax.fill([low, effect, high, effect], [y, y - 0.38, y, y + 0.38], fc=face, ec=colour, lw=1.4)
    else:
        marker, size, width = ("s", 6, 1.8) if row["row"] == "animal" else ("o", 3.5, 0.9)
        ax.plot([low, high], [y, y], color=colour, linewidth=width)
        ax.plot(effect, y, marker, color=colour, markersize=size)


def paired(cohort: Cohort, *, ax: Axes | None = None) -> Axes:
    """Draw each animal's value before and after the task, condition by condition.

    Animals are thick lines, and their single recordings thin ones.
    """
    require_cohort(cohort, "paired")
    colours, tested = _colours(cohort), cohort.tested
    ax, animals = axes_or_new(ax, paired_size(cohort)), cohort.by_animal["animal"].unique().tolist()
    markers = dict(zip(animals, "osD^v<>P", strict=False))
    is_named = len(animals) <= _MOST_NAMED_ANIMALS
    places = {condition: 2 * k + np.array([0, 1]) for k, condition in enumerate(colours)}
    for table, width, alpha in ((tested, 0.7, 0.4), (cohort.by_animal, 1.8, 1)):
        for row in table.to_dict("records"):
            marker = "" if table is tested else markers[row["animal"]] if is_named else "o"
            style: Any = {"color": colours[row["condition"]], "lw": width, "alpha": alpha}
            ax.plot(places[row["condition"]], [row["before"], row["after"]], marker=marker, **style)
    if is_named:
        keys = [ax.plot([], [], marker, color="#444444")[0] for marker in markers.values()]
        names = [plain(f" {_short(animal, 16)}") for animal in animals]
        ax.legend(keys, names, frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)
    ax.set_xticks(np.concatenate([*places.values()]), ["Before", "After"] * len(places), fontsize=9)
    for condition, x in places.items() if cohort.by else ():
        title = plain(textwrap.fill(condition, 16, max_lines=3, placeholder="…"))
        ax.text(x.mean(), 1.02, title, transform=ax.get_xaxis_transform(), ha="center")
    ax.axhline(0, color=MUTED, linewidth=0.8, zorder=0)
    ax.set_xlim(-0.5, 2 * len(places) - 0.5)
    drawn = pd.concat([cohort.by_animal.assign(row="animal"), tested.assign(row="recording")])
    keep_numbers(ax, drawn[["row", "condition", "animal", "name", "before", "after"]])
    return tidy(ax, "", cohort.words.quantity.capitalize())


def paired_size(cohort: Cohort) -> tuple[float, float]:
    """The inches that the `paired` figure needs."""
    return 2.4 + 1.4 * cohort.by_animal["condition"].nunique(), 3.6


def _colours(cohort: Cohort) -> dict[str, str]:
    """A condition keeps its colour where another is untestable."""
    tested = set(cohort.by_animal["condition"])
    return {
        condition: SERIES_COLOURS[k % len(SERIES_COLOURS)]
        for k, condition in enumerate(cohort.table.index)
        if condition in tested
    }


def _short(name: object, width: int) -> str:
    """Names of recordings differ at their ends."""
    return text if len(text := str(name)) <= width else f"…{text[1 - width :]}"
