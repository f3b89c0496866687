"""Unit ids, and the coordinates that label arrays with them."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from spikeising._arrays import Ints
from spikeising.errors import InputError, listing

UnitId: TypeAlias = int | str
UnitIds: TypeAlias = tuple[UnitId, ...]

PAIR_DIMS = ("unit_i", "unit_j")
STATE_DIMS = ("state_i", "state_j")


def as_unit_ids(ids: Iterable[Any] | None, n_units: int | None = None) -> UnitIds:
    """Check that ids are unique and of one type. Without ids, number the units from 0."""
    if ids is None:
        return tuple(range(n_units or 0))
    plain = tuple(unit if type(unit) in (int, str) else _plain(unit) for unit in ids)
    if len({type(unit) for unit in plain}) > 1:
        raise InputError(f"Unit ids mix integers and text ({listing(plain)}). Use one kind.")
    if repeated := [unit for unit, count in Counter(plain).items() if count > 1]:
        raise InputError(f"Unit ids must be unique, but these repeat: {listing(repeated)}.")
    if n_units is not None and len(plain) != n_units:
        raise InputError(f"There are {n_units} units but {len(plain)} unit ids.")
    return plain


def _plain(unit: Any) -> UnitId:
    if isinstance(unit, str):
        return str(unit)
    if isinstance(unit, int | float | np.integer | np.floating) and float(unit).is_integer():
        return int(unit)
    raise InputError(f"A unit id must be an integer or text, not {unit!r}.")


def positions(unit_ids: UnitIds, wanted: Iterable[Any]) -> Ints:
    """Where each wanted unit stands in `unit_ids`."""
    index = {unit: position for position, unit in enumerate(unit_ids)}
    chosen = as_unit_ids([wanted] if isinstance(wanted, str) else wanted)
    if unknown := [unit for unit in chosen if unit not in index]:
        raise InputError(f"Unknown unit {listing(unknown)}. The units are {listing(unit_ids)}.")
    return np.array([index[unit] for unit in chosen], dtype=np.intp)


def mostly_shared(a: Iterable[object], b: Iterable[object]) -> bool:
    """Whether two groups of units share more than half of the smaller one."""
    first, second = set(a), set(b)
    return 2 * len(first & second) > min(len(first), len(second))


def near_duplicates(groups: Iterable[Collection[object]]) -> list[bool]:
    """Return whether each group is `mostly_shared` with an earlier group that is no duplicate."""
    kept: list[Collection[object]] = []
    is_duplicate = []
    for group in groups:
        is_duplicate.append(any(mostly_shared(group, each) for each in kept))
        if not is_duplicate[-1]:
            kept.append(group)
    return is_duplicate


def short_names(unit_ids: Sequence[UnitId]) -> dict[UnitId, str]:
    """Names for display, without the long session prefix that file names tend to share."""
    shared = os.path.commonprefix([str(unit) for unit in unit_ids])  # noqa: RUF071
    prefix = re.match(r".{8,}[-_ ]", shared)
    return {unit: str(unit)[prefix.end() if prefix else 0 :] for unit in unit_ids}


def from_short_names(unit_ids: UnitIds, given: Iterable[Any]) -> list[Any]:
    """Return some units with any of their `short_names`, which results print, as full ids."""
    printed = {name: unit for unit, name in short_names(unit_ids).items() if name not in unit_ids}
    return [printed.get(unit, unit) if isinstance(unit, str) else unit for unit in given]


def unit_coords(unit_ids: Sequence[UnitId]) -> dict[str, list[UnitId]]:
    """Coordinates for the xarray dimensions ``unit``, ``unit_i`` and ``unit_j``."""
    return {dim: list(unit_ids) for dim in ("unit", *PAIR_DIMS)}
