"""The events of one rest, scored against one task's order."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import map_threads
from spikeising.replay.events import RestEvents
from spikeising.replay.parameters import LEVEL
from spikeising.replay.sequences.scoring import EventModel
from spikeising.replay.sequences.template import Template
from spikeising.spikes.recording import Recording
from spikeising.stats.contrast import Contrast

FEWEST_CELLS = 5
# Masked units that fire this close may hold the spikes of one burst.
_SAME_BURST = 0.01
_EVENTS_PER_TASK = 50


class ScoredRest:
    """The events in which enough of a template's cells fire.

    The recording, the template and `masked` are of those cells alone.
    """

    def __init__(
        self, recording: Recording, rest: RestEvents, template: Template, masked: Bools
    ) -> None:
        self.events, self._template, self._bounds = (
            rest,
            template,
            np.asarray(rest.states.intervals),
        )
        self._times = _without_latencies(_mean_times(recording, self._bounds))
        self._active = [_distinct(each, masked) for each in self._times]
        self.tested = np.flatnonzero([len(each) >= FEWEST_CELLS for each in self._active])

    @property
    def size(self) -> Floats:
        """The tested events' mean duration, spread of times, and number of cells."""
        times = [self._own_times(k) for k in self.tested.tolist()]
        durations = np.diff(self._bounds[self.tested])
        return np.array(
            [durations.mean(), np.mean([*map(np.std, times)]), np.mean([*map(len, times)])]
        )

    def excess_order(self, name: str) -> Contrast:
        """Return the mean over the events, with its errors from blocks of them."""
        values = self._excess_orders
        edges = self.events.blocks.edges(self._bounds[:, 0])
        blocks = edges.searchsorted(self.tested, "right") - 1
        influence = np.bincount(blocks, values - values.mean(), len(edges) - 1) / len(values)
        return Contrast(float(values.mean()), {name: influence})

    def tests(self, rng: np.random.Generator, relabels: bool = False) -> pd.DataFrame:
        """A row for each event; if asked, with its cells taken for others at random."""
        seeds, n_cells = rng.integers(2**63, size=len(self.tested)), len(self._template.lag)
        labels = [
            rng.permutation(n_cells)[: len(self._active[k])] if relabels else self._active[k]
            for k in self.tested
        ]

        def test(run: Ints) -> list[Any]:
            models = (self._model(self.tested[n], labels[n]) for n in run)
            pairs = zip(models, run, strict=True)
            return [model.tested(self._own_times(self.tested[n]), seeds[n]) for model, n in pairs]

        runs = np.array_split(np.arange(len(seeds)), 1 + len(seeds) // _EVENTS_PER_TASK)
        rows = [row for part in map_threads(test, runs) for row in part]
        score, p_value, compression = np.reshape(rows, (-1, 3)).T
        start, stop = self._bounds[self.tested].T
        return pd.DataFrame({"time": (start + stop) / 2, "start": start, "stop": stop}).assign(
            n_units=[len(each) for each in labels],
            score=score,
            p_value=p_value,
            direction=np.where(compression > 0, "forward", "reverse").tolist(),
            compression=np.abs(compression),
        )

    @cached_property
    def _excess_orders(self) -> Floats:
        tested = self.tested.tolist()
        return np.array([self._model(k).excess_order(self._own_times(k)) for k in tested])

    def _own_times(self, event: int) -> Floats:
        return np.asarray(self._times[event, self._active[event]])

    def _model(self, event: int, labels: Ints | None = None) -> EventModel:
        start, stop = self._bounds[event]
        return EventModel(
            self._template.among(self._active[event] if labels is None else labels), stop - start
        )


def fractions(tests: pd.DataFrame) -> dict[str, float]:
    """Of some events, those that pass at the 5% level in each direction."""
    passes = tests["p_value"] <= LEVEL
    return {d: float((passes & (tests["direction"] == d)).mean()) for d in ("forward", "reverse")}


def _mean_times(recording: Recording, bounds: Floats) -> Floats:
    """Events × units, from each event's start; NaN for silence. So a burst counts once."""
    times = np.full((len(bounds), recording.n_units), np.nan)
    for column, train in zip(times.T, recording.trains, strict=True):
        first, last = train.searchsorted(bounds).T
        counts = last - first
        event = np.repeat(np.arange(len(bounds)), counts)
        spikes = train[np.arange(len(event)) + np.repeat(last - np.cumsum(counts), counts)]
        sums = np.bincount(event, spikes - bounds[event, 0], len(bounds))
        np.divide(sums, counts, column, where=counts > 0)
    return times


def _without_latencies(times: Floats) -> Floats:
    """Less each unit's usual time in events, shrunk if the units differ only by chance."""
    fires = ~np.isnan(times)
    n_units, n_events = fires.sum(axis=1, keepdims=True), fires.sum(axis=0)
    centred = times - np.nansum(times, axis=1, keepdims=True) / n_units.clip(1)
    if not (seen := n_events > 0).any():
        return np.asarray(centred)
    means = np.nansum(centred, axis=0) / n_events.clip(1)
    noise = np.nanvar(centred) / n_events.clip(1)
    spread = max(float(np.average((means**2 - noise)[seen], weights=n_events[seen])), 0)
    return np.asarray(centred - means * spread / (spread + noise).clip(1e-300))


def _distinct(times: Floats, masked: Bools) -> Ints:
    """The cells that fire, but for those that just follow one with which they are masked."""
    active = np.flatnonzero(~np.isnan(times))
    delay = times[active] - times[active, None]
    is_echo = masked[np.ix_(active, active)] & (delay > 0) & (delay < _SAME_BURST)
    return np.asarray(active[~is_echo.any(axis=0)])
