"""The position series of an NWB file."""

import re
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
        if wanted and (speed := _speed_series(file, wanted)) is not None:
            return PositionSamples(_signal(speed), is_speed=True)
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


def _speed_series(file: Any, name: str) -> Any:
    from pynwb import TimeSeries

    named = [e for e in file.objects.values() if isinstance(e, TimeSeries) and e.name == name]
    return named[0] if len(named) == 1 and re.search("speed|velocity", name, re.I) else None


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
    """With over three columns, the first two are one lamp's."""
    signal = Signal.of(series.get_data_in_units(), np.asarray(series.get_timestamps()))
    return Signal(
        signal.times, signal.values[:, : 3 if signal.values.shape[1] == 3 else 2], series.unit
    )


def _joined(signals: dict[str, Signal]) -> Signal | None:
    if {"x", "y"} <= signals.keys() <= {"x", "y", "z"}:
        x, *_ = axes = [signals[name] for name in sorted(signals)]
        is_paired = all(np.array_equal(x.times, e.times) and x.unit == e.unit for e in axes)
        return x._replace(values=np.column_stack([e.column for e in axes])) if is_paired else None
    parts = sorted(signals.values(), key=lambda each: each.times[0])
    are_alike = len({(each.values.shape[1], each.unit) for each in parts}) == 1
    if not are_alike or any(a.times[-1] > b.times[0] for a, b in pairwise(parts)):
        return None
    times, values, units = zip(*parts, strict=True)
    return Signal(np.concatenate(times), np.concatenate(values), units[0])
