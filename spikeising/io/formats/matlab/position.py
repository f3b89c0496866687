"""The animal's position in MATLAB files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spikeising.errors import InputError, listing
from spikeising.io import mat_file
from spikeising.io.contents import PositionSamples
from spikeising.spikes.behaviour.signals import Signal


def matlab_position(path: Path, wanted: str | None) -> PositionSamples:
    """Read the van der Meer laboratory's tsd, or buzcode's and CellExplorer's behaviour."""
    variables = mat_file.load_variables(path, wanted)
    found = {
        name: signal
        for name, struct in variables.items()
        if wanted in (None, name) and isinstance(struct, Mapping) and (signal := _signal(struct))
    }
    if len(found) > 1:
        raise InputError(
            f"{path} has the positions {listing(found)}. Choose one with "
            "si.read_position(path, variable=...), or save it alone."
        )
    if not found:
        raise InputError(
            f"{path} has no struct with the fields tvec and data, or timestamps and position.x. "
            "Save the position as a table of time, x and y."
        )
    return PositionSamples(found.popitem()[1])


def _signal(struct: Mapping[str, Any]) -> Signal | None:
    """Both conventions count in seconds."""
    place = struct.get("position")
    if "tvec" in struct and "data" in struct:
        values, times, place = struct["data"], struct["tvec"], {}
    elif "timestamps" in struct and isinstance(place, Mapping) and "x" in place:
        axes = [place[axis] for axis in "xy" if np.size(place.get(axis, ()))]
        values, times = np.column_stack(axes), struct["timestamps"]
    else:
        return None
    unit = mat_file.plain(place.get("units", struct.get("units")))
    return Signal.of(values, times)._replace(unit=unit if isinstance(unit, str) else None)
