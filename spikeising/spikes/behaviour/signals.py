"""Values sampled through time, and the intervals in which they pass a threshold."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._arrays import Bools, Floats
from spikeising.errors import InputError
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.times import as_seconds, duration_in_seconds, is_from, ticks_per_second

# A camera often misses a few frames.
_BRIDGED_SECONDS, _BRIDGED_SAMPLES = 0.5, 3
# Of all steps in time. Parts of a recording may be listed out of order.
_MOST_TURNS = 0.05


class Signal(NamedTuple):
    """Ascending `times` in seconds, `values` of shape (n_times, n_columns), and any stated unit."""

    times: Floats
    values: Floats
    unit: str | None = None

    @classmethod
    def of(cls, given: Any, times: Any = None, time_unit: Any = None) -> "Signal":
        """From an array with its `times`, or from an object that holds its own."""
        if (own := _own_times(given)) is not None and times is not None:
            raise InputError(f"A {type(given).__name__} has its own times. Leave times= out.")
        if own is None and times is None:
            raise InputError(
                "Give times= with the time of each sample; or a pynapple series, a neo signal or "
                "a pandas Series indexed by time. si.read_position reads position from a table."
            )
        seconds = as_seconds(times if own is None else own, ticks_per_second(time_unit) or 1.0)
        values = _by_sample(given, seconds)
        if not np.isfinite(seconds).all():
            raise InputError("Some samples have no time. Leave them out.")
        if is_a_coordinate(seconds):
            raise InputError(
                "The times go back and forth, as a coordinate does. Check which values are the "
                "times, and give the time of each sample."
            )
        order = np.argsort(seconds, kind="stable")
        return cls(seconds[order], values[order], _own_unit(given))

    @property
    def column(self) -> Floats:
        """The values, of which each sample must have one."""
        if (n := self.values.shape[1]) != 1:
            raise InputError(f"The signal has {n} values at each time. Give one of them.")
        return self.values[:, 0]


def intervals_where(
    signal: Any,
    *,
    above: float | None = None,
    below: float | None = None,
    times: Any = None,
    shortest: Any = 0.0,
    bridge: Any = 0.0,
) -> Intervals:
    """Return the intervals in which a signal is above a threshold, below one, or between two.

    Each sample's value holds until halfway to the next sample. Where samples are NaN or missing for
    over half a second and for over three sampling periods, the signal is unknown, and counts as
    neither above nor below.

    Parameters
    ----------
    signal : array_like, pandas.Series, xarray.DataArray, pynapple Tsd or neo signal
    above, below : float, optional
        The thresholds, in the signal's own unit.
    times : array_like, optional
        The time of each sample in seconds, if the signal is a plain array.
    shortest : float, quantity or str
        Leave out intervals that are shorter than this many seconds.
    bridge : float, quantity or str
        Join intervals that are separated by less than this many seconds, before `shortest` is
        applied.

    Examples
    --------
    >>> intervals_where([0, 7, 9, 0, 8], times=[0, 1, 2, 3, 4], above=5)
    Intervals([(0.5, 2.5), (3.5, 4.0)])
    """
    sampled = Signal.of(signal, times)
    limits = [each for each in (above, below) if each is not None]
    if not limits or not all(isinstance(e, int | float | np.number) and e == e for e in limits):
        raise InputError("Give above=, below= or both, as plain numbers in the signal's unit.")
    if above is not None and below is not None and above >= below:
        raise InputError(f"Nothing is both above {above:g} and below {below:g}. Swap them.")
    is_known = ~np.isnan(sampled.column)
    seconds, values = sampled.times[is_known], sampled.column[is_known]
    passes = (above is None or values > above) & (below is None or values < below)
    gap = longest_step(sampled.times)
    known = _held(seconds, np.ones(len(seconds), bool), gap)
    found = _held(seconds, np.asarray(passes), gap)
    dips = Intervals(np.column_stack([found.stops[:-1], found.starts[1:]])).within(known)
    bridged = dips - dips.at_least(duration_in_seconds(bridge))
    return (found | bridged).at_least(duration_in_seconds(shortest))


def is_a_coordinate(times: Floats) -> bool:
    """Whether values go back and forth, and unlike shuffled times have no regular step in order."""
    steps = np.diff(times)
    if min(np.sum(steps < 0), np.sum(steps > 0)) <= max(_MOST_TURNS * np.count_nonzero(steps), 2):
        return False
    in_order = np.diff(np.sort(times))
    return bool(np.mean(np.abs(in_order - np.median(in_order)) < np.median(in_order) / 4) < 0.5)


def are_frame_numbers(times: Floats) -> bool:
    """Whether bare times are whole numbers that count up by one."""
    return usual_step(times) == 1 and not np.any(times % 1)


def longest_step(times: Floats) -> float:
    """The seconds from one sample to the next beyond which there is a gap."""
    return max(_BRIDGED_SECONDS, _BRIDGED_SAMPLES * usual_step(times))


def usual_step(times: Floats) -> float:
    """The median time between distinct samples."""
    steps = np.diff(times)
    return float(np.median(steps[steps > 0])) if steps.any() else 0.0


def _held(times: Floats, passes: Bools, gap: float) -> Intervals:
    half = np.where(np.diff(times) <= gap, (times[:-1] + times[1:]) / 2, np.nan)
    starts, stops = np.fmin(np.r_[np.nan, half], times), np.fmax(np.r_[half, np.nan], times)
    return Intervals(np.column_stack([starts, stops])[passes])


def _own_times(given: Any) -> Any:
    if is_from("pynapple", given):
        return given
    if isinstance(given, xr.DataArray) and "time" in given.coords:
        return given["time"].values
    if isinstance(given, pd.Series | pd.DataFrame) and given.index.dtype.kind == "f":
        return given.index.to_numpy()
    return given.times if is_from("neo", given) else None


def _own_unit(given: Any) -> str | None:
    if isinstance(given, xr.DataArray):
        return given.attrs.get("units")
    stated = str(getattr(given, "dimensionality", "dimensionless"))
    return None if stated == "dimensionless" else stated


def _by_sample(given: Any, times: Floats) -> Floats:
    try:
        values = np.asarray(given).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"A signal must be an array of numbers: {error}.") from None
    if times.size < 2 and len(np.atleast_1d(values)) < 2:
        raise InputError(
            "The signal has fewer than two samples. If it comes from a file, that file is empty or "
            "cut short: copy or export it again."
        )
    if values.ndim == 2 and len(values) != times.size:
        values = values.T
    if times.ndim != 1 or values.ndim not in (1, 2) or len(values) != times.size or times.size < 2:
        raise InputError(
            f"The signal has shape {np.shape(given)} and its times {times.shape}. Give at least "
            "two samples, and one time for each."
        )
    values[np.isinf(values)] = np.nan
    return values.reshape(len(times), -1)
