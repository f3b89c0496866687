"""The numbers behind a figure."""

from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from spikeising.errors import InputError

_TIMES = ("time", "start", "stop")
_IDS = ("unit", "unit_i", "unit_j", "animal")


class _Numbers(Artist):
    """Never drawn. As an artist, it goes when the axes are cleared."""

    def __init__(self, table: pd.DataFrame) -> None:
        super().__init__()
        self.table = table
        self.set(visible=False, in_layout=False)


def keep_numbers(ax: Axes, table: Any, time_unit: str = "s") -> None:
    """Note what has been drawn on some axes, as a table or a mapping of its columns.

    The numbers must be in the units of the axes. The `time_unit` heads any column of times.
    """
    table = pd.DataFrame(table).rename(columns={name: f"{name} ({time_unit})" for name in _TIMES})
    # Beside another panel's rows they get gaps, which would turn them into rounded floats.
    for name in _IDS:
        if name in table and table[name].dtype.kind == "i":
            table[name] = table[name].astype("Int64")
    ax.add_artist(_Numbers(table))


def numbers(figure: Any) -> pd.DataFrame:
    """The numbers that a figure shows, as a table. ``save(figure, "name.csv")`` writes it.

    Parameters
    ----------
    figure : a matplotlib figure, axes, or a list of axes
        The column ``panel`` numbers those that this package drew on, from 1. Any ``title`` follows.

    Examples
    --------
    >>> import spikeising as si
    >>> numbers(si.plot.couplings(si.IsingModel([0, 0], [[0, 2], [2, 0]], ["a", "b"])))
       panel unit  with a  with b
    0      1    a     0.0     2.0
    1      1    b     2.0     0.0
    """
    every = figure.flat if hasattr(figure, "flat") else figure
    axes = getattr(every, "axes", every)
    panels: list[pd.DataFrame] = []
    for ax in axes if hasattr(axes, "__iter__") else [axes]:
        if own := [each.table for each in getattr(ax, "artists", ()) if isinstance(each, _Numbers)]:
            table = pd.concat(own, ignore_index=True)
            if title := " ".join(ax.get_title().replace(r"\$", "$").split()):
                table.insert(0, "title", title)
            table.insert(0, "panel", len(panels) + 1)
            panels.append(table)
    if not panels:
        raise InputError("Give a figure, or its axes, that a function of si.plot has drawn on.")
    return pd.concat(panels, ignore_index=True)


def by_unit(matrix: Any, units: Any, columns: Any) -> pd.DataFrame:
    """A matrix with a row for each unit."""
    table = pd.DataFrame(matrix, columns=[*columns])
    table.insert(0, "unit", [*units])
    return table
