"""Which columns of a table of recordings divide it into conditions."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spikeising._display import plural
from spikeising.errors import InputError, listing, option
from spikeising.replay.regions import REGION_COLUMNS
from spikeising.spikes.columns import bare_name

REGION = "region"
# As a condition's name, these need their column's.
_SAYS_NOTHING_ALONE = r"[\d.,]+|yes|no|y|n|true|false"
_NEVER_POOLED_UNASKED = (REGION, "condition")
_MOST_CONDITIONS = 30


def conditions_of(described: pd.DataFrame, by: Any = (), pool: Any = ()) -> pd.DataFrame:
    """Return the columns that divide the recordings, as text.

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
                if role != REGION and (n_empty := sum(not _text(cell) for cell in cells)):
                    raise InputError(
                        f"The column {name!r} is empty for {plural(n_empty, 'recording')}. Give "
                        "each its condition, such as 'none'."
                    )
                chosen[str(name)] = labels
    conditions = pd.DataFrame(chosen, described.index)
    if chosen and (n := len(conditions.drop_duplicates())) > _MOST_CONDITIONS:
        raise InputError(
            f"The columns {listing(chosen)} give {n} conditions, and the limit is "
            f"{_MOST_CONDITIONS}. Divide by fewer, or join some with {option('pool')}."
        )
    return conditions


def with_regions(described: pd.DataFrame, regions: Sequence[str | None]) -> pd.DataFrame:
    """Return the table with the regions of the recordings' own units where it lacks them."""
    name = next(filter(is_region, described.columns), REGION)
    given = described.get(name, [None] * len(described))
    filled = [cell if _text(cell) else own for cell, own in zip(given, regions, strict=True)]
    described = described.copy()
    described[name] = np.array(filled, object)
    return described


def regions_of(described: pd.DataFrame) -> "pd.Series[str]":
    """Return each recording's region, or empty text, from a table `with_regions`."""
    name = next(name for name in described if is_region(name))
    return _labels(str(name), described[name]).where(described[name].notna(), "")


def is_region(column: object) -> bool:
    """Whether a column's name says that it holds brain regions."""
    return _role(column) == REGION


def is_among(column: object, names: Iterable[str]) -> bool:
    """Whether a column counts unasked, or is one of these."""
    return _role(column) in (*_NEVER_POOLED_UNASKED, *map(_role, names))


def _role(name: object) -> str:
    if bare_name(name).removesuffix("s") in REGION_COLUMNS:
        return REGION
    return re.sub(r"[\W_]", "", str(name).casefold())


def _roles(names: Any, columns: Iterable[object]) -> dict[str, str]:
    given = [] if names is None else [*names] if isinstance(names, list | tuple | set) else [names]
    roles, known = {_role(name): name for name in given}, {_role(name) for name in columns}
    if unknown := [name for role, name in roles.items() if role not in known]:
        raise InputError(
            f"Conditions cannot be taken from {listing(unknown)}. Name the columns one by one, "
            f"from {listing(columns, 20)}."
        )
    return roles


def _text(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    return f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).split())


def _labels(name: str, cells: "pd.Series[Any]") -> "pd.Series[str]":
    """Return each cell as a condition's name.

    Letter case tells genotypes apart, but never regions.
    """
    spellings: dict[str, str] = {}
    labels = []
    for cell in cells:
        if re.fullmatch(_SAYS_NOTHING_ALONE, text := _text(cell), re.IGNORECASE):
            text = f"{name} {text.lower()}"
        first = spellings.setdefault(text.casefold().replace(" ", ""), text)
        if first != text and not is_region(name):
            raise InputError(
                f"The column {name!r} has {first!r} and {text!r}. If they are one condition, use "
                "one spelling. If they are two, give them clearly different names."
            )
        labels.append(first or f"{name} not given")
    return pd.Series(labels, cells.index)
