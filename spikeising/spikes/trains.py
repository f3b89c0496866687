"""Checks on the spike times that users give."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.errors import InputError, listing, option, warn
from spikeising.spikes.times import as_seconds, has_unit
from spikeising.spikes.units import UnitId, as_unit_ids

# Coarser than this, rounding moves a noticeable fraction of spikes into the wrong bin.
_COARSE_SECONDS = 5e-4
_CRC_BITS = 32


def by_unit(spike_times: Any) -> dict[Any, Any]:
    """The trains of a mapping, a Series or a list, by unit id."""
    if isinstance(spike_times, pd.DataFrame):
        raise InputError(
            "This needs one array of times per unit. Give a table of units and times to si.read "
            "instead."
        )
    if isinstance(spike_times, Mapping):
        return dict(spike_times)
    trains = list(spike_times)
    if trains and all(np.ndim(train) == 0 for train in trains):
        raise InputError("Give one array of times per unit, as in {'a': times} or [times].")
    if isinstance(spike_times, pd.Series):
        return dict(zip(as_unit_ids(spike_times.index), trains, strict=True))
    return dict(enumerate(trains))


def checked_trains(given: Mapping[UnitId, Any], ticks: float) -> tuple[Floats, ...]:
    """Sorted, read-only trains in seconds, with a warning for each sign of trouble."""
    trains, unsorted, coarse, repeats = [], [], [], {}
    for unit, values in given.items():
        times = _train_in_seconds(unit, values, ticks)
        if np.any(times[1:] < times[:-1]):
            unsorted.append(unit)
            times.sort()
        if n_repeats := np.count_nonzero(times[1:] == times[:-1]):
            repeats[unit] = n_repeats
        is_float32 = getattr(values, "dtype", None) == np.float32
        if is_float32 and np.spacing(np.float32(np.abs(times).max(initial=0))) > _COARSE_SECONDS:
            coarse.append(unit)
        times.flags.writeable = False  # a copy already, from the change of unit
        trains.append(times)
    if unsorted:
        warn(
            f"Spike times of unit {listing(unsorted)} were out of order and have been sorted. "
            "If the clock restarted during the recording, add each part's offset first."
        )
    if repeats:
        warn(f"{sum(repeats.values())} spike times are repeats, in unit {listing(repeats)}.")
    if coarse:
        warn(
            f"Spike times of unit {listing(coarse)} are float32, which rounds them by a "
            "millisecond or more. Export them as float64 or as sample numbers."
        )
    is_bare = not any(map(has_unit, given.values()))
    if ticks == 1 and is_bare and only_whole_numbers(trains):
        warn(
            "Every spike time is a whole number of seconds. If they are milliseconds or "
            f"sample numbers, give {option('time_unit', 'ms')} or {option('sampling_rate')}."
        )
    return tuple(trains)


def _train_in_seconds(unit: UnitId, values: Any, ticks: float) -> Floats:
    values = values.compressed() if isinstance(values, np.ma.MaskedArray) else values
    try:
        times = np.atleast_1d(as_seconds(values, ticks).squeeze())
    except InputError as error:
        raise InputError(f"Unit {unit!r}: {error}") from None
    if times.size and times.ndim > 1:
        raise InputError(f"Unit {unit!r} needs one list of times, not shape {times.shape}.")
    if n_bad := np.count_nonzero(~np.isfinite(times)):
        raise InputError(
            f"Unit {unit!r} has {n_bad} NaN or infinite spike times. "
            "If they are padding, remove them with t[np.isfinite(t)]."
        )
    return times.ravel()


def checksum(trains: Iterable[Floats]) -> int:
    """A number that tells one recording from another. Compare two with the functions below.

    Its low 32 bits are the CRC of all the trains in their order, which is all that results from
    release 0.8.0 or earlier hold. The bits above are the sum of each train's own CRC, which does
    not depend on their order.
    """
    in_order = in_any_order = 0
    for train in trains:
        in_order = zlib.crc32(train.data, in_order)
        in_any_order += zlib.crc32(train.data)
    return (in_any_order % 2**31) << _CRC_BITS | in_order


def joint_checksum(sources: Sequence[int]) -> int:
    """The `checksum` of the units of several probes together, from that of each probe."""
    in_order = zlib.crc32(np.array(sources, "<i8").data)
    return (sum(source >> _CRC_BITS for source in sources) % 2**31) << _CRC_BITS | in_order


def ordered_checksum(source: int | None) -> int | None:
    """The part of a `checksum` that also tells one order of the units from another.

    Compare these before a result's unit ids are looked up in a recording: units that come in
    another order may have been numbered anew.
    """
    return None if source is None else source % 2**_CRC_BITS


def is_same_recording(a: int | None, b: int | None) -> bool:
    """Whether two checksums are known to be of the same spikes, with the units in any order."""
    if a is None or b is None:
        return False
    return ordered_checksum(a) == ordered_checksum(b) or a >> _CRC_BITS == b >> _CRC_BITS > 0


def only_whole_numbers(trains: Sequence[Floats]) -> bool:
    """Whether there are spikes, and all on whole seconds."""
    return any(map(len, trains)) and all(np.array_equal(t, np.round(t)) for t in trains)
