"""The unit of a table's times, from all that its names, titles, rows and columns say about it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from spikeising._numbers import is_number
from spikeising.errors import InputError, listing, option
from spikeising.io.tables.columns import IGNORE, IGNORE_IN_EPOCHS, advice
from spikeising.io.tables.layout import Layout
from spikeising.io.tables.table import Table
from spikeising.io.tables.time_words import SAMPLES, is_unit, name_and_unit, units_in_prose
from spikeising.spikes.times import TIME_UNITS, ticks_per_second

# A unit, and the column that it is for: None for all times.
_Statement = tuple[int | None, str]

_ALL_TIMES = re.compile(
    r"(^\W*|[,;.:(] *|\b(the|start|stop|end|spike|epoch) )times\b|time.?units?|\ball ", re.I
)
_NAMES_A_UNIT = re.compile(r"unit|scale|time|clock|^$")
_OTHER_QUANTITY = re.compile(r"latenc|width|\bbin|window|precision|resolution", re.IGNORECASE)
_ALSO_NAMES = ("ns", "h", "S", "H", "MS", "US", "NS")  # such as of a type of cell
_SAMPLE_ROWS = 100


def stated_ticks(table: Table, role: str, sampling_rate: Any) -> float | None:
    """Ticks per second of a role's column, if the table says. Contradictions are refused."""
    statements = list(_statements(table))
    units = {unit for about, unit in statements if about == table.layout.roles[role][0]}
    if role != "duration" or not units:  # a duration may differ from the times
        units |= {unit for about, unit in statements if about is None}
    if unknown := units - {*TIME_UNITS, *SAMPLES}:
        raise InputError(
            f"{table.name} gives times in {listing(unknown)}. Convert them to seconds, or call "
            f"them 'samples' and give their rate as {option('sampling_rate')}."
        )
    if len({TIME_UNITS.get(unit) for unit in units}) > 1:
        raise InputError(
            f"{table.name} states several time units for the {role}: {listing(sorted(units))}. "
            "Give all its times in one, and correct what says otherwise."
        )
    if units.isdisjoint(SAMPLES):
        return TIME_UNITS[units.pop()] if units else None
    if sampling_rate is None:
        raise InputError(
            f"{table.name} holds sample numbers. Give {option('sampling_rate')} in Hz."
        )
    return ticks_per_second(sampling_rate=sampling_rate)


def unit_columns(table: Table) -> list[int]:
    """The columns that hold units of time."""
    found = []
    for k in table.others():
        name = name_and_unit(table.layout.names[k])[0]
        cells = [str(cell).strip() for cell in table.rows[k].iloc[:_SAMPLE_ROWS].dropna()]
        is_clear = "unit" in name or set(cells).isdisjoint(_ALSO_NAMES)
        is_named = re.fullmatch(
            "timeunits?" if "unit" in table.layout.roles else "(time)?units?", name
        )
        if cells and (is_named or (is_clear and all(map(is_unit, cells)))):
            found.append(k)
    return found


def _statements(table: Table) -> Iterator[_Statement]:
    parsed = [name_and_unit(name) for name in table.layout.names]
    yield from ((k, unit) for k, (_, unit) in enumerate(parsed) if unit)
    for k in unit_columns(table):
        subject = re.sub("units?", "", parsed[k][0])  # as in "latency unit"
        others = (j for j, (name, _) in enumerate(parsed) if j != k and name == subject != "")
        about = next(others, None)
        follows_a_measure = k - 1 in table.others() and table.values(k - 1).dtype.kind in "iuf"
        if about is None and not subject and follows_a_measure and "start" in table.layout.roles:
            about = k - 1
        for cell in map(str, table.values(k).dropna().unique()):
            if len(cell) <= 3 and not _NAMES_A_UNIT.search(parsed[k][0]):  # perhaps initials
                role = IGNORE_IN_EPOCHS if "start" in table.layout.roles else IGNORE
                raise InputError(
                    f"{table.name}: the column {table.layout.title(k)!r} holds {cell!r}. If that "
                    "is the unit of the times, head it 'time unit'. If not, give "
                    f"{advice(None, **{role: [table.layout.title(k)]})}."
                )
            yield about, name_and_unit(cell)[1] or cell
    for k in table.others():  # a note beside the table
        cells = table.rows[k].iloc[:_SAMPLE_ROWS].dropna()
        heading = [table.layout.names[k]] if cells.empty else []
        for note in filter(_ALL_TIMES.search, map(str, [*cells, *heading])):
            yield from ((None, unit) for unit in units_in_prose(note))
    for row in table.layout.remarks:
        yield from _in_remark(row, table.layout)


def _in_remark(row: Sequence[str], layout: Layout) -> Iterator[_Statement]:
    """The cells of a header row speak for their own columns, and a title for all times."""
    line = "".join(c + (" " if is_number(c) else ", ") for c in row if c).strip(", ")
    first = next((k for k, name in enumerate(layout.names) if name), 0)
    is_setting = any(map(is_number, row)) or re.fullmatch(r"(?i)(time.?)?units?\W*\w+", line)
    if len(row) == len(layout.names) and any(row[first + 1 :]) and not is_setting:
        for k, cell in enumerate(row):
            units = [name_and_unit(cell)[1] or ""] if is_unit(cell) else units_in_prose(cell)
            yield from ((None if _ALL_TIMES.search(cell) else k, unit) for unit in units)
        return
    for clause in re.split(r"(?i)(?<!and )(?=duration\w* (?:in|are) )", line):
        about = None
        if not re.search("time|start", clause, re.IGNORECASE):
            if _OTHER_QUANTITY.search(clause):
                continue
            if re.search("duration|length", clause, re.IGNORECASE):
                about = layout.roles.get("duration", [-1])[0]
        yield from ((about, unit) for unit in units_in_prose(clause))
