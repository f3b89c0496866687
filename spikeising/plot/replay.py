"""Figures of a replay analysis."""

import textwrap
from typing import cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spikeising.comparison.couplings import Comparison
from spikeising.errors import InputError
from spikeising.plot.comparisons import draw_changes
from spikeising.plot.reactivation import (
    draw_course,
    shade_task,
)
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import (
    MUTED,
    assembly_colour,
    axes_or_new,
    plain,
    tidy,
    unit_labels,
)
from spikeising.plot.subjects import compared_couplings
from spikeising.replay.assemblies.assembly import Assembly
from spikeising.replay.assemblies.text import FINDINGS, NEAR_DUPLICATE, PRESENT
from spikeising.replay.result import ReplayResult, require_result

_MOST_ROWS = 10
# In standard deviations.
_DENSITY_STEP = 0.1


def effects(result: ReplayResult, *, ax: Axes | None = None) -> Axes:
    """Draw the ten best supported candidates: members, rise in coupling, and verdict."""
    require_result(result, "effects")
    ax = axes_or_new(ax, (8, 1.4 + 0.36 * min(len(result.candidates), _MOST_ROWS)))
    names = unit_labels(result.unit_ids)
    members, verdicts, overlaps = [], [], result.overlaps
    for row, each in enumerate(result.candidates[:_MOST_ROWS]):
        found = each in result.assemblies
        colour = assembly_colour(row) if found else MUTED
        ax.plot([each.effect_low, each.effect_high], [row, row], color=colour, linewidth=2)
        ax.plot(each.effect, row, "o", color=colour, markerfacecolor=colour if found else "white")
        listed = plain(each.name) or ", ".join(names[unit] for unit in each.units)
        members.append(textwrap.fill(f"{row + 1}: {listed}", 54, max_lines=2, placeholder=" …"))
        verdicts.append(_verdict_label(each, overlaps[overlaps["second"] == row + 1]))
    shown = ["units", "effect", "effect_low", "effect_high", "p_value", "verdict"]
    keep_numbers(ax, result.table[shown].head(_MOST_ROWS).reset_index())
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
        if result.assemblies:  # a vague candidate's interval must not squeeze them
            reach = 3 * max(each.effect_high for each in result.assemblies)
            (low, high) = ax.get_xlim()
            ax.set_xlim(max(low, -reach), min(high, reach))
    else:
        ax.text(0.5, 0.5, "The task yields no candidate", ha="center", transform=ax.transAxes)
        ax.set_xticks([])
    ax.set_ylim(max(len(members), 1) - 0.5, -0.5)
    quantity = "Rise in the group's coupling"
    if result.design.baseline is None:
        quantity = "The group's coupling at rest"
    ax.set_xlabel(f"{quantity} ({result.effect_unit}, 95% interval)")
    return ax


def _verdict_label(candidate: Assembly, overlaps: pd.DataFrame) -> str:
    """Return a candidate's verdict or failed tests, and its `overlaps` with the rows above it."""
    rows = ", ".join(map(str, overlaps["first"]))
    if candidate.verdict == NEAR_DUPLICATE:
        return f"near-duplicate of {rows}"
    if candidate.verdict in FINDINGS:
        word = "present" if candidate.verdict == PRESENT else "reactivated"
        return f"{word}, p = {candidate.p_value:.2g}" + (rows and f"\nshares units with {rows}")
    failed = "fails " + ", ".join(candidate.failed).replace("_", "-")
    failed = failed.replace("correction", "the correction")
    return textwrap.fill(
        failed if candidate.failed else candidate.verdict, 26, break_on_hyphens=False
    )


