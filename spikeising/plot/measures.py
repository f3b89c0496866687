"""Figures of the classical measures of reactivation."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from spikeising.errors import InputError, listing
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import MUTED, SERIES_COLOURS, axes_or_new, members_label, plain, tidy
from spikeising.replay.design import BASELINE, LATER, TASK
from spikeising.replay.measures.classical import ClassicalMeasures

_ROLE_COLOURS = {BASELINE: "#6B6B6B", LATER: SERIES_COLOURS[0], TASK: SERIES_COLOURS[1]}
_NULLS = {
    "unchanged": ("If the rests differ only by noise", "#6B6B6B"),
    "relabelled": ("With the task's units relabelled", SERIES_COLOURS[1]),
}
_N_BARS = 50


def coactivation(table: pd.DataFrame, group: int = 1, *, ax: Axes | None = None) -> Axes:
    """Draw a group's co-activation ratio against the time scale, with a 95% band for each epoch.

    Parameters
    ----------
    table : pandas.DataFrame
        From `spikeising.coactivation`.
    group : int
        The group's number in that table.
    ax : matplotlib.axes.Axes, optional
    """
    if not (
        isinstance(table, pd.DataFrame) and {"group", "window", "ratio", "units"} <= set(table)
    ):
        raise InputError(f"Give the table of si.coactivation, not {type(table).__name__}.")
    rows = table[table["group"] == group].sort_values("window", kind="stable")
    if rows.empty:
        numbers = listing(table["group"].unique().tolist()) or "none"
        raise InputError(f"The table has no group {group!r}. Its groups are {numbers}.")
    ax, epochs = axes_or_new(ax, (5, 3.6)), rows["epoch"].unique()
    has_roles = set(epochs) <= _ROLE_COLOURS.keys()
    for k, epoch in enumerate(epochs):
        own = rows[rows["epoch"] == epoch]
        colour = _ROLE_COLOURS[epoch] if has_roles else SERIES_COLOURS[k % len(SERIES_COLOURS)]
        milliseconds = 1000 * own["window"]
        ax.fill_between(milliseconds, own["low"], own["high"], color=colour, alpha=0.2, lw=0)
        ax.plot(milliseconds, own["ratio"], "o-", color=colour, ms=4, label=f" {plain(epoch)}")
    keep_numbers(ax, rows)
    ax.axhline(1, color=MUTED, linestyle=":", linewidth=1)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    if rows["ratio"].max() > 20:
        ax.set_yscale("symlog", linthresh=1, linscale=0.3)
        ax.yaxis.set_major_formatter("{x:g}")
        ax.set_ylim(bottom=0)
    ax.set_xticks(1000 * rows["window"].unique(), minor=False)
    ax.xaxis.set_minor_locator(NullLocator())
    units = rows["units"].iloc[0]
    ax.set_title(f"Group {group}: {members_label(units, units)}")
    ax.legend(frameon=False, handletextpad=0.3)
    return tidy(ax, "Window (ms)", "Co-activation ratio (1 is chance)")


def potentiation(measures: ClassicalMeasures, *, ax: Axes | None = None) -> Axes:
    """Draw the potentiation and its 95% interval beside its two null distributions.

    Parameters
    ----------
    measures : ClassicalMeasures
        From `spikeising.classical_measures`.
    ax : matplotlib.axes.Axes, optional
    """
    if not isinstance(measures, ClassicalMeasures):
        raise InputError(
            f"Give the result of si.classical_measures, not {type(measures).__name__}."
        )
    null, observed = measures.potentiation_null, measures.potentiation
    if null.empty:
        raise InputError("These measures are from an earlier release. Compute them again.")
    ax, (low, high) = axes_or_new(ax, (5.4, 3.6)), measures.potentiation_interval
    edges = np.histogram_bin_edges(np.r_[null.to_numpy().ravel(), observed], _N_BARS)
    drawn: dict[str, Any] = {
        "from": edges[:-1],
        "to": edges[1:],
        "observed": observed,
        "low": low,
        "high": high,
    }
    for name, (label, colour) in _NULLS.items():
        drawn[name] = np.histogram(null[name], edges)[0] / len(null)
        ax.stairs(drawn[name], edges, fill=True, color=colour, alpha=0.3)
        ax.stairs(drawn[name], edges, color=colour, linewidth=1.3, label=label)
    keep_numbers(ax, drawn)
    top, label = ax.get_ylim()[1], f"Observed, p = {measures.potentiation_p_value:.2g}"
    errors = [[observed - low], [high - observed]]
    ax.errorbar(observed, top / 2, xerr=errors, fmt="o", color=SERIES_COLOURS[0], label=label)
    ax.set_ylim(0, 1.45 * top)
    ax.legend(frameon=False, loc="upper left", fontsize=9)
    return tidy(ax, "Potentiation (summed rise of couplings, log odds)", "Fraction of null draws")
