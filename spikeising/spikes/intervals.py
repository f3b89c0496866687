"""Sets of time intervals."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spikeising._arrays import Bools, Floats, read_only
from spikeising._numbers import is_number, read_number
from spikeising.errors import InputError, listing
from spikeising.spikes.times import as_seconds


class Intervals:
    """An Intervals is an immutable set of half-open time intervals [start, stop), in seconds.

    Parameters
    ----------
    pairs : array_like, shape (n, 2) or (2,), neo.Epoch or pynapple IntervalSet
        Start and stop of each interval, in seconds or as quantities. Intervals that overlap or
        touch are merged.

    Examples
    --------
    >>> post = Intervals([(100, 200)])
    >>> slow_wave = Intervals([(20, 50), (90, 130), (160, 180)])
    >>> post & slow_wave
    Intervals([(100.0, 130.0), (160.0, 180.0)])
    >>> (post - slow_wave).duration
    50.0
    """

    __slots__ = ("_bounds",)

    def __init__(self, pairs: Any = ()) -> None:
        bounds = bounds_in_seconds(pairs)
        if bounds.size and (bounds.ndim not in (1, 2) or bounds.shape[-1] != 2):
            raise InputError(
                f"Intervals are (start, stop) pairs, but the input has shape {bounds.shape}."
            )
        bounds = bounds.reshape(-1, 2)
        if not np.isfinite(bounds).all():
            start, stop = bounds[~np.isfinite(bounds).all(axis=1)][0]
            raise InputError(f"The interval ({start}, {stop}) needs a finite start and stop.")
        if (is_reversed := bounds[:, 1] < bounds[:, 0]).any():
            start, stop = bounds[is_reversed][0]
            raise InputError(
                f"The interval ({start}, {stop}) stops before it starts. "
                "Give (start, stop), not (start, duration)."
            )
        self._bounds: Floats = read_only(_merged(bounds[bounds[:, 1] > bounds[:, 0]]))

    @property
    def starts(self) -> Floats:
        """Return the start of each interval in seconds, in ascending order."""
        return self._bounds[:, 0]

    @property
    def stops(self) -> Floats:
        """Return the stop of each interval in seconds, in ascending order."""
        return self._bounds[:, 1]

    @property
    def centres(self) -> Floats:
        """Return the middle of each interval in seconds, in ascending order."""
        return (self.starts + self.stops) / 2

    @property
    def duration(self) -> float:
        """Return the total length of the intervals, in seconds."""
        return float(np.sum(self.stops - self.starts))

    def contains(self, times: ArrayLike) -> Bools:
        """Return True for each of the `times` that lies in one of the intervals."""
        position = np.searchsorted(self._bounds.ravel(), as_seconds(times), side="right")
        return np.asarray(position % 2 == 1)

    def select(self, train: Floats) -> Floats:
        """Return the times of `train` (ascending, in seconds) that lie in the intervals."""
        if len(self) == 1:
            first, last = train.searchsorted(self._bounds[0])
            return train[first:last]
        return np.asarray(train[self.contains_ascending(train)])

    def contains_ascending(self, times: Floats) -> Bools:
        """Return the same as `contains`, but much faster, for ascending times in seconds."""
        bounds = np.concatenate([[0], times.searchsorted(self._bounds.ravel()), [len(times)]])
        return np.repeat(np.arange(len(bounds) - 1) % 2 == 1, bounds[1:] - bounds[:-1])

    def at_least(self, seconds: float) -> "Intervals":
        """Return the intervals that last at least this many seconds."""
        return Intervals(self._bounds[self.stops - self.starts >= seconds])

    def within(self, other: Any) -> "Intervals":
        """Return the intervals that lie wholly inside `other`. Unlike ``a & b``, it cuts none."""
        edges = Intervals(other)._bounds.ravel()
        first, last = edges.searchsorted(self.starts, "right"), edges.searchsorted(self.stops)
        return Intervals(self._bounds[(first == last) & (first % 2 == 1)])

    def union(self, other: Any) -> "Intervals":
        """Return the time that is in either set; also written ``a | b``."""
        return self._combine(other, np.logical_or)

    def intersection(self, other: Any) -> "Intervals":
        """Return the time that is in both sets; also written ``a & b``."""
        return self._combine(other, np.logical_and)

    def difference(self, other: Any) -> "Intervals":
        """Return the time that is in this set and not in `other`; also written ``a - b``."""
        return self._combine(other, lambda mine, theirs: mine & ~theirs)

    __or__ = union
    __and__ = intersection
    __sub__ = difference

    def _combine(self, other: Any, keep: Callable[[Bools, Bools], Bools]) -> "Intervals":
        other = Intervals(other)
        edges = np.union1d(self._bounds, other._bounds)
        pieces = np.column_stack([edges[:-1], edges[1:]])
        return Intervals(pieces[keep(self.contains(edges[:-1]), other.contains(edges[:-1]))])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._bounds, dtype=dtype, copy=copy)

    def __contains__(self, time: Any) -> bool:
        return bool(self.contains(time).all())

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return zip(self.starts.tolist(), self.stops.tolist(), strict=True)

    def __len__(self) -> int:
        return len(self._bounds)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Intervals) and np.array_equal(self._bounds, other._bounds)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        if len(self) <= 6:
            return f"Intervals({list(self)})"
        span = f"from {self.starts[0]:g} to {self.stops[-1]:g} s"
        return f"<Intervals: {len(self)} {span}, {self.duration:g} s in all>"


def bounds_in_seconds(pairs: Any, ticks: float = 1.0) -> Floats:
    """Starts and stops from any form of intervals, with bare numbers at `ticks` per second."""
    if isinstance(pairs, Intervals):
        return np.asarray(pairs)
    if hasattr(pairs, "durations"):  # a neo.Epoch, which as an array holds only its starts
        starts = as_seconds(pairs.times)
        return np.column_stack([starts, starts + as_seconds(pairs.durations)])
    if isinstance(pairs, pd.DataFrame) and "dur" in " ".join(map(str, pairs.columns)).lower():
        raise InputError(
            f"The columns {listing(pairs.columns)} are not a bare start and stop. "
            "Give the table to si.read as epochs=, which reads them by name."
        )
    return as_seconds(pairs, ticks)


def intervals_from_text(text: str) -> Intervals:
    """Read seconds typed as ``0:900`` or ``0:900&1200:2000``."""
    pairs = [part.split(":") for part in text.split("&")]
    if not all(len(pair) == 2 and all(map(is_number, pair)) for pair in pairs):
        raise InputError(f"Write the start and the stop in seconds, like 0:900, not {text!r}.")
    return Intervals([[read_number(each) for each in pair] for pair in pairs])


def _merged(bounds: Floats) -> Floats:
    if len(bounds) == 0:
        return bounds
    bounds = bounds[np.argsort(bounds[:, 0])]
    reach = np.maximum.accumulate(bounds[:, 1])
    gap_follows = bounds[1:, 0] > reach[:-1]
    return np.column_stack([bounds[np.r_[True, gap_follows], 0], reach[np.r_[gap_follows, True]]])
