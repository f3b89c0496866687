"""One bin for each event, such as a ripple, however long it lasts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.spikes.bursts import BURSTS, find_bursts, usual_rests
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.times import is_from


def means_bursts(recording: Recording, events: Any) -> bool:
    """Whether ``events=`` asks for population bursts, rather than an epoch of that name."""
    is_named = BURSTS in map(str.casefold, recording.epochs)
    return isinstance(events, str) and events.strip().casefold() == BURSTS and not is_named


def given_events(recording: Recording, events: Any) -> Intervals:
    """The events that an epoch or any intervals hold."""
    is_timed = is_from("neo", events) or is_from("pynapple", events)
    has_lengths = hasattr(events, "durations") or hasattr(events, "end")
    if (is_timed and not has_lengths) or (
        isinstance(events, list | np.ndarray) and np.ndim(events) == 1 and not is_timed
    ):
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


def event_counts(trains: Sequence[Floats], bounds: Floats) -> "sparse.csr_array[np.int32]":
    """Spikes by event and unit, from each event's start and stop. The events may overlap."""
    counts = [np.diff(train.searchsorted(bounds), axis=1)[:, 0] for train in trains]
    rows = [np.flatnonzero(each) for each in counts]
    data = np.concatenate([each[k] for each, k in zip(counts, rows, strict=True)], dtype=np.int32)
    indptr = np.cumsum([0, *map(len, rows)])
    shape = len(bounds), len(trains)
    return sparse.csc_array((data, np.concatenate(rows), indptr), shape).tocsr()
