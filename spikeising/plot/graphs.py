"""Couplings as a network."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from spikeising._arrays import Floats
from spikeising.inference.result import Fit, require_fit
from spikeising.plot.ordering import BY_COUPLINGS, embedding, unit_order
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import (
    MOST_LABELLED_UNITS,
    NEGATIVE,
    POSITIVE,
    axes_or_new,
    member_colours,
    panels_or_new,
    second_colours,
    unit_labels,
)
from spikeising.plot.subjects import masked, members_first, titled_fits
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.units import UnitId, UnitIds

Layout = Mapping[UnitId, Any]

_EDGES_PER_UNIT = 3
_STRONG_EDGE = 1.3
_WIDEST_EDGE = 4.0


def network_layout(fits: Any, *, groups: Any = None, order: Any = None) -> Layout:
    """Return an (x, y) position for each unit, to draw the networks of all these fits alike.

    The units lie on a circle, so that no unit hides another. The members of `groups` come first,
    and then the other units, with strongly coupled units side by side. When there are many units,
    the members get more room than the others.

    An `order`, as in `couplings`, sorts the units around the circle. With ``order="couplings"``,
    there is no circle: each unit lies where an embedding of the couplings puts it. A ring then
    appears only if the couplings form one, as the couplings of head-direction cells do.
    """
    titled, marked = titled_fits(fits, groups)
    ids = titled[0][1].model.unit_ids
    strength = np.mean([fit.model.pair_strength for _, fit in titled], axis=0)
    strength = masked(np.maximum(strength, strength.T), getattr(fits, "mask", None))
    if isinstance(order, str) and order == BY_COUPLINGS:
        return dict(zip(ids, embedding(strength), strict=True))
    if order is None:
        units = members_first(_by_community(np.nan_to_num(strength), ids), marked)
    else:
        units = [ids[k] for k in unit_order(order, ids, strength)]
    members = {u for each in marked for u in each}
    room = np.array([max(1, len(ids) / 35) if unit in members else 1 for unit in units])
    angles = 2 * np.pi * (np.cumsum(room) - room / 2) / room.sum()
    return dict(zip(units, np.column_stack([-np.cos(angles), np.sin(angles)]), strict=True))


def network(
    fit: Fit[Any],
    *,
    groups: Any = None,
    order: Any = None,
    layout: Layout | None = None,
    min_z: float = 3.0,
    mask: PairMask | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the units as nodes, and the couplings that differ clearly from zero as edges.

    A stronger coupling has a wider edge. Directed couplings get arrows.

    Parameters
    ----------
    fit : Fit
    groups : ReplayResult, or list of assemblies or of lists of unit ids, optional
        These units are coloured. A unit in two groups has a rim in the colour of the second.
    order : optional
        As in `network_layout`.
    layout : mapping of unit id to (x, y), optional
        From `network_layout`, or any networkx layout of ``fit.to_networkx()``.
    min_z : float
        The number of standard errors that a coupling must lie from zero. For N units, at most 3 N
        couplings are drawn: those with the largest absolute z.
    mask : PairMask, optional
        The pairs that are not drawn. By default, the masked pairs of `groups`, if `groups` is a
        ReplayResult.
    ax : matplotlib.axes.Axes, optional
    """
    require_fit(fit, "network (for a whole result, use networks)")
    _, marked = titled_fits([fit], groups)
    layout = network_layout([fit], groups=marked, order=order) if layout is None else layout
    is_circle = np.allclose(np.linalg.norm([*layout.values()], axis=1), 1)
    edge_between = partial(_arc, bend=0.6 if is_circle else 0.0)
    graph, n, scale = fit.to_networkx(min_z), fit.model.n_units, fit.model.SCALE
    graph.remove_edges_from([(unit, unit) for unit in graph])
    if (mask := mask or getattr(groups, "mask", None)) is not None:
        graph.remove_edges_from(mask.table[["unit_i", "unit_j"]].to_numpy().tolist())
    edges = sorted(graph.edges(data=True), key=lambda e: abs(e[2]["z"]))[-_EDGES_PER_UNIT * n :]
    weights = np.array([edge["weight"] for *_, edge in edges]) / scale.strong
    own, rims = member_colours(marked), second_colours(marked)
    is_inner = np.array([any({a, b} <= set(each) for each in marked) for a, b, _ in edges], bool)

    ax = axes_or_new(ax, (4.6, 4.9))
    drawn = [(a, b, edge["weight"], edge["z"]) for a, b, edge in edges]
    keep_numbers(ax, pd.DataFrame(drawn, columns=["unit_i", "unit_j", scale.name, "z"]))
    faint = min(0.7, (3 if marked else 6) / np.sqrt(len(edges) + 1))
    for chosen, alpha in ((~is_inner, faint), (is_inner, 0.9)):
        lines = LineCollection(
            [
                edge_between(layout[edges[k][0]], layout[edges[k][1]])
                for k in np.flatnonzero(chosen)
            ],
            colors=np.where(weights[chosen] > 0, POSITIVE, NEGATIVE).tolist(),
            linewidths=np.minimum(_STRONG_EDGE * np.abs(weights[chosen]), _WIDEST_EDGE),
            alpha=alpha,
            zorder=1,
        )
        ax.add_collection(lines)
    for (a, b, _), weight in zip(edges, weights, strict=True) if graph.is_directed() else ():
        tail, head = edge_between(layout[a], layout[b])[[-4, -2]]
        arrow = {"arrowstyle": "-|>", "color": POSITIVE if weight > 0 else NEGATIVE, "lw": 0}
        ax.annotate("", head, tail, arrowprops=arrow | {"alpha": faint, "shrinkB": 0})
    points = np.array([layout[unit] for unit in graph])
    sizes = [60 if unit in own else min(60, 2000 / n) for unit in graph]
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=sizes,
        c=[own.get(unit, "#B5B5B5") for unit in graph],
        edgecolors=[rims.get(unit, "none") for unit in graph],
        linewidths=2,
    )
    names, centre = unit_labels(fit.model.unit_ids), points.mean(axis=0)
    for unit in graph if n <= MOST_LABELLED_UNITS else [*own][:MOST_LABELLED_UNITS]:
        _label_outward(ax, names[unit], np.asarray(layout[unit]), centre)

    keys = [Line2D([], [], color=c, linewidth=_STRONG_EDGE) for c in (POSITIVE, NEGATIVE)]
    shown = f"{len(edges)} of " if len(edges) < graph.number_of_edges() else ""
    title = f"{shown}{graph.number_of_edges()} couplings with |z| ≥ {min_z:g}"
    style: Any = {"frameon": False, "ncols": 2, "fontsize": 8, "title_fontsize": 8}
    labels = [f"{scale.name.replace('_', ' ')} = {sign}{scale.strong:g}" for sign in ("", "−")]
    ax.legend(keys, labels, title=title, loc="upper center", bbox_to_anchor=(0.5, 0.02), **style)
    if is_circle and n < 3:  # they lie on a line, which has no width
        ax.update_datalim([(-1, -1), (1, 1)])
    ax.margins(0.08 + 0.02 * min(max(map(len, names.values())), 10))
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def networks(
    fits: Any,
    *,
    groups: Any = None,
    order: Any = None,
    min_z: float = 3.0,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw the `network` of each epoch, with one layout. A result's masked pairs are left out.

    A longer epoch has smaller standard errors, and so more edges. To test for a change, use
    `spikeising.compare`.

    Parameters
    ----------
    fits : ReplayResult, Comparison, or list or mapping of fits
    groups : list of assemblies or of lists of unit ids, optional
        By default a result's assemblies.
    order : optional
        As in `network_layout`.
    min_z : float
    axes : list of matplotlib.axes.Axes, optional
    """
    titled, marked = titled_fits(fits, groups)
    layout, panels = (
        network_layout(fits, groups=marked, order=order),
        panels_or_new(axes, len(titled)),
    )
    mask = getattr(fits, "mask", getattr(groups, "mask", None))
    for ax, (title, fit) in zip(panels, titled, strict=True):
        network(fit, groups=marked, layout=layout, min_z=min_z, mask=mask, ax=ax).set_title(title)
    return panels


def _by_community(strength: Floats, ids: UnitIds) -> UnitIds:
    import networkx as nx  # slow to import

    graph = nx.from_numpy_array(strength * (strength > np.quantile(strength, 0.9)))
    communities = nx.community.louvain_communities(graph, seed=0)
    return tuple(ids[k] for each in sorted(communities, key=len)[::-1] for k in sorted(each))


def _arc(a: Any, b: Any, bend: float) -> Any:
    """An edge that bends towards the middle, so that on a circle it does not lie on the nodes."""
    t, a, b = np.linspace(0, 1, 16)[:, None], np.asarray(a), np.asarray(b)
    return (1 - t) ** 2 * a + 2 * t * (1 - t) * (a + b) / 2 * (1 - bend) + t**2 * b


def _label_outward(ax: Axes, name: str, point: Any, centre: Any) -> None:
    angle = np.arctan2(*(point - centre)[::-1])
    direction, is_left = np.array([np.cos(angle), np.sin(angle)]), np.cos(angle) < 0
    style: Any = {"textcoords": "offset points", "va": "center", "fontsize": 7}
    if len(name) <= 2:  # upright, since a turned 6 is a 9
        ax.annotate(name, point, 11 * direction, ha="center", **style)
        return
    style |= {"rotation": np.degrees(angle) + 180 * is_left, "rotation_mode": "anchor"}
    ax.annotate(name, point, 7 * direction, ha="right" if is_left else "left", **style)
