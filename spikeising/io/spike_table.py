"""Tables with one row per spike."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.io.layout import SAMPLES, Schema, is_number
from spikeising.io.options import ReadOptions
from spikeising.io.tables import Table, read_table
from spikeising.spikes.recording import Recording
from spikeising.spikes.times import ticks_per_second
from spikeising.spikes.units import ELECTRODE_NAMES, UnitId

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
    n_columns=2,
    example="unit,time (s)",
)
_PROPERTIES = ("electrode", "quality")


def read_spike_table(path: Path, options: ReadOptions) -> Recording:
    """Read a table of unit and time, or the ``spikes.csv`` in a folder."""
    path = path / "spikes.csv" if path.is_dir() else path
    table = read_table(path, _SCHEMA, {"unit", *_PROPERTIES})
    columns = table.layout.columns or _columns_by_content(table)
    ticks = _ticks_per_second(table, options)
    labels = table.text(columns["unit"], "unit")
    times = table.numbers(columns["time"], "time")
    if "trial" in columns:
        _require_one_clock(table, columns["trial"], times)

    codes = labels.cat.codes.to_numpy()
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    ids = _unit_ids(labels.cat.categories.tolist())
    order = sorted(range(len(ids)), key=lambda code: natural_order(ids[code]))
    # The rows of a table come in any order, so unsorted times are no sign of trouble.
    trains = {ids[code]: np.sort(times[rows[code]]) for code in order}
    properties = {
        role: _per_unit(table, columns[role], role, labels).iloc[order].tolist()
        for role in _PROPERTIES
        if role in columns
    }
    recording = Recording.from_spike_times(trains, sampling_rate=ticks, units=properties)
    return options.keep_quality(recording, default=None)


def natural_order(name: UnitId) -> list[Any]:
    """A sort key that puts "u2" before "u10"."""
    if isinstance(name, int):
        return [name]
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name))]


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
        cells = table.rows[column].dropna().str.strip().str.replace(",", ".")
        numbers = pd.to_numeric(cells, errors="coerce")
        return bool(numbers.isna().mean() > 0.5 or (numbers.dropna() % 1 == 0).all())

    def is_text(column: int) -> bool:
        return not is_number(str(table.rows[column].iloc[0]).strip())

    for test in (is_text, could_be_ids):
        if test(0) != test(1):
            return {"unit": 0, "time": 1} if test(0) else {"unit": 1, "time": 0}
    raise InputError(
        f"{table.path} has no header, and either column could hold the times. "
        f"Add a first line such as {_SCHEMA.example!r}."
    )


def _ticks_per_second(table: Table, options: ReadOptions) -> float:
    given = ticks_per_second(options.time_unit, options.sampling_rate)
    stated = table.layout.time_units.get("time")
    if stated == SAMPLES:
        if options.sampling_rate is None or given is None:
            raise InputError(f"{table.path} holds sample numbers. Give sampling_rate= in Hz.")
        return given
    ticks = ticks_per_second(stated) or given
    if ticks is None:
        raise InputError(
            f"The times in {table.path} have no time unit. Put it in the header, as in "
            "'time (s)' or 'time (ms)', or give time_unit= or sampling_rate=."
        )
    if given and not np.isclose(given, ticks):
        raise InputError(
            f"The header of {table.path} gives the times in {stated}, which contradicts "
            "time_unit= or sampling_rate=. Correct the one that is wrong."
        )
    return ticks


def _require_one_clock(table: Table, column: int, times: Floats) -> None:
    spans = pd.Series(times, table.rows.index).groupby(table.rows[column]).agg(["min", "max"])
    spans = spans.sort_values("min")
    if np.any(spans["min"].to_numpy()[1:] < spans["max"].to_numpy()[:-1]):
        raise InputError(
            f"In {table.path}, the trials or sessions of column {column + 1} overlap in time, so "
            "their clocks probably restart. Add each one's start to its times, or split the file."
        )


def _per_unit(table: Table, column: int, role: str, labels: "pd.Series[Any]") -> "pd.Series[Any]":
    values = table.rows[column].groupby(labels, observed=True)
    for unit, count in values.nunique().items():
        if count > 1:
            raise InputError(
                f"In {table.path}, unit {unit!r} has more than one {role}. If units are numbered "
                "afresh on each electrode, give each one its own id, such as 'tt2_1'. "
                "Otherwise remove the column."
            )
    return values.first()
