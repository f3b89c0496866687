"""Tables as CSV in which no number is rounded, and no text can act as a spreadsheet's formula."""

from typing import Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(table: pd.DataFrame, index: bool = True) -> bytes:
    """The content of the file."""
    safe = table.copy(deep=False)
    for name, column in table.select_dtypes(exclude=["number", "bool"]).items():
        safe[name] = pd.Series([*map(_as_text, column)], column.index, object)
    return safe.to_csv(float_format=_in_full, index=index).encode()


def _in_full(number: Any) -> str:
    """Return the shortest text that reads back as the same number.

    A column of integers with gaps arrives as floats, so whole numbers get no decimal point.
    """
    return repr(float(number)).removesuffix(".0")


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return "'" + cell if is_formula else cell
