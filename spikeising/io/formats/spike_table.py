"""Tables with one row per spike."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spikeising.errors import InputError
from spikeising.io.contents import (
    Contents,
    ReadOptions,
    natural_order,
    require_plausible_units,
    split_by_label,
)
from spikeising.io.files import only_file
from spikeising.io.properties import scalar_columns
from spikeising.io.tables.layout import SAMPLES, Schema, is_number
from spikeising.io.tables.table import Table, read_table
from spikeising.spikes.columns import bare_name
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.times import ticks_per_second
from spikeising.spikes.units import ELECTRODE_NAMES, UnitId, as_unit_ids

FILES = r".*\.(csv|tsv|txt|dat|xlsx)"
_PROPERTIES = ("electrode", "quality")
_SCHEMA = Schema(
    names={
        "unit": "unit unitid unitname units neuron neuronid cell cellid cluster clusterid "
        "spikecluster spikeclusters id",
        "time": "time times spiketime spiketimes timestamp timestamps t spike spikes",
        "electrode": " ".join(ELECTRODE_NAMES),
        "trial": "trial trialid trials sweep segment session block day recording",
        "quality": "quality",
    },
    required=[{"unit", "time"}],
    text_roles={"unit", *_PROPERTIES},
    bare_widths={2: 1},
    example="unit,time (s)",
)
# A unit with two values of one of these is two neurons that share a number.
_PLACES = {
    *ELECTRODE_NAMES[:4],
    *("probe", "area", "brainarea", "region", "brainregion", "structure", "hemisphere", "group"),
    *("animal", "subject", "rat", "mouse"),
}
_OBEYED = ("time_unit", "sampling_rate", "columns")
_SAMPLE_ROWS = 10_000


def read_spike_table(
    source: Path | pd.DataFrame, options: ReadOptions, columns: Mapping[str, int] | None = None
) -> Contents:
    """Read a table of unit and time, or the ``spikes.csv`` in a folder.

    `columns` places the unit and the time in a table that has no header.
    """
    source = only_file(source, r"spikes\.csv") if isinstance(source, Path) else source
    table = read_table(source, _SCHEMA)
    columns = table.layout.columns or columns or _columns_by_content(table)
    ticks = _ticks_per_second(table, options)
    if np.ndim(table.rows[columns["time"]].iloc[0]):
        return _row_per_unit(table, ticks)
    require_plausible_units(table.rows[columns["unit"]].iloc[: 10 * _SAMPLE_ROWS].nunique())
    labels = table.text(columns["unit"], "unit")
    times = table.numbers(columns["time"], "time")
    if "trial" in columns:
        table.require_one_clock(columns["trial"], times, times)

    found = split_by_label(labels.cat.codes.to_numpy(), times)
    ids = dict(zip(found, _unit_ids(labels.cat.categories[list(found)].tolist()), strict=True))
    order = sorted(found, key=lambda code: natural_order(ids[code]))
    for train in found.values():
        if np.any(train[1:] < train[:-1]):
            train.sort()  # rows come in any order, so this is no sign of trouble
    properties = {
        name: per_unit.iloc[order].tolist() for name, per_unit in _properties(table, labels).items()
    }
    return Contents({ids[code]: found[code] for code in order}, ticks, properties, obeyed=_OBEYED)


def _row_per_unit(table: Table, ticks: float) -> Contents:
    """A frame whose cells hold whole trains, as NWB's units table gives."""
    roles = {column: role for role, column in table.layout.columns.items() if role != "trial"}
    columns = {roles.get(k, name): table.rows[k] for k, name in enumerate(table.layout.names)}
    if (part := table.layout.columns.get("trial")) is not None and table.rows[part].nunique() > 1:
        raise InputError(f"The rows differ in {table.layout.names[part]!r}. Read one at a time.")
    observed = (
        list(map(Intervals, columns["obs_intervals"])) if "obs_intervals" in columns else None
    )
    if "electrode_group" in columns:
        columns["electrode_group"] = columns["electrode_group"].map(lambda g: getattr(g, "name", g))
    trains = dict(zip(as_unit_ids(columns.pop("unit")), columns.pop("time"), strict=True))
    properties = scalar_columns(columns, len(trains))
    return Contents(trains, ticks, properties, observed=observed, obeyed=_OBEYED)


