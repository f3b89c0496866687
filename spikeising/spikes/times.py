"""Conversion of times and durations to float64 seconds."""

import re
from typing import Any

import numpy as np

from spikeising._arrays import Floats
from spikeising._numbers import is_number, read_number
from spikeising.errors import InputError, by_interface, option

# Ticks per second, by each spelling of a unit.
TIME_UNITS = {
    name: ticks
    for names, ticks in [
        ("s sec secs second seconds", 1.0),
        ("ms msec msecs millisec millisecond milliseconds", 1e3),
        ("us µs μs usec μsec microsec microsecond microseconds", 1e6),
        ("ns nanosecond nanoseconds", 1e9),
        ("min mins minute minutes", 1 / 60),
        ("h hr hrs hour hours", 1 / 3600),
    ]
    for name in names.split()
}


def ticks_per_second(time_unit: Any = None, sampling_rate: Any = None) -> float | None:
    """What bare times are divided by to give seconds, or None if neither argument says."""
    rate_name = by_interface(python="sampling_rate", command_line="--sampling-rate")
    if time_unit is not None and sampling_rate is not None:
        unit_name = by_interface(python="time_unit", command_line="--time-unit")
        raise InputError(
            f"Both {option('time_unit', time_unit)} and {option('sampling_rate', sampling_rate)} "
            f"were given. Give {rate_name} if the times are sample numbers, and {unit_name} "
            "otherwise."
        )
    if sampling_rate is not None:
        if isinstance(sampling_rate, str):
            sampling_rate = rate_in_hertz(sampling_rate)
        rate = float(sampling_rate.rescale("Hz") if has_unit(sampling_rate) else sampling_rate)
        if not 0 < rate < np.inf:
            raise InputError(f"{rate_name} must be a positive number of Hz, not {rate}.")
        return rate
    if time_unit is None:
        return None
    if has_unit(time_unit):
        return 1 / float(as_seconds(time_unit))
    if str(time_unit).lower() not in TIME_UNITS:
        raise InputError(f"Unknown time unit {time_unit!r}. Use 's', 'ms', 'us', 'ns' or 'min'.")
    return TIME_UNITS[time_unit.lower()]


def rate_in_hertz(text: str) -> float:
    """Read a sampling rate such as "30000" or "30 kHz". "30.000" is refused, as is "30,000"."""
    number, unit = number_and_unit(text)
    if not is_number(number) or unit.lower() not in ("", "hz", "khz"):
        raise InputError(f"{text!r} is not a value of sampling_rate. Write it like 30000.")
    if unit.lower() == "khz":
        return 1000 * read_number(number)
    return read_number(number, doubt_points=True)


def number_and_unit(text: str) -> tuple[str, str]:
    """Split text such as "25 ms" before the letters at its end."""
    number = re.sub(r"[^\W\d]*$", "", text.strip())
    return number.strip(), text.strip()[len(number) :]


def is_from(package: str, value: object) -> bool:
    """Whether an object's class comes from a package, which need not be installed."""
    return any(each.__module__.partition(".")[0] == package for each in type(value).__mro__)


def has_unit(values: Any) -> bool:
    """Whether values are a quantity or pynapple's, or a list with any among them."""
    if isinstance(values, list | tuple):
        return any(has_unit(value) for value in values if type(value) not in (int, float))
    is_quantity = hasattr(values, "dimensionality") and hasattr(values, "rescale")
    return is_quantity or (not np.isscalar(values) and is_from("pynapple", values))


def as_seconds(values: Any, ticks: float = 1.0) -> Floats:
    """Convert quantities by their own unit, and bare numbers at `ticks` per second."""
    if not has_unit(values):
        try:
            if np.asarray(values).dtype.kind in "mM":
                raise TypeError("convert dates and timedeltas to seconds first")
            return np.asarray(values, dtype=np.float64) / ticks
        except (TypeError, ValueError) as error:
            raise InputError(f"Times must be an array of numbers: {error}.") from None
    if isinstance(values, list | tuple):
        return as_seconds([as_seconds(value, ticks) for value in values])
    if is_from("pynapple", values):
        return _pynapple_seconds(values)
    try:
        seconds_per_unit = float(values.units.rescale("s"))
    except ValueError:
        raise InputError(f"Expected a time, but the unit is {values.dimensionality}.") from None
    # Widen before scaling, so that float32 input is not rounded a second time.
    return np.asarray(values.magnitude, dtype=np.float64) / (1 / seconds_per_unit)


def _pynapple_seconds(values: Any) -> Floats:
    if hasattr(values, "t"):  # as an array, a series would give its values instead
        return np.asarray(values.t, np.float64)
    bounds = np.column_stack([values.start, values.end])
    # pynapple takes 1 µs off an interval that touches the next, which would cost it a bin.
    touches = np.isclose(bounds[1:, 0] - bounds[:-1, 1], 1e-6, rtol=0.01, atol=0)
    bounds[:-1, 1][touches] = bounds[1:, 0][touches]
    return bounds


class Seconds(float):
    """A duration that is known to be in seconds, however long."""


def bin_width_in_seconds(bin_width: Any) -> float:
    """Read a bin width given in seconds, as a quantity, or as text such as ``"25 ms"``."""
    unit = "s" if isinstance(bin_width, Seconds) else None
    if isinstance(bin_width, str):
        number, letters = number_and_unit(bin_width)
        if not is_number(number):
            raise InputError(f"Cannot read the bin width {bin_width!r}. Write it like '25ms'.")
        bin_width, unit = read_number(number), letters or None
    seconds = as_seconds(bin_width, ticks_per_second(unit) or 1.0)
    if seconds.ndim or not 0 < seconds < np.inf:
        raise InputError(f"The bin width must be one positive duration, not {bin_width!r}.")
    width = float(seconds)
    if width > 1 and unit is None and not has_unit(bin_width):
        raise InputError(
            f"A bin width of {width:g} means {width:g} seconds. For milliseconds give "
            f"{width / 1000:g} or '{width:g}ms'; if you do mean seconds, give '{width:g}s'."
        )
    return width


def duration_in_seconds(duration: Any) -> float:
    """Read a duration from zero up, in seconds, as a quantity, or as text such as ``"500 ms"``."""
    ticks = 1.0
    if isinstance(duration, str) and is_number((parts := number_and_unit(duration))[0]):
        duration, ticks = read_number(parts[0]), ticks_per_second(parts[1] or "s") or 1.0
    seconds = as_seconds(duration, ticks)
    if seconds.ndim or not 0 <= seconds < np.inf:
        raise InputError(f"Expected one duration from zero up, such as '500ms', not {duration!r}.")
    return float(seconds)


def edge_tolerance(*times: float) -> float:
    """How far rounding may have moved a time near these: 1 ns, or more on a very large clock."""
    return max(1e-9, 4 * float(np.spacing(max(map(abs, times)))))
