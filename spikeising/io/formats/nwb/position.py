"""The position series of an NWB file."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from spikeising.errors import InputError, listing
from spikeising.io.contents import ReadOptions
from spikeising.io.formats.nwb.units import opened
from spikeising.io.formats.position.samples import (
    LEAST_CONFIDENCE,
    PositionSamples,
    best_lamp,
    frame_times,
    wanted_point,
)
from spikeising.io.tables.columns import POINT, advice
from spikeising.spikes.behaviour.lengths import length_unit
from spikeising.spikes.behaviour.signals import Signal, are_frame_numbers
from spikeising.spikes.behaviour.speed import is_known
from spikeising.spikes.behaviour.tracking import SLOWEST_SAMPLING

# NWB's default unit is metres, and many files keep it for centimetres or pixels.
_LARGEST_METRES = 20.0
_LAMP = re.compile(r"(?<![a-z])(led|lamp)[ _]?\d+", re.IGNORECASE)


def nwb_position(path: Path, options: ReadOptions) -> PositionSamples | None:
    """The file's one path, or the one that is named. None if the file has no position.

    A path may be kept as one series, as one series for each axis, or as one for each part of the
    session. Of several lamps on the animal's head, the one that was seen most often is taken.
    """
    wanted = wanted_point(options)
    with opened(path) as file:
        series = _position_series(file)
        known = listing(sorted(series), 20)
        if wanted:
            series = _named(series, wanted) or _named(_time_series(file), wanted)
            if not series:
                raise InputError(f"{path} has no position {wanted!r}. It has {known}.")
        if not series:
            return None
        signals = {name: _signal(path, each, options) for name, each in series.items()}
        has_rate = all(each.timestamps is None or _counts_frames(each) for each in series.values())
    lamps: dict[str, dict[str, Signal]] = {}
    for name, signal in signals.items():
        lamp = _LAMP.search(name)
        lamps.setdefault(lamp[0] if lamp else "", {})[name] = signal
    paths = [found for each in lamps.values() if (found := _joined(each))]
    if len(paths) < len(lamps) or (len(lamps) > 1 and "" in lamps):
        example = advice(None, **{POINT: [min(series).rpartition("/")[2]]})
        raise InputError(
            f"{path} has the positions {listing(sorted(series), 20)}. Choose one by its name, or "
            f"the parts of one path by the beginning that their names share, as in {example}."
        )
    signal = max(paths, key=lambda each: int(is_known(each.values).sum()))
    obeyed = [POINT, "frame_rate"] if has_rate else [POINT]
    unit = length_unit(signal.unit or "")
    if (unit and unit.per_seconds) or re.search("speed|velocity", wanted or "", re.IGNORECASE):
        return PositionSamples(None, signal, obeyed)
    extent = np.max(np.fmax.reduce(signal.values) - np.fmin.reduce(signal.values))
    is_doubtful = unit == length_unit("m") and extent > _LARGEST_METRES
    return PositionSamples(signal._replace(unit=None) if is_doubtful else signal, None, obeyed)


def _time_series(file: Any) -> dict[str, Any]:
    from pynwb import TimeSeries

    found = (each for each in file.objects.values() if isinstance(each, TimeSeries))
    return {f"{each.parent.name}/{each.name}": each for each in found}


def _position_series(file: Any) -> dict[str, Any]:
    from pynwb.behavior import CompassDirection, EyeTracking, SpatialSeries

    return {
        name: each
        for name, each in _time_series(file).items()
        if isinstance(each, SpatialSeries)
        and not isinstance(each.parent, CompassDirection | EyeTracking)
        and not str(each.unit).lower().startswith(("rad", "deg"))
    }


def _named(series: dict[str, Any], wanted: str) -> dict[str, Any]:
    """The series with this name, or else those whose names begin with it as a whole word."""
    for ending in ("", r"[\W_].*"):
        pattern = rf"([^/]*/)?{re.escape(wanted)}{ending}"
        if found := {name: each for name, each in series.items() if re.fullmatch(pattern, name)}:
            return found
    return {}


def _signal(path: Path, series: Any, options: ReadOptions) -> Signal:
    """One series in its stated unit. Four or more columns are the x and y of several lamps."""
    values = np.asarray(series.data, float)
    # Converters mark a scale that they do not know with NaN, zero or −1.
    has_scale = series.conversion not in (0, -1) and np.isfinite(series.conversion)
    if has_scale:
        values = values * series.conversion + series.offset
    if (confidence := getattr(series, "confidence", None)) is not None:
        values[np.asarray(confidence) < LEAST_CONFIDENCE] = np.nan
    if series.timestamps is None and (options.frame_rate or series.rate < 1 / SLOWEST_SAMPLING):
        problem = (
            f"In {path}, {series.name!r} states a rate of {series.rate:.3g} frames per second, "
            "which may be the time from one frame to the next instead."
        )
        times = series.starting_time + frame_times(np.arange(len(values)) * 1.0, problem, options)
    elif _counts_frames(series):
        problem = f"In {path}, the times of {series.name!r} count up by one, as frame numbers do."
        times = frame_times(np.asarray(series.timestamps), problem, options)
    else:
        times = np.asarray(series.get_timestamps())
    signal = Signal.of(values, times)
    values = best_lamp(signal.values) if signal.values.shape[1] > 3 else signal.values
    return Signal(signal.times, values, series.unit if has_scale else None)


def _counts_frames(series: Any) -> bool:
    return series.timestamps is not None and are_frame_numbers(np.asarray(series.timestamps))


def _joined(signals: dict[str, Signal]) -> Signal | None:
    """The one path whose axes or whose parts in time these series are, if they are."""
    axes = {name.rpartition("/")[2].lower(): each for name, each in signals.items()}
    if 1 < len(axes) == len(signals) and axes.keys() <= {"x", "y", "z"}:
        first, *_ = ordered = [axes[name] for name in sorted(axes)]
        if all(np.array_equal(first.times, e.times) and first.unit == e.unit for e in ordered):
            return first._replace(values=np.column_stack([each.column for each in ordered]))
        return None
    parts = sorted(signals.values(), key=lambda each: each.times[0])
    are_alike = len({(each.values.shape[1], each.unit) for each in parts}) == 1
    if not are_alike or any(a.times[-1] > b.times[0] for a, b in pairwise(parts)):
        return None
    times, values, units = zip(*parts, strict=True)
    return Signal(np.concatenate(times), np.concatenate(values), units[0])
