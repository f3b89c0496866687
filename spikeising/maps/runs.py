"""The runs of some tasks, in the bins from which a map is learnt."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from spikeising._arrays import Bools, Floats, Ints
from spikeising.spikes.behaviour.speed import is_known
from spikeising.spikes.binned.grid import Grid
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

BIN_WIDTH = 0.1
# The bins that are held out together. Shorter stretches would share a pass through a field.
_BINS_PER_STRETCH = 40
# In seconds before and after a bin. The heading is that of the move between these times.
_HEADING_REACH = 0.2


class Runs(NamedTuple):
    """Bins of `BIN_WIDTH`, task after task.

    Attributes
    ----------
    counts : sparse array, shape (n_bins, n_units)
    times : ndarray, shape (n_bins,)
        The middle of each bin.
    task : ndarray, shape (n_bins,)
        The index of each bin's task.
    position, heading : ndarray, shape (n_bins, n_axes)
        The heading has length 1. Both have no columns if the position is not known.
    """

    counts: "sparse.csr_array[np.float32]"
    times: Floats
    task: Ints
    position: Floats
    heading: Floats

    @classmethod
    def of(cls, recording: Recording, tasks: Sequence[Intervals], has_position: bool) -> "Runs":
        """Return the bins of some tasks, each of which must hold at least one."""
        grids = [Grid.over(each, BIN_WIDTH, "The task") for each in tasks]
        counts = sparse.vstack([grid.spike_counts(recording.trains)[0] for grid in grids], "csr")
        times = np.concatenate([grid.bin_times() for grid in grids]) + BIN_WIDTH / 2
        task = np.repeat(np.arange(len(grids)), [grid.n_bins for grid in grids])
        position: Floats = np.zeros((len(times), 0))
        heading = position
        if has_position and (tracking := recording.tracking):
            # Rounded, positions that differ only in their last digits break ties in the same way.
            earlier, position, later = (
                tracking.at(times + side * _HEADING_REACH).round(6) for side in (-1, 0, 1)
            )
            move = np.nan_to_num(later - position) + np.nan_to_num(position - earlier)
            heading = move / np.linalg.norm(move, axis=1, keepdims=True).clip(1e-12)
        runs = cls(counts.astype(np.float32), times, task, position, heading)
        return runs.among(is_known(position))

    def among(self, bins: Bools) -> "Runs":
        """Return some of the bins."""
        return Runs._make(each[bins] for each in cast(Sequence[Any], self))

    def of_units(self, units: Ints) -> "Runs":
        """Return the runs with the counts of the units at these positions."""
        return self._replace(counts=self.counts[:, units])

    @property
    def follows(self) -> Bools:
        """Whether each bin comes right after the one before it, in the same task."""
        is_next = np.abs(np.diff(self.times) - BIN_WIDTH) < BIN_WIDTH / 100
        return np.append(False, is_next & (np.diff(self.task) == 0))

    @property
    def stretch(self) -> Ints:
        """The index of each bin's stretch: up to four seconds without a break."""
        index = np.arange(len(self.times))
        since_break = index - np.maximum.accumulate(np.where(self.follows, 0, index))
        return np.asarray(np.cumsum(since_break % _BINS_PER_STRETCH == 0) - 1)

    def folds(self, n_folds: int) -> Ints:
        """Return each bin's fold. Stretches are dealt out irregularly, since laps are regular."""
        stretch = self.stretch
        return np.asarray(np.random.default_rng(0).permutation(stretch[-1] + 1)[stretch] % n_folds)

    def in_stretches(self, values: Floats, padding: float) -> tuple[Floats, Bools]:
        """Return values by bin as (step, stretch, ...), and whether each entry is a real bin."""
        stretch = self.stretch
        step = np.arange(len(stretch)) - stretch.searchsorted(stretch)
        shape = step.max() + 1, stretch[-1] + 1
        laid_out, is_real = (
            np.full(shape + values.shape[1:], padding, values.dtype),
            np.zeros(shape, bool),
        )
        laid_out[step, stretch], is_real[step, stretch] = values, True
        return laid_out, is_real

    def mean_counts(self, weights: Floats) -> Floats:
        """Return each unit's mean count at each node, shape (n_nodes, n_units).

        `weights` gives each bin's share in each node. One more bin, with the unit's mean count,
        keeps the estimate above zero and steadies it at nodes that are seldom visited.
        """
        usual = (self.counts.sum(axis=0) + 1) / (len(weights) + 1)
        return np.asarray(
            ((self.counts.T @ weights).T + usual) / (weights.sum(axis=0)[:, None] + 1)
        )
