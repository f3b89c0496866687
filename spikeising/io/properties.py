"""Unit properties: which columns can be one, and which tell the quality and the electrode."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Bools
from spikeising.errors import InputError, listing, warn

_SORTER_LABELS = {"good", "mua", "noise", "unsorted"}
_QUALITY = "group kslabel label"
_GROUPS = "tetrode tt shank electrodegroup spikegroup channelgroup sh group"
_CHANNELS = "peakchannel maxchannel mainchannel maxwaveformch channel chan ch electrodes"
# No tetrode or small shank yields more. A larger group of channels is a dense probe.
_MAX_UNITS_ON_ELECTRODE = 50


def bare_name(name: object) -> str:
    """A column's name without case, punctuation or an ending such as "_id"."""
    letters = re.sub(r"[\W_]", "", str(name).lower())
    return re.sub(r"(?<=..)(ids?|idx|index|no|nr|num|number|name)$", "", letters)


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


def completed(units: pd.DataFrame) -> pd.DataFrame:
    """The table with ``quality`` and ``electrode``, where other columns tell them."""
    if "quality" not in units:
        for column in _columns(units, _QUALITY):
            if set(column.dropna().astype(str).str.lower()) <= _SORTER_LABELS:
                units = units.assign(quality=column)
                break
    if "electrode" not in units and (electrodes := _electrodes(units)) is not None:
        units = pd.concat([electrodes.rename("electrode"), units], axis="columns")
    return units


def _columns(units: pd.DataFrame, names: str) -> list["pd.Series[Any]"]:
    """The columns with these bare names, in that order of preference."""
    found = [(bare_name(name), column) for name, column in units.items() if column.notna().any()]
    return [column for name in names.split() for bare, column in found if bare == name]


def _electrodes(units: pd.DataFrame) -> "pd.Series[Any] | None":
    """A tetrode or small shank. On a dense probe that would mask every pair, so the channel."""
    groups = [
        column
        for column in _columns(units, _GROUPS)
        # A plain "group" may as well be a cell type.
        if bare_name(column.name) != "group"
        or column.dropna().astype(str).str.contains(r"\d").all()
    ]
    channel = next(iter(_columns(units, _CHANNELS)), None)
    if not groups:
        return channel
    sizes = groups[0].value_counts()
    is_small = sizes.max() <= _MAX_UNITS_ON_ELECTRODE and (len(sizes) > 1 or channel is None)
    return groups[0] if is_small else channel


def has_quality(units: pd.DataFrame, quality: str | Collection[str] | None) -> Bools:
    """Which units have one of these labels; without any, which are not noise."""
    labels = units.get("quality", pd.Series("", units.index)).astype(str).str.lower()
    if quality is None:
        keep, wanted = labels != "noise", "other than 'noise'"
    else:
        given = [quality] if isinstance(quality, str) else quality
        names = {name.strip() for each in given for name in str(each).lower().split(",")}
        if "all" not in names and "quality" not in units:
            raise InputError("The units have no quality labels. Leave quality= out.")
        keep, wanted = labels.isin(names) | ("all" in names), listing(sorted(names))
        if keep.any() and (unknown := names - {*labels, *_SORTER_LABELS, "all", "questionable"}):
            warn(f"No unit has quality {listing(unknown)}, only {listing(labels.unique())}.")
    if not keep.any():
        raise InputError(
            f"No unit has quality {wanted}; the labels are {listing(labels.unique())}. "
            "Choose among them with quality=, or give 'all'."
        )
    return keep.to_numpy(bool)
