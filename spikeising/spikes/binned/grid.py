"""Equal bins laid over intervals, and the count of spikes in each."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, map_threads
from spikeising._loops import n_up_to
from spikeising.errors import InputError
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.stretches import Stretches
from spikeising.spikes.times import edge_tolerance

MAX_BINS = 100_000_000
# Few enough to be sorted into their bins within the cache.
_SPIKES_PER_RUN = 100_000


class Counted(NamedTuple):
    """The spikes in a run of bins.

    Bin t has the units ``units[indptr[t]:indptr[t + 1]]``, and `counts` has their spikes. `binned`
    and `dropped` count each unit's spikes in whole bins and in partial ones.
    """

    indptr: Ints
    units: Ints
    counts: Ints
    binned: Ints
    dropped: Ints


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
        times = np.arange(self.n_bins, dtype=float)
        times -= np.repeat(self.first_bins[:-1].astype(float), counts)
        times *= self.width
        times += np.repeat(self.starts, counts)
        return times

    def spike_counts(
        self, trains: Sequence[Floats]
    ) -> "tuple[sparse.csr_array[np.int32], Ints, Ints]":
        """Spikes by bin and unit; and by unit, those in whole bins and those in partial ones."""
        span = np.array([self.starts[0], self.stops[-1]])
        n_spikes = int(np.diff(sum(train.searchsorted(span) for train in trains))[0])
        n_runs = min(1 + n_spikes // _SPIKES_PER_RUN, self.n_bins)
        edges = np.arange(n_runs + 1) * self.n_bins // n_runs
        runs = map_threads(self.counter(trains, edges), range(n_runs))
        indptrs, units, counts, binned, dropped = zip(*runs, strict=True)
        sizes = np.concatenate([[0], *map(np.diff, indptrs)], dtype=np.int32)
        indptr = np.cumsum(sizes, dtype=np.int32)
        matrix = sparse.csr_array(
            (np.concatenate(counts), np.concatenate(units), indptr), (self.n_bins, len(trains))
        )
        matrix.has_canonical_format = True
        return matrix, np.sum(binned, axis=0), np.sum(dropped, axis=0)

    def counter(self, trains: Sequence[Floats], edges: Ints) -> Callable[[int], Counted]:
        """A function that counts run k, from bin ``edges[k]`` up to ``edges[k + 1]``."""
        interval = np.searchsorted(self.first_bins[:-1], edges[1:-1], side="right") - 1
        cuts = self.starts[interval] + (edges[1:-1] - self.first_bins[interval]) * self.width
        # Neighbouring runs both see the spikes near their cut, and each keeps only its own.
        margin = self.width + 2 * self.tolerance
        begins, ends = np.r_[self.starts[0], cuts] - margin, np.r_[cuts + margin, self.stops[-1]]
        spikes = Stretches(trains, begins, ends)

        def count(k: int) -> Counted:
            first, last = edges[k : k + 2]
            bins, repeats, ends, *totals = _active_bins(*self, *spikes.by_unit(k), first, last)
            return Counted(*_by_bin(bins, repeats, ends, last - first), *totals)

        return count


@kernel
def _active_bins(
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
    """Unit i is active in ``bins[ends[i]:ends[i + 1]]``, with `repeats` spikes in each."""
    bins, repeats = np.empty(len(times), np.uint32), np.empty(len(times), np.int32)
    binned, dropped = np.zeros(len(n_spikes), np.int64), np.zeros(len(n_spikes), np.int64)
    ends, n_seen, n_entries = np.zeros(len(n_spikes) + 1, np.uint64), 0, np.uint64(0)
    for unit in range(len(n_spikes)):
        train, previous, run, n_binned = times[n_seen : n_seen + n_spikes[unit]], -1, 0, 0
        start, stop, next_start, first_bin, end_bin = 0.0, 0.0, starts[0], -1, -1
        for spike in train:
            time = spike + tolerance
            if next_start <= time:
                k = n_up_to(starts, time) - 1
                start, stop = starts[k], stops[k]
                first_bin, end_bin = first_bins[k], first_bins[k + 1]
                next_start = starts[k + 1] if k + 1 < len(starts) else np.inf
            where = first_bin + int((time - start) / width)
            if where >= end_bin or end_bin < 0:
                # A partial bin is counted with the run of the whole bin before it.
                is_own = end_bin >= 0 and first <= max(end_bin - 1, 0) < last
                dropped[unit] += is_own and time < stop
            elif first <= where < last:
                # Without a branch, since nothing foretells whether a bin has another spike.
                is_same = where == previous
                n_entries, run = n_entries + np.uint64(not is_same), run * is_same + 1
                entry = n_entries - np.uint64(1)
                bins[entry], repeats[entry] = where - first, run
                previous, n_binned = where, n_binned + 1
        n_seen, ends[unit + 1], binned[unit] = n_seen + len(train), n_entries, n_binned
    return bins[:n_entries], repeats, ends, binned, dropped


@kernel
def _by_bin(bins: Ints, repeats: Ints, ends: Ints, n_bins: int) -> tuple[Ints, Ints, Ints]:
    """Sort the units' active bins into the rows of a sparse matrix."""
    # Entry t + 1 says where bin t is being filled, and so ends as the start of the next bin.
    slots = np.zeros(n_bins + 2, np.uint32)
    for row in bins:
        slots[row + 2] += 1
    for row in range(n_bins):
        slots[row + 2] += slots[row + 1]
    units, counts = np.empty(len(bins), np.int32), np.empty(len(bins), np.int32)
    for unit in range(len(ends) - 1):
        for entry in range(ends[unit], ends[unit + 1]):
            row = bins[entry] + np.uint32(1)
            units[slots[row]], counts[slots[row]] = unit, repeats[entry]
            slots[row] += 1
    return slots[:-1], units, counts
