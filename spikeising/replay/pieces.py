"""The pieces of equal length to which an Ising method is fitted."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.replay.pairwise.covariances import Blocks, shifted_grid
from spikeising.spikes.binned.events import event_counts
from spikeising.spikes.binned.patterns import Patterns
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

# Windows cover an event of up to this quantile of the lengths at least twice.
_COVERED_QUANTILE = 0.9
MAX_FITTED_BLOCKS = 20


class Pieces(NamedTuple):
    """How one epoch is cut up, and which of its time counts how often.

    Attributes
    ----------
    time : Intervals
        The epoch, or its events if those alone are used.
    starts : ndarray, shape (n_pieces,)
        The time at which each piece begins.
    weights : ndarray, shape (n_pieces,)
        Each piece's seconds or events, counting the bursts with their weight.
    bursts : Intervals
        The bins in these count `burst_weight` times.
    burst_weight : float
    event_length : float or None
        If the `time` is of events, the length that their windows must cover.
    """

    time: Intervals
    starts: Floats
    weights: Floats
    bursts: Intervals = Intervals()
    burst_weight: float = 1.0
    event_length: float | None = None

    @classmethod
    def of_time(
        cls,
        time: Intervals,
        seconds: float,
        bursts: Intervals | None = None,
        burst_weight: float = 1.0,
    ) -> "Pieces":
        """Return pieces that each have about so many seconds of an epoch."""
        n = max(round(time.duration / seconds), 1)
        starts, bursts = time_after(time, np.arange(n) / n), bursts or Intervals()
        piece = starts.searchsorted(bursts.centres, "right") - 1
        in_bursts = np.bincount(piece, bursts.stops - bursts.starts, n)
        weights = time.duration / n + (burst_weight - 1) * in_bursts
        return cls(time, starts, weights, bursts, burst_weight)

    @classmethod
    def of_events(cls, events: Intervals, n_events: float, all_events: Intervals) -> "Pieces":
        """Return pieces of about so many events each. `all_events` are those of all rests."""
        n = max(round(len(events) / n_events), 1)
        edges = np.arange(n + 1) * len(events) // n
        length = float(np.quantile(all_events.stops - all_events.starts, _COVERED_QUANTILE))
        return cls(events, events.starts[edges[:-1]], np.diff(edges) * 1.0, event_length=length)

    @property
    def block_edges(self) -> Ints:
        """The first piece of each block, followed by the number of pieces."""
        n_blocks = min(len(self.starts), MAX_FITTED_BLOCKS)
        return np.arange(n_blocks + 1) * len(self.starts) // n_blocks

    @property
    def blocks(self) -> Blocks:
        """The blocks of time from whose spread the errors come. Each has one piece or several."""
        edges, n = self.block_edges, len(self.starts)
        middles = (edges[:-1] + edges[1:]) / 2 / n
        if self.event_length is None:
            times = time_after(self.time, middles)
        else:
            times = self.time.starts[(middles * len(self.time)).astype(int)]
        fractions = np.add.reduceat(self.weights, edges[:-1]) / self.weights.sum()
        return Blocks(self.time, self.starts[edges[:-1]], times, fractions)

    @property
    def key(self) -> tuple[Any, ...]:
        """What tells these pieces from others of the same `time`."""
        bursts = np.asarray(self.bursts).tobytes()
        return self.starts.tobytes(), bursts, self.burst_weight, self.event_length

    def patterns(
        self, recording: Recording, width: float, offsets: Sequence[float]
    ) -> Callable[[int], Patterns]:
        """Return a function that gives the bins of piece k, with how often each of them counts.

        The bins come from several grids, which start at `offsets` of a bin. Two spikes that an edge
        parts on one grid are likely to be together on another.
        """
        if self.event_length is None:
            return self._on_grids(recording, width, offsets)
        return self._in_events(recording, width, self.event_length)

    def _on_grids(
        self, recording: Recording, width: float, offsets: Sequence[float]
    ) -> Callable[[int], Patterns]:
        """The bins in bursts are repeated or thinned by their weight."""
        longest = (self.time.stops - self.time.starts).max()
        grids = [
            shifted_grid(self.time, width, each)
            for each in offsets
            if (1 + each) * width <= longest
        ]
        by_grid = [grid.bin_times() + width / 2 for grid in grids]
        edges = [np.append(times.searchsorted(self.starts), len(times)) for times in by_grid]
        counters = [g.counter(recording.trains, e) for g, e in zip(grids, edges, strict=True)]
        lengths = np.cumsum([*map(len, by_grid)])
        repeats = np.split(self._repeats(np.concatenate(by_grid)), lengths[:-1])

        def piece(k: int) -> Patterns:
            parts = []
            for count, own_edges, own_repeats in zip(counters, edges, repeats, strict=True):
                found, (first, last) = count(k), own_edges[k : k + 2]
                parts.append(Patterns(found.indptr, found.units, own_repeats[first:last]))
            return Patterns.joined(parts)

        return piece

    def _repeats(self, centres: Floats) -> Floats:
        """Return how often each bin counts, given the centres of the bins of all grids.

        Rounding a running total gives whole numbers with the right mean. The total runs through
        all grids in the order of time, so a dropped bin overlaps kept ones.
        """
        repeats = np.ones(len(centres))
        if self.bursts:
            in_time = np.argsort(centres, kind="stable")
            in_burst = self.bursts.contains_ascending(centres[in_time])
            weights = np.where(in_burst, self.burst_weight, 1)
            repeats[in_time] = np.diff(np.rint(weights.cumsum()), prepend=0)
        return repeats

    def _in_events(
        self, recording: Recording, width: float, length: float
    ) -> Callable[[int], Patterns]:
        """The bins are windows that move through the events. Each event has equally many."""
        n = 1 + int(np.ceil(2 * max(length - width, 0) / width - 1e-6))
        first, last = self.time.starts[:, None], self.time.stops[:, None]
        starts = first + np.linspace(0, 1, n) * (last - first - width).clip(0)
        bounds = np.column_stack([starts.ravel(), np.minimum(starts + width, last).ravel()])
        matrix = event_counts(recording.trains, bounds)
        every = Patterns.of_rows(matrix)
        edges = n * np.append(self.time.starts.searchsorted(self.starts), len(self.time))
        return lambda k: every.run(edges[k], edges[k + 1])


def time_after(epoch: Intervals, fractions: Floats) -> Floats:
    """Return the times by which some fractions of an epoch have passed, its gaps not counted."""
    ends = np.cumsum(epoch.stops - epoch.starts)
    elapsed = np.asarray(fractions) * ends[-1]
    interval = ends.searchsorted(elapsed, "right").clip(0, len(ends) - 1)
    starts = np.r_[0, ends[:-1]]
    return np.asarray(epoch.starts[interval] + (elapsed - starts[interval]))
