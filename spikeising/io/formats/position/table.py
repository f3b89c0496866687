"""Tables with one row per sample of the animal's position, or of its speed."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.errors import InputError, listing, option
from spikeising.io.contents import ReadOptions
from spikeising.io.formats.position.samples import LEAST_CONFIDENCE, PositionSamples, frame_times
from spikeising.io.tables.columns import POSITION_ROLES, POSITION_TIME, advice, checked_columns
from spikeising.io.tables.layout import Schema
from spikeising.io.tables.stated_units import stated_ticks
from spikeising.io.tables.table import Table, read_table
from spikeising.spikes.behaviour.lengths import length_unit
from spikeising.spikes.behaviour.signals import Signal, are_frame_numbers, is_a_coordinate
from spikeising.spikes.times import ticks_per_second

_LENGTH = "(in)?([ckmuμ]?m|px|pixels?|(centi|milli)?met(er|re)s?|inch(es)?|ft|au)?"
_POINT = r"(pos|position|loc|location|coord|coordinate|head|body|item\d|cent(er|re|roid)){0,2}"
_AXIS = _POINT + "{}1?" + _POINT + _LENGTH
_SCHEMA = Schema(
    names={
        POSITION_TIME: "times? t timestamps? ts (frame|recording)time trialtime",
        "frame": "frames?",
        "x": _AXIS.replace("{}", "x") + f" (linear(i[sz]ed)?|lin)?(pos|position){_LENGTH}",
        "y": _AXIS.replace("{}", "y"),
        "z": _AXIS.replace("{}", "z"),
        "speed": f"(running|wheel|treadmill)?(speed|velocity){_LENGTH}(pe?r?)?(s|sec|min|h)?",
        "confidence": "likelihood confidence",
    },
    required=[
        {POSITION_TIME, "x"},
        {POSITION_TIME, "speed"},
        {"frame", "x"},
        {"frame", "speed"},
        {"x", "y"},
    ],
    text_roles=set(),
    bare_widths=dict.fromkeys(range(2, 13), 0),
    example="time (s),x (cm),y (cm)",
    measures={"frame", "x", "y", "speed"},
)
_AXES = "xyz"
# The scores of some trackers exceed one a little.
_MOST_CONFIDENCE = 2.0
_FULL_TURNS = (2 * np.pi, 360.0)
_NAMES_THE_UNIT = re.compile(r"(?i)(?:length|position|distance|spatial|speed)[ _]?units?")
_SUBJECTS = {"position": "position|coordinate", "speed": "speed|velocity"}
_SIZE_OF_APPARATUS = re.compile(r"(?i)diameter|radius|width|height|size|\d ?[(\[][cm]?m\b")
# As in "speed_cm_per_frame", which is no speed in cm per second.
_PER = re.compile(r"(?i)per|frames?|samples?|bins?")
# As in "xmm" and "speed_kmh". A lone "m" after an axis may as well stand for a mean.
_JOINED_UNIT = re.compile(
    r"(?:[xyz]|.*speed|.*velocity)(?:in)?([ckm]m|m(?=p))(?:(?:pe?r?)?(s|sec|min|h))?"
)
_UNIT = r"[^\W\d_]+(?:(?:/| per )\w+)?"

_OF_A_SPEED = re.compile(rf"(?i)\b(speed|velocity)s?([ _]?units?)?\W+(is |are )?(in )?{_UNIT}")


def table_position(source: Path | pd.DataFrame, options: ReadOptions) -> PositionSamples:
    """The position and the speed, as far as the table has them. Empty cells are gaps."""
    chosen = checked_columns(options.columns, POSITION_ROLES)
    table = read_table(source, _SCHEMA, chosen)
    if not any(table.layout.names):
        roles = table.layout.roles if chosen else _roles_by_content(table, options)
        table = replace(table, layout=replace(table.layout, roles=roles))
    columns = {role: found[0] for role, found in table.layout.roles.items()}
    if not columns.keys() & {"x", "speed"}:
        raise _name_the_columns(table, "has no header", options)
    times, obeyed = _times(table, columns, options)
    position = speed = None
    if "x" in columns:
        _require_every_axis(table, columns, options)
        position = _path(table, columns, times)
    measured = table.with_gaps(columns["speed"], "speed") if "speed" in columns else np.nan
    if not np.isnan(measured).all():
        # Beside a position, a unit that names no quantity may be that of the position alone.
        unit = _unit(table, columns["speed"]) or _unit_in_title(table, "speed", not position)
        speed = Signal.of(measured, times)._replace(unit=unit)
    elif position is None:
        raise InputError(f"{table.name} has no speed in any row. Check the tracking.")
    return PositionSamples(position, speed, [*obeyed, *POSITION_ROLES])


def _times(
    table: Table, columns: Mapping[str, int], options: ReadOptions
) -> tuple[Floats, list[str]]:
    """Each row's time in seconds, and the options that it depends on."""
    if POSITION_TIME in columns:
        numbers = table.numbers(columns[POSITION_TIME], "time").astype(float)
        stated = stated_ticks(table, POSITION_TIME, options.sampling_rate)
        if stated and not (stated == 1 and options.frame_rate and are_frame_numbers(numbers)):
            are_samples = stated == ticks_per_second(sampling_rate=options.sampling_rate)
            return numbers / stated, ["sampling_rate"] if are_samples else []
        if not are_frame_numbers(numbers):
            return numbers / (ticks_per_second(options.time_unit) or 1.0), ["time_unit"]
        problem = f"The times in {table.name} count up by one, so they seem to be frame numbers."
    elif "frame" in columns:
        numbers = table.numbers(columns["frame"], "frame").astype(float)
        problem = f"{table.name} counts frames, and has no column that is headed as times."
    else:
        # An empty row may stand for a frame, so the rows are counted with those between them.
        numbers = (table.rows.index - table.rows.index[0]).to_numpy(float)
        problem = f"{table.name} has no times, so its rows seem to be frames."
    if POSITION_TIME not in columns and table.others():
        naming = advice(options.columns, **{POSITION_TIME: ["NAME"]})
        problem += f" If a column does hold times, name it with {naming}."
    return frame_times(numbers, problem, options), ["frame_rate"]