def _unit_ids(labels: list[str]) -> list[UnitId]:
    """Integers if every label is simply one, such as "7" or "7.0"; otherwise the text."""
    if all(is_number(label) and not re.match(r"0\d", label) for label in labels):
        numbers = [float(label.replace(",", ".")) for label in labels]
        is_whole = all(number.is_integer() and abs(number) < 2**53 for number in numbers)
        if is_whole and len(set(numbers)) == len(numbers):
            return [int(number) for number in numbers]
    return list(labels)


def _columns_by_content(table: Table) -> dict[str, int]:
    """Without a header, the times are the only column of numbers that are not all whole."""

    def could_be_ids(column: int) -> bool:
        cells = table.rows[column]
        if cells.dtype.kind not in "iuf":
            cells = pd.Series(table.codes(column)[1]).astype(str).str.strip().str.replace(",", ".")
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
        parts = (numbers[:_SAMPLE_ROWS], numbers)  # a glance usually settles it
        has_fractions = any(np.any(part > np.floor(part)) for part in parts)
        return not has_fractions or bool(np.isnan(parts[0]).mean() > 0.5)

    def is_text(column: int) -> bool:
        return not is_number(str(table.rows[column].iloc[0]).strip())

    for test in (is_text, could_be_ids):
        if test(0) != test(1):
            return {"unit": 0, "time": 1} if test(0) else {"unit": 1, "time": 0}
    raise InputError(
        f"{table.name} has no header, and either column could hold the times. "
        f"Add a first line such as {_SCHEMA.example!r}."
    )


def _ticks_per_second(table: Table, options: ReadOptions) -> float:
    given = ticks_per_second(options.time_unit, options.sampling_rate)
    stated = table.layout.time_units.get("time")
    if stated == SAMPLES:
        if options.sampling_rate is None or given is None:
            raise InputError(f"{table.name} holds sample numbers. Give sampling_rate= in Hz.")
        return given
    ticks = ticks_per_second(stated) or given
    if ticks is None:
        raise InputError(
            f"{table.name}: the times have no time unit. Put it in the header, as in "
            "'time (s)' or 'time (ms)', or give time_unit= or sampling_rate=."
        )
    if given and not np.isclose(given, ticks):
        raise InputError(
            f"{table.name}: the header gives the times in {stated}, which contradicts "
            "time_unit= or sampling_rate=. Correct the one that is wrong."
        )
    return ticks


def _properties(table: Table, labels: "pd.Series[Any]") -> dict[str, "pd.Series[Any]"]:
    """Each further column that has one value per unit, in the order of the labels' codes."""
    roles = {column: role for role, column in table.layout.columns.items()}
    properties = {}
    for column, name in enumerate(table.layout.names):
        role, cells = roles.get(column), table.rows[column]
        if role in ("unit", "time", "trial") or not name or not table.is_scalar(column):
            continue
        is_place = bare_name(name) in _PLACES and cells.dtype.kind != "f"
        # A glance settles the columns that vary from spike to spike.
        glance = cells.iloc[:_SAMPLE_ROWS].groupby(labels.iloc[:_SAMPLE_ROWS], observed=True)
        if role is None and not is_place and glance.nunique().max() > 1:
            continue
        units, (codes, values) = labels.cat.codes.to_numpy(), table.codes(column)
        if codes.min() < 0:
            units, codes = units[codes >= 0], codes[codes >= 0]
        per_unit = np.full(len(labels.cat.categories), -1, codes.dtype)
        per_unit[units] = codes
        if not (differs := per_unit[units] != codes).any():
            properties[role or name] = pd.Series(values).reindex(per_unit)
        elif role is not None or is_place:
            raise InputError(
                f"{table.name}: unit {labels.cat.categories[units[differs][0]]!r} has more than "
                f"one {role or name}. If units are numbered afresh in each, give each one its "
                "own id, such as 'tt2_1'. Otherwise remove the column."
            )
    return properties
