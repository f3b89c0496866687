"""The posterior over a map's nodes, in the bins of any intervals."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from spikeising._arrays import Floats, Ints
from spikeising._compute import map_threads, serial_blas
from spikeising.errors import InputError
from spikeising.maps.markov import COMPRESSIONS, Walks, averaged_over_walks
from spikeising.spikes.binned.grid import Grid
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.times import bin_width_in_seconds

_EVENT_BIN, _RUN_BIN, _LONGEST_EVENT = 0.02, 0.25, 1.0
# Of bins times nodes, which makes a posterior of 800 MB.
MOST_ENTRIES = 100_000_000
_BINS_PER_BATCH = 2000
# The chance in each bin that a walk starts afresh, so that it recovers from a wrong turn.
_RESTART = 1e-4
# A longer interval is followed in parts, each at its own speed and in its own direction.
_BINS_PER_PART = 500


class Decoded(NamedTuple):
    """For each bin: its middle, the index of its interval, its spikes, and the posterior."""

    times: Floats
    interval: Ints
    n_spikes: Ints
    posterior: Floats
    bin_width: float


def decode_intervals(
    trains: Sequence[Floats], during: Intervals, bin_width: Any, rates: Floats, moves: Floats | None
) -> Decoded:
    """Return the posterior of each bin alone, or with a walk along some `moves`."""
    if not during:
        raise InputError("There is no time to decode. Give at least one interval.")
    if bin_width is None:
        is_brief = np.median(during.stops - during.starts) < _LONGEST_EVENT
        bin_width = _EVENT_BIN if is_brief else _RUN_BIN
    grid = Grid.over(during, bin_width_in_seconds(bin_width), "The time to decode")
    if grid.n_bins * len(rates) > MOST_ENTRIES:
        raise InputError(
            f"These {grid.n_bins:,} bins are too many to decode at once; the limit for this map is "
            f"{MOST_ENTRIES // len(rates):,}. Give less time, or wider bins."
        )
    counts = grid.spike_counts(trains)[0]
    posterior = softmax(counts @ np.log(rates.T) - grid.width * rates.sum(axis=1), axis=1)
    if moves is not None:
        _follow(posterior, grid.first_bins, Walks.of(moves, grid.width, (1, *COMPRESSIONS)))
    interval = np.repeat(np.arange(len(during)), np.diff(grid.first_bins))
    times = grid.bin_times() + grid.width / 2
    return Decoded(times, interval, counts.sum(axis=1), posterior, grid.width)


def _follow(posterior: Floats, first_bins: Ints, walks: Walks) -> None:
    """Replace each bin's own posterior by that with a walk, averaged over the walks."""
    steps = walks.steps.reshape(-1, *walks.steps.shape[2:])
    steps = ((1 - _RESTART) * steps + _RESTART * walks.start).astype(np.float32)
    start = walks.start.astype(np.float32)
    limits = zip(first_bins[:-1].tolist(), first_bins[1:].tolist(), strict=True)
    firsts = np.array([k for first, last in limits for k in range(first, last, _BINS_PER_PART)])
    lengths = np.diff(firsts, append=first_bins[-1])

    def follow(bins: Ints) -> None:
        likelihood = posterior[bins].astype(np.float32).clip(1e-12)
        posterior[bins] = averaged_over_walks(likelihood, steps, start)[0]

    batches = []
    for length in np.unique(lengths):
        bins = firsts[lengths == length] + np.arange(length)[:, None]
        batches += np.array_split(
            bins, min(1 + bins.size // _BINS_PER_BATCH, bins.shape[1]), axis=1
        )
    with serial_blas():
        map_threads(follow, batches)