def _path(table: Table, columns: Mapping[str, int], times: Floats) -> Signal:
    """The axes that hold any value, without the samples in which the tracker had no confidence."""
    axes = {axis: table.with_gaps(columns[axis], axis) for axis in _AXES if axis in columns}
    axes = {axis: each for axis, each in axes.items() if axis == "x" or not np.isnan(each).all()}
    values = np.column_stack(list(axes.values()))
    if "confidence" in columns:
        confidence = table.with_gaps(columns["confidence"], "confidence")
        if (is_large := confidence > _MOST_CONFIDENCE).any():
            raise InputError(
                f"{table.place(is_large)}: the confidence is {confidence[is_large][0]:g}, but it "
                "must lie between 0 and 1. If that column is in per cent, divide it by 100."
            )
        values[confidence < LEAST_CONFIDENCE] = np.nan
    units = [unit for axis in axes if (unit := _unit(table, columns[axis]))]
    if len({length_unit(unit) or unit for unit in units}) > 1:
        raise InputError(f"{table.name} gives its axes in different units. Give them in one.")
    return Signal.of(values, times)._replace(
        unit=units[0] if units else _unit_in_title(table, "position", True)
    )


def _roles_by_content(table: Table, options: ReadOptions) -> dict[str, list[int]]:
    """Without a header, the columns are time, x, y and heading, or else x and y of each frame."""
    n_columns = len(table.layout.names)
    first, last = (table.with_gaps(k, "value") for k in (0, n_columns - 1))
    order = [POSITION_TIME, "x", "y"]
    if is_a_coordinate(first[~np.isnan(first)]):
        if n_columns > 2:
            raise _name_the_columns(table, "has no header, and does not begin with times", options)
        order = ["x", "y"]
    elif n_columns > 4 or (n_columns == 4 and not _is_heading(last)):
        raise _name_the_columns(table, f"has {n_columns} columns and no header", options)
    return {role: [k] for k, role in enumerate(order[:n_columns])}


