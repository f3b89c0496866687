"""Conditions on unit properties, as typed on a command line or in a table."""

import operator
import re

import pandas as pd

from spikeising.errors import InputError, listing, warn
from spikeising.spikes.recording import Recording

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


def select_where(recording: Recording, condition: str) -> Recording:
    """Keep the units that meet a condition such as ``area=CA1,CA3`` or ``depth<900``."""
    parts = re.fullmatch(r"\s*(.+?)\s*(<=|>=|<|>|!=|==?)\s*(.+?)\s*", condition)
    if parts is None:
        raise InputError(f"Write a selection like area=CA1 or 'depth<900', not {condition!r}.")
    name, sign, value = parts.groups()
    is_id = name == "unit" and name not in recording.units
    column = recording.units.index.to_series() if is_id else recording.unit_property(name)
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    texts = [text.strip() for text in value.split(",")]
    wanted = pd.to_numeric(pd.Series(texts), errors="coerce")
    present = listing(column.dropna().unique().tolist())
    absent = []
    if sign not in _COMPARISONS:
        spellings = column.astype(str).str.casefold()
        matches = pd.DataFrame(
            {
                t: (spellings == t.casefold()) | (numbers == n)
                for t, n in zip(texts, wanted, strict=True)
            }
        )
        keep, absent = (
            matches.any(axis="columns") ^ (sign == "!="),
            list(matches.columns[~matches.any()]),
        )
    elif len(texts) == wanted.count() == 1:
        keep = _COMPARISONS[sign](numbers, wanted.iloc[0])
    else:
        raise InputError(f"In the selection {condition!r}, {sign} needs one number.")
    if not keep.any():
        raise InputError(f"No unit has {condition}; the values of {name} are {present}.")
    if absent:
        warn(f"No unit has {name} {listing(absent)}; the values are {present}.")
    return recording.select(keep)
