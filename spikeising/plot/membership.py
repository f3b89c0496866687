"""Which units belong to which assemblies."""

from collections import Counter

from matplotlib.axes import Axes

from spikeising.errors import InputError
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import assembly_colour, axes_or_new, unit_labels
from spikeising.plot.subjects import members_first
from spikeising.replay.result import ReplayResult, require_result

_MOST_LABELLED_MEMBERS = 70


def members(result: ReplayResult, *, ax: Axes | None = None) -> Axes:
    """Draw each assembly's members as a row of dots, whose areas follow the members' weights.

    A grey band joins the dots of a unit that belongs to several assemblies.

    Parameters
    ----------
    result : ReplayResult
    ax : matplotlib.axes.Axes, optional
    """
    require_result(result, "members")
    if not (groups := [each.units for each in result.assemblies]):
        raise InputError(f"There are no members to draw. {result.assembly_headline}")
    units, n = members_first((), groups), len(groups)
    column = {unit: k for k, unit in enumerate(units)}
    table = result.members.loc[list(range(1, n + 1)), ["unit", "weight"]]
    ax = axes_or_new(ax, (min(2.2 + 0.24 * len(units), 10), min(1.7 + 0.3 * n, 9)))
    largest = min(80, (500 / len(units)) ** 2)
    for row in range(n):
        own = table.loc[[row + 1]]
        x, sizes = own["unit"].map(column), largest * own["weight"]
        ax.scatter(x, [row] * len(own), sizes, assembly_colour(row), linewidths=0)
    shared = [unit for unit, count in Counter(table["unit"]).items() if count > 1]
    for unit in shared:
        rows = [row for row, group in enumerate(groups) if unit in group]
        height, bottom = rows[-1] - rows[0] + 0.7, rows[0] - 0.35
        ax.bar(column[unit], height, 0.75, bottom, color="#E2E2E2", zorder=0)
    keep_numbers(ax, table.rename_axis("assembly").reset_index())
    ax.set_xticks([])
    if len(units) <= _MOST_LABELLED_MEMBERS:
        names = unit_labels(result.unit_ids)
        labels = [names[unit] for unit in units]
        rotation = 90 if max(map(len, labels)) > 2 else 0  # a turned 6 is a 9
        ax.set_xticks(range(len(units)), labels, rotation=rotation, fontsize=8)
    ax.set_yticks(range(n), [f"Assembly {row + 1}" for row in range(n)])
    ax.set(xlim=(-0.7, len(units) - 0.3), ylim=(n - 0.4, -0.6))
    ax.set_xlabel(
        f"{len(units)} units" + (f", of which {len(shared)} are shared (grey)" if shared else "")
    )
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax
