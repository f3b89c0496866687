"""From spike times to 0/1 states, or to counts."""

from typing import Any

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats, Ints
from spikeising.errors import InputError, listing, warn
from spikeising.spikes.binned import Binning, require_few_enough_units
from spikeising.spikes.grid import MAX_BINS, Grid
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.samples import Samples, require_few_enough_cells
from spikeising.spikes.states import States
from spikeising.spikes.times import bin_width_in_seconds, edge_tolerance
from spikeising.spikes.trains import only_whole_numbers

DEFAULT_BIN_WIDTH = 0.025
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


def bin_counts(
    recording: Recording,
    bin_width: Any = 0.1,
    epoch: str | Intervals | None = None,
    *,
    q: int | None = None,
) -> Samples:
    """Count each unit's spikes in each bin of an epoch. The bins are those of `binarize`.

    Parameters
    ----------
    recording : Recording
    bin_width : float, quantity or str
    epoch : str or Intervals, optional
    q : int, optional
        The number of states for `fit_potts`: counts above q − 1 become q − 1.

    Examples
    --------
    >>> rec = Recording.from_spike_times([[0.01, 0.02, 0.03, 0.15]], time_unit="s")
    >>> bin_counts(rec, 0.1, q=3).to_array().ravel()
    array([2, 1])
    """
    if q is not None and not (isinstance(q, int | np.integer) and q >= 2):
        raise InputError(f"q must be a whole number of at least 2, not {q!r}.")
    counts, times, binning = count_spikes(recording, bin_width, epoch)
    require_few_enough_cells(counts.shape)
    width, cap = bin_width_in_seconds(bin_width), None if q is None else int(q) - 1
    _warn_of_dead_time(np.diff(counts.indptr), times, width)
    counts.data = counts.data.clip(0, cap)
    origin = width, times, binning, recording.source
    return Samples(counts.toarray(), recording.unit_ids, *origin, cap)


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
    intervals = _time_to_bin(recording, epoch, width, label)
    grid = Grid.over(intervals, width, label)
    if grid.n_bins > MAX_BINS / 100 and only_whole_numbers(recording.trains):
        raise InputError(
            f"{label} lasts {intervals.duration:g} s and every spike falls on a whole second, "
            "so the times are not seconds. Read them with sampling_rate= or time_unit='ms'."
        )

    counts, binned, dropped = grid.spike_counts(recording.trains)
    if binned.sum() == 0:
        raise InputError(
            f"{label} is empty: no spikes fall in {intervals}, and the recording spans "
            f"{recording.span}. Check that epochs and spikes share one clock and time unit."
        )
    outside = np.array([len(train) for train in recording.trains]) - binned - dropped
    binning = Binning(name, intervals, binned, dropped, outside)
    return counts, grid.bin_times(), binning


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
