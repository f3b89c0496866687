"""Recordings and epochs, altered for the controls."""

from dataclasses import replace

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.replay.pieces import time_after
from spikeising.spikes.binned.blocks import BLOCK_SECONDS
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

STRETCH_SECONDS = 0.5
_PARTICIPATION = 0.65
_JITTER = 0.01
_EVER = 1e18


def split_at_random(epoch: Intervals, rng: np.random.Generator) -> tuple[Intervals, Intervals]:
    """Randomly assign an epoch's 30 s blocks to two epochs."""
    blocks = [
        (start, min(start + BLOCK_SECONDS, stop))
        for first, stop in epoch
        for start in np.arange(first, stop, BLOCK_SECONDS)
    ]
    shuffled = rng.permutation(blocks)
    return Intervals(shuffled[::2]), Intervals(shuffled[1::2])


def contiguous_halves(epoch: Intervals) -> tuple[Intervals, Intervals]:
    """Return the earlier and the later half of an epoch's time."""
    [middle] = time_after(epoch, np.array([0.5]))
    return epoch & (-_EVER, middle), epoch & (middle, _EVER)


def starting_later(epoch: Intervals, seconds: float) -> Intervals:
    """Return the epoch without the first part of each interval, which moves all of its bins."""
    bounds = np.column_stack([epoch.starts + seconds, epoch.stops])
    return Intervals(bounds[bounds[:, 0] < bounds[:, 1]])


def relabelled(recording: Recording, task: Intervals, order: Ints) -> Recording:
    """Return the recording with the units' spikes in the task taken in another order."""
    others = [recording.trains[i] for i in order]
    rest = Intervals([-_EVER, _EVER]) - task
    trains = (
        _joined(rest.select(own), task.select(other))
        for own, other in zip(recording.trains, others, strict=True)
    )
    return replace(recording, trains=tuple(trains))


def with_assembly(
    recording: Recording, members: list[int], events: Floats, rng: np.random.Generator
) -> Recording:
    """Return the recording with extra spikes of some units, by position, around these times."""
    trains = list(recording.trains)
    for i in members:
        added = rng.normal(events[rng.random(len(events)) < _PARTICIPATION], _JITTER)
        trains[i] = _joined(trains[i], added)
    return replace(recording, trains=tuple(trains))


def with_replayed_segments(
    recording: Recording,
    task: Intervals,
    rest: Intervals,
    targets: Floats,
    rng: np.random.Generator,
) -> Recording:
    """Return the recording with random stretches of all units' spikes in the task added to a rest.

    Each is compressed to fit between one start and stop of the `targets`.
    """
    scales = (targets[:, 1] - targets[:, 0]) / STRETCH_SECONDS
    lengths = np.cumsum(task.stops - task.starts)
    elapsed = rng.uniform(0, lengths[-1], len(targets))
    k = lengths.searchsorted(elapsed)
    starts = task.stops[k] - (lengths[k] - elapsed)
    stops, trains = np.minimum(starts + STRETCH_SECONDS, task.stops[k]), []
    for train in recording.trains:
        first = train.searchsorted(starts)
        counts = train.searchsorted(stops) - first
        copied = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
        echo = np.repeat(np.arange(len(targets)), counts)
        added = targets[echo, 0] + (train[copied] - starts[echo]) * scales[echo]
        trains.append(_joined(train, added[rest.contains(added)]))
    return replace(recording, trains=tuple(trains))


def _joined(train: Floats, added: Floats) -> Floats:
    """Return two trains as one. A stable sort merges runs that are in order, and is quick."""
    return np.sort(np.concatenate([train, np.sort(added)]), kind="stable")


def random_events(
    events: Intervals, epoch: Intervals, rate: float, rng: np.random.Generator
) -> Floats:
    """Return the bounds of enough of an epoch's events to make this rate, or of them all."""
    bounds = np.asarray(events.within(epoch))
    return bounds[rng.random(len(bounds)) * len(bounds) < rate * epoch.duration]


def random_times(epoch: Intervals, rate: float, rng: np.random.Generator) -> Floats:
    """Return the times of Poisson events at this rate."""
    return np.concatenate([rng.uniform(a, b, rng.poisson(rate * (b - a))) for a, b in epoch])
