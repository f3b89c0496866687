"""Where the animal was, and when it ran."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter1d

from spikeising._arrays import Bools, Floats, read_only
from spikeising.errors import InputError, option
from spikeising.spikes.behaviour.signals import Signal, intervals_where, longest_step, usual_step
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.times import has_unit

# In cm/s. Speeds between the two are neither, so that stops and starts do not mix them.
RUNNING_SPEED, STILL_SPEED = 10.0, 4.0
SHORTEST_BOUT = 1.0
_LONGEST_DIP = 0.5
_SMOOTHING_SECONDS = 0.25
_STEPS_PER_SMOOTHING = 5
# Of the smoothing's weight. With less, too little was tracked to give a speed.
_LEAST_TRACKED = 0.25
_SLOWEST_SAMPLING = 2.0
_CM_PER_UNIT = {
    name: cm
    for names, cm in [("cm centimeter", 1.0), ("mm millimeter", 0.1), ("m meter", 100.0)]
    for name in names.split()
}
_NO_LENGTHS = ("px", "pixel")
# What stands in for an unknown unit: the arena's size in cm, or the fastest speeds in cm/s.
_USUAL_EXTENT, _USUAL_TOP_SPEED = 200.0, 60.0
# In cm and cm/s. No rodent moves this far this fast.
_JUMP_LENGTH, _JUMP_SPEED = 20.0, 400.0
_MOST_STRAYS = 0.5
_SMALLEST_ARENA = 5.0
_LEAST_SHARED = 0.005


@dataclass(frozen=True, eq=False)
class Tracking:
    """The animal's position and speed. `Recording.with_position` and `read_position` make it.

    Attributes
    ----------
    times : ndarray, shape (n,)
        In seconds.
    position : ndarray, shape (n, n_axes)
        NaN where tracking was lost. It has no columns if only the speed is known.
    speed : ndarray, shape (n,)
        In the position's unit per second.
    unit : {"cm", None}
        None for pixels, or a unit that was not stated.
    """

    times: Floats
    position: Floats
    speed: Floats
    unit: str | None = None

    @classmethod
    def of_position(cls, signal: Signal, unit: Any = None) -> "Tracking":
        """With the speed that the position shows."""
        if signal.values.shape[1] > 3:
            raise InputError(
                f"The position has {signal.values.shape[1]} values at each time. Give x and y of "
                "one point on the animal."
            )
        has_times = signal.values.shape[1] == 3 and np.array_equal(
            signal.values[:, 0], signal.times
        )
        if has_times or "/" in (signal.unit or ""):
            raise InputError(
                "This is no position: it holds a speed, or the times themselves. Give the "
                "coordinates alone, or a speed to rec.with_speed."
            )
        cm = _cm_per_unit(signal, unit)
        times, position = signal.times, signal.values * (cm or 1)
        _require_samples(times, _is_known(position), "position")
        if cm and (extent := _extent(position)) < _SMALLEST_ARENA:
            raise InputError(f"The position spans only {extent:.2g} cm. Check its unit of length.")
        per_cm = 1.0 if cm else _extent(position) / _USUAL_EXTENT
        position[_is_lost(times, position, per_cm)] = np.nan
        speed = _speed(times, position, per_cm)
        return cls(read_only(times), read_only(position), read_only(speed), "cm" if cm else None)

    @classmethod
    def of_speed(cls, signal: Signal, unit: Any = None) -> "Tracking":
        """Of a treadmill or a wheel, which may turn either way."""
        cm, is_known = _cm_per_unit(signal, unit), ~np.isnan(signal.column)
        _require_samples(signal.times, is_known, "speed")
        times, speed = read_only(signal.times), read_only(np.abs(signal.column) * (cm or 1))
        return cls(times, read_only(np.zeros((len(times), 0))), speed, "cm" if cm else None)

    @property
    def has_position(self) -> bool:
        """Whether more than the speed is known."""
        return bool(self.position.shape[1])

    @property
    def tracked(self) -> Intervals:
        """When the speed is known."""
        return intervals_where(self.speed, times=self.times, below=np.inf)

    @property
    def thresholds(self) -> tuple[float, float]:
        """The default speeds above which the animal runs, and below which it is still."""
        if self.unit:
            per_cm = 1.0
        elif self.has_position:
            per_cm = _extent(self.position) / _USUAL_EXTENT
        else:
            per_cm = float(np.nanquantile(self.speed, 0.99)) / _USUAL_TOP_SPEED
        return RUNNING_SPEED * per_cm, STILL_SPEED * per_cm

    @property
    def rule(self) -> str:
        """The default thresholds, in words."""
        (fast, slow), unit = (
            self.thresholds,
            "cm/s" if self.unit else "of the tracking's units per s",
        )
        return f"Running is above {fast:.3g} and stillness below {slow:.3g} {unit}."

    def running(self, speed: Any = None, shortest: Any = SHORTEST_BOUT) -> Intervals:
        """See `Recording.running`."""
        above = self.thresholds[0] if speed is None else self._as_speed(speed)
        return intervals_where(
            self.speed, times=self.times, above=above, shortest=shortest, bridge=_LONGEST_DIP
        )

    def still(self, speed: Any = None, shortest: Any = SHORTEST_BOUT) -> Intervals:
        """See `Recording.still`."""
        below = self.thresholds[1] if speed is None else self._as_speed(speed)
        return intervals_where(self.speed, times=self.times, below=below, shortest=shortest)

    def at(self, times: Floats) -> Floats:
        """The position at some times, shape (n, n_axes); NaN where it was not tracked."""
        is_known = _is_known(self.position)
        found = np.full((len(times), self.position.shape[1]), np.nan)
        for k, column in enumerate(self.position[is_known].T):
            found[:, k] = np.interp(times, self.times[is_known], column)
        found[~self.tracked.contains(times)] = np.nan
        return found

    def require_clock_of(self, spikes: Intervals) -> None:
        """Refuse tracking that hardly meets the span of the spikes."""
        start, stop = self.times[[0, -1]]
        shared = (spikes & (start, stop)).duration
        if spikes and shared < _LEAST_SHARED * max(spikes.duration, stop - start):
            raise InputError(
                f"The tracking runs from {start:g} to {stop:g} s, and the spikes from "
                f"{spikes.starts[0]:g} to {spikes.stops[-1]:g} s. Check that they share one clock "
                "and time unit."
            )

    def to_xarray(self) -> xr.Dataset:
        """The ``position`` by ``time`` and ``axis``, and the ``speed``."""
        units = ({"units": f"cm{per}"} if self.unit else {} for per in ("", "/s"))
        return xr.Dataset(
            {
                "position": (("time", "axis"), self.position, next(units)),
                "speed": ("time", self.speed, next(units)),
            },
            {"time": self.times, "axis": list("xyz"[: self.position.shape[1]])},
        )

    def _as_speed(self, speed: Any) -> Any:
        if not has_unit(speed):
            return speed
        if not self.unit:
            raise InputError("The tracking's unit is unknown. Give the speed as a bare number.")
        return float(speed.rescale("cm/s"))

    def __str__(self) -> str:
        return (
            f"{'Position' if self.has_position else 'Speed'}: {len(self.times):,} samples, tracked "
            f"for {self.tracked.duration:,.0f} s. The animal runs for "
            f"{self.running().duration:,.0f} s and is still for {self.still().duration:,.0f} s. "
            f"{self.rule}"
        )

    def __repr__(self) -> str:
        return f"<Tracking: {len(self.times):,} samples, in {self.unit or 'an unknown unit'}>"


def length_unit(text: Any) -> str | None:
    """The unit of length that a text such as "Meters" or "cm/s" names, if it does."""
    name = re.sub(r"(/| per ).*", "", str(getattr(text, "dimensionality", text)).lower()).strip()
    name = re.sub(r"(?<=...)s$", "", name).replace("metre", "meter")
    return name if name in (*_CM_PER_UNIT, *_NO_LENGTHS) else None


def _cm_per_unit(signal: Signal, given: Any) -> float | None:
    """None if the unit is unknown."""
    if given is not None and length_unit(given) is None:
        raise InputError(f"Unknown unit of length {given!r}. Use 'cm', 'mm', 'm' or 'pixels'.")
    return _CM_PER_UNIT.get(length_unit(given or signal.unit) or "")


def _require_samples(times: Floats, is_known: Bools, what: str) -> None:
    if len(np.unique(times[is_known])) < 2:
        raise InputError(f"The {what} is known at fewer than two times. Check the tracking.")
    if (step := usual_step(times)) > _SLOWEST_SAMPLING:
        raise InputError(
            f"The {what} has a sample every {step:g} s, too few to tell running from stillness. "
            f"Check its time unit: head a column 'time (ms)', or give {option('time_unit')}."
        )


def _is_known(position: Floats) -> Bools:
    return np.asarray(~np.isnan(position).any(axis=1))


def _extent(position: Floats) -> float:
    """The longest side of the arena, without stray samples."""
    return float(np.ptp(np.nanquantile(position, [0.001, 0.999], axis=0), axis=0).max())


def _jumps(times: Floats, position: Floats, per_cm: float) -> Bools:
    """Whether each step is a fault of tracking, or a teleport in virtual reality."""
    cm = np.linalg.norm(np.diff(position, axis=0), axis=1)
    return np.asarray(cm > per_cm * np.maximum(_JUMP_LENGTH, _JUMP_SPEED * np.diff(times)))


def _is_lost(times: Floats, position: Floats, per_cm: float) -> Bools:
    """NaN; or between jumps and frozen, as when a tracker writes (0, 0); or else brief."""
    is_lost = ~_is_known(position)
    for shortest in (0.0, longest_step(times)):
        kept, places = times[~is_lost], position[~is_lost]
        if len(kept) < 2 or not (jumps := _jumps(kept, places, per_cm)).any():
            break
        first = np.r_[0, np.flatnonzero(jumps) + 1]
        last = np.r_[first[1:], len(kept)] - 1
        moves = np.r_[0, np.cumsum(np.diff(places, axis=0).any(axis=1))]
        is_stray = (kept[last] - kept[first] < shortest) | (moves[last] == moves[first])
        is_lost[~is_lost] = np.repeat(is_stray, last - first + 1)
    strays = position[is_lost & _is_known(position)]
    if (
        len(np.unique(strays, axis=0))
        > _MOST_STRAYS * len(np.unique(position[~is_lost], axis=0)) + 2
    ):
        raise InputError(
            "The position jumps about too much to be a path. Give one point on one animal in one "
            "session, and check which values are the times, and the units of time and length."
        )
    return np.asarray(is_lost)


def _speed(times: Floats, position: Floats, per_cm: float) -> Floats:
    """The length of the smoothed velocity, so that jitter and head turns cancel."""
    is_known, speed = _is_known(position), np.full(len(times), np.nan)
    _require_samples(times, is_known, "position")
    steps, moves = np.diff(times[is_known]), np.diff(position[is_known], axis=0)
    counts = (steps <= longest_step(times)) & ~_jumps(times[is_known], position[is_known], per_cm)
    # A clock that skips most of each gap keeps the grid short.
    clock = np.r_[0, np.cumsum(np.where(counts, steps, np.minimum(steps, 8 * _SMOOTHING_SECONDS)))]
    width = _SMOOTHING_SECONDS / _STEPS_PER_SMOOTHING
    edges = np.arange(0, clock[-1] + width, width)

    def smoothed(amounts: Floats) -> Floats:
        by_step = np.diff(np.interp(edges, clock, np.r_[0, np.cumsum(amounts * counts)]))
        local = gaussian_filter1d(by_step, _STEPS_PER_SMOOTHING, mode="constant")
        return np.asarray(np.interp(clock, edges[:-1] + width / 2, local))

    seconds = smoothed(steps)
    distance = np.linalg.norm([smoothed(each) for each in moves.T], axis=0)
    speed[is_known] = distance / np.where(seconds >= _LEAST_TRACKED * width, seconds, np.nan)
    return speed
