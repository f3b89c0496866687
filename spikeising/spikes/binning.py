"""From spike times to 0/1 states."""

from typing import Any

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats, Ints
from spikeising.errors import InputError, listing, warn
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.states import Binning, States, require_few_enough_units
from spikeising.spikes.times import bin_width_in_seconds, edge_tolerance
from spikeising.spikes.trains import only_whole_numbers

DEFAULT_BIN_WIDTH = 0.025
MAX_BINS = 100_000_000
_DEAD_SECONDS = 20.0
_DEAD_EXPECTED_SPIKES = 300


def binarize(
    recording: Recording, bin_width: Any = DEFAULT_BIN_WIDTH, epoch: str | Intervals | None = None
) -> States:
    """Mark which units fire at least once in each bin of an epoch.

    Bins are half-open, [t, t + bin_width), and start afresh at each interval of the epoch, so
    that none spans a gap. A partial last bin is dropped.

    Parameters
    ----------
    recording : Recording
    bin_width : float, quantity or str
        Seconds, ``25 * pq.ms`` or ``"25ms"``.
    epoch : str or Intervals, optional
        A named epoch, or any intervals. By default the whole recording.

    Examples
    --------
    >>> rec = Recording.from_spike_times({"a": [0.0, 0.01, 0.05], "b": [0.03]}, time_unit="s",
    ...                                  epochs={"task": [(0, 0.08)]})
    >>> binarize(rec, 0.025, "task").to_array()
    array([[1, 0],
           [0, 1],
           [1, 0]])
    """
    counts, times, binning = count_spikes(recording, bin_width, epoch)
    counts.data[:] = 1
    width = bin_width_in_seconds(bin_width)
    states = States(counts, recording.unit_ids, width, times, binning, recording.source)
    _warn_of_dead_time(states.n_active, times, width)
    return states


def _warn_of_dead_time(n_active: Ints, times: Floats, width: float) -> None:
    """Point out a silence of all units that is far too long to be the brain's."""
    busy = np.r_[-1, np.flatnonzero(n_active), len(n_active)]
    longest = int(np.diff(busy).argmax())
    first, n_bins = busy[longest] + 1, busy[longest + 1] - busy[longest] - 1
    if n_bins * width > _DEAD_SECONDS and n_bins * n_active.mean() > _DEAD_EXPECTED_SPIKES:
        warn(
            f"No unit fires for {n_bins * width:.0f} s from {times[first]:g} s, which counts as "
            "silence. If nothing was being recorded then, take that time out of the epoch."
        )


def count_spikes(
    recording: Recording, bin_width: Any, epoch: str | Intervals | None
) -> "tuple[sparse.csr_array[np.int32], Floats, Binning]":
    """Spike counts (bins × units), the start of each bin, and the record; see `binarize`."""
    require_recording(recording)
    require_few_enough_units(recording.n_units)
    width = bin_width_in_seconds(bin_width)
    name = epoch if isinstance(epoch, str) else None
    label = "The recording" if epoch is None else f"Epoch {epoch!r}"
    grid = _Grid(_time_to_bin(recording, epoch, width, label), width, label)
    if grid.n_bins > MAX_BINS / 100 and only_whole_numbers(recording.trains):
        raise InputError(
            f"{label} lasts {grid.intervals.duration:g} s and every spike falls on a whole second, "
            "so the times are not seconds. Read them with sampling_rate= or time_unit='ms'."
        )

    bins, dropped = zip(*(grid.locate(train) for train in recording.trains), strict=True)
    binned = np.array([len(each) for each in bins])
    if binned.sum() == 0:
        raise InputError(
            f"{label} is empty: no spikes fall in {grid.intervals}, and the recording spans "
            f"{recording.span}. Check that epochs and spikes share one clock and time unit."
        )
    indptr = np.cumsum([0, *binned], dtype=np.int32)
    counts = sparse.csc_array(
        (np.ones(indptr[-1], np.int32), np.concatenate(bins, dtype=np.int32), indptr),
        shape=(grid.n_bins, recording.n_units),
    )
    counts.sum_duplicates()
    outside = np.array([len(train) for train in recording.trains]) - binned - dropped
    binning = Binning(name, grid.intervals, binned, np.array(dropped), outside)
    return counts.tocsr(), grid.bin_times(), binning