def changes(
    result: ReplayResult | Comparison,
    contrast: tuple[str, str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw how each coupling changed.

    Of a replay result: each pair's change in the task against its change in post, with assemblies
    in colour. Both are changes from pre, whose noise alone tilts the cloud; `rest_against_task` is
    free of that. Masked pairs are left out.

    Of a comparison: each change against its p-value, for one `contrast` as in `coupling_scatter`.
    """
    if isinstance(result, Comparison) or contrast is not None:
        return draw_changes(cast(Comparison, result), contrast, ax)
    require_result(result, "changes")
    if result.design.baseline is None:
        raise InputError(
            "This figure draws changes from pre, which is None. Use rest_against_task."
        )
    pre, task, post = map(result.pairs.counted, compared_couplings(result).values())
    ax = axes_or_new(ax, (4.8, 4.4))
    drawn = {"task_less_pre": task - pre, "post_less_pre": post - pre}
    keep_numbers(ax, result.pairs.labels[result.pairs.listed(result.pairs.usable)].assign(**drawn))
    many = len(pre) > 2000
    ax.scatter(task - pre, post - pre, 2 if many else 10, MUTED, alpha=0.5, lw=0, rasterized=many)
    for index, assembly in enumerate(result.assemblies):
        is_member = np.array([unit in assembly.units for unit in result.unit_ids])
        within = result.pairs.counted(np.outer(is_member, is_member))
        x, y, colour = (task - pre)[within], (post - pre)[within], assembly_colour(index)
        ax.scatter(x, y, 26, colour, marker="os^Dv"[index % 5], lw=0, label=f"Assembly {index + 1}")
    if result.assemblies:
        ax.legend(frameon=False, loc="upper left", handletextpad=0.1)
    for line in (ax.axhline, ax.axvline):
        line(0, color=MUTED, linewidth=0.8, zorder=0)
    return tidy(ax, "Coupling in task minus pre", "Coupling in post minus pre")


def null(
    result: ReplayResult, candidate: Assembly | int | str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw a candidate's change in coupling against that expected of random groups of its size.

    This is the test of specificity, one of the four that an assembly must pass. The test samples
    no groups. Its curve is the gamma distribution that has the variance and skew of random groups,
    and the p-value is the area under the curve to the right of the candidate.

    Parameters
    ----------
    result : ReplayResult
    candidate : Assembly, int or str, optional
        One of ``result.candidates``, or its number or name; by default the first.
    ax : matplotlib.axes.Axes, optional
    """
    from scipy.stats import pearson3  # it takes half a second to import

    chosen, name, colour = _chosen(result, candidate, "null")
    if result.assembly_reason:
        raise InputError(f"The result has no tested candidate. {result.assembly_headline}")
    candidate, ax = result.candidates[chosen], axes_or_new(ax, (4.8, 3.2))
    observed = candidate.specificity_score
    random = pearson3(max(candidate.specificity_skew, 0))  # as in the test, which has no left skew
    # A strong skew gives the density a pole at its edge, so it is averaged over each small step.
    edges = np.arange(min(-4, observed), max(5, observed) + _DENSITY_STEP, _DENSITY_STEP)
    density = np.diff(random.cdf(edges)) / _DENSITY_STEP
    label = f"Expected for random groups of {len(candidate.units)}\n(gamma approximation)"
    ax.plot(edges[:-1] + _DENSITY_STEP / 2, density, color="#777777", label=label)
    keep_numbers(
        ax, {"from": edges[:-1], "to": edges[1:], "density": density, "observed": observed}
    )
    top = ax.get_ylim()[1]
    label = f"{name} (p = {candidate.p_specificity:.1g} for this check)"
    ax.vlines(observed, 0, top, colour, linewidth=2.5, label=label)
    ax.set_ylim(0, 1.75 * top)
    ax.legend(frameon=False, loc="upper left", fontsize=9)
    quantity = "Co-firing" if result.design.baseline is None else "Change in co-firing"
    return tidy(ax, f"{quantity} (SD of random groups)", "Density")


def cofiring(
    result: ReplayResult, candidate: Assembly | int | str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw a candidate's excess coincidences through each rest, with their local mean and 95% band.

    Parameters
    ----------
    result : ReplayResult
    candidate : Assembly, int or str, optional
        One of ``result.candidates``, or its number or name; by default the first.
    ax : matplotlib.axes.Axes, optional
    """
    chosen, name, colour = _chosen(result, candidate, "cofiring")
    ax, course = axes_or_new(ax, (8, 3)), result.time_course.loc[[chosen + 1]]
    for epoch, part in course.groupby("epoch", sort=False):
        draw_course(ax, part.reset_index(), "cofiring", MUTED if epoch == "pre" else colour)
    shade_task(ax, result.epochs["task"])
    rests = result.epochs | result.later
    labelled = [("task", result.epochs["task"]), *((k, rests[k]) for k in course["epoch"].unique())]
    for epoch, times in labelled:
        middle = (times.starts[0] + times.stops[-1]) / 120
        ax.text(middle, 1.02, plain(epoch[:24]), transform=ax.get_xaxis_transform(), ha="center")
    ax.axhline(0, color=MUTED, linewidth=0.8, zorder=0)
    return tidy(ax, "Time (min)", f"{name}: excess\ncoincidences per pair (Hz)")


def _chosen(
    result: ReplayResult, candidate: Assembly | int | str | None, function: str
) -> tuple[int, str, str]:
    """A candidate's position in a result, its name and its colour."""
    require_result(result, function)
    for k, each in enumerate(result.candidates):
        if candidate in (None, each, k + 1) or (each.name and candidate == each.name):
            if each in result.assemblies:
                return k, f"Assembly {k + 1}", assembly_colour(k)
            return k, f"Candidate {k + 1}", "#555555"
    raise InputError(
        f"The result has no such tested candidate; see result.table. {result.assembly_headline}"
    )
