"""For how long each unit is active in a window that slides, and each pair together."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, kernel_part
from spikeising._loops import n_up_to
from spikeising._vectors import WIDTH, load, maximum, store, zero_tiles
from spikeising.spikes.intervals import Intervals

_STEPS_PER_LOCAL_MEAN = 4
_TICKS = 2.0**30
# As many as the processor has registers for.
_WIDTHS_AT_ONCE = 3


class WindowClock:
    """Time that runs only while a window that starts then lies within one interval."""

    def __init__(self, intervals: Intervals, width: float) -> None:
        self.width = width
        fits = intervals.stops - intervals.starts > width
        self.starts = intervals.starts[fits]
        self.elapsed = np.r_[0, np.cumsum(intervals.stops[fits] - width - self.starts)]

    def at(self, time: float) -> float:
        """Return the time on this clock at some times of the recording."""
        return _shown(self.starts, self.elapsed, time, _interval_of(self.starts, time))


class Windows:
    """The windows of one width that start within a block's `limits`.

    Attributes
    ----------
    seconds : float
        The block's length on their clock.
    active : ndarray, shape (n_steps, N)
        The fraction of each step of time in which each unit is active.
    absorbed : ndarray
        For each of `local_seconds`, how much of a coincidence its running means hold.
    """

    def __init__(
        self, clock: WindowClock, limits: Floats, n_units: int, local_seconds: Sequence[float]
    ) -> None:
        self._clock, self._first = clock, clock.at(limits[0])
        self.seconds = clock.at(limits[1]) - self._first
        n_steps = max(round(_STEPS_PER_LOCAL_MEAN * self.seconds / min(local_seconds)), 1)
        self.active, self._active_until = np.zeros((n_steps, n_units)), np.zeros(n_units)
        self._sizes = np.rint(np.multiply(n_steps, local_seconds) / self.seconds).clip(1, n_steps)
        self.absorbed = clock.width * n_steps / (self._sizes * self.seconds)

    def follow(self, times: Floats, units: Ints, spans: Floats) -> None:
        """Take in the next spikes, and write from when to when each makes its unit active."""
        clock = self._clock.starts, self._clock.elapsed, self._clock.width
        _fill_spans(*clock, self._first, self.seconds, times, spans)
        _add_activity(spans, units, self.seconds, self._active_until, self.active)

    def local_means(self, k: int, factor: float) -> Floats:
        """Return the running means of one length, shape (n_steps, n_units).

        They are scaled so that their products sum to `factor` times the mean product.
        """
        size = int(self._sizes[k])
        means = uniform_filter1d(self.active, size, axis=0, output=np.float32, mode="wrap")
        means *= np.sqrt(factor / len(means))
        return np.asarray(means)


class Overlaps:
    """The fraction of time in which both units are active, summed over widths with `factors`.

    That is `per_tick` times the matrix in `tiles` plus its transpose. Times are whole ticks, so
    the sums are exact, and do not depend on the order or the choice of units.
    """

    def __init__(self, n_units: int, factors: Floats, seconds: Sequence[float]) -> None:
        self.per_tick = float(factors.sum()) / _TICKS
        self._ticks_per_second = factors / seconds / self.per_tick
        self.tiles = zero_tiles(n_units, n_units, np.int32)
        self._latest = zero_tiles(len(factors) + _WIDTHS_AT_ONCE - 1, n_units, np.int32)

    def add(self, spans: Floats, units: Ints) -> None:
        """Add the next spikes, with their `spans` of shape (n_widths, 2, n_spikes)."""
        for first in range(0, len(spans), _WIDTHS_AT_ONCE):
            widths = slice(first, first + _WIDTHS_AT_ONCE)
            ticks = self._ticks_per_second[widths]
            _add_overlaps(spans[widths], units, ticks, self._latest, first, self.tiles)


@kernel_part
def _interval_of(starts: Floats, time: float) -> int:
    return max(n_up_to(starts, time) - 1, 0)


@kernel_part
def _shown(starts: Floats, elapsed: Floats, time: float, interval: int) -> float:
    return float(min(elapsed[interval] + max(time - starts[interval], 0), elapsed[interval + 1]))


@kernel
def _fill_spans(
    starts: Floats,
    elapsed: Floats,
    width: float,
    first: float,
    seconds: float,
    times: Floats,
    spans: Floats,
) -> None:
    for side, lead in enumerate((width, 0.0)):
        interval = _interval_of(starts, times[0] - lead)
        for k, spike in enumerate(times):
            while interval + 1 < len(starts) and starts[interval + 1] <= spike - lead:
                interval += 1
            shown = _shown(starts, elapsed, spike - lead, interval)
            spans[side, k] = min(max(shown - first, 0), seconds)


@kernel
def _add_activity(
    spans: Floats, units: Ints, seconds: float, active_until: Floats, active: Floats
) -> None:
    """Each span is first cut to begin where its unit's previous one ended."""
    n_steps, per_second = len(active), len(active) / seconds
    for k, unit in enumerate(units):
        begin, end = max(spans[0, k], active_until[unit]), spans[1, k]
        spans[0, k], active_until[unit] = begin, end
        # Shared between the two nearest steps, so that their edges hardly matter.
        position, amount = (begin + end) / 2 * per_second, (end - begin) * per_second
        below = min(int(position), n_steps - 1)
        active[below, unit] += amount * (1 + below - position)
        active[below + 1 if below + 1 < n_steps else 0, unit] += amount * (position - below)


@kernel
def _add_overlaps(
    spans: Floats, units: Ints, ticks_per_second: Floats, latest: Ints, first: int, tiles: Ints
) -> None:
    """Each span overlaps another unit's earlier ones from its own begin to their `latest` end."""
    begins, ends = _in_ticks(spans, 0, ticks_per_second), _in_ticks(spans, 1, ticks_per_second)
    for k, unit in enumerate(units):
        tiles[unit // WIDTH, unit, unit % WIDTH] += (ends[-1, k] - begins[-1, k]) // 2
    for tile in range(len(tiles)):
        sums, own = tiles[tile], latest[tile]
        a, b, c = load(own, first), load(own, first + 1), load(own, first + 2)
        for k in range(len(units)):
            unit, row = units[k], load(sums, units[k]) - begins[-1, k]
            row = row + maximum(a, begins[0, k]) + maximum(b, begins[1, k])
            store(sums, unit, row + maximum(c, begins[2, k]))
            if unit // WIDTH == tile:
                for w in range(_WIDTHS_AT_ONCE):
                    own[first + w, unit % WIDTH] = ends[w, k]
                a, b, c = load(own, first), load(own, first + 1), load(own, first + 2)


@kernel_part
def _in_ticks(spans: Floats, side: int, ticks_per_second: Floats) -> Ints:
    """Return the begins or the ends for each width, and their sum as the last row."""
    ticks = np.zeros((_WIDTHS_AT_ONCE + 1, spans.shape[2]), np.int32)
    for w, scale in enumerate(ticks_per_second):
        times, row, total = spans[w, side], ticks[w], ticks[-1]
        for k in range(len(times)):
            row[k] = np.int32(times[k] * scale)
            total[k] += row[k]
    return ticks
