"""The position series of an NWB file."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from spikeising.errors import InputError, listing, option
from spikeising.io.contents import PositionSamples
from spikeising.io.formats.nwb.units import opened
from spikeising.spikes.behaviour.signals import Signal
from spikeising.spikes.behaviour.tracking import length_unit

# NWB's default unit is metres, and many files keep it for centimetres or pixels.
_LARGEST_METRES = 20.0


def nwb_position(path: Path, wanted: str | None) -> PositionSamples | None:
    """The file's one position: a series, its axes x and y, or its parts in time. None if absent."""
    with opened(path) as file:
        series = _position_series(file)
        if wanted:
            known = listing(sorted(series))
            series = {name: each for name, each in series.items() if wanted in (name, each.name)}
            if not series:
                raise InputError(f"{path} has no position {wanted!r}. It has {known}.")
        signals = {each.name.lower(): _signal(each) for each in series.values()}
        if not signals:
            return None
        if len(signals) < len(series) or (signal := _joined(signals)) is None:
            raise InputError(
                f"{path} has the positions {listing(sorted(series))}. Choose one by its name, with "
                f"{option('position')}."
            )
    extent = np.max(np.fmax.reduce(signal.values) - np.fmin.reduce(signal.values))
    is_doubtful = length_unit(signal.unit) in ("m", "meter") and extent > _LARGEST_METRES
    return PositionSamples(signal._replace(unit=None) if is_doubtful else signal)


def _position_series(file: Any) -> dict[str, Any]:
    from pynwb.behavior import CompassDirection, EyeTracking, SpatialSeries

    return {
        f"{each.parent.name}/{each.name}": each
        for each in file.objects.values()
        if isinstance(each, SpatialSeries)
        and not isinstance(each.parent, CompassDirection | EyeTracking)
        and not str(each.unit).lower().startswith(("rad", "deg"))
    }


def _signal(series: Any) -> Signal:
    """Further columns are height, or a second lamp."""
    signal = Signal.of(series.get_data_in_units(), np.asarray(series.get_timestamps()))
    return Signal(signal.times, signal.values[:, :2], series.unit)


def _joined(signals: dict[str, Signal]) -> Signal | None:
    if {"x", "y"} <= signals.keys() <= {"x", "y", "z"}:
        x, y = signals["x"], signals["y"]
        is_paired = np.array_equal(x.times, y.times) and x.unit == y.unit
        return x._replace(values=np.column_stack([x.column, y.column])) if is_paired else None
    parts = sorted(signals.values(), key=lambda each: each.times[0])
    are_alike = len({(each.values.shape[1], each.unit) for each in parts}) == 1
    if not are_alike or any(a.times[-1] > b.times[0] for a, b in pairwise(parts)):
        return None
    times, values, units = zip(*parts, strict=True)
    return Signal(np.concatenate(times), np.concatenate(values), units[0])
