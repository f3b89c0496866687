"""From spike times to 0/1 states, or to counts."""

from typing import Any

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats
from spikeising.errors import InputError, option
from spikeising.spikes.binned.base import Binning, require_few_enough_units
from spikeising.spikes.binned.coverage import recorded_part
from spikeising.spikes.binned.events import event_counts, events_in
from spikeising.spikes.binned.grid import MAX_BINS, Grid
from spikeising.spikes.binned.samples import Samples, cap_for, require_few_enough_cells
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.resolution import time_step
from spikeising.spikes.times import bin_width_in_seconds, edge_tolerance
from spikeising.spikes.trains import only_whole_numbers

DEFAULT_BIN_WIDTH = 0.025
_MOST_LOST = 0.1
_FEW_BINS = 5
_USUAL_WIDTHS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.025, 0.05, 0.1)
# From this many, one step more or less in a bin raises couplings by under 0.003.
_STEPS_PER_BIN = 10


def binarize(
    recording: Recording,
    bin_width: Any = None,
    epoch: str | Intervals | None = None,
    *,
    events: Any = None,
) -> States:
    """Mark which units fire at least once in each bin of an epoch, or in each of its events.

    The result is a `States`, a 0/1 matrix of bins × units. Bins are half-open, [t, t + bin_width),
    and start afresh at each interval of the epoch, so that no bin spans a gap. A partial last bin
    is dropped, and so is any pause of the recording. An error is raised if partial bins make up
    over a tenth of the epoch, if the epoch runs far beyond the spikes, or if the spike times are
    too coarse for the bin width.

    Parameters
    ----------
    recording : Recording
    bin_width : float, quantity or str
        The width in seconds, or with a unit, as in ``25 * pq.ms`` or ``"25ms"``. The default is
        25 ms.
    epoch : str or Intervals, optional
        A named epoch, or anything else that `Recording.during` takes. By default the whole
        recording.
    events : str or Intervals, optional
        Events such as ripples, or ``"bursts"``. Each event that lies wholly within the epoch then
        becomes one bin. Bursts are found by `find_bursts`: in pre and post together if the epoch
        lies within those rests, and otherwise in the whole recording.

    Examples
    --------
    >>> rec = Recording.from_spike_times({"a": [0.0, 0.01, 0.05], "b": [0.03]}, time_unit="s",
    ...                                  epochs={"task": [(0, 0.08)]})
    >>> binarize(rec, 0.025, "task").to_array()
    array([[1, 0],
           [0, 1],
           [1, 0]])
    """
    if events is not None:
        if bin_width is not None:
            raise InputError("Each event is one bin. Give either a bin width or events=.")
        return _states_of_events(recording, epoch, events)
    bin_width = DEFAULT_BIN_WIDTH if bin_width is None else bin_width
    counts, times, binning = count_spikes(recording, bin_width, epoch)
    counts.data[:] = 1
    width = bin_width_in_seconds(bin_width)
    return States(counts, recording.unit_ids, width, times, binning, recording.source)


def bin_counts(
    recording: Recording,
    bin_width: Any = 0.1,
    epoch: str | Intervals | None = None,
    *,
    q: int | None = None,
) -> Samples:
    """Count each unit's spikes in each bin of an epoch.

    The result is a `Samples`, a matrix of bins × units. The bins are laid out as in `binarize`.

    Parameters
    ----------
    recording : Recording
    bin_width : float, quantity or str
        The width in seconds, or with a unit, as in ``"100ms"``.
    epoch : str or Intervals, optional
        The epoch to bin. By default, the whole recording.
    q : int, optional
        The number of states for `fit_potts`: counts above q − 1 become q − 1.

    Examples
    --------
    >>> rec = Recording.from_spike_times([[0.01, 0.02, 0.03, 0.15]], time_unit="s")
    >>> bin_counts(rec, 0.1, q=3).to_array().ravel()
    array([2, 1])
    """
    cap = cap_for(q)
    counts, times, binning = count_spikes(recording, bin_width, epoch)
    require_few_enough_cells(counts.shape)
    width = bin_width_in_seconds(bin_width)
    counts.data = counts.data.clip(0, cap)
    origin = width, times, binning, recording.source
    return Samples(counts.toarray(), recording.unit_ids, *origin, cap)


def count_spikes(
    recording: Recording, bin_width: Any, epoch: str | Intervals | None
) -> "tuple[sparse.csr_array[np.int32], Floats, Binning]":
    """Spike counts (bins × units), the start of each bin, and the record; see `binarize`."""
    width = bin_width_in_seconds(bin_width)
    name, label, intervals = _recorded_epoch(recording, epoch, width)
    grid = Grid.over(intervals, width, label)
    if grid.n_bins > MAX_BINS / 100 and only_whole_numbers(recording.trains):
        raise InputError(
            f"{label} lasts {intervals.duration:g} s and every spike falls on a whole second, "
            f"so the times are not seconds. Read them with {option('sampling_rate')} or "
            f"{option('time_unit', 'ms')}."
        )
    _require_mostly_whole_bins(intervals, width, label)
    _require_fine_clock(time_step(recording.trains, intervals), width, label)

    counts, binned, dropped = grid.spike_counts(recording.trains)
    if binned.sum() == 0:
        raise InputError(
            f"{label} is empty: no spikes fall in {intervals}, and the recording spans "
            f"{recording.span}. Check that epochs and spikes share one clock and time unit."
        )
    outside = np.array([len(train) for train in recording.trains]) - binned - dropped
    binning = Binning(name, intervals, binned, dropped, outside)
    return counts, grid.bin_times(), binning


def fixed_bins(recording: Recording, recorded: Intervals, width: float) -> States:
    """The states of time that has passed the checks of `binarize` at a narrower width."""
    grid = Grid.over(recorded, width, "The epoch")
    counts = grid.spike_counts(recording.trains)[0]
    counts.data[:] = 1
    return States(counts, recording.unit_ids, width, grid.bin_times())


def event_states(
    recording: Recording, epoch: Intervals, events: Intervals, name: str | None = None
) -> States:
    """One state for each of some events, which lie within the recorded time of an epoch."""
    counts = event_counts(recording.trains, np.asarray(events))
    binned = np.asarray(counts.sum(axis=0), np.int64)
    inside = np.array([len(epoch.select(train)) for train in recording.trains])
    outside = np.array([len(train) for train in recording.trains]) - inside
    binning = Binning(name, epoch, binned, inside - binned, outside)
    counts.data[:] = 1
    origin = events.starts, binning, recording.source
    return States(counts, recording.unit_ids, None, *origin, event_stops=events.stops)


def _states_of_events(recording: Recording, epoch: str | Intervals | None, given: Any) -> States:
    name, label, intervals = _recorded_epoch(recording, epoch, DEFAULT_BIN_WIDTH)
    if not (events := events_in(recording, given, intervals)):
        raise InputError(
            f"{label} holds none of the events from start to stop. Check that the events and the "
            "spikes share one clock and time unit."
        )
    return event_states(recording, intervals, events, name)


def _recorded_epoch(
    recording: Recording, epoch: str | Intervals | None, width: float
) -> tuple[str | None, str, Intervals]:
    """Its name, what messages call it, and the part that was recorded."""
    require_recording(recording)
    require_few_enough_units(recording.n_units)
    name = epoch if isinstance(epoch, str) else None
    wanted = _wanted_time(recording, epoch, width)
    if name and not wanted and name not in recording.epochs:
        raise InputError(
            f"Epoch {name!r} is empty: no time meets all of its conditions. Check each part of the "
            "expression on its own."
        )
    label = "The recording" if epoch is None else f"Epoch {wanted if name is None else name!r}"
    return name, label, recorded_part(recording, wanted, width, label)


def _wanted_time(recording: Recording, epoch: str | Intervals | None, width: float) -> Intervals:
    span = recording.span
    if epoch is None and recording.observed is None:
        # Whole bins on the recording's own clock, from the first spike's to the last one's.
        ends = np.asarray(span) if len(span) else np.zeros((0, 2))
        first_and_last = np.floor((ends + edge_tolerance(0, *ends.ravel())) / width)
        return Intervals((first_and_last + np.array([0, 1])) * width)
    return span if epoch is None else recording.during(epoch)


def _require_mostly_whole_bins(intervals: Intervals, width: float, label: str) -> None:
    """Refuse intervals so short that their partial last bins are much of the epoch."""
    lengths = intervals.stops - intervals.starts
    tolerance = edge_tolerance(0, intervals.starts[0], intervals.stops[-1])

    def lost(width: float) -> float:
        return float(1 - np.floor((lengths + tolerance) / width).sum() * width / lengths.sum())

    # A few intervals can only lose a few bins.
    if lost(width) <= _MOST_LOST or lost(width) * intervals.duration <= _FEW_BINS * width:
        return
    remedy = "Use longer intervals, or cut each to a whole number of bins"
    if fitting := [each for each in _USUAL_WIDTHS if each < width and lost(each) <= _MOST_LOST]:
        remedy += f", or give a bin width of {1000 * max(fitting):g}ms"
    raise InputError(
        f"{label} has {len(intervals):,} intervals with a median length of "
        f"{1000 * np.median(lengths):.4g} ms. Bins of {1000 * width:g} ms do not span gaps, so "
        f"they would lose {lost(width):.0%} of its time. {remedy}. If they are ripples, give "
        f"them as {option('events')}, and each is one bin."
    )


def suits_clock(width: float, step: float) -> bool:
    """Whether all bins hold about equally many steps of the spikes' clock. A step of 0 is none."""
    n_steps = width / step if step else np.inf
    return bool(n_steps >= _STEPS_PER_BIN or np.isclose(n_steps, max(round(n_steps), 1), rtol=1e-3))


def _require_fine_clock(step: float, width: float, label: str) -> None:
    """Refuse bins that hold unequal numbers of clock steps: all units would seem to fire alike."""
    if not suits_clock(width, step):
        raise InputError(
            f"{label} has spike times that are rounded to {1000 * step:.4g} ms, too coarsely for "
            f"bins of {1000 * width:g} ms. Check their time unit, and export them with more digits "
            f"or as sample numbers; or give a bin width that is a multiple of {1000 * step:.6g}ms."
        )