def _time_to_bin(
    recording: Recording, epoch: str | Intervals | None, width: float, label: str
) -> Intervals:
    """The epoch's intervals, without time at which nothing was recorded."""
    span = recording.span
    if epoch is None and recording.observed is None:
        # Whole bins on the recording's own clock, from the first spike's to the last one's.
        ends = np.asarray(span) if len(span) else np.zeros((0, 2))
        first_and_last = np.floor((ends + edge_tolerance(0, *ends.ravel())) / width)
        return Intervals((first_and_last + np.array([0, 1])) * width)
    if epoch is None:
        wanted = span
    elif isinstance(epoch, list | tuple) and any(isinstance(each, str) for each in epoch):
        raise InputError("Give one epoch. To join two, use rec.epochs['a'] | rec.epochs['b'].")
    else:
        wanted = recording.epochs[epoch] if isinstance(epoch, str) else Intervals(epoch)
    if recording.observed is None:
        _check_beyond_spikes(wanted, recording, label)
        return wanted

    recorded = wanted & span if (wanted - span).duration > width else wanted
    partial = {each for each in set(recording.observed) if (recorded - each).duration > width}
    if partial:
        pairs = zip(recording.unit_ids, recording.observed, strict=True)
        units = [unit for unit, observed in pairs if observed in partial]
        raise InputError(
            f"{label} includes time at which unit {listing(units)} was not being recorded, which "
            "is not the same as silence. Keep fewer units with recording.select(...), or less "
            "time by intersecting the epoch with recording.shared_time."
        )
    if wanted and not recorded:
        raise InputError(f"{label} is empty: it lies outside the recording, which spans {span}.")
    if recorded is not wanted:
        lost = wanted.duration - recorded.duration
        warn(f"{label} has {lost:g} s outside the recording, which were left out.")
    return recorded


def _check_beyond_spikes(wanted: Intervals, recording: Recording, label: str) -> None:
    """Refuse an epoch that dwarfs the recording, as one in the wrong time unit does."""
    span = recording.span
    beyond = (wanted - span).duration
    if wanted & span and beyond > 100 * span.duration and recording.n_spikes > 100:
        raise InputError(
            f"{label} has {beyond:g} s outside the spikes, which span {span}. "
            "Check that epochs and spikes share one clock and time unit."
        )


class _Grid:
    """Equal bins laid from the start of each interval."""

    def __init__(self, intervals: Intervals, width: float, label: str) -> None:
        self.intervals, self.width = intervals, width
        # Rounding can leave a spike that is on an edge just below it.
        self.tolerance = edge_tolerance(0, *intervals.starts[:1], *intervals.stops[-1:])
        counts = np.floor((intervals.stops - intervals.starts + self.tolerance) / width)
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
        self.counts = counts.astype(np.int64)
        self.first_bins = np.cumsum(self.counts) - self.counts
        self.n_bins = int(self.counts.sum())

    def locate(self, train: Floats) -> tuple[Ints, int]:
        """The bin of each spike that has one, and the number of spikes in partial bins."""
        starts, stops = self.intervals.starts, self.intervals.stops
        low, high = np.searchsorted(train, [starts[0] - 2 * self.tolerance, stops[-1]])
        times = train[low:high] + self.tolerance
        times = times[times >= starts[0]]
        interval = np.searchsorted(starts, times, side="right") - 1
        offset = np.floor((times - starts[interval]) / self.width).astype(np.int64)
        in_bin = offset < self.counts[interval]
        n_dropped = np.count_nonzero(~in_bin & (times < stops[interval]))
        return (self.first_bins[interval] + offset)[in_bin], int(n_dropped)

    def bin_times(self) -> Floats:
        """The start of every bin."""
        offsets = np.arange(self.n_bins) - np.repeat(self.first_bins, self.counts)
        return np.repeat(self.intervals.starts, self.counts) + offsets * self.width
