"""Tables with one row per spike."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising._numbers import is_number, read_number
from spikeising.errors import InputError, option
from spikeising.io.contents import (
    Contents,
    ReadOptions,
    natural_order,
    require_plausible_units,
    split_by_label,
)
from spikeising.io.files import only_file
from spikeising.io.mixtures.clocks import names_sessions, spans_overlap
from spikeising.io.mixtures.spikes import blanks_separate, restarts, separates
from spikeising.io.properties import scalar_columns
from spikeising.io.tables.columns import IGNORE, SPIKE_ROLES, advice, checked_columns
from spikeising.io.tables.layout import Schema
from spikeising.io.tables.stated_units import stated_ticks, unit_columns
from spikeising.io.tables.table import Table, read_table
from spikeising.spikes.columns import bare_name
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.times import ticks_per_second
from spikeising.spikes.units import UnitId, as_unit_ids

FILES = r".*\.(csv|tsv|txt|dat|xlsx)"
_SCHEMA = Schema(
    names={
        "unit": "unit units neuron cell cluster spikeclusters? id",
        "time": "time times spiketimes? timestamps? t spikes?",
    },
    required=[{"unit", "time"}],
    text_roles={"unit"},
    bare_widths={2: 1},
    example="unit,time (s)",
)
_OBEYED = ("time_unit", "sampling_rate", "columns")
_SAMPLE_ROWS = 10_000


def read_spike_table(
    source: Path | pd.DataFrame, options: ReadOptions, columns: Mapping[str, int] | None = None
) -> Contents:
    """Read a table of unit and time, or the ``spikes.csv`` in a folder.

    `columns` places the unit and the time in a table that has no header.
    """
    source = only_file(source, r"spikes\.csv") if isinstance(source, Path) else source
    table = read_table(source, _SCHEMA, checked_columns(options.columns, SPIKE_ROLES))
    if not any(table.layout.names):
        roles = {role: [k] for role, k in (columns or _columns_by_content(table)).items()}
        table = replace(table, layout=replace(table.layout, roles=roles))
    ticks = _ticks_per_second(table, options)
    cells = table.rows[table.layout.roles["time"][0]]
    if np.ndim(cells.iloc[0]):
        return _row_per_unit(table, cells, ticks, options)
    codes, ids = _units(table)
    times = table.numbers(table.layout.roles["time"][0], "time")
    properties = _properties(table, codes, ids, times, ticks, options)

    trains = split_by_label(codes, times)
    for code, train in trains.items():
        if np.any(train[1:] < train[:-1]):
            if restarts(train):
                raise InputError(
                    f"{table.name}: the times of unit {ids[code]!r} start over, so the clock "
                    "probably restarts or several neurons share the id. Add each part's start to "
                    "its times, or give it its own id. If neither is so, sort the rows by time."
                )
            train.sort()  # rows may come in any order
    order = sorted(trains, key=lambda code: natural_order(ids[code]))
    in_order = {name: per_unit.iloc[order].tolist() for name, per_unit in properties.items()}
    return Contents({ids[code]: trains[code] for code in order}, ticks, in_order, obeyed=_OBEYED)


def _row_per_unit(
    table: Table, trains: "pd.Series[Any]", ticks: float, options: ReadOptions
) -> Contents:
    """A frame whose cells hold whole trains, as NWB's units table gives."""
    roles = table.layout.roles
    skipped = [*roles["time"], *roles.get(IGNORE, ()), *unit_columns(table)]
    skipped += roles["unit"] if len(roles["unit"]) == 1 else []
    columns = {name: table.rows[k] for k, name in enumerate(table.layout.names) if k not in skipped}
    for name, cells in columns.items():
        if names_sessions(name) and cells.astype(str).nunique() > 1:
            raise InputError(
                f"The rows differ in {name!r}. Read one at a time, or if all are on one clock, "
                f"give {advice(options.columns, ignore=[name])}."
            )
    observed = (
        list(map(Intervals, columns["obs_intervals"])) if "obs_intervals" in columns else None
    )
    if "electrode_group" in columns:
        columns["electrode_group"] = columns["electrode_group"].map(lambda g: getattr(g, "name", g))
    ids = list(table.rows[roles["unit"][0]])
    if len(roles["unit"]) > 1:
        codes, names = _units(table)
        ids = [names[code] for code in codes]
    by_unit = dict(zip(as_unit_ids(ids), trains, strict=True))
    return Contents(
        by_unit, ticks, scalar_columns(columns, len(ids)), observed=observed, obeyed=_OBEYED
    )


def _units(table: Table) -> tuple[Any, list[UnitId]]:
    """Each row's place among the ids, and the ids. Those of several columns are joined by "_"."""
    codes: Any = None
    ids: list[UnitId] = []
    for column in table.layout.roles["unit"]:
        labels = table.text(column, "unit")
        require_plausible_units(len(labels.categories))
        own = _unit_ids(labels.categories.tolist())
        if codes is None:
            codes, ids = labels.codes, own
        else:
            codes, pairs = pd.factorize(codes.astype(np.int64) * len(own) + labels.codes)
            ids = [f"{ids[pair // len(own)]}_{own[pair % len(own)]}" for pair in pairs]
    return codes, list(as_unit_ids(ids))


