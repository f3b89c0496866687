"""What all binned data share, whatever their values."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from spikeising._arrays import Bools, Floats, Ints
from spikeising.errors import InputError, option
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.times import bin_width_in_seconds
from spikeising.spikes.units import UnitId, UnitIds, positions

MAX_UNITS = 2_000


@dataclass(frozen=True, eq=False)
class Binning:
    """How states were cut from a recording.

    Attributes
    ----------
    epoch : str or None
        The epoch's name, if it had one.
    intervals : Intervals
        The time that was binned, including any partial last bins and the time between events.
    binned_spikes : ndarray, shape (N,)
        Spikes of each unit that fell in a bin.
    dropped_spikes : ndarray, shape (N,)
        Spikes of each unit that fell in a partial last bin, or between events.
    outside_spikes : ndarray, shape (N,)
        Spikes of each unit outside `intervals`.
    """

    epoch: str | None
    intervals: Intervals
    binned_spikes: Ints
    dropped_spikes: Ints
    outside_spikes: Ints

    def select(self, kept: Ints) -> "Binning":
        """The record for only the units at these positions."""
        return replace(
            self,
            binned_spikes=self.binned_spikes[kept],
            dropped_spikes=self.dropped_spikes[kept],
            outside_spikes=self.outside_spikes[kept],
        )


@dataclass(frozen=True, eq=False)
class Binned:
    """This base class holds a labelled matrix of bins × units. `States` describes the fields."""

    matrix: Any
    unit_ids: UnitIds
    bin_width: float | None = None
    bin_times: Floats | None = None
    binning: Binning | None = None
    source: int | None = None
    event_stops: Floats | None = field(default=None, kw_only=True)

    @property
    def n_bins(self) -> int:
        """Return the number of bins."""
        return int(self.matrix.shape[0])

    @property
    def n_units(self) -> int:
        """Return the number of units."""
        return len(self.unit_ids)

    @property
    def epoch(self) -> str | None:
        """Return the name of the epoch that was binned, or None if there is no such name."""
        return self.binning.epoch if self.binning else None

    @property
    def duration(self) -> float:
        """Return the total time in the bins, in seconds; 0 if the bin width is unknown."""
        if self.event_stops is not None:
            return self.intervals.duration
        return self.n_bins * (self.bin_width or 0.0)

    @property
    def intervals(self) -> Intervals:
        """Return the intervals that the bins cover; empty if the bins' times are unknown."""
        if self.bin_times is not None and self.event_stops is not None:
            return Intervals(np.column_stack([self.bin_times, self.event_stops]))
        if self.bin_times is None or self.bin_width is None:
            return Intervals()
        gap_follows = self.follows_gap[1:]
        starts = self.bin_times[np.r_[True, gap_follows]]
        stops = self.bin_times[np.r_[gap_follows, True]] + self.bin_width
        return Intervals(np.column_stack([starts, stops]))

    @property
    def follows_gap(self) -> Bools:
        """Return True for the first bin and for each bin after a gap in time, shape (n_bins,)."""
        steps = np.diff(self._clock, prepend=-np.inf) / (self.bin_width or 1)
        return np.asarray(np.abs(steps - 1) > 1e-3)

    @property
    def _clock(self) -> Floats:
        return np.arange(self.n_bins, dtype=float) if self.bin_times is None else self.bin_times

    def select(self, units: Iterable[UnitId]) -> Self:
        """Return the data of only the given unit ids, in the given order."""
        kept = positions(self.unit_ids, units)
        if np.array_equal(kept, np.arange(self.n_units)):
            return self
        return replace(
            self,
            matrix=self.matrix[:, kept],
            unit_ids=tuple(self.unit_ids[i] for i in kept),
            binning=self.binning and self.binning.select(kept),
        )

    def select_bins(self, bins: slice | Ints | Bools) -> Self:
        """Return the data of only the given bins: a slice, indices or a boolean mask."""
        times, stops = (
            self._clock[bins],
            None if self.event_stops is None else self.event_stops[bins],
        )
        return replace(
            self, matrix=self.matrix[bins], bin_times=times, event_stops=stops, binning=None
        )

    def rebin(self, bin_width: Any) -> Self:
        """Return the data in wider bins, whose width is a whole multiple of the present width.

        A unit is active in a wide bin if it was active in any of the narrow bins, and spike counts
        are added. No bin spans a gap in time, so narrow bins that are left over before a gap, or at
        the end, are dropped.

        Examples
        --------
        >>> import spikeising as si
        >>> states = si.States.from_array([[1], [1], [0], [0], [1]], bin_width="20ms")
        >>> states.rebin("40ms").to_array()
        array([[1],
               [0]])
        """
        if self.bin_width is None:
            raise InputError(
                "Rebinning needs bins of one known width, which events lack. For a matrix, give "
                f"{option('bin_width')}."
            )
        width = bin_width_in_seconds(bin_width)
        factor = round(width / self.bin_width)
        if not np.isclose(factor * self.bin_width, width, rtol=1e-6, atol=0):
            raise InputError(
                f"Bins of {1000 * self.bin_width:g} ms can be joined only into whole multiples, "
                f"and {1000 * width:g} ms is not one."
            )
        if factor == 1:
            return self
        starts = np.flatnonzero(self.follows_gap)
        lengths = np.diff(starts, append=self.n_bins)
        place = np.arange(self.n_bins) - np.repeat(starts, lengths)
        kept = np.flatnonzero(place < np.repeat(lengths // factor * factor, lengths))
        if not len(kept):
            raise InputError(f"No stretch of the bins lasts {width:g} s. Choose narrower bins.")
        rows = np.arange(0, len(kept) + 1, factor)
        ones, shape = np.ones(len(kept), np.int32), (len(rows) - 1, self.n_bins)
        matrix = self._capped(sparse.csr_array((ones, kept, rows), shape=shape) @ self.matrix)
        times = self._clock[kept[::factor]]
        return replace(self, matrix=matrix, bin_width=width, bin_times=times, binning=None)

    def _capped(self, sums: Any) -> Any:
        """Sums of bins, cut to the largest value that this kind of data has."""
        return sums

    def halves(self) -> tuple[Self, Self]:
        """Return the earlier half and the later half of the bins."""
        half = self.n_bins // 2
        return self.select_bins(slice(half)), self.select_bins(slice(half, None))

    def __repr__(self) -> str:
        width = f" of {self.bin_width * 1000:g} ms" if self.bin_width else ""
        epoch = f", epoch {self.epoch}" if self.epoch else ""
        bins = f"bins{width}" if self.event_stops is None else "events"
        return f"<{type(self).__name__}: {self.n_bins:,} {bins} × {self.n_units} units{epoch}>"


def require_few_enough_units(n_units: int) -> None:
    """Refuse populations whose pair matrices would exhaust memory."""
    if n_units > MAX_UNITS:
        raise InputError(
            f"There are {n_units:,} units and the limit is {MAX_UNITS:,}. Select fewer; if this "
            "is a matrix of units × bins, transpose it."
        )
