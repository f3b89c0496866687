"""Population bursts, which stand in for ripples where the field potential was not analysed."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from spikeising._arrays import Floats, Ints
from spikeising.errors import InputError
from spikeising.spikes.binned.coverage import recorded_part
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.resolution import time_step

BURSTS = "bursts"
FASTEST_RATE = 5.0
SMOOTHING_SECONDS = 0.015
PEAK_SD, EDGE_SD = 3.0, 0.5
SHORTEST_BURST, LONGEST_BURST = 0.05, 0.5
# One cell's own burst of spikes can pass the threshold too.
FEWEST_UNITS = 4
_STEP = 0.005
_REACH = 4 * SMOOTHING_SECONDS
LONGEST_SEARCH = 48 * 3600


def find_bursts(
    recording: Recording, during: Any = None, *, threshold: float = PEAK_SD
) -> Intervals:
    """Find the brief intervals in which much of the population fires, as it does in ripples.

    The spikes of the units that fire at under 5 Hz are summed and smoothed (Gaussian, SD 15 ms). A
    burst is a peak of this population rate above `threshold`, and extends to where the rate falls
    to 0.5 SD above its mean. A burst must last 50 to 500 ms, and at least four of the summed units
    must fire in it. The units' rates, the mean and the SD are computed over all the time searched,
    so that different rests share one threshold.

    Parameters
    ----------
    recording : Recording
    during : str or Intervals, optional
        The time to search. By default ``"pre | post"``, or the whole recording if it lacks those
        epochs.
    threshold : float
        The height that a peak must exceed, in standard deviations above the mean.

    Examples
    --------
    >>> import spikeising as si
    >>> simulation = si.simulate(50, place_cells=si.PlaceCells(), rng=0)
    >>> bursts = find_bursts(simulation.recording)
    >>> len(bursts), int(simulation.ripples.contains(bursts.centres).sum())
    (1073, 764)
    """
    require_recording(recording)
    if not (isinstance(threshold, int | float | np.number) and threshold >= EDGE_SD):
        raise InputError(
            f"threshold must be a number of standard deviations, at least {EDGE_SD}, not "
            f"{threshold!r}."
        )
    wanted = usual_rests(recording) if during is None else recording.during(during)
    searched = recorded_part(recording, wanted, _STEP, "The time to search for bursts")
    return bursts_in(recording.trains, searched, threshold)


def usual_rests(recording: Recording) -> Intervals:
    """Pre and post, if the recording has epochs of those names, and otherwise all of it."""
    has_rests = {"pre", "post"} <= {name.casefold() for name in recording.epochs}
    return recording.during("pre | post") if has_rests else recording.span


def bursts_in(trains: Sequence[Floats], during: Intervals, threshold: float = PEAK_SD) -> Intervals:
    """`find_bursts`, in time that is known to have been recorded."""
    if not 0 < during.duration <= LONGEST_SEARCH:
        raise InputError(
            f"The time to search for bursts lasts {during.duration:g} s, and must be above zero "
            f"and at most {LONGEST_SEARCH // 3600} hours. Check its limits and their time unit."
        )
    inside = map(during.select, trains)
    sparse = [train for train in inside if 0 < len(train) < FASTEST_RATE * during.duration]
    if len(sparse) < FEWEST_UNITS:
        return Intervals()
    # The intervals lie end to end on one clock, just out of each other's reach.
    lengths = during.stops - during.starts
    first = _REACH + np.r_[0, np.cumsum(lengths + 2 * _REACH)[:-1]]
    on_clock, shifts = Intervals(np.column_stack([first, first + lengths])), first - during.starts
    shifted = (train + shifts[_within(during, train)] for train in sparse)
    activity = _activity(shifted, on_clock.stops[-1] + _REACH)
    if (n_steps := round(time_step(sparse, during) / _STEP)) > 1:
        # Spikes on a coarse clock could have come at any time within its step.
        activity = uniform_filter1d(activity, n_steps, mode="constant")
    counted = activity[on_clock.contains_ascending(_STEP * np.arange(len(activity)))]
    z = (activity - counted.mean()) / max(counted.std(), 1e-300)
    bounds = _peaks(z, threshold) * _STEP
    duration = bounds[:, 1] - bounds[:, 0]
    bounds = bounds[(duration >= SHORTEST_BURST) & (duration <= LONGEST_BURST)]
    whole = Intervals(bounds).within(on_clock)
    found = Intervals(np.asarray(whole) - shifts[_within(on_clock, whole.centres), None])
    bounds = np.asarray(found)
    n_units = sum(np.less(*train.searchsorted(bounds).T) for train in sparse)
    return Intervals(bounds[n_units >= FEWEST_UNITS])


def _within(intervals: Intervals, times: Floats) -> Ints:
    """The interval that holds each time."""
    return intervals.starts.searchsorted(times, "right") - 1


def _activity(trains: Iterable[Floats], seconds: float) -> Floats:
    """The smoothed count of all spikes in each step.

    A spike is shared between the two nearest steps, so that their offset hardly matters.
    """
    # Each spike adds 1 to the real part and its share of the next step to the imaginary part.
    sums = np.zeros(int(seconds / _STEP) + 2, complex)
    for train in trains:
        steps, terms = (train / _STEP).astype(np.int64), np.ones(len(train), complex)
        terms.imag = train / _STEP - steps
        np.add.at(sums, steps, terms)
    counts = sums.real - np.diff(sums.imag, prepend=0)
    return np.asarray(gaussian_filter1d(counts, SMOOTHING_SECONDS / _STEP, mode="constant"))


def _peaks(z: Floats, threshold: float) -> Floats:
    """Where each stretch that reaches the threshold crosses the edge, in fractions of steps."""
    is_high = z > EDGE_SD
    is_high[[0, -1]] = False
    before = np.flatnonzero(np.diff(is_high))
    if not len(before):
        return np.zeros((0, 2))
    crossings = before + (EDGE_SD - z[before]) / (z[before + 1] - z[before])
    return np.asarray(crossings.reshape(-1, 2)[np.maximum.reduceat(z, before)[::2] > threshold])