def _unit_ids(labels: list[str]) -> list[UnitId]:
    """Integers if every label is simply one, such as "7" or "7.0"; otherwise the text."""
    if all(is_number(label) and not re.match(r"0\d", label) for label in labels):
        numbers = [read_number(label.replace(",", "."), ".") for label in labels]
        is_whole = all(number.is_integer() and abs(number) < 2**53 for number in numbers)
        if is_whole and len(set(numbers)) == len(numbers):
            return [int(number) for number in numbers]
    return list(labels)


def _columns_by_content(table: Table) -> dict[str, int]:
    """Without a header, the times are the only column of numbers that are not all whole."""
    chosen = {role: columns[0] for role, columns in table.layout.roles.items()}
    if chosen:
        unit = chosen.get("unit", 1 - chosen.get("time", 0))
        if IGNORE in chosen or len(table.layout.roles.get("unit", ())) > 1:
            raise InputError(f"{table.name} needs both its columns. Leave {option('columns')} out.")
        return {"unit": unit, "time": 1 - unit}

    def is_text(column: int, rows: Table) -> bool:
        return not is_number(str(rows.rows[column].iloc[0]))

    def is_whole(column: int, rows: Table) -> bool:
        cells = rows.values(column)
        if cells.dtype.kind == "O":
            return not cells.str.contains(r"[.,]\d*[1-9]", na=False).any()
        return not (cells > np.floor(cells)).any()

    glance = replace(table, rows=table.rows.iloc[:_SAMPLE_ROWS])  # usually enough to decide
    for test, rows in ((is_text, glance), (is_whole, glance), (is_whole, table)):
        if (first := test(0, rows)) != test(1, rows):
            return {"unit": 0, "time": 1} if first else {"unit": 1, "time": 0}
    raise InputError(
        f"{table.name} has no header, and either column could hold the times. "
        f"Add a first line such as {_SCHEMA.example!r}."
    )


def _ticks_per_second(table: Table, options: ReadOptions) -> float:
    given = ticks_per_second(options.time_unit, options.sampling_rate)
    ticks = stated_ticks(table, "time", options.sampling_rate) or given
    if ticks is None:
        raise InputError(
            f"{table.name}: the times have no time unit. Put it in the header, as in "
            f"'time (s)' or 'time (ms)', or give {option('time_unit')} or "
            f"{option('sampling_rate')}."
        )
    if given and not np.isclose(given, ticks):
        raise InputError(
            f"{table.name} gives its times in units of {1 / ticks:g} s, which contradicts "
            f"{option('time_unit')} or {option('sampling_rate')}. Correct the one that is wrong."
        )
    return ticks


def _properties(
    table: Table, units: Any, ids: list[UnitId], times: Floats, ticks: float, options: ReadOptions
) -> dict[str, "pd.Series[Any]"]:
    """The columns with one value per unit, in the order of `ids`. The rest must be harmless."""
    properties = {}
    id_columns, time_units = table.layout.roles["unit"], unit_columns(table)
    for column in table.others() + (id_columns if len(id_columns) > 1 else []):
        name = table.layout.title(column)
        glance = table.rows[column].iloc[:_SAMPLE_ROWS]
        if column in time_units or glance.nunique() > 0.9 * _SAMPLE_ROWS >= len(ids) * 2:
            continue
        cells = _in_one_case(table.values(column))
        ignoring = advice(options.columns, ignore=[name])
        if names_sessions(name) and spans_overlap(cells, times, times):
            raise InputError(
                f"{table.name}: rows that differ in {name!r} overlap in time, so their clocks "
                "probably restart. Add each one's start to its times, or split the table. If all "
                f"are on one clock, give {ignoring}."
            )
        if cells.hasnans and blanks_separate(name, cells, units, times / ticks):
            raise InputError(
                f"{table.name}: {name!r} is blank for part of a unit's spikes, which may be "
                "another neuron's or on another clock. Fill it in. If it only describes them, give "
                f"{ignoring}."
            )
        is_text = cells.dtype == "category"
        values, owners = (cells.cat.codes if is_text else cells).to_numpy(), units
        if cells.hasnans:
            values, owners = values[cells.notna()], units[cells.notna()]
        per_unit = np.zeros(len(ids), values.dtype)
        per_unit[owners] = values
        if not (differs := per_unit[owners] != values).any():
            known = pd.Series(per_unit)
            if is_text:
                known = known.map(dict(enumerate(cells.cat.categories)))
            if cells.hasnans:
                known = known.where(np.bincount(owners, minlength=len(ids)) > 0)
            if table.layout.names[column] and len(values):
                properties[name] = _whole_if_possible(known)
        elif bare_name(name) == "quality" or separates(name, cells, units, times / ticks):
            compound = advice(options.columns, unit=[name, *map(table.layout.title, id_columns)])
            raise InputError(
                f"{table.name}: unit {ids[owners[differs][0]]!r} has more than one {name}. If "
                f"units are numbered afresh in each, give {compound}. If each has its own clock, "
                "add its start to its times, or split the table. If it only describes the spikes, "
                f"give {ignoring}."
            )
    return properties


def _in_one_case(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Text with "Good" and "good" spelt alike."""
    if cells.dtype != "category":
        return cells
    texts = cells.cat.categories
    spelling = {text.casefold(): text for text in texts}
    if len(spelling) == len(texts):
        return cells
    return cells.map({text: spelling[text.casefold()] for text in texts}).astype("category")


def _whole_if_possible(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """An empty row makes pandas read whole numbers as floats."""
    is_whole = values.dtype.kind == "f" and ((values % 1 == 0) & (values.abs() < 2**53)).all()
    return values.astype(np.int64) if is_whole else values
