"""Conditions on unit properties, as typed on a command line or in a table."""

import operator
import re

import pandas as pd

from spikeising.errors import InputError, listing
from spikeising.spikes.recording import Recording

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


def select_where(recording: Recording, condition: str) -> Recording:
    """Keep the units that meet a condition such as ``area=CA1,CA3`` or ``depth<900``."""
    parts = re.fullmatch(r"\s*(.+?)\s*(<=|>=|<|>|==?)\s*(.+?)\s*", condition)
    if parts is None:
        raise InputError(f"Write a selection like area=CA1 or 'depth<900', not {condition!r}.")
    name, sign, value = parts.groups()
    column = recording.unit_property(name)
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    texts = pd.Series(value.split(",")).str.strip().str.casefold()
    wanted = pd.to_numeric(texts, errors="coerce").dropna()
    if sign not in _COMPARISONS:
        keep = column.astype(str).str.casefold().isin(texts) | numbers.isin(wanted)
    elif len(wanted) == len(texts) == 1:
        keep = _COMPARISONS[sign](numbers, wanted.iloc[0])
    else:
        raise InputError(f"In the selection {condition!r}, {sign} needs one number.")
    if not keep.any():
        values = listing(column.dropna().unique().tolist())
        raise InputError(f"No unit has {condition}; the values of {name} are {values}.")
    return recording.select(keep)
