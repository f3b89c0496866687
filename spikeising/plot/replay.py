"""Figures of a replay analysis."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spikeising.plot.matrices import colour_limit, draw_matrix
from spikeising.plot.style import MUTED, assembly_colour, axes_or_new, plain, unit_labels
from spikeising.replay.verdict import ReplayResult, require_result

_MOST_ROWS = 10


def effects(result: ReplayResult, *, ax: Axes | None = None) -> Axes:
    """Draw the ten best supported candidates: members, rise in coupling, and verdict."""
    require_result(result, "effects")
    ax = axes_or_new(ax)
    names = unit_labels(result.unit_ids)
    members, verdicts = [], []
    for row, each in enumerate(result.candidates[:_MOST_ROWS]):
        found = each in result.assemblies
        colour = assembly_colour(row) if found else MUTED
        ax.plot([each.effect_low, each.effect_high], [row, row], color=colour, linewidth=2)
        ax.plot(each.effect, row, "o", color=colour, markerfacecolor=colour if found else "white")
        listed = ", ".join(names[unit] for unit in each.units)
        members.append(textwrap.fill(listed, 54, max_lines=2, placeholder=" …"))
        failed = (
            "fails " + ", ".join(each.failed).replace("_", "-") if each.failed else each.verdict
        )
        verdicts.append(
            f"reactivated, p = {each.p_value:.2g}" if found else textwrap.fill(failed, 26)
        )
    rows = range(len(members))
    ax.set_yticks(rows, members, fontsize=7.5)
    right = ax.secondary_yaxis("right")
    right.set_yticks(rows, verdicts, fontsize=8.5)
    for side in (ax, right):
        side.tick_params(axis="y", length=0)
        for label in side.get_yticklabels()[: len(result.assemblies)]:
            label.set_fontweight("bold")
    if members:
        ax.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
    else:
        ax.text(0.5, 0.5, "The task yields no candidate", ha="center", transform=ax.transAxes)
        ax.set_xticks([])
    ax.set_ylim(max(len(members), 1) - 0.5, -0.5)
    ax.set_xlabel("Rise in coupling within the group (log odds, 95% interval)")
    return ax


def replay_summary(result: ReplayResult, *, figure: Figure | None = None) -> Figure:
    """Draw the three epochs' couplings on one scale, their change, and the candidates.

    Parameters
    ----------
    result : ReplayResult
    figure : matplotlib.figure.Figure, optional
        An empty figure to fill. By default, a new pyplot figure.
    """
    require_result(result, "replay_summary")
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    figure.set_size_inches(13, 9)
    figure.set_layout_engine("constrained")
    figure.suptitle(textwrap.fill(plain(result.headline), 120), fontweight="bold")
    grid = figure.add_gridspec(2, 1)
    top, bottom = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    groups = [assembly.units for assembly in result.assemblies]
    matrices = {role: fit.model.J for role, fit in result.fits.items()}
    limit = colour_limit(*matrices.values())

    epoch_axes = top.subplots(1, 3)
    for ax, (role, fit) in zip(epoch_axes, result.fits.items(), strict=True):
        draw_matrix(ax, matrices[role], result.unit_ids, groups, limit)
        name = fit.states.epoch or role
        minutes = fit.states.duration / 60
        named = "" if name.lower() == role else f": {plain(name)}"
        ax.set_title(f"{role.capitalize()}{named} ({minutes:.3g} min)")
    top.colorbar(
        ax.images[0], ax=epoch_axes, label="Coupling J (log odds)", extend="both", shrink=0.85
    )

    change_axes, effect_axes = bottom.subplots(1, 2, width_ratios=[1, 1.1])
    draw_matrix(change_axes, matrices["post"] - matrices["pre"], result.unit_ids, groups, limit)
    change_axes.set_title("Post minus pre, on the same scale")
    n = len(result.candidates)
    shown = f" ({_MOST_ROWS} of {n})" if n > _MOST_ROWS else ""
    effects(result, ax=effect_axes).set_title(f"Groups that fire together in the task{shown}")
    return figure
