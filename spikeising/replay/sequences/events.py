"""The events of one epoch, as the time at which each of a map's units fires in each."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising.replay.sequences.parameters import SequenceParameters

_N_PERMUTATIONS = 499


class Event(NamedTuple):
    """The positions of the active units among the map's, and their times, in order of time."""

    cells: Ints
    times: Floats


def events_in(
    trains: Sequence[Floats],
    bounds: Floats,
    masked: Bools,
    rates: Floats,
    parameters: SequenceParameters,
) -> list[Event]:
    """Return an event for each start and stop, with times from its start.

    A unit has one time, the mean of its spikes, so that its own burst counts once. That time is
    corrected for the unit's usual latency, as far as its `rates` on the map do not explain it. Of
    two `masked` units that fire almost together, only the first counts.
    """
    times = _mean_times(trains, bounds)
    for row in times if masked.any() else ():
        row[_echoes(row, masked, parameters.echo_seconds)] = np.nan
    return list(_in_order(times - _latencies(times, rates, parameters)))


def participation(events: Sequence[Event], n_cells: int) -> Floats:
    """Return each unit's share of all the activity in some events. No share is zero."""
    counts = np.bincount(np.concatenate([each.cells for each in events]), minlength=n_cells) + 0.5
    return np.asarray(counts / counts.sum())


def with_clusters_reversed(event: Event, longest: float) -> Event:
    """Return the event with each cluster of up to `longest` seconds reversed about its own mean.

    That leaves a group which fires together as it was, and turns a sequence into a sawtooth.
    Clusters come from cutting at the longest gap, again and again.
    """
    times = event.times.tolist()
    gaps = [later - earlier for earlier, later in pairwise(times)]
    clusters, turned = [(0, len(times))], times.copy()
    while clusters:
        first, last = clusters.pop()
        if times[last - 1] - times[first] > longest:
            cut = 1 + gaps.index(max(gaps[first : last - 1]), first)
            clusters += [(first, cut), (cut, last)]
        else:
            twice_the_mean = 2 * sum(times[first:last]) / (last - first)
            turned[first:last] = [twice_the_mean - each for each in times[first:last]]
    new_times = np.array(turned)
    order = new_times.argsort(kind="stable")
    return Event(event.cells[order], new_times[order])


def _mean_times(trains: Sequence[Floats], bounds: Floats) -> Floats:
    """Return the times by event and unit, with NaN for silence."""
    times = np.full((len(bounds), len(trains)), np.nan)
    for column, train in zip(times.T, trains, strict=True):
        first, last = train.searchsorted(bounds).T
        counts = last - first
        event = np.repeat(np.arange(len(bounds)), counts)
        spikes = train[np.arange(len(event)) + np.repeat(last - np.cumsum(counts), counts)]
        sums = np.bincount(event, spikes - bounds[event, 0], len(bounds))
        np.divide(sums, counts, column, where=counts > 0)
    return times


def _echoes(times: Floats, masked: Bools, seconds: float) -> Ints:
    """Return the units that fire just after one with which they are masked."""
    active = np.flatnonzero(~np.isnan(times))
    delay = times[active] - times[active, None]
    # Of two units with the very same spike, the second in the list is the echo.
    is_later = (delay > 0) | ((delay == 0) & (active > active[:, None]))
    is_echo = masked[np.ix_(active, active)] & is_later & (delay < seconds)
    return np.asarray(active[is_echo.any(axis=0)])


def _latencies(times: Floats, rates: Floats, parameters: SequenceParameters) -> Floats:
    """Return each unit's usual time from an event's middle, shrunk if that could be chance."""
    fires = ~np.isnan(times)
    n_units, n_events = fires.sum(axis=1, keepdims=True), fires.sum(axis=0)
    if not (seen := n_events > 0).any():
        return np.zeros(times.shape[1])
    centred = times - np.nansum(times, axis=1, keepdims=True) / n_units.clip(1)
    means = np.nansum(centred, axis=0) / n_events.clip(1)
    level, variance = parameters.latency_level, np.nanvar(centred)
    replayed = _following_the_fields(means[seen], n_events[seen], rates[:, seen], level)
    if np.average(replayed**2, weights=n_events[seen]) >= parameters.min_latency_share * variance:
        means[seen] -= replayed
    noise = variance / n_events.clip(1)
    spread = max(float(np.average((means**2 - noise)[seen], weights=n_events[seen])), 0)
    return np.asarray(means * spread / (spread + noise).clip(1e-300))


def _following_the_fields(latencies: Floats, n_events: Ints, rates: Floats, level: float) -> Floats:
    """Return the part of each latency that those of the units with similar fields predict.

    Many replays of one stretch in one direction make such latencies, and subtracting them would
    erase that replay. The part is zero unless it exceeds that of permuted latencies (Moran's test).
    """
    fields = rates - rates.mean(axis=0)
    fields = fields / np.linalg.norm(fields, axis=0).clip(1e-300)
    likeness = (fields.T @ fields).clip(0) ** 2 * (1 - np.eye(len(latencies)))
    # The latency of a unit that seldom fires is mostly noise.
    weights = np.sqrt(n_events.clip(max=np.median(n_events)))
    own = weights * (latencies - np.average(latencies, weights=weights**2))
    orders = np.random.default_rng(0).permuted(np.tile(own, (_N_PERMUTATIONS, 1)), axis=1)
    n_as_high = np.sum(np.sum(orders @ likeness * orders, axis=1) >= own @ likeness @ own)
    if (n_as_high + 1) / (_N_PERMUTATIONS + 1) > level:
        return np.zeros(len(latencies))
    likeness = likeness * weights**2 + 1e-9 * np.diag(weights**2)
    predicted = likeness @ latencies / likeness.sum(axis=1)
    slope = np.sum(weights**2 * predicted * latencies) / np.sum(weights**2 * predicted**2)
    return np.asarray(slope * predicted)


def _in_order(times: Floats) -> Iterator[Event]:
    for row in times:
        cells = np.flatnonzero(~np.isnan(row))
        cells = cells[row[cells].argsort(kind="stable")]
        yield Event(cells, row[cells])
