"""One bin for each event, such as a ripple, however long it lasts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats, Ints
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
    firsts, lasts = [np.zeros(0, int)], [np.zeros(0, int)]
    for train in trains:
        first, last = (times.searchsorted(train + side * width / 2, "right") for side in (-1, 1))
        first[1:] = np.maximum(first[1:], last[:-1])
        firsts.append(first[first < last])
        lasts.append(last[first < last])
    begin, end = (
        np.bincount(np.concatenate(each), minlength=len(times) + 1) for each in (firsts, lasts)
    )
    return np.cumsum((begin - end)[:-1])


def event_counts(trains: Sequence[Floats], bounds: Floats) -> "sparse.csr_array[np.int32]":
    """Spikes by event and unit, from each event's start and stop. The events may overlap."""
    counts = [np.diff(train.searchsorted(bounds), axis=1)[:, 0] for train in trains]
    rows = [np.flatnonzero(each) for each in counts]
    data = np.concatenate([each[k] for each, k in zip(counts, rows, strict=True)], dtype=np.int32)
    indptr = np.cumsum([0, *map(len, rows)])
    shape = len(bounds), len(trains)
    return sparse.csc_array((data, np.concatenate(rows), indptr), shape).tocsr()
