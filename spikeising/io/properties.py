"""Which of a source's columns can be unit properties."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def scalar_columns(columns: Mapping[Any, Any], n_units: int) -> dict[str, list[Any]]:
    """The columns that hold one number or one text for each unit."""
    kept = {}
    for name, column in columns.items():
        is_list = isinstance(column, list | pd.Series) or np.ndim(column) == 1
        if is_list and len(column) == n_units:
            cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in column]
            cells = [cell.decode() if isinstance(cell, bytes) else cell for cell in cells]
            if all(isinstance(cell, str | int | float | None) for cell in cells):
                kept[str(name)] = cells
    return kept
