"""Conditions on unit properties, as typed on a command line or in a table."""

import math
import operator
import re
from typing import Any

import pandas as pd

from spikeising._numbers import is_missing, is_number, read_number, shown_marks
from spikeising.errors import InputError, listing, warn
from spikeising.spikes.recording import Recording

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


def select_where(recording: Recording, condition: str) -> Recording:
    """Keep the units that meet a condition such as ``area=CA1,CA3`` or ``rate<5``."""
    parts = re.fullmatch(r"\s*(.+?)\s*(<=|>=|<|>|!=|==?)\s*(.+?)\s*", condition)
    if parts is None:
        raise InputError(f"Write a selection like area=CA1 or 'depth<900', not {condition!r}.")
    name, sign, value = parts.groups()
    column = _column(recording, name)
    if column.name == "rate":
        value = re.sub(r"(?i)\s*hz$", "", value)
    present = listing(column.dropna().unique().tolist())
    absent = []
    if sign in _COMPARISONS:
        if not is_number(value):
            raise InputError(f"In the selection {condition!r}, {sign} needs one number.")
        keep = _COMPARISONS[sign](_numbers(column, name), read_number(value))
    else:
        matches = pd.DataFrame({text: _equals(column, text) for text in _listed(column, value)})
        keep = matches.any(axis="columns") ^ (sign == "!=")
        absent = list(matches.columns[~matches.any()])
    if not keep.any():
        raise InputError(f"No unit has {condition}; the values of {name} are {present}.")
    if absent:
        warn(f"No unit has {name} {listing(absent)}; the values are {present}.")
    return recording.select(keep)


def _column(recording: Recording, name: str) -> "pd.Series[Any]":
    """A property; or the units' ids, ``rate`` or ``rate in task``."""
    if name == "unit":
        return recording.units.index.to_series()
    rate = re.fullmatch(r"(?:firing[ _])?rate(?: in (.+))?", name, re.IGNORECASE)
    if rate and name not in recording.units:
        return recording.rates(rate[1])
    return recording.unit_property(name)


def _numbers(column: "pd.Series[Any]", name: str) -> "pd.Series[float]":
    """A property as numbers, although it may have been kept as text."""
    if column.dtype.kind in "biuf":
        return column.astype(float)
    texts = [text for text in map(str, column.dropna().unique()) if not is_missing(text)]
    if words := [text for text in texts if not is_number(text)]:
        raise InputError(f"{name} has values that are not numbers: {listing(words)}. Correct them.")
    marks = shown_marks(texts)
    mark = marks.pop() if len(marks) == 1 else None
    numbers = {text: read_number(text, mark, doubt_points=True) for text in texts}
    return column.astype(str).map(numbers).astype(float)


def _equals(column: "pd.Series[Any]", text: str) -> "pd.Series[bool]":
    """Which units have this spelling, or this number under either decimal mark."""
    spellings = column.astype(str).fillna("")
    is_equal = spellings.str.casefold() == text.casefold()
    numbers = spellings.map(lambda each: read_number(each.replace(",", "."), "."))
    if column.dtype.kind == "b":
        numbers = column.astype(float)
    marks = ".," if "," in text else "."
    return is_equal | numbers.isin([n for m in marks if not math.isnan(n := read_number(text, m))])


def _listed(column: "pd.Series[Any]", value: str) -> list[str]:
    """The items of a list. "12,5" is one number if a unit has that, and none has 12 or 5."""
    items = [text.strip() for text in value.split(",")]
    if len(items) == 1 or not (is_number(value) and _equals(column, value).any()):
        return items
    is_either = column[_equals(column, value)].nunique() > 1
    if is_either or any(_equals(column, item).any() for item in items):
        raise InputError(
            f"{value!r} could be one number or a list. Write a number without commas, "
            f"or a list with spaces, as in {', '.join(items)!r}."
        )
    return [value]
