"""Where the animal was, and when it ran."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from spikeising._arrays import Bools, Floats, read_only
from spikeising.errors import InputError, option
from spikeising.spikes.behaviour.lengths import chosen_unit, how_to_give_the_unit
from spikeising.spikes.behaviour.lost import is_frozen, is_stray
from spikeising.spikes.behaviour.signals import (
    Signal,
    are_frame_numbers,
    intervals_where,
    usual_step,
)
from spikeising.spikes.behaviour.speed import extents, is_known, speed_of_path, speed_of_wheel
from spikeising.spikes.clock import require_same_clock
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.times import has_unit

# In cm/s. Speeds between the two are neither, so that stops and starts do not mix them.
RUNNING_SPEED, STILL_SPEED = 10.0, 4.0
SHORTEST_BOUT = 1.0
SLOWEST_SAMPLING = 2.0
_LONGEST_DIP = 0.5
# What stands in for an unknown unit: the arena's size in cm, or the fastest speeds in cm/s.
_USUAL_EXTENT, _USUAL_TOP_SPEED = 200.0, 60.0
_SMALLEST_ARENA = 5.0
# Within this many seconds an animal both runs and stops, for a share of the time or for a while.
_LONGEST_MONOTONY, _LEAST_SHARE, _LEAST_SECONDS = 60.0, 0.01, 30.0
# The cosine between two speeds over time, above which they measure the same movement.
_LEAST_AGREEMENT = 0.8
# Two measures of one speed differ by less than this factor, unless a unit is wrong.
_MOST_DISPARITY = 4.0


@dataclass(frozen=True, eq=False)
class Tracking:
    """A Tracking holds the animal's position and speed over time.

    Make one with `Recording.with_position` or `read_position`.

    Attributes
    ----------
    times : ndarray, shape (n,)
        The time of each sample, in seconds.
    position : ndarray, shape (n, n_axes)
        The coordinates, which are NaN where tracking was lost. The array has no columns if only the
        speed is known.
    speed : ndarray, shape (n,)
        The speed, in the position's unit per second.
    unit : {"cm", None}
        The unit of length. None stands for pixels, or for a unit that was not stated.
    """

    times: Floats
    position: Floats
    speed: Floats
    unit: str | None = None

    @classmethod
    def of_position(
        cls, signal: Signal, unit: Any = None, measured: Signal | None = None
    ) -> "Tracking":
        """Build a Tracking from positions, deriving the speed unless it was `measured`."""
        if signal.values.shape[1] > 3:
            raise InputError(
                f"The position has {signal.values.shape[1]} values at each time. Give x and y of "
                "one point on the animal."
            )
        cm, per_seconds = chosen_unit(signal.unit, unit)
        has_times = signal.values.shape[1] == 3 and np.array_equal(
            signal.values[:, 0], signal.times
        )
        if has_times or (per_seconds and measured is None):
            raise InputError(
                "This is no position: the values are a speed, or include the times themselves. "
                "Give only the coordinates, or pass a speed to rec.with_speed."
            )
        times, position = signal.times, signal.values * (cm or 1)
        _require_samples(times, is_known(position), "position")
        extent = extents(position).max()
        if cm and extent < _SMALLEST_ARENA and measured is None:
            raise InputError(f"The position spans only {extent:.2g} cm. {how_to_give_the_unit()}")
        per_cm = 1.0 if cm else extent / _USUAL_EXTENT
        position[is_stray(times, position, per_cm)] = np.nan
        _require_samples(times, is_known(position), "position")
        speed = speed_of_path(times, position, per_cm)
        slow = STILL_SPEED * per_cm
        stops = intervals_where(speed, times=times, below=slow, shortest=SHORTEST_BOUT)
        if (frozen := is_frozen(times, position, stops, per_cm)).any():
            position[frozen] = np.nan
            speed = speed_of_path(times, position, per_cm)
        path = cls(read_only(times), read_only(position), read_only(speed), "cm" if cm else None)
        return (path if measured is None else path._with_measured(measured))._checked()

    @classmethod
    def of_speed(cls, signal: Signal, unit: Any = None) -> "Tracking":
        """Build a Tracking from the speed of a treadmill or a wheel, which may turn either way."""
        return cls._of_wheel(signal, unit)._checked()

    @classmethod
    def _of_wheel(cls, signal: Signal, unit: Any) -> "Tracking":
        cm, per_seconds = chosen_unit(signal.unit, unit)
        _require_samples(signal.times, ~np.isnan(signal.column), "speed")
        speed = speed_of_wheel(signal.times, signal.column * (cm or 1) / (per_seconds or 1))
        nowhere = read_only(np.zeros((len(speed), 0)))
        return cls(read_only(signal.times), nowhere, read_only(speed), "cm" if cm else None)

    def _with_measured(self, measured: Signal) -> "Tracking":
        """This path with a speed that was measured at the same times.

        If only one of the two has a known unit, it gives the other its scale by least squares:
        path units per speed unit = Σ u v / Σ v², for the path's speed u and the measured speed v.
        """
        wheel = self._of_wheel(measured, None)
        has_both = np.isfinite(self.speed + wheel.speed)
        own, other = self.speed[has_both], wheel.speed[has_both]
        agree = own @ other > _LEAST_AGREEMENT * np.linalg.norm(own) * np.linalg.norm(other)
        position, speed = self.position, wheel.speed
        if self.unit and wheel.unit:
            _require_one_scale(own, other, agree)
        if agree:
            # A speed that was computed from a lost position is lost too.
            speed = np.where(np.isnan(self.speed), np.nan, speed)
            if not wheel.unit:
                speed = speed * (own @ other) / (other @ other)
            elif not self.unit:
                position = position * (other @ other) / (own @ other)
        elif not self.unit:
            return wheel  # as on a treadmill, where the place in the picture says little
        elif not wheel.unit:
            raise InputError(
                "The speed beside the position has no unit, and is not the speed of that position. "
                "State its unit, as in the heading 'speed (cm/s)', or remove it."
            )
        return Tracking(self.times, read_only(position), read_only(speed), self.unit or wheel.unit)

    def _checked(self) -> "Tracking":
        """Refuse a guessed scale by which the animal never runs, or never stops."""
        if self.unit or (tracked := self.tracked.duration) < _LONGEST_MONOTONY:
            return self
        least = min(_LEAST_SHARE * tracked, _LEAST_SECONDS)
        for verb, bouts in (("runs", self.running()), ("stops", self.still())):
            if bouts.duration < least:
                raise InputError(
                    f"The tracking has no known unit of length, and with a guessed scale the "
                    f"animal hardly ever {verb} ({bouts.duration:.0f} of {tracked:.0f} s). "
                    f"{how_to_give_the_unit()}"
                )
        return self

    @property
    def has_position(self) -> bool:
        """Return True if the position is known, and False if only the speed is."""
        return bool(self.position.shape[1])

    @property
    def tracked(self) -> Intervals:
        """Return the intervals in which the speed is known."""
        return intervals_where(self.speed, times=self.times, below=np.inf)

    @property
    def thresholds(self) -> tuple[float, float]:
        """Return the default speeds above which the animal runs, and below which it is still."""
        if self.unit:
            per_cm = 1.0
        elif self.has_position:
            per_cm = float(extents(self.position).max()) / _USUAL_EXTENT
        else:
            per_cm = float(np.nanquantile(self.speed, 0.99)) / _USUAL_TOP_SPEED
        return RUNNING_SPEED * per_cm, STILL_SPEED * per_cm

    @property
    def rule(self) -> str:
        """Return a sentence that states the default thresholds for running and stillness."""
        (fast, slow), unit = (
            self.thresholds,
            "cm/s" if self.unit else "of the tracking's units per s",
        )
        return f"Running is above {fast:.3g} and stillness below {slow:.3g} {unit}."

    def running(self, speed: Any = None, shortest: Any = SHORTEST_BOUT) -> Intervals:
        """Return the intervals in which the animal ran. See `Recording.running`."""
        above = self.thresholds[0] if speed is None else self._as_speed(speed)
        return intervals_where(
            self.speed, times=self.times, above=above, shortest=shortest, bridge=_LONGEST_DIP
        )

    def still(self, speed: Any = None, shortest: Any = SHORTEST_BOUT) -> Intervals:
        """Return the intervals in which the animal was immobile. See `Recording.still`."""
        below = self.thresholds[1] if speed is None else self._as_speed(speed)
        return intervals_where(self.speed, times=self.times, below=below, shortest=shortest)

    def at(self, times: Floats) -> Floats:
        """Return the position at `times` (in seconds), shape (n, n_axes); NaN where untracked."""
        known = is_known(self.position)
        found = np.full((len(times), self.position.shape[1]), np.nan)
        for k, column in enumerate(self.position[known].T):
            found[:, k] = np.interp(times, self.times[known], column)
        found[~self.tracked.contains(times)] = np.nan
        return found

    def require_clock_of(self, spikes: Intervals) -> None:
        """Raise `InputError` if the tracking's times cannot be on the same clock as the spikes."""
        if spikes and are_frame_numbers(self.times) and np.ptp(self.times) > 2 * spikes.duration:
            raise InputError(
                "The tracking's times count up by one and far outlast the spikes, so they are "
                "frame numbers. Divide them by the camera's frame rate, or for a file give "
                f"{option('frame_rate')}."
            )
        require_same_clock("The tracking", Intervals(self.times[[0, -1]]), len(self.times), spikes)

    def to_xarray(self) -> xr.Dataset:
        """Return a Dataset of ``position`` (time, axis) and ``speed`` (time)."""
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


def _require_one_scale(of_path: Floats, measured: Floats, agree: bool) -> None:
    """Refuse a measured speed that contradicts the path's. On a treadmill it may be far higher."""
    own, other = (np.sqrt(np.mean(e**2)) if len(e) else 0.0 for e in (of_path, measured))
    is_too_slow = own > _MOST_DISPARITY * other and (agree or own > RUNNING_SPEED)
    if is_too_slow or (agree and other > _MOST_DISPARITY * own > _MOST_DISPARITY * STILL_SPEED):
        raise InputError(
            f"The position moves at about {own:.3g} cm/s, but the speed beside it is about "
            f"{other:.3g} cm/s. Correct the unit of the one that is wrong, or remove that one."
        )


def _require_samples(times: Floats, known: Bools, what: str) -> None:
    if not known.any() or np.ptp(times[known]) == 0:
        raise InputError(f"The {what} is known at fewer than two times. Check the tracking.")
    if (step := usual_step(times)) > SLOWEST_SAMPLING:
        raise InputError(
            f"The {what} has a sample every {step:g} s, too few to tell running from stillness. "
            "Check its time unit."
        )
