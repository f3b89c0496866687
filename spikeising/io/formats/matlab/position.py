"""The animal's position in MATLAB files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spikeising.errors import InputError
from spikeising.io import mat_file
from spikeising.io.contents import ReadOptions
from spikeising.io.files import parsing
from spikeising.io.formats.matlab import cells
from spikeising.io.formats.position.samples import PositionSamples, chosen_point, wanted_point
from spikeising.io.tables.columns import POINT
from spikeising.spikes.behaviour.signals import Signal

# Where CellExplorer and buzcode keep a path that has been reduced to one axis.
_LINEAR_FIELDS = ("linearized", "lin", "linear")


def matlab_position(path: Path, options: ReadOptions) -> PositionSamples:
    """Read a struct of position by any of three laboratories' conventions, all in seconds."""
    wanted = wanted_point(options) or ""
    variables = mat_file.load_variables(path, wanted.partition("{")[0] or None)
    found: dict[str, PositionSamples | None] = {}
    with parsing(path, "a MATLAB file whose position is an array of numbers"):
        for name, value in variables.items():
            if isinstance(value, Mapping) and (samples := _of_struct(value)):
                found[name] = samples
            elif "." not in name and cells.holds_structs(value):
                days = cells.by_day(path, name, {"data", "fields"})
                found |= {day: _of_epochs(epochs) for day, epochs in days.items()}
    if not (usable := {name: each for name, each in found.items() if each}):
        raise InputError(
            f"{path} has no struct with the fields tvec and data, or timestamps and position, or "
            "data and fields. Save the position as a table of time, x and y."
        )
    return chosen_point(str(path), usable, options)._replace(obeyed=[POINT])


def _of_struct(struct: Mapping[str, Any]) -> PositionSamples | None:
    """The van der Meer laboratory's tsd, or the behaviour of buzcode and CellExplorer."""
    place = struct.get("position")
    if "tvec" in struct and "data" in struct:
        values, times, place = struct["data"], struct["tvec"], {}
    elif "timestamps" in struct and isinstance(place, Mapping):
        times = struct["timestamps"]
        axes = _filled(place, *"xyz") or _filled(place, *_LINEAR_FIELDS)[:1]
        if not axes:
            return None
        if any(np.shape(each) != np.shape(times) for each in axes):
            raise InputError(
                f"The position does not have one value for each of its {np.size(times):,} "
                "timestamps. Save it as a table of time, x and y."
            )
        values = np.column_stack(axes)
    else:
        return None
    units = (mat_file.plain(each.get("units")) for each in (place, struct))
    unit = next((each for each in units if isinstance(each, str)), None)
    return PositionSamples(Signal.of(values, times)._replace(unit=unit))


def _filled(struct: Mapping[str, Any], *names: str) -> list[Any]:
    """Those of the named fields that hold any number."""
    fields = (struct[name] for name in names if name in struct)
    return [each for each in fields if mat_file.is_vector(each) and np.isfinite(each).any()]


def _of_epochs(epochs: list[Mapping[str, Any]]) -> PositionSamples | None:
    """The Frank laboratory's epochs of one day, whose ``fields`` name the columns of ``data``."""
    parts = []
    for epoch in epochs:
        names, data = " ".join(map(str, np.ravel(epoch["fields"]))).split(), epoch["data"]
        if {"time", "x", "y"} <= set(names[: np.shape(data)[-1]]) and np.ndim(data) == 2:
            parts.append(data[:, [names.index(each) for each in ("time", "x", "y")]])
    if not parts:
        return None
    times, *axes = np.concatenate(parts).T
    # The pixels have been converted, unless the scale is missing or was left at one.
    scales = np.hstack([np.ravel(epoch.get("cmperpixel", np.nan)) for epoch in epochs])
    unit = "cm" if scales.size and np.all((scales > 0) & (scales != 1)) else None
    return PositionSamples(Signal.of(np.column_stack(axes), times)._replace(unit=unit))
