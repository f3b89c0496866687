"""Tables as CSV in which no text can act as a spreadsheet's formula."""

from typing import Any

import pandas as pd

# Enough for a millisecond on a clock that counts from 1970.
DIGITS_OF_TIMES = 14
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(table: pd.DataFrame, index: bool = True, digits: int = 6) -> bytes:
    """The content of the file."""
    safe = table.copy(deep=False)
    for name, column in table.select_dtypes(exclude=["number", "bool"]).items():
        safe[name] = column.map(_as_text)
    return safe.to_csv(float_format=f"%.{digits}g", index=index).encode()


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return "'" + cell if is_formula else cell
