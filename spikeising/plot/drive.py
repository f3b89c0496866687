"""Figures of Ising models under a rising drive."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from spikeising._arrays import Floats
from spikeising.diagnostics.drive.scan import DriveScan
from spikeising.errors import InputError
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import (
    MUTED,
    assembly_colour,
    member_colours,
    members_label,
    new_figure,
    plain,
    tidy,
)
from spikeising.replay.design import TASK
from spikeising.replay.groups import as_groups
from spikeising.spikes.units import UnitIds

# The susceptibility of a unit without couplings peaks at this.
_UNCOUPLED_PEAK = 0.25
_TALL_PEAK = 3.0
_N_DRIVES = 121
_MOST_GROUPS = 5


def drive(
    scans: DriveScan | Mapping[str, DriveScan], *, groups: Any = None, axes: Any = None
) -> Any:
    """Draw how the units of one model, or of each epoch's model, respond to a rising drive.

    There is a column for each scan, and all columns share their scales. The first two rows have
    each unit's activity and susceptibility in the whole model, with the groups' members in colour.
    The third row has each group's mean susceptibility while all other units are held silent. A
    group that switches on together has a peak well above the dotted line, which marks the most
    that uncoupled units can reach. Ripples couple all cells a little, so in hippocampal rest most
    groups pass that line: compare a group's peaks between the epochs.

    Parameters
    ----------
    scans : DriveScan, or a mapping of them by epoch
    groups : DriveScan, ReplayResult, or list of assemblies or of lists of unit ids, optional
        The groups to follow through all the epochs. By default, the first five groups of the scan
        that is called ``"task"``, or else of the scan that has the most groups.
    axes : array of matplotlib.axes.Axes of shape (3, n_scans), optional

    Returns
    -------
    ndarray of matplotlib.axes.Axes, shape (3, n_scans)
    """
    named = dict(scans) if isinstance(scans, Mapping) else {"": scans}
    if not named or not all(isinstance(each, DriveScan) for each in named.values()):
        raise InputError("Give the result of si.drive_scan, or a mapping of such results by epoch.")
    title = None
    if groups is None:
        leading = TASK if TASK in named else max(named, key=lambda name: len(named[name].groups))
        groups, n_groups = named[leading].groups[:_MOST_GROUPS], len(named[leading].groups)
        title = (
            f"The first {len(groups)} of {n_groups} groups" if n_groups > len(groups) else "Groups"
        )
        title += f" of {plain(leading)}" if leading else ""
    unit_ids = tuple(dict.fromkeys(u for each in named.values() for u in each.model.unit_ids))
    marked, n = as_groups(groups, unit_ids), len(named)
    if axes is None:
        figure = new_figure(max(1.2 + 3.1 * n, 5.5), 7.4)
        axes = figure.subplots(3, n, sharex=True, sharey="row", squeeze=False)
    if np.size(axes) != 3 * n:
        raise InputError(f"Give {3 * n} axes: three rows, with one column for each scan.")
    panels = np.reshape(axes, (3, n))
    scanned = np.concatenate([each.response["drive"].values for each in named.values()])
    drives = np.unique(np.linspace(scanned.min(), scanned.max(), _N_DRIVES))
    for (name, scan), column in zip(named.items(), panels.T, strict=True):
        for ax, quantity in zip(column, ("activity", "susceptibility"), strict=False):
            _draw_units(ax, scan, quantity, marked)
        _draw_groups(column[2], scan, drives, marked)
        column[0].set_title(plain(name))
    labels = "Activity ⟨x⟩", "Susceptibility d⟨x⟩/dH", "Mean susceptibility\nof each group alone"
    for row, label in zip(panels, labels, strict=True):
        for k, ax in enumerate(row):
            tidy(ax, "Drive H (log odds)" if label is labels[-1] else "", "" if k else label)
    # A population that switches on all at once has a peak that would flatten every other curve.
    if max(each.response["susceptibility"].max() for each in named.values()) > _TALL_PEAK:
        for ax in panels[1]:
            ax.set_yscale("symlog", linthresh=1)
            ax.yaxis.set_major_formatter("{x:g}")
            ax.set_ylim(bottom=-0.5)
    if marked:
        ax = panels[2, 0]
        keys = {line.get_label(): line for each in panels[2] for line in each.lines}
        style: dict[str, Any] = {"frameon": False, "fontsize": 9, "ncols": n}
        ax.figure.legend(keys.values(), keys, loc="outside lower center", title=title, **style)
    return panels


def _draw_units(ax: Axes, scan: DriveScan, quantity: str, groups: Sequence[UnitIds]) -> None:
    values, colours = scan.response[quantity], member_colours(groups)
    faint = min(0.6, 4 / np.sqrt(scan.model.n_units))
    for unit, curve in zip(scan.model.unit_ids, values.values.T, strict=True):
        style: dict[str, Any] = {"color": MUTED, "alpha": faint, "lw": 0.7, "zorder": 1}
        if unit in colours:
            style = {"color": colours[unit], "lw": 1.3}
        ax.plot(values["drive"].values, curve, **style)
    keep_numbers(ax, values.to_dataframe().reset_index())


def _draw_groups(ax: Axes, scan: DriveScan, drives: Floats, groups: Sequence[UnitIds]) -> None:
    ax.axhline(
        _UNCOUPLED_PEAK,
        color=MUTED,
        linestyle=":",
        linewidth=1,
        label="Highest peak without couplings",
    )
    for index, group in enumerate(groups):
        # A unit that is silent in one epoch is not in that epoch's model.
        if members := [unit for unit in group if unit in scan.model.unit_ids]:
            mean = scan.response_of(members, drives)["susceptibility"].mean("unit").values
            label = f"Group {index + 1}: {members_label(group, scan.model.unit_ids)}"
            ax.plot(drives, mean, color=assembly_colour(index), lw=2, label=label)
            keep_numbers(ax, {"group": index + 1, "drive": drives, "susceptibility": mean})
    if not groups:
        ax.text(0.5, 0.75, "No self-sustaining group", ha="center", transform=ax.transAxes)
