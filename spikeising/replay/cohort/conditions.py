"""Which columns of a table of recordings divide it into conditions."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spikeising.errors import InputError, listing, option
from spikeising.replay.network.areas import AREA_COLUMNS
from spikeising.spikes.columns import bare_name

REGION = "region"
_NEVER_POOLED_UNASKED = (REGION, "condition")
_MOST_CONDITIONS = 30


def conditions_of(described: pd.DataFrame, by: Any = (), pool: Any = ()) -> pd.DataFrame:
    """The columns that divide the recordings, as text.

    They are those of `by`, and any of regions or conditions that differ, unless named in `pool`.
    """
    asked, pooled = (_roles(each, described.columns) for each in (by, pool))
    if both := asked.keys() & pooled.keys():
        raise InputError(f"{listing(both)} is in both {option('by')} and {option('pool')}.")
    chosen = {}
    for name, cells in described.items():
        role = _role(name)
        if role in asked or (role in _NEVER_POOLED_UNASKED and role not in pooled):
            labels = _labels(str(name), cells)
            if role in asked or labels.nunique() > 1:
                chosen[str(name)] = labels
    conditions = pd.DataFrame(chosen, described.index)
    if chosen and (n := len(conditions.drop_duplicates())) > _MOST_CONDITIONS:
        raise InputError(
            f"The columns {listing(chosen)} give {n} conditions, and the limit is "
            f"{_MOST_CONDITIONS}. Divide by fewer, or join some with {option('pool')}."
        )
    return conditions


def with_regions(described: pd.DataFrame, regions: Sequence[str | None]) -> pd.DataFrame:
    """With the regions of the recordings' own units, unless a column gives them."""
    if any(map(is_region, described.columns)):
        return described
    return described.assign(**{REGION: np.array(regions, object)})


def regions_of(described: pd.DataFrame) -> "pd.Series[str]":
    """Each recording's region, or empty text, from a table `with_regions`."""
    name = next(name for name in described if is_region(name))
    return _labels(str(name), described[name]).where(described[name].notna(), "")


def is_region(column: object) -> bool:
    """Whether a column's name says that it holds brain regions."""
    return _role(column) == REGION


def _role(name: object) -> str:
    bare = bare_name(name)
    return REGION if bare.removesuffix("s") in AREA_COLUMNS.split() else bare


def _roles(names: Any, columns: Iterable[object]) -> dict[str, str]:
    given = [] if names is None else [names] if isinstance(names, str) else [*names]
    roles, known = {_role(name): name for name in given}, {_role(name) for name in columns}
    if unknown := [name for role, name in roles.items() if role not in known]:
        raise InputError(
            f"There is no column {listing(unknown)} to take conditions from. "
            f"Use one of {listing(columns, 20)}."
        )
    return roles


def _labels(name: str, cells: "pd.Series[Any]") -> "pd.Series[str]":
    """Case tells genotypes apart, but never regions."""
    spellings: dict[str, str] = {}
    labels = []
    for cell in cells:
        text = "" if pd.isna(cell) else " ".join(str(cell).split())
        if text and not isinstance(cell, str | bool) and pd.api.types.is_number(cell):
            text = f"{name} {cell:.15g}"
        first = spellings.setdefault(text.casefold().replace(" ", ""), text)
        if first != text and not is_region(name):
            raise InputError(
                f"The column {name!r} has {first!r} and {text!r}. Spell them alike if they are "
                "one condition, and less alike if not."
            )
        labels.append(first or f"no {name}")
    return pd.Series(labels, cells.index)
