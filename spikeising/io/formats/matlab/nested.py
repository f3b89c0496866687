"""Cells of structs, as MatClust and the Frank laboratory save units.

They are indexed ``spikes{tetrode}{unit}``, or ``spikes{day}{epoch}{tetrode}{unit}``.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.errors import InputError, listing, option
from spikeising.io.contents import Contents
from spikeising.io.formats.matlab.cells import Index, Struct, load_structs
from spikeising.io.properties import scalar_columns
from spikeising.spikes.columns import bare_name
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.units import UnitId

_TIME_FIELDS = (
    "time",
    "times",
    "spiketimes",
    "spiketime",
    "timestamps",
    "spikes",
    "ts",
    "t",
    "data",
)
# The Frank laboratory's "timerange" is in ticks of this clock.
_RANGE_TICKS = 10_000


def holds_unit_structs(value: Any) -> bool:
    """Whether a variable, as pymatreader loads it, is cells with structs that have spike times."""
    if isinstance(value, np.ndarray) and value.dtype == object and value.size:
        value = value.flat[0]
    if isinstance(value, h5py.Reference):  # cells that pymatreader has left unopened
        return True
    return isinstance(value, list) and any(
        _time_field(each) is not None if isinstance(each, Mapping) else holds_unit_structs(each)
        for each in value
    )


def unit_structs(path: Path, variable: str) -> dict[Index, Struct]:
    """The structs under a name such as ``spikes`` or ``spikes{3}``, by their indices from 1."""
    chosen = tuple(map(int, re.findall(r"\{(\d+)\}", variable)))
    every = load_structs(path, variable.partition("{")[0])
    found = {index: each for index, each in every.items() if _time_field(each)}
    has_arrays = any(index[-1] > 1 for index in found)
    structs = {
        index if has_arrays else index[:-1]: each
        for index, each in found.items()
        if index[: len(chosen)] == chosen
    }
    if len({len(index) for index in structs}) != 1:
        raise InputError(
            f"In {path}, {variable!r} does not hold structs with spike times at one depth of "
            "cells. Save one struct per unit, with its times in a field called 'time'."
        )
    return structs


def _time_field(struct: Struct) -> str | None:
    fields = {bare_name(name): name for name in struct}
    numeric = (fields[name] for name in _TIME_FIELDS if name in fields)
    # Anything can be called "data", so the Frank laboratory's is known by the fields beside it.
    is_known = not struct.keys().isdisjoint({"fields", "timerange"})
    return next((n for n in numeric if _is_numeric(struct[n]) and (n != "data" or is_known)), None)


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list):  # the field of a struct array
        return all(map(_is_numeric, value))
    return not isinstance(value, Mapping) and np.asarray(value).dtype.kind in "iuf"


def is_in_seconds(structs: Mapping[Index, Struct]) -> bool:
    """Whether these are the Frank laboratory's, whose ``data`` begins with a column of seconds."""
    return all(_time_field(each) == "data" for each in structs.values())


def _times(struct: Struct) -> Floats:
    field = str(_time_field(struct))
    values = np.asarray(struct[field], np.float64)
    if values.size == 0:
        return np.zeros(0)
    return values[:, 0] if field == "data" and not _is_row(values, struct) else values.squeeze()


def _is_row(values: Floats, struct: Struct) -> bool:
    """Whether ``data`` is a plain row of times, rather than the table of a unit's one spike."""
    return values.ndim < 2 or (
        len(values) == 1 and "fields" not in struct and bool(np.all(np.diff(values) > 0))
    )


def nested_contents(structs: Mapping[Index, Struct], name: str, ticks: float) -> Contents:
    """The units, with the epochs of one day joined."""
    parts: dict[Index, dict[Index, Struct]] = defaultdict(dict)
    firing = {index for index, struct in structs.items() if _times(struct).size}
    real_parts, real_units = {index[:-2] for index in firing}, {index[-2:] for index in firing}
    for index, struct in structs.items():
        # Placeholders fill the numbers that no cluster has. A silent cluster has its epoch's range.
        is_silent = np.size(struct.get("timerange", ())) and index[-2:] in real_units
        if index in firing or (is_silent and index[:-2] in real_parts):
            parts[index[:-2]][index[-2:]] = struct
    spans = {part: _span(list(units.values()), ticks) for part, units in parts.items()}
    is_one_day = len({part[:-1] for part in parts}) <= 1
    if not is_one_day or any(b[0] < a[1] for a, b in pairwise(sorted(spans.values()))):
        prefixes = [part if is_one_day else part[:-1] for part in parts]
        choices = [name + "".join(f"{{{k}}}" for k in each) for each in dict.fromkeys(prefixes)]
        raise InputError(
            f"{name!r} holds several days or clocks: {listing(choices)}. Choose one, as in "
            f"{option('variable', choices[0])}."
        )

    by_unit: dict[Index, list[Index]] = defaultdict(list)
    for part in sorted(parts, key=spans.__getitem__):
        for unit in parts[part]:
            by_unit[unit].append(part)
    trains: dict[UnitId, Any] = {}
    rows, observed = [], []
    for unit, own in sorted(by_unit.items()):
        unit_id = unit[0] if len(unit) == 1 else f"{unit[0]}_{unit[1]}"
        trains[unit_id] = np.hstack([_times(parts[part][unit]) for part in own])
        fields = parts[own[0]][unit]
        row = {k: np.asarray(v).item() for k, v in fields.items() if np.size(v) == 1}
        row.pop(str(_time_field(fields)), None)
        rows.append(({"tetrode": unit[0]} if len(unit) == 2 else {}) | row)
        observed.append(Intervals([spans[part] for part in own]))
    properties = scalar_columns(dict(pd.DataFrame(rows).items()), len(rows))
    if len(parts) <= 1:
        return Contents(trains, ticks, properties)
    epochs = {str(part[-1]): Intervals(span) for part, span in spans.items()}
    return Contents(trains, ticks, properties, epochs, observed)


def _span(structs: list[Struct], ticks: float) -> tuple[float, float]:
    """An epoch's stated range if that fits its spikes, and otherwise theirs, in seconds."""
    times = np.hstack([_times(each) for each in structs]) / ticks
    first, last = float(times.min()), float(np.nextafter(times.max(), np.inf))
    stated = np.ravel(structs[0].get("timerange", ())).astype(np.float64)
    for start, stop in (stated / ticks, stated / _RANGE_TICKS) if len(stated) == 2 else ():
        if start <= first and last <= stop <= start + 2 * (last - first):
            return float(start), float(stop)
    return first, last
