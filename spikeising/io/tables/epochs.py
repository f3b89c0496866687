"""Tables with one row per interval of an epoch."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.errors import InputError, listing
from spikeising.io.contents import ReadOptions
from spikeising.io.tables.layout import SAMPLES, Schema, is_number
from spikeising.io.tables.table import Table, read_table
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.times import ticks_per_second

_SCHEMA = Schema(
    names={
        "label": "label labels epoch epochs epochname name phase state stage condition tag tags "
        "trialtype sessiontype",
        "session": "session day recording animal subject rat mouse",
        "unit": "unit units timeunit",
        "start": "start starts starttime tstart begin onset from",
        "stop": "stop stops stoptime tstop end ends endtime tend offset to",
        "duration": "duration durations length",
    },
    required=[{"start", "stop"}, {"start", "duration"}],
    text_roles={"label"},
    bare_widths={3: 1, 2: 0},
    example="label,start (s),stop (s)",
)
LABEL_NAMES = _SCHEMA.names["label"].split()


def table_epochs(source: Path | pd.DataFrame, options: ReadOptions) -> dict[str, Any]:
    """Rows with the same label, in any letter case, form one epoch. Bare rows count from "1".

    An epoch is an `Intervals` if the table states its time unit, and otherwise bare pairs.
    """
    table = read_table(source, _SCHEMA)
    bounds, has_unit = _bounds(table, options)
    labels = _labels(table) or [str(row + 1) for row in range(len(bounds))]
    spellings: dict[str, str] = {}
    pairs = defaultdict(list)
    for label, pair in zip(labels, bounds.tolist(), strict=True):
        pairs[spellings.setdefault(label.casefold(), label)].append(pair)
    return {label: Intervals(each) if has_unit else each for label, each in pairs.items()}


def table_intervals(source: Path | pd.DataFrame, options: ReadOptions, name: str) -> Any:
    """One epoch, as in `table_epochs`: the rows labelled `name`, or all if labels do not differ."""
    table = read_table(source, _SCHEMA)
    bounds, has_unit = _bounds(table, options)
    labels = np.array([label.casefold() for label in _labels(table)])
    if len(set(labels)) > 1:
        if name.casefold() not in labels:
            raise InputError(
                f"{table.name} has the labels {listing(sorted(set(labels.tolist())))}, so its rows "
                f"are not all {name!r}. Give it as epochs= itself, or name the epoch by a label."
            )
        bounds = bounds[labels == name.casefold()]
    return Intervals(bounds) if has_unit else bounds.tolist()


def _labels(table: Table) -> list[str]:
    """The column that is headed as labels, or else the only one of text; or none."""
    columns = table.layout.columns or _columns_by_content(table)
    if "label" in columns:
        return list(table.text(columns["label"], "label"))
    taken = [column for role, column in columns.items() if role != "session"]
    texts = [
        k
        for k in range(len(table.layout.names))
        if k not in taken
        and table.is_scalar(k)
        and not all(is_number(str(cell).strip()) for cell in table.rows[k].dropna())
    ]
    if len(texts) > 1:
        raise InputError(
            f"{table.name} has the columns {listing(table.layout.names)}, which are not all "
            "recognised. Head the names of the epochs 'label'."
        )
    return list(table.text(texts[0], "label")) if texts else []


def _bounds(table: Table, options: ReadOptions) -> tuple[Floats, bool]:
    """Start and stop of each row, and whether the table's own unit has made them seconds."""
    columns = table.layout.columns or _columns_by_content(table)
    end = "stop" if "stop" in columns else "duration"
    stated = table.layout.time_units
    shared_unit = stated.get("start") or stated.get(end)
    if shared_unit is None and "unit" in columns:
        shared_unit, *others = table.text(columns["unit"], "time unit").unique()
        if others:
            raise InputError(f"{table.name} has several time units. Give all its times in one.")

    def times(role: str) -> Floats:
        values = table.numbers(columns[role], role).astype(np.float64)
        return values / _ticks(stated.get(role, shared_unit), options)

    starts = times("start")
    stops = times(end) + (starts if end == "duration" else 0)
    if (stops < starts).any():
        table.refuse(stops < starts, columns[end], "the interval stops before it starts")
    if "session" in columns:
        table.require_one_clock(columns["session"], starts, stops)
    return np.column_stack([starts, stops]), shared_unit is not None


def _ticks(stated_unit: str | None, options: ReadOptions) -> float:
    if stated_unit != SAMPLES:
        return ticks_per_second(stated_unit) or 1.0
    if (rate := ticks_per_second(sampling_rate=options.sampling_rate)) is None:
        raise InputError("The epochs are in sample numbers. Give sampling_rate= in Hz.")
    return rate


def _columns_by_content(table: Table) -> dict[str, int]:
    if table.layout.width == 2:
        return {"start": 0, "stop": 1}
    is_text = [not is_number(str(cell).strip()) for cell in table.rows.iloc[0, :3]]
    if sum(is_text) != 1:
        raise InputError(
            f"{table.name} has no header, and no column of epoch names. "
            f"Add a first line such as {_SCHEMA.example!r}."
        )
    start, stop = (k for k in range(3) if not is_text[k])
    return {"label": is_text.index(True), "start": start, "stop": stop}
