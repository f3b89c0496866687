"""Coupling matrices."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.models.base import Model
from spikeising.plot.style import (
    MOST_LABELLED_UNITS,
    assembly_colour,
    axes_or_new,
    panels_or_new,
    unit_labels,
)
from spikeising.plot.subjects import as_groups, masked, members_first, titled_fits
from spikeising.spikes.units import UnitIds, positions

_COLOUR_BAR: Any = {"extend": "both", "shrink": 0.85}
# Below this fraction of the units, the groups are too small to see, and are enlarged.
_SMALLEST_FRACTION = 0.08
_ENLARGED_FRACTION = 0.25


def couplings(
    model: Any,
    *,
    groups: Any = None,
    limit: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a model's J on a diverging scale, with a colour bar.

    Parameters
    ----------
    model : a model or a fit
        Of a Potts model, the coupling strengths are drawn; of a Gaussian one, partial correlations.
    groups : ReplayResult, or list of assemblies or of lists of unit ids, optional
        These units come first, and each group is outlined.
    limit : float, optional
        The scale runs from −limit to limit. Give several panels the same one.
    ax : matplotlib.axes.Axes, optional
    """
    model = getattr(model, "model", model)
    if not isinstance(model, Model):
        raise InputError("This figure takes one model or fit. For several, use epoch_couplings.")
    matrix, label = model.pair_strength, model.SCALE.label
    marked, ax = as_groups(groups, model.unit_ids), axes_or_new(ax)
    image = draw_matrix(ax, matrix, model.unit_ids, marked, limit or colour_limit(matrix))
    ax.figure.colorbar(image, ax=ax, label=label, **_COLOUR_BAR)
    return ax


def epoch_couplings(
    fits: Any, *, groups: Any = None, limit: float | None = None, axes: Sequence[Axes] | None = None
) -> list[Axes]:
    """Draw each epoch's J, in one order and on one scale. Masked pairs of a result are grey.

    Parameters
    ----------
    fits : ReplayResult, Comparison, or list or mapping of fits
    groups : list of assemblies or of lists of unit ids, optional
        By default a result's assemblies.
    limit : float, optional
    axes : list of matplotlib.axes.Axes, optional
    """
    titled, marked = titled_fits(fits, groups)
    mask = getattr(fits, "mask", None)
    matrices = [masked(fit.model.pair_strength, mask) for _, fit in titled]
    limit, panels = limit or colour_limit(*matrices), panels_or_new(axes, len(titled))
    for ax, (title, fit), matrix in zip(panels, titled, matrices, strict=True):
        image = draw_matrix(ax, matrix, fit.model.unit_ids, marked, limit)
        ax.set_title(title)
    ax.figure.colorbar(image, ax=panels, label=fit.model.SCALE.label, **_COLOUR_BAR)
    return panels


def colour_limit(*matrices: Floats) -> float:
    """A limit that a few extreme couplings cannot stretch."""
    sizes = np.abs(np.nan_to_num([each[~np.eye(len(each), dtype=bool)] for each in matrices]))
    return float(np.quantile(sizes, 0.99) or sizes.max()) if sizes.any() else 1.0


def draw_matrix(
    ax: Axes, matrix: Floats, unit_ids: UnitIds, groups: list[UnitIds], limit: float
) -> Any:
    """Draw a pair matrix with the groups' members first, and return its image."""
    ordered = members_first(unit_ids, groups)
    order, n = positions(unit_ids, ordered), len(ordered)
    n_members = len({unit for group in groups for unit in group})
    is_enlarged = 0 < n_members < _SMALLEST_FRACTION * n and n > MOST_LABELLED_UNITS
    widths = np.ones(n, int)
    if is_enlarged:
        widths[:n_members] = round(_ENLARGED_FRACTION * n / n_members)
    cells, edges = np.repeat(order, widths), np.r_[0, np.cumsum(widths)] - 0.5
    colours = matplotlib.colormaps["RdBu_r"].with_extremes(bad="#BBBBBB")
    image = ax.imshow(
        matrix[np.ix_(cells, cells)], colours, vmin=-limit, vmax=limit, interpolation="none"
    )
    for index, group in enumerate(groups):
        # A unit in two groups stands with the first, so a group may be drawn in pieces.
        places = np.sort(positions(tuple(ordered), group))
        runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
        spans = [(edges[run[0]], edges[run[-1] + 1] - edges[run[0]]) for run in runs if len(run)]
        for top, height in spans:
            for left, width in spans:
                outline = Rectangle((left, top), width, height, fill=False, clip_on=False)
                outline.set(edgecolor=assembly_colour(index), linewidth=2, zorder=3)
                ax.add_patch(outline)
    if n <= MOST_LABELLED_UNITS:
        names = unit_labels(unit_ids)
        labels = [names[unit] for unit in ordered]
        ax.set_xticks(range(n), labels, rotation=90)
        ax.set_yticks(range(n), labels)
        ax.tick_params(length=0, labelsize=min(9, 200 / n))
    else:
        ax.set(xticks=[], yticks=[])
    label = f"{n} units"
    if groups:
        label += ", members first and enlarged" if is_enlarged else ", members first"
    if np.isnan(matrix).any():
        label += "\ngrey: masked pairs"
    ax.set_xlabel(label)
    return image
