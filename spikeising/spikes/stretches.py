"""All units' spikes, a stretch of time at a time, which keeps the memory small."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import carray, types
from numba.extending import intrinsic

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel
from spikeising._loops import n_up_to

_MOST_INSERTED = 32


class Stretches:
    """The spikes from each of `starts` up to its stop. Stretches may overlap."""

    def __init__(self, trains: Sequence[Floats], starts: Floats, stops: Floats) -> None:
        # Kernels cannot take a list of arrays, and slicing each in Python would hold the GIL.
        self._trains = [np.ascontiguousarray(each, np.float64) for each in trains]
        self._arrays = np.array([(each.ctypes.data, len(each)) for each in self._trains], np.intp)
        # A spike is before a time if it is at most the number just below that time.
        self._starts, self._stops = np.nextafter([starts, stops], -np.inf)

    def by_unit(self, k: int) -> tuple[Floats, Ints]:
        """The times in one stretch, unit after unit, and each unit's number of them."""
        return _between(self._arrays, self._starts[k], self._stops[k])

    def in_order(self, k: int) -> tuple[Floats, Ints]:
        """The times in one stretch, ascending, and the unit of each."""
        times, units, crowded = _bucket_sort(*self.by_unit(k))
        for first, last in crowded.tolist():
            order = first + np.argsort(times[first:last])
            times[first:last], units[first:last] = times[order], units[order]
        return times, units


@intrinsic  # type: ignore[untyped-decorator]
def _as_pointer(typing_context: Any, address: Any) -> Any:
    pointer = types.CPointer(types.float64)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return pointer(address), generate


@kernel
def _between(arrays: Ints, start: float, stop: float) -> tuple[Floats, Ints]:
    """The spikes in (start, stop]. Each row of `arrays` is a train's address and its length."""
    firsts, sizes, n_all = np.empty(len(arrays), np.int64), np.empty(len(arrays), np.int64), 0
    for unit in range(len(arrays)):
        train = carray(_as_pointer(arrays[unit, 0]), arrays[unit, 1])
        firsts[unit] = n_up_to(train, start)
        sizes[unit] = max(n_up_to(train, stop) - firsts[unit], 0)
        n_all += sizes[unit]
    times, n_seen = np.empty(n_all), 0
    for unit in range(len(arrays)):
        train = carray(_as_pointer(arrays[unit, 0]), arrays[unit, 1])
        source, target = train[firsts[unit] :], times[n_seen:]
        for k in range(sizes[unit]):
            target[k] = source[k]
        n_seen += sizes[unit]
    return times, sizes


@kernel
def _bucket_sort(times: Floats, n_spikes: Ints) -> tuple[Floats, Ints, Ints]:
    """The times and their units in order, but for the ranges that are returned as too crowded."""
    n, first, last = len(times), np.inf, -np.inf
    for time in times:
        first, last = min(first, time), max(last, time)
    per_second, ends = n / max(last - first, 1e-9), np.zeros(n + 2, np.uint32)
    for time in times:
        ends[np.uint64((time - first) * per_second) + np.uint64(1)] += 1
    crowded, n_crowded = np.empty((n // _MOST_INSERTED + 1, 2), np.int64), 0
    for k in range(n + 1):
        size = ends[k + 1]
        ends[k + 1] += ends[k]
        if size > _MOST_INSERTED:
            crowded[n_crowded, 0], crowded[n_crowded, 1] = ends[k], ends[k + 1]
            n_crowded += 1
    ordered, units, n_seen = np.empty(n), np.empty(n, np.uint16), 0
    for unit, count in enumerate(n_spikes):
        for time in times[n_seen : n_seen + count]:
            bucket = np.uint64((time - first) * per_second)
            ordered[ends[bucket]], units[ends[bucket]] = time, unit
            ends[bucket] += 1
        n_seen += count
    for k in range(1, n):
        time, owner, place = ordered[k], units[k], k
        while place > max(k - _MOST_INSERTED, 0) and ordered[place - 1] > time:
            ordered[place], units[place] = ordered[place - 1], units[place - 1]
            place -= 1
        ordered[place], units[place] = time, owner
    return ordered, units, crowded[:n_crowded]
