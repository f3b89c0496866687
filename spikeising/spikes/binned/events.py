"""One bin for each event, such as a ripple, however long it lasts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats, Ints, unwritable
from spikeising._compute import kernel, kernel_part
from spikeising._loops import n_up_to
from spikeising.errors import InputError
from spikeising.spikes.bursts import BURSTS, find_bursts, usual_rests
from spikeising.spikes.intervals import Intervals, bounds_in_seconds
from spikeising.spikes.recording import Recording


def means_bursts(recording: Recording, events: Any) -> bool:
    """Whether ``events=`` asks for population bursts, rather than an epoch of that name."""
    is_named = BURSTS in map(str.casefold, recording.epochs)
    return (
        isinstance(events, str) and events.strip().casefold() in (BURSTS, "burst") and not is_named
    )


def given_events(recording: Recording, events: Any) -> Intervals:
    """The events that an epoch or any intervals hold."""
    is_array = hasattr(events, "__len__") and not isinstance(events, str | tuple)
    if is_array and len(events) and bounds_in_seconds(events).ndim == 1:
        raise InputError(
            "Each event needs a start and a stop. For times alone, such as the peaks of ripples, "
            "give si.Intervals(np.column_stack([peaks - 0.05, peaks + 0.05]))."
        )
    return recording.during(events)


def events_in(recording: Recording, events: Any, epoch: Intervals) -> Intervals:
    """The events that lie wholly within an epoch. Bursts have one threshold, whichever the rest."""
    if not means_bursts(recording, events):
        return given_events(recording, events).within(epoch)
    rests = usual_rests(recording)
    is_rest = (epoch - rests).duration < epoch.duration / 100
    return find_bursts(recording, rests if is_rest else recording.span).within(epoch)


def n_firing(trains: Sequence[Floats], times: Floats, width: float) -> Ints:
    """How many of the trains have a spike in the window around each of some ascending times."""
    changes = np.zeros(len(times) + 1, np.int64)
    times = unwritable(times)
    for train in trains if len(times) else ():
        _mark_windows(unwritable(train), times, width, changes)
    return np.cumsum(changes[:-1])


@kernel
def _mark_windows(train: Floats, times: Floats, width: float, changes: Ints) -> None:
    """Add 1 where each run of windows that hold a spike begins, and subtract 1 after its end."""
    last, step = 0, times[min(1, len(times) - 1)] - times[0]
    for spike in train:
        first = _n_up_to_from(times, spike - width / 2, last, step)
        last = _n_up_to_from(times, spike + width / 2, first, step)
        changes[first] += 1
        changes[last] -= 1


@kernel_part
def _n_up_to_from(times: Floats, time: float, least: int, step: float) -> int:
    """Return how many `times` are at most `time`, or `least` if that is more.

    The times are usually `step` apart, so a guess spares the binary search.
    """
    if least == len(times) or time < times[least]:
        return least
    guess = least + 1 + int(min((time - times[least]) / max(step, 1e-9), len(times)))
    if guess < len(times) and times[guess - 1] <= time < times[guess]:
        return guess
    return n_up_to(times, time)


def event_counts(trains: Sequence[Floats], bounds: Floats) -> "sparse.csr_array[np.int32]":
    """Spikes by event and unit, from each event's start and stop. The events may overlap."""
    counts = [np.diff(train.searchsorted(bounds), axis=1)[:, 0] for train in trains]
    rows = [np.flatnonzero(each) for each in counts]
    data = np.concatenate([each[k] for each, k in zip(counts, rows, strict=True)], dtype=np.int32)
    indptr = np.cumsum([0, *map(len, rows)])
    shape = len(bounds), len(trains)
    return sparse.csc_array((data, np.concatenate(rows), indptr), shape).tocsr()
