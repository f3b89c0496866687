"""The columns of NWB's tables."""

from typing import Any

import numpy as np

from spikeising.io.properties import scalar_columns


def rows(column: Any) -> list[Any]:
    """The cells of a column, which is ragged if it is an index into another."""
    if not hasattr(column, "target"):
        return list(column.data[:])
    ends = np.asarray(column.data[:], np.int64)
    values = np.asarray(column.target.data[:])
    if len(ends) and (ends[-1] != len(values) or np.any(np.diff(ends) < 0)):
        raise ValueError(f"the index of {column.target.name} does not fit its values")
    return np.split(values, ends)[:-1]


def texts(cell: Any) -> list[str]:
    """The one or several labels in a cell, without empty ones."""
    items = np.ravel(cell).tolist()
    return [text for i in items if (text := i.decode() if isinstance(i, bytes) else str(i))]


def holds_text(column: Any) -> bool:
    """Whether a column's cells are text, or lists of it."""
    data = getattr(column, "target", column).data
    return len(data) > 0 and isinstance(data[0], str | bytes)


def scalar_cells(table: Any) -> dict[str, list[Any]]:
    """The columns with one value per row. Lists of labels are joined by commas."""
    columns = {}
    for name in table.colnames:
        column = table[name]
        data = getattr(column, "target", column).data
        if hasattr(column, "target") and holds_text(column):
            columns[name] = [",".join(texts(cell)) or None for cell in rows(column)]
        # So waveforms and per-spike columns are never loaded.
        elif np.shape(data) == (len(table),) and name != "spike_times":
            cells = [np.squeeze(cell)[()] for cell in rows(column)]
            columns[name] = [getattr(cell, "name", cell) for cell in cells]
    return scalar_columns(columns, len(table))
