"""Figures of the events at rest, such as ripples."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from spikeising.errors import InputError, option
from spikeising.plot.reactivation import chosen_task, epoch_label, rest_colours
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import MUTED, assembly_colour, axes_or_new, tidy
from spikeising.replay.network.result import NetworkReactivation, as_network

_Z = 1.96
_SCORE = "Reactivation score (SD of pre's events)"


def around(
    result: Any, *, task: str | None = None, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the mean reactivation around events, with a 95% band.

    Parameters
    ----------
    result : NetworkReactivation or ReplayResult, or the result of `Activation.around`
        The first two need ``events=``, and get a line for each rest.
    task : str, optional
        By default the first.
    label : str, optional
        For the legend, to draw several results of `Activation.around` on one `ax`.
    ax : matplotlib.axes.Axes, optional
    """
    if isinstance(result, xr.Dataset) and {"mean", "error"} <= set(result.data_vars):
        ax, quantity, event = axes_or_new(ax, (5, 3.4)), "Fraction of members firing", "event"
        colour = assembly_colour(len(ax.collections))
        _draw_mean(ax, result.to_dataframe().reset_index(), colour, label)
    else:
        network = _per_event(result, "around")
        task, ax = chosen_task(network, task), axes_or_new(ax, (5, 3.4))
        table = network.around_events[network.around_events["task"] == task]
        for rest, colour in rest_colours(network, task).items():
            _draw_mean(ax, table[table["epoch"] == rest], colour, rest)
        ax.axhline(0, color=MUTED, linewidth=0.8, zorder=0)
        quantity, event = _SCORE.replace(" (", "\n("), str(network.event_kind)
    ax.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
    if ax.get_legend_handles_labels()[1]:
        ax.legend(frameon=False, loc="upper left")
    return tidy(ax, f"Time from the {event}'s centre (s)", quantity)


def participation(result: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the fraction of events in which each unit fires, after the task against before it.

    Parameters
    ----------
    result : NetworkReactivation or ReplayResult
        From an analysis with ``events=``.
    ax : matplotlib.axes.Axes, optional
    """
    network, ax = _per_event(result, "participation"), axes_or_new(ax, (4, 3.8))
    pre, *later = colours = rest_colours(network, chosen_task(network, None))
    percent = 100 * network.participation
    for rest in later:
        ax.plot(
            percent[pre], percent[rest], "o", ms=4, color=colours[rest], label=epoch_label(rest, 24)
        )
    keep_numbers(ax, percent[[pre, *later]].add_prefix("percent in ").reset_index())
    limit = 1.05 * float(np.max(percent.to_numpy()))
    ax.plot([0, limit], [0, limit], color=MUTED, linewidth=0.8, zorder=0)
    ax.set(xlim=(0, limit), ylim=(0, limit), aspect="equal")
    if len(later) > 1:
        ax.legend(frameon=False, loc="upper left")
    joined = f"{str(network.event_kind).capitalize()}s that a unit joins"
    return tidy(ax, f"{joined} before (%)", f"{joined} after (%)")


def _draw_mean(ax: Axes, lags: pd.DataFrame, colour: str, label: str | None) -> None:
    mean, half_width = lags["mean"], _Z * lags["error"]
    ax.fill_between(
        lags["lag"], mean - half_width, mean + half_width, color=colour, alpha=0.2, lw=0
    )
    band = {"low": mean - half_width, "high": mean + half_width}
    keep_numbers(ax, {"line": label, "lag (s)": lags["lag"], "mean": mean, **band})
    ax.plot(lags["lag"], mean, color=colour, label=label and epoch_label(label, 24))


def _per_event(result: Any, function: str) -> NetworkReactivation:
    network = as_network(result, function)
    if not network.event_kind:
        raise InputError(
            f"{function} needs an analysis per event, as with {option('events', 'bursts')}."
        )
    return network
