"""The tables of DeepLabCut, SLEAP and Motive, which follow several points at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.io.contents import ReadOptions
from spikeising.io.formats.position.samples import (
    LEAST_CONFIDENCE,
    PositionSamples,
    chosen_point,
    frame_times,
)
from spikeising.io.tables.columns import POINT
from spikeising.io.tables.layout import SEPARATORS, Layout, split, trimmed
from spikeising.io.tables.table import Table, first_lines, parse
from spikeising.spikes.behaviour.signals import Signal

# The trunk moves with the animal, whereas the head also turns. Other points may be fixed objects.
_BODY_PARTS = (
    "(body|mid)?(cent(er|re|roid)|body)|thorax|trunk|torso",
    r"(mid)?(back|spine)1?",
    "neck|head(cent(er|re))?",
    "nose|snout",
)
# SLEAP's scores are lower than likelihoods, and this is its own threshold for a peak.
_LEAST_SLEAP_SCORE = 0.2
# Of all frames. SLEAP now and then sees one animal twice.
_MOST_DOUBLED = 0.05

Rows = Sequence[list[str]]


def pose_position(path: Path, options: ReadOptions) -> PositionSamples | None:
    """The path of one point in a tracker's table. None if no such tracker wrote the table."""
    with first_lines(str(path), path) as head:
        for separator in SEPARATORS[:-1]:
            rows = [trimmed(split(line, separator)) for line in head]
            for k, row in enumerate(rows):
                names = [cell.lower() for cell in row]
                if names[:1] == ["coords"]:
                    reader = _deeplabcut
                elif "frame_idx" in names and any(name.endswith(".x") for name in names):
                    reader = _sleap
                elif names[:1] == ["frame"] and "format version" in _settings(rows[:k]):
                    reader = _motive
                else:
                    continue
                table = parse(str(path), path, head, Layout(row, {}, separator, k + 1), ())
                if table.rows.empty:
                    raise InputError(f"{path} has a header but no rows.")
                return reader(table, [each for each in rows[:k] if each], options)
    return None


def _deeplabcut(table: Table, above: Rows, options: ReadOptions) -> PositionSamples:
    """Rows above the coordinates name each column's body part, and perhaps its individual."""
    levels = {row[0].lower(): row for row in above if len(row) == len(table.layout.names)}
    if len(levels.get("bodyparts", ())) < 2:
        raise InputError(f"{table.name} lacks DeepLabCut's row 'bodyparts'. Export it again.")
    # DeepLabCut lists fixed objects under the individual "single".
    individuals = levels.get("individuals", [])
    has_several = len(set(individuals[1:]) - {"single"}) > 1
    points: dict[str, dict[str, int]] = defaultdict(dict)
    for k, coordinate in enumerate(table.layout.names[1:], 1):
        owner = f"{individuals[k]} " if has_several else ""
        points[owner + levels["bodyparts"][k]][coordinate.lower()] = k
    columns = chosen_point(table.name, points, options, _BODY_PARTS)
    position = _coordinates(table, columns, "likelihood", LEAST_CONFIDENCE)
    return _by_frame(table, table.numbers(0, "frame"), position, options)


def _sleap(table: Table, above: Rows, options: ReadOptions) -> PositionSamples:
    """A row is one animal in one frame. Tracks that follow each other belong to one animal."""
    titles = {name.lower(): k for k, name in enumerate(table.layout.names)}
    nodes: dict[str, dict[str, int]] = defaultdict(dict)
    for k, name in enumerate(table.layout.names):
        node, _, coordinate = name.rpartition(".")
        if f"{node}.x".lower() in titles:
            nodes[node][coordinate.lower()] = k
    is_doubled = pd.Series(table.numbers(titles["frame_idx"], "frame")).duplicated()
    points = {node: (table, columns) for node, columns in nodes.items()}
    if is_doubled.mean() > _MOST_DOUBLED:
        if "track" not in titles or (tracks := table.values(titles["track"])).nunique() < 2:
            raise InputError(
                f"{table.name} has several animals in one frame, and no tracks to tell them "
                "apart. Run SLEAP's tracking, and export the table again."
            )
        points = {
            f"{track} {node}": (replace(table, rows=rows), columns)
            for track, rows in table.rows.groupby(tracks, observed=True)
            for node, columns in nodes.items()
        }
    table, columns = chosen_point(table.name, points, options, _BODY_PARTS)
    frames = table.numbers(titles["frame_idx"], "frame")
    position = _coordinates(table, columns, "score", _LEAST_SLEAP_SCORE)
    is_single = ~pd.Series(frames).duplicated(keep=False).to_numpy()
    return _by_frame(table, frames[is_single], position[is_single], options)


def _motive(table: Table, above: Rows, options: ReadOptions) -> PositionSamples:
    """Rows above the axes give each column's type and name, and last of all what it measures."""
    width = len(table.layout.names)
    rows = [[*row, *[""] * width][:width] for row in above]
    levels = {row[1].lower(): row for row in rows if width > 1}
    if not {"type", "name"} <= levels.keys():
        raise InputError(f"{table.name} lacks Motive's rows 'Type' and 'Name'. Export it again.")
    bodies: dict[str, dict[str, int]] = defaultdict(dict)
    markers: dict[str, dict[str, int]] = defaultdict(dict)
    for k, axis in enumerate(table.layout.names):
        if rows[-1][k].lower() == "position":
            kind = bodies if levels["type"][k].lower() == "rigid body" else markers
            kind[levels["name"][k]].setdefault(axis.lower(), k)
    if not (bodies or markers):
        raise InputError(f"{table.name} has no positions. Export them from Motive too.")
    points = bodies if bodies and POINT not in (options.columns or ()) else markers | bodies
    position = _coordinates(table, chosen_point(table.name, points, options))
    signal = Signal.of(position, table.numbers(1, "time"))
    unit = _settings(above).get("length units")
    return PositionSamples(signal._replace(unit=unit), obeyed=[POINT])


def _settings(rows: Rows) -> dict[str, str]:
    """The names and values that alternate in the first line of Motive's table."""
    line = next((row for row in rows if row and row[0].lower() == "format version"), [])
    return {name.lower(): value for name, value in zip(line[::2], line[1::2], strict=False)}


def _coordinates(
    table: Table, columns: dict[str, int], confidence: str = "", least: float = 0.0
) -> Floats:
    """One point's axes, which are NaN where the tracker's confidence is below the `least`."""
    if "x" not in columns:
        raise InputError(f"{table.name} has no x for the chosen point. Export the table again.")
    axes = [table.with_gaps(columns[axis], axis) for axis in "xyz" if axis in columns]
    position = np.column_stack(axes)
    if confidence in columns:
        position[table.with_gaps(columns[confidence], confidence) < least] = np.nan
    return position


def _by_frame(
    table: Table, frames: Floats, position: Floats, options: ReadOptions
) -> PositionSamples:
    times = frame_times(frames, f"{table.name} counts frames, and has no times.", options)
    return PositionSamples(Signal.of(position, times), obeyed=["frame_rate", POINT])
