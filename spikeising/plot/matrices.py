"""Coupling matrices."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from spikeising._arrays import Floats, upper_pairs
from spikeising.models.ising import IsingModel
from spikeising.plot.style import assembly_colour, axes_or_new, unit_labels
from spikeising.spikes.units import UnitId, UnitIds, positions

_MOST_LABELLED_UNITS = 40


def couplings(
    model: IsingModel,
    *,
    groups: Sequence[Sequence[UnitId]] = (),
    limit: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a model's J on a diverging scale, with a colour bar.

    Parameters
    ----------
    model : IsingModel
    groups : list of lists of unit ids
        These units come first, and each group is outlined.
    limit : float, optional
        The scale runs from −limit to limit. Give several panels the same one.
    ax : matplotlib.axes.Axes, optional
    """
    ax = axes_or_new(ax)
    draw_matrix(ax, model.J, model.unit_ids, groups, limit or colour_limit(model.J))
    ax.figure.colorbar(ax.images[-1], ax=ax, label="Coupling J (log odds)", extend="both")
    return ax


def colour_limit(*matrices: Floats) -> float:
    """A limit that a few extreme couplings cannot stretch."""
    sizes = np.abs([upper_pairs(matrix) for matrix in matrices])
    return float(np.quantile(sizes, 0.99)) if sizes.any() else 1.0


def draw_matrix(
    ax: Axes, matrix: Floats, unit_ids: UnitIds, groups: Sequence[Sequence[UnitId]], limit: float
) -> None:
    """Draw a pair matrix with the groups' members first."""
    ordered = list(dict.fromkeys([unit for group in groups for unit in group] + list(unit_ids)))
    order = positions(unit_ids, ordered)
    ax.imshow(matrix[np.ix_(order, order)], "RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
    for index, group in enumerate(groups):
        # A unit in two groups stands with the first, so a group may be drawn in pieces.
        places = np.sort(positions(tuple(ordered), group))
        runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
        for rows in runs:
            for columns in runs:
                corner = columns[0] - 0.5, rows[0] - 0.5
                outline = Rectangle(corner, len(columns), len(rows), fill=False, clip_on=False)
                outline.set(edgecolor=assembly_colour(index), linewidth=2, zorder=3)
                ax.add_patch(outline)
    if len(ordered) <= _MOST_LABELLED_UNITS:
        names = unit_labels(unit_ids)
        labels = [names[unit][-16:] for unit in ordered]
        ax.set_xticks(range(len(labels)), labels, rotation=90)
        ax.set_yticks(range(len(labels)), labels)
        ax.tick_params(length=0, labelsize=min(9, 220 / len(labels)))
    else:
        ax.set(xticks=[], yticks=[])
    ax.set_xlabel(f"{len(ordered)} units" + (", assembly members first" if groups else ""))
