"""The figure of one analysis by several Ising methods."""

import pandas as pd
from matplotlib.axes import Axes

from spikeising._display import plural
from spikeising.errors import InputError
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import MUTED, SERIES_COLOURS, axes_or_new, plain, tidy
from spikeising.replay.parameters import LEVEL

_COLUMNS = [
    "verdict",
    "effect",
    "low",
    "high",
    "p_value",
    "similarity_pre",
    "failed_guards",
    "assemblies",
]


def by_method(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the network's effect and its 95% interval for each method, with the verdicts beside it.

    Parameters
    ----------
    table : pandas.DataFrame
        From `spikeising.replay_by_method`.
    ax : matplotlib.axes.Axes, optional
    """
    if not (isinstance(table, pd.DataFrame) and {*_COLUMNS} <= {*table}):
        raise InputError("by_method takes the table of si.replay_by_method.")
    has_baseline = not (table["similarity_pre"] == 0).any()  # 0 is the level of chance
    ax, outcomes = axes_or_new(ax, (7.5, 1.2 + 0.4 * len(table))), []
    for place, row in enumerate(table.to_dict("records")):
        is_found = row["p_value"] <= LEVEL
        colour = SERIES_COLOURS[0] if is_found else MUTED
        ax.plot([row["low"], row["high"]], [place, place], color=colour, linewidth=2)
        ax.plot(
            row["effect"], place, "o", color=colour, markerfacecolor=colour if is_found else "w"
        )
        fails_guard = row["low"] > 0 and not is_found
        outcomes.append(f"fails {row['failed_guards']}" if fails_guard else row["verdict"])
        if has_baseline:
            outcomes[-1] += f"; {plural(len(row['assemblies']), 'assembly', 'assemblies')}"
    ax.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(table)), [plain(name) for name in table.index])
    ax.set_ylim(len(table) - 0.5, -0.5)
    right = ax.secondary_yaxis("right")
    right.set_yticks(range(len(table)), outcomes, fontsize=9)
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)
    keep_numbers(ax, table[_COLUMNS[:4]].reset_index())
    measure = "Rise in similarity" if has_baseline else "Similarity"
    return tidy(ax, f"{measure} to the task (95% interval)", "")
