"""Finding a unit property under any of its usual spellings."""

import re
from typing import Any

import pandas as pd


def bare_name(name: object) -> str:
    """A column's name without case, punctuation or an ending such as "_id"."""
    letters = re.sub(r"[\W_]", "", str(name).lower())
    return re.sub(r"(?<=..)(ids?|idx|index|no|nr|num|number|name)$", "", letters)


def columns_named(units: pd.DataFrame, names: str) -> list["pd.Series[Any]"]:
    """The filled columns with these space-separated bare names, in that order of preference."""
    found = [(bare_name(name), column) for name, column in units.items() if column.notna().any()]
    return [column for name in names.split() for bare, column in found if bare == name]


def column_named(units: pd.DataFrame, names: str) -> "pd.Series[Any] | None":
    """The first of `columns_named`, if there is one."""
    return next(iter(columns_named(units, names)), None)
