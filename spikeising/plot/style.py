"""What the figures share."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spikeising._csv import as_csv
from spikeising._ownership import write_figure
from spikeising.errors import InputError
from spikeising.plot.source_data import numbers
from spikeising.spikes.units import UnitId, short_names

# Okabe and Ito's colours, less those that would vanish on a red and blue matrix; then three more.
ASSEMBLY_COLOURS = (
    *("#009E73", "#E69F00", "#000000", "#CC79A7", "#56B4E9"),
    *("#7B3294", "#8C564B", "#999933"),
)
SERIES_COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00")
MUTED = "#8C8C8C"
POSITIVE, NEGATIVE = "#B2182B", "#2166AC"
MOST_LABELLED_UNITS = 40
_LONGEST_LABEL = 28

_EDITABLE_TEXT: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}
_NO_AUTOMATIC_LAYOUT: Any = {"figure.autolayout": False, "figure.constrained_layout.use": False}


class EditableFigure(Figure):
    """A figure whose text stays text in PDF and SVG, without a change to the user's settings."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(_EDITABLE_TEXT):
            super().savefig(*arguments, **options)

    def fix_layout(self) -> None:
        """Arrange the axes once and for all. Otherwise, saving arranges and draws them twice."""
        if engine := self.get_layout_engine():
            engine.execute(self)
        with matplotlib.rc_context(_NO_AUTOMATIC_LAYOUT):
            self.set_layout_engine(None)


def save(figure: Any, path: str | os.PathLike[str], **options: Any) -> None:
    """Save any figure, or that of some axes, at 300 dpi and with text that stays editable.

    The figures that this package creates keep their text editable in their own ``savefig`` too.
    A name that ends in ``.csv`` gets the figure's `numbers` instead. A file is replaced only if
    this function wrote it and nobody has changed it since.
    """
    first = figure[0] if isinstance(figure, list | tuple) else figure
    first = first.flat[0] if hasattr(first, "flat") else first
    if not hasattr(first, "figure"):
        raise InputError("si.plot.save takes a figure or its axes, and then a path.")
    path = Path(path).expanduser()
    format = options.pop("format", None) or path.suffix[1:]
    if not format:
        format = matplotlib.rcParams["savefig.format"]
        path = path.with_name(f"{path.name}.{format}")
    if format.lower() == "csv":
        write_figure(path, as_csv(numbers(first.figure.figure), index=False))
        return
    with matplotlib.rc_context(_EDITABLE_TEXT):
        first.figure.figure.savefig(image := io.BytesIO(), format=format, **{"dpi": 300, **options})
    write_figure(path, image.getvalue())


def new_figure(width: float, height: float) -> Figure:
    """An empty pyplot figure, in inches."""
    from matplotlib import pyplot  # only when asked, since it chooses a backend

    return pyplot.figure(figsize=(width, height), layout="constrained", FigureClass=EditableFigure)


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (5.5, 4.4)) -> Axes:
    """The given axes, or those of a new figure."""
    return new_figure(*size).subplots() if ax is None else ax


def panels_or_new(axes: Sequence[Axes] | None, n: int, width: float = 3.7) -> list[Axes]:
    """The given row of axes, or that of a new figure."""
    if axes is None:
        return list(new_figure(width * n + 0.8, 4.1).subplots(1, n, squeeze=False)[0])
    axes = [axes] if isinstance(axes, Axes) else axes
    if len(axes) != n:
        raise InputError(f"Give {n} axes, one for each epoch, not {len(axes)}.")
    return list(axes)


def tidy(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    """Label the axes, and drop the half of the frame that says nothing."""
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def assembly_colour(index: int) -> str:
    """One colour per assembly, the same in every panel."""
    return ASSEMBLY_COLOURS[index % len(ASSEMBLY_COLOURS)]


def member_colours(groups: Sequence[Sequence[UnitId]]) -> dict[UnitId, str]:
    """The colour of each member. A unit in two groups takes that of the first."""
    return {unit: assembly_colour(k) for k, group in [*enumerate(groups)][::-1] for unit in group}


def second_colours(groups: Sequence[Sequence[UnitId]]) -> dict[UnitId, str]:
    """For each unit that is in several groups, the colour of its second group."""
    seen, colours = set[UnitId](), dict[UnitId, str]()
    for k, group in enumerate(groups):
        colours = dict.fromkeys(seen.intersection(group), assembly_colour(k)) | colours
        seen.update(group)
    return colours


def plain(text: object) -> str:
    """Users' text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def unit_labels(unit_ids: Sequence[UnitId]) -> dict[UnitId, str]:
    """Short labels that are safe to draw."""
    return {unit: plain(name[-16:]) for unit, name in short_names(unit_ids).items()}


def members_label(group: Sequence[UnitId], unit_ids: Sequence[UnitId]) -> str:
    """The members' short labels in one line, or their number if that line would be long."""
    names = unit_labels([*dict.fromkeys([*unit_ids, *group])])
    listed = ", ".join(names[unit] for unit in group)
    return f"units {listed}" if len(listed) <= _LONGEST_LABEL else f"{len(group)} units"
