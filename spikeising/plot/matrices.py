"""Coupling matrices."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from spikeising._arrays import Floats, Ints
from spikeising.errors import InputError
from spikeising.models.base import Model
from spikeising.plot.ordering import in_clusters, unit_order
from spikeising.plot.source_data import by_unit, keep_numbers
from spikeising.plot.style import (
    MOST_LABELLED_UNITS,
    assembly_colour,
    axes_or_new,
    panels_or_new,
    unit_labels,
)
from spikeising.plot.subjects import compared_couplings, epoch_title, members_first, titled_fits
from spikeising.replay.design import TASK
from spikeising.replay.groups import as_groups
from spikeising.replay.result import ReplayResult
from spikeising.spikes.units import UnitIds, positions

COLOUR_BAR: Any = {"extend": "both", "shrink": 0.85}
COMPARED_SCALE = "Coupling (correlation scale)"
# Below this fraction of the units, the groups are too small to see, and are enlarged.
_SMALLEST_FRACTION = 0.08
_ENLARGED_FRACTION = 0.25


def couplings(
    model: Any,
    *,
    groups: Any = None,
    order: Any = None,
    limit: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a model's matrix of couplings J on a diverging colour scale, with a colour bar.

    Parameters
    ----------
    model : a model or a fit
        For a Potts model, the coupling strengths are drawn, and for a Gaussian model the partial
        correlations.
    groups : ReplayResult, or list of assemblies or of lists of unit ids, optional
        Each group is outlined. Its units come first, unless an `order` is given.
    order : pandas.Series, mapping, TaskMap, list of unit ids or "couplings", optional
        Sort the units by a property, such as ``rec.units["preferred_direction"]``; by the places of
        their fields in a map; as listed; or around any ring that the couplings themselves
        form.
    limit : float, optional
        The colour scale runs from −limit to limit. To compare panels, give them the same limit.
    ax : matplotlib.axes.Axes, optional
    """
    model = getattr(model, "model", model)
    if not isinstance(model, Model):
        raise InputError("This figure takes one model or fit. For several, use epoch_couplings.")
    matrix, label = model.pair_strength, model.SCALE.label
    marked, ax = as_groups(groups, model.unit_ids), axes_or_new(ax)
    asked = None if order is None else unit_order(order, model.unit_ids, matrix)
    limit = limit or colour_limit(matrix)
    image = draw_matrix(
        ax, matrix, model.unit_ids, marked, limit, asked, is_fixed=order is not None
    )
    ax.figure.colorbar(image, ax=ax, label=label, **COLOUR_BAR)
    return ax


def epoch_couplings(
    fits: Any,
    *,
    groups: Any = None,
    order: Any = None,
    limit: float | None = None,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw each epoch's matrix of couplings, with one order of units and one colour scale.

    For a ReplayResult, the matrices show the couplings that the network test compared. Masked pairs
    are then grey, and units that are coupled in the task lie side by side.

    Parameters
    ----------
    fits : ReplayResult, Comparison, or list or mapping of fits
    groups : list of assemblies or of lists of unit ids, optional
        By default a result's assemblies.
    order : optional
        As in `couplings`. ``"couplings"`` sorts by the task's couplings for a ReplayResult, and
        otherwise by the mean couplings of the fits.
    limit : float, optional
    axes : list of matplotlib.axes.Axes, optional
    """
    if isinstance(fits, ReplayResult):
        by_role, unit_ids, label = compared_couplings(fits), fits.unit_ids, COMPARED_SCALE
        titled = [(epoch_title(role, fits.states[role]), each) for role, each in by_role.items()]
        marked = as_groups(fits if groups is None else groups, unit_ids)
        template = by_role[TASK]
        chosen: Ints | None = in_clusters(template)
    else:
        (named, marked), chosen = titled_fits(fits, groups), None
        titled = [(title, fit.model.pair_strength) for title, fit in named]
        unit_ids, label = named[0][1].model.unit_ids, named[0][1].model.SCALE.label
        template = np.mean([matrix for _, matrix in titled], axis=0)
    if order is not None:
        chosen = unit_order(order, unit_ids, template)
    limit = limit or colour_limit(*(matrix for _, matrix in titled))
    panels = panels_or_new(axes, len(titled))
    for ax, (title, matrix) in zip(panels, titled, strict=True):
        image = draw_matrix(ax, matrix, unit_ids, marked, limit, chosen, is_fixed=order is not None)
        ax.set_title(title)
    ax.figure.colorbar(image, ax=panels, label=label, **COLOUR_BAR)
    return panels


def colour_limit(*matrices: Floats) -> float:
    """A limit that a few extreme couplings cannot stretch."""
    sizes = np.abs(np.nan_to_num([each[~np.eye(len(each), dtype=bool)] for each in matrices]))
    return float(np.quantile(sizes, 0.99) or sizes.max()) if sizes.any() else 1.0


def draw_matrix(
    ax: Axes,
    matrix: Floats,
    unit_ids: UnitIds,
    groups: list[UnitIds],
    limit: float,
    order: Ints | None = None,
    is_fixed: bool = False,
) -> Any:
    """Draw a pair matrix with the units in `order`, and return its image.

    The groups' members are moved to the front, unless the order `is_fixed`.
    """
    in_front = [] if is_fixed else groups
    ordered = members_first(
        unit_ids if order is None else tuple(unit_ids[k] for k in order), in_front
    )
    order, n = positions(unit_ids, ordered), len(ordered)
    n_members = len({unit for group in in_front for unit in group})
    is_enlarged = 0 < n_members < _SMALLEST_FRACTION * n and n > MOST_LABELLED_UNITS
    widths = np.ones(n, int)
    if is_enlarged:
        widths[:n_members] = round(_ENLARGED_FRACTION * n / n_members)
    cells, edges = np.repeat(order, widths), np.r_[0, np.cumsum(widths)] - 0.5
    colours = matplotlib.colormaps["RdBu_r"].with_extremes(bad="#BBBBBB")
    image = ax.imshow(
        matrix[np.ix_(cells, cells)], colours, vmin=-limit, vmax=limit, interpolation="none"
    )
    keep_numbers(ax, by_unit(matrix[np.ix_(order, order)], ordered, (f"with {u}" for u in ordered)))
    for index, group in enumerate(groups):
        # A unit in two groups stands with the first, so a group may be drawn in pieces.
        places = np.sort(positions(tuple(ordered), group))
        runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
        spans = [(edges[run[0]], edges[run[-1] + 1] - edges[run[0]]) for run in runs if len(run)]
        for top, height in spans:
            for left, width in spans:
                outline = Rectangle((left, top), width, height, fill=False, clip_on=False)
                outline.set(
                    edgecolor=assembly_colour(index),
                    linewidth=2 if len(spans) == 1 else 1.2,
                    zorder=3,
                )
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
    if is_fixed:
        label += ", sorted"
    if in_front:
        label += ", members first and enlarged" if is_enlarged else ", members first"
    if np.isnan(matrix).any():
        label += "\ngrey: masked pairs"
    ax.set_xlabel(label)
    return image
