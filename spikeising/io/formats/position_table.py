"""Tables with one row per sample of the animal's position, or of its speed."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.io.contents import PositionSamples, ReadOptions
from spikeising.io.tables.layout import Schema
from spikeising.io.tables.stated_units import stated_ticks
from spikeising.io.tables.table import Table, read_table
from spikeising.spikes.behaviour.signals import Signal
from spikeising.spikes.behaviour.tracking import length_unit
from spikeising.spikes.times import ticks_per_second

_LENGTH = "(in)?(cm|mm|m|px|pixels?|(centi|milli)?met(er|re)s?)?"
_POINT = "(pos|position|loc|location|coord|coordinate|head|body|item\\d|cent(er|re|roid))?"
_SCHEMA = Schema(
    names={
        "time": "times? t timestamps? ts (frame|recording)time trialtime",
        "x": f"{_POINT}x{_POINT}{_LENGTH} (linear(i[sz]ed)?|lin)?(pos|position){_LENGTH}",
        "y": f"{_POINT}y{_POINT}{_LENGTH}",
        "z": f"{_POINT}z{_POINT}{_LENGTH}",
        "speed": f"(running|wheel|treadmill)?(speed|velocity){_LENGTH}(pe?r?)?",
    },
    required=[{"time", "x"}, {"time", "speed"}],
    text_roles=set(),
    bare_widths={2: 0, 3: 0},
    example="time (s),x (cm),y (cm)",
    takes_choices=False,
)


def table_position(source: Path | pd.DataFrame, options: ReadOptions) -> PositionSamples:
    """The position if there is one, and else the speed. Empty cells are gaps in the tracking."""
    table = read_table(source, _SCHEMA)
    if not any(table.layout.names):
        roles = {role: [k] for k, role in enumerate(("time", "x", "y")[: len(table.layout.names)])}
        table = replace(table, layout=replace(table.layout, roles=roles))
    roles = dict(table.layout.roles)
    stated = stated_ticks(table, "time", options.sampling_rate)
    ticks = stated or ticks_per_second(options.time_unit) or 1.0
    times = table.numbers(roles["time"][0], "time").astype(float) / ticks
    wanted = [role for role in "xyz" if role in roles] if "x" in roles else ["speed"]
    values = np.column_stack([_with_gaps(table, roles[role][0], role) for role in wanted])
    units = {_unit(table, roles[role][0]) for role in wanted} - {None}
    if len(units) > 1:
        raise InputError(f"{table.name} gives its axes in different units. Give them in one.")
    signal = Signal.of(values, times)._replace(unit=next(iter(units), None))
    return PositionSamples(signal, "x" not in roles, has_bare_times=stated is None)


def _with_gaps(table: Table, column: int, what: str) -> Floats:
    is_gap = table.values(column).isna() | (table.values(column) == "-")
    values = np.full(len(is_gap), np.nan)
    values[~is_gap] = replace(table, rows=table.rows[~is_gap]).numbers(column, what)
    return values


def _unit(table: Table, column: int) -> str | None:
    """The unit of length in a column's name, or in a row of units."""
    layout = table.layout
    above = [row[column] for row in layout.remarks if len(row) == len(layout.names)]
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join([layout.names[column], *above]))
    return next(filter(None, map(length_unit, re.findall(r"[^\W\d_]+", spaced))), None)
