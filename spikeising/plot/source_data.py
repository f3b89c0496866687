"""The numbers behind a figure."""

from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from spikeising._csv import DIGITS_OF_TIMES, as_csv
from spikeising.errors import InputError

_TIMES = ("time", "start", "stop")


class _Numbers(Artist):
    """Never drawn. As an artist, it goes when the axes are cleared."""

    def __init__(self, table: pd.DataFrame) -> None:
        super().__init__()
        self.table = table
        self.set(visible=False, in_layout=False)


def keep_numbers(ax: Axes, table: Any) -> None:
    """Note what has been drawn on some axes, as a table or a mapping of its columns."""
    ax.add_artist(_Numbers(pd.DataFrame(table)))


def numbers(figure: Any) -> pd.DataFrame:
    """The numbers that a figure shows, as a table. ``save(figure, "name.csv")`` writes it.

    Parameters
    ----------
    figure : a matplotlib figure, axes, or a list of axes
        The column ``panel`` numbers those that this package drew on, from 1.

    Examples
    --------
    >>> import spikeising as si
    >>> numbers(si.plot.couplings(si.IsingModel([0, 0], [[0, 2], [2, 0]], ["a", "b"])))
       panel unit    a    b
    0      1    a  0.0  2.0
    1      1    b  2.0  0.0
    """
    every = figure.flat if hasattr(figure, "flat") else figure
    axes = getattr(every, "axes", every)
    panels = [
        [each.table for each in getattr(ax, "artists", ()) if isinstance(each, _Numbers)]
        for ax in (axes if hasattr(axes, "__iter__") else [axes])
    ]
    numbered = {
        k: pd.concat(tables, ignore_index=True) for k, tables in enumerate(filter(None, panels), 1)
    }
    if not numbered:
        raise InputError("Give a figure, or its axes, that a function of si.plot has drawn on.")
    joined = pd.concat(numbered, names=["panel"])
    return joined.reset_index("panel", allow_duplicates=True).reset_index(drop=True)


def numbers_as_csv(table: pd.DataFrame) -> bytes:
    """The content of the file for a table of `numbers`."""
    has_times = not table.columns.intersection([*_TIMES]).empty
    return as_csv(table, index=False, digits=DIGITS_OF_TIMES if has_times else 6)


def by_unit(matrix: Any, units: Any, columns: Any) -> pd.DataFrame:
    """A matrix with a row for each unit."""
    table = pd.DataFrame(matrix, columns=[str(each) for each in columns])
    table.insert(0, "unit", [*units], allow_duplicates=True)
    return table
