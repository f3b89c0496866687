"""Equal bins laid over intervals, and the count of spikes in each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, map_threads
from spikeising.errors import InputError
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.times import edge_tolerance

MAX_BINS = 100_000_000
# Few enough to be sorted into their bins within the cache.
_SPIKES_PER_RUN = 100_000


class Grid(NamedTuple):
    """Bins that start afresh at each interval.

    Interval k holds the bins from ``first_bins[k]`` up to ``first_bins[k + 1]``. `tolerance` is
    added to each time, since rounding can leave a spike that is on an edge just below it.
    """

    starts: Floats
    stops: Floats
    first_bins: Ints
    width: float
    tolerance: float

    @classmethod
    def over(cls, intervals: Intervals, width: float, label: str) -> "Grid":
        """The grid of some intervals, which errors call `label`."""
        starts, stops = intervals.starts.copy(), intervals.stops.copy()
        tolerance = edge_tolerance(0, *starts[:1], *stops[-1:])
        counts = np.floor((stops - starts + tolerance) / width)
        if counts.sum() > MAX_BINS:
            raise InputError(
                f"{label} lasts {intervals.duration:g} s, which makes {counts.sum():.3g} bins of "
                f"{width:g} s; the limit is {MAX_BINS:,}. Check the time unit and the bin width."
            )
        if counts.sum() == 0:
            raise InputError(
                f"{label} is empty: it lasts {intervals.duration:g} s and holds no whole bin of "
                f"{width:g} s. Check its start, stop and time unit."
            )
        return cls(starts, stops, np.r_[0, np.cumsum(counts)].astype(np.int64), width, tolerance)

    @property
    def n_bins(self) -> int:
        """Number of whole bins."""
        return int(self.first_bins[-1])

    def bin_times(self) -> Floats:
        """The start of every bin."""
        counts = np.diff(self.first_bins)
        offsets = np.arange(self.n_bins) - np.repeat(self.first_bins[:-1], counts)
        return np.repeat(self.starts, counts) + offsets * self.width

    def spike_counts(
        self, trains: Sequence[Floats]
    ) -> "tuple[sparse.csr_array[np.int32], Ints, Ints]":
        """Spikes by bin and unit; and by unit, those in whole bins and those in partial ones."""
        n_runs = min(1 + sum(map(len, trains)) // _SPIKES_PER_RUN, self.n_bins)
        edges = np.arange(n_runs + 1) * self.n_bins // n_runs
        interval = np.searchsorted(self.first_bins, edges[1:-1], side="right") - 1
        cuts = self.starts[interval] + (edges[1:-1] - self.first_bins[interval]) * self.width
        # Neighbouring runs both see the spikes near their cut, and each keeps only its own.
        margin = self.width + 2 * self.tolerance
        begins, ends = np.r_[self.starts[0], cuts] - margin, np.r_[cuts + margin, self.stops[-1]]
        lows, highs = (np.array([t.searchsorted(at) for t in trains]).T for at in (begins, ends))

        def count_run(k: int) -> tuple[Ints, ...]:
            spans = zip(trains, lows[k].tolist(), highs[k].tolist(), strict=True)
            times = np.concatenate([train[low:high] for train, low, high in spans])
            return _count_run(*self, times, highs[k] - lows[k], edges[k], edges[k + 1])

        sizes, units, counts, binned, dropped = zip(
            *map_threads(count_run, range(n_runs)), strict=True
        )
        indptr = np.cumsum(np.concatenate([[0], *sizes], dtype=np.int32), dtype=np.int32)
        matrix = sparse.csr_array(
            (np.concatenate(counts), np.concatenate(units), indptr), (self.n_bins, len(trains))
        )
        matrix.has_canonical_format = True
        return matrix, np.sum(binned, axis=0), np.sum(dropped, axis=0)


@kernel
def _count_run(
    starts: Floats,
    stops: Floats,
    first_bins: Ints,
    width: float,
    tolerance: float,
    times: Floats,
    n_spikes: Ints,
    first: int,
    last: int,
) -> tuple[Ints, ...]:
    """For a run of bins: each one's number of active units, then those units and their counts."""
    rows, repeats = np.empty(len(times), np.uint32), np.empty(len(times), np.int32)
    binned, dropped = np.zeros(len(n_spikes), np.int64), np.zeros(len(n_spikes), np.int64)
    sizes, ends = np.zeros(last - first, np.int32), np.zeros(len(n_spikes) + 1, np.int64)
    n_seen, n_entries = 0, 0
    for unit in range(len(n_spikes)):
        train, k, previous = times[n_seen : n_seen + n_spikes[unit]], -1, -1
        for spike in train:
            time = spike + tolerance
            if k < 0 or (k + 1 < len(starts) and starts[k + 1] <= time):
                k = np.searchsorted(starts, time, side="right") - 1
                if k < 0:
                    continue
            where = first_bins[k] + np.int64((time - starts[k]) / width)
            if where >= first_bins[k + 1]:
                # A partial bin is counted with the run of the whole bin before it.
                dropped[unit] += time < stops[k] and first <= max(first_bins[k + 1] - 1, 0) < last
            elif where == previous:
                repeats[n_entries - 1] += 1
                binned[unit] += 1
            elif first <= where < last:
                rows[n_entries], repeats[n_entries], previous = where - first, 1, where
                sizes[where - first] += 1
                binned[unit] += 1
                n_entries += 1
        n_seen, ends[unit + 1] = n_seen + len(train), n_entries

    slots = (np.cumsum(sizes) - sizes).astype(np.uint32)
    units, counts = np.empty(n_entries, np.int32), np.empty(n_entries, np.int32)
    for unit in range(len(n_spikes)):
        for entry in range(np.uint64(ends[unit]), np.uint64(ends[unit + 1])):
            slot = slots[rows[entry]]
            units[slot], counts[slot], slots[rows[entry]] = unit, repeats[entry], slot + 1
    return sizes, units, counts, binned, dropped