def _is_heading(values: Floats) -> bool:
    """Whether values fill a circle and wrap round it, which no third axis would do."""
    values = values[~np.isnan(values)]
    widest_step = np.abs(np.diff(values)).max(initial=0)
    return any(0.9 * turn < widest_step <= np.ptp(values) < 1.01 * turn for turn in _FULL_TURNS)


def _require_every_axis(table: Table, columns: Mapping[str, int], options: ReadOptions) -> None:
    """Refuse to take x alone while a column with an unknown name seems to hold y."""
    is_chosen = "x" in checked_columns(options.columns)
    if not is_chosen and "y" not in columns:
        names = (table.layout.names[k] for k in table.others())
        if any("y" in _spaced(name).lower().split() for name in names):
            raise _name_the_columns(table, "has an x, and a y with an unusual name", options)


def _name_the_columns(table: Table, problem: str, options: ReadOptions) -> InputError:
    titles = [table.layout.title(k) for k in range(len(table.layout.names))]
    roles = {role: ["NAME"] for role in (POSITION_TIME, "x", "y")}
    return InputError(
        f"{table.name} {problem}. Its columns are called {listing(titles, 20)}. Say which is "
        f"which with {advice(None, **roles)}. If the rows are frames, leave the time out and give "
        f"{option('frame_rate')}."
    )


def _unit(table: Table, column: int) -> str | None:
    """The unit that a row of units or the column's name states, whether or not it is known."""
    layout = table.layout
    for row in layout.remarks:
        is_units = len(row) == len(layout.names) and not any(map(_NAMES_THE_UNIT.search, row))
        if is_units and any(map(_is_known_unit, row)) and (cell := row[column].strip("()[] ")):
            return cell
    if bracketed := re.search(r"[(\[](?:in )?([^)\]]+)", layout.names[column]):
        return bracketed[1]
    words = _spaced(layout.names[column]).split()
    for k in range(1, len(words)):
        # As in "x_cm", "speed_cm_per_min" and "speed_cm_s".
        for text in (" ".join(words[k:]), "/".join(words[k:]), words[k]):
            if _is_known_unit(text) and (text != "in" or k == len(words) - 1):
                is_cut = text == words[k] and _PER.fullmatch("".join(words[k + 1 : k + 2]))
                return " ".join(words[k:]) if is_cut else text
    if joined := _JOINED_UNIT.fullmatch("".join(words).lower()):
        return "/".join(filter(None, joined.groups()))
    return None


def _unit_in_title(table: Table, quantity: str, takes_any: bool) -> str | None:
    """The unit of the "position" or the "speed" above the header, as in "Position in mm".

    With `takes_any`, a unit counts too if it is not said to be of something else.
    """
    lines = [", ".join(filter(None, row)) for row in table.layout.remarks]
    subject = rf"(?i)\b(?:{_SUBJECTS[quantity]})s?"
    for line in lines:
        if named := re.search(rf"{subject}[ _]?units?\W+(?:is |are |in )?({_UNIT})", line):
            return named[1]
    for line in lines:
        for mention in re.findall(rf"{subject}(?: is| are)?(?: in | ?[(\[])({_UNIT})", line):
            if mention != "M" and (_is_known_unit(mention) or "/" in mention):
                return str(mention)
    for whole in lines if takes_any else ():
        # A speed alone may take the unit of a position, but a position never that of a speed.
        line = _OF_A_SPEED.sub("", whole) if quantity == "position" else whole
        if named := re.search(rf"{_NAMES_THE_UNIT.pattern}\W+(?:is |are |in )?({_UNIT})", line):
            return named[1]
        if _SIZE_OF_APPARATUS.search(line):
            continue
        # A capital M is more often an animal's sex than a metre.
        for mention in re.findall(rf"(?i)(?:\bin |[(\[]|\bunits?\W+)(?=({_UNIT}))", line):
            if _is_known_unit(mention) and mention not in ("in", "M"):
                return str(mention)
    return None


def _is_known_unit(text: str) -> bool:
    unit = length_unit(text.strip("()[] "))
    return unit is not None and (unit.cm is not None or text.lower().startswith(("px", "pix")))


def _spaced(name: str) -> str:
    """A name with its words apart, as "head x cm" for "headX_cm"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name)
