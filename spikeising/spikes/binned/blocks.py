"""Blocks of consecutive bins, long enough to be nearly independent of each other."""

import numpy as np

from spikeising._arrays import Ints
from spikeising.spikes.binned.base import Binned

BLOCK_SECONDS = 30.0
_MIN_BLOCKS = 10
_MAX_BLOCKS = 200
_EVENTS_PER_BLOCK = 10
_BLOCKS_WITHOUT_CLOCK = 50


def block_edges(states: Binned, most: int = _MAX_BLOCKS) -> Ints:
    """First bin of each block, followed by the number of bins.

    Blocks last about 30 s. They shrink so that a short epoch still has ten, and grow so that a
    long one has no more than `most`. Events count by the time that elapses between them.
    """
    if states.bin_times is not None and states.event_stops is not None:
        elapsed = np.abs(np.diff(states.bin_times)).clip(0, BLOCK_SECONDS).sum()
        n_blocks = min(round(elapsed / BLOCK_SECONDS), states.n_bins // _EVENTS_PER_BLOCK)
    elif states.bin_width is None:
        n_blocks = _BLOCKS_WITHOUT_CLOCK
    else:
        n_blocks = round(states.duration / BLOCK_SECONDS)
    n_blocks = min(max(n_blocks, _MIN_BLOCKS), most, states.n_bins)
    return np.asarray(np.arange(n_blocks + 1) * states.n_bins // n_blocks)
