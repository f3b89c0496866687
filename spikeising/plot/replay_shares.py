"""How much each epoch replays, and where on the maze its replays go."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from spikeising.errors import InputError
from spikeising.maps.routes import own_nodes
from spikeising.plot.maps import PLACE_LABEL, draw_maze, floor_axes
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import MUTED, SERIES_COLOURS, axes_or_new, plain, tidy
from spikeising.replay.design import BASELINE
from spikeising.replay.parameters import LEVEL
from spikeising.replay.sequences.result import Sequences

_MOST_PATHS = 1000
_PERCENT = FuncFormatter(lambda share, _: f"{100 * share:z.3g}%")


def replay_share(result: Sequences, *, ax: Axes | None = None) -> Axes:
    """Draw the fraction of each epoch's events that replay the task, with its 95% interval.

    Chance is zero. An epoch in which replay was detected is in colour.
    """
    _require_sequences(result, "replay_share")
    if result.rests.empty or (tested := result.rests.dropna(subset="share")).empty:
        raise InputError(f"No epoch could be tested. {result.headline}")
    ax = axes_or_new(ax, (2.4 + 0.9 * min(len(tested), 10), 3.6))
    for k, row in enumerate(tested.to_dict("records")):
        colour = SERIES_COLOURS[0] if row["p_value"] <= LEVEL else MUTED
        ax.vlines(k, row["low"], row["high"], colour, linewidth=2)
        ax.plot(k, row["share"], "o", color=colour)
    ax.axhline(0, color="black", linewidth=0.8, linestyle=":")
    ax.annotate(
        "chance", (1, 0), xycoords=ax.get_yaxis_transform(), ha="right", va="bottom", fontsize=9
    )
    ax.set_xticks(range(len(tested)), [plain(name[:16]) for name in tested["epoch"]])
    ax.set_xlim(-0.6, len(tested) - 0.2)
    ax.yaxis.set_major_formatter(_PERCENT)
    percent = (100 * tested[["share", "low", "high"]]).add_suffix(" (%)")
    keep_numbers(ax, tested[["epoch"]].join(percent).join(tested["p_value"]))
    return tidy(ax, "", f"{result.event_kind.capitalize()}s that replay the task")


def replay_places(
    result: Sequences, *, epoch: str | None = None, level: float = LEVEL, ax: Axes | None = None
) -> Axes:
    """Draw the fraction of their time that the replays spend at each place of the maze.

    The replays are the events with a p-value of at most `level`, by default in the rests after the
    task. Some of them pass by chance, and a replay shows more easily where there are more fields.
    """
    _require_sequences(result, "replay_places")
    paths = result.replays(level, **({"epoch": epoch} if epoch else {}))
    paths = paths if epoch else paths[paths["epoch"] != BASELINE]
    if paths.empty or (task_map := result.task_map) is None:
        raise InputError(
            f"No event has a p-value of {level:g} or less, so there is nothing to draw."
        )
    drawn = paths.index[:: 1 + len(paths) // _MOST_PATHS]
    at_node = [result.posterior(k)["posterior"].to_numpy().mean(axis=0) for k in drawn]
    share = task_map.by_place(np.array(at_node)).mean(axis=0)

    label, floor = "Fraction of the replays' time", floor_axes(task_map)
    ax = axes_or_new(ax, (5.2, 3.6))
    # Two maps of one room would hide each other.
    if floor is None or (len(task_map.tasks) > 1 and own_nodes(task_map).any(axis=0).all()):
        ax.bar(np.arange(len(share)), share, 1, color=SERIES_COLOURS[0])
        tidy(ax, PLACE_LABEL, label).yaxis.set_major_formatter(_PERCENT)
    else:
        dots = draw_maze(ax, task_map, floor, c=share, cmap="Oranges", vmin=0, edgecolors=MUTED)
        ax.figure.colorbar(dots, ax=ax, label=label, format=_PERCENT)
    ax.set_title(f"{len(paths):,} {result.event_kind}s with p ≤ {level:g}")
    position = dict(zip(task_map.axes, task_map.position[task_map.first_nodes].T, strict=True))
    keep_numbers(ax, {"place": np.arange(len(share)), **position, "share (%)": 100 * share})
    return ax


def _require_sequences(result: object, function: str) -> None:
    if not isinstance(result, Sequences):
        raise InputError(
            f"{function} takes the result of si.detect_sequences, not {type(result).__name__}."
        )
