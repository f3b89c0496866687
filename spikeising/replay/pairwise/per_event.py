"""Covariances within events, such as ripples, beyond what the amount of firing explains.

Windows move through each event by half their width, from its start to its stop, so that none of it
is lost. An event that is shorter than the width is one window, and every event weighs the same.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from spikeising._arrays import Floats, Ints, lower_triangle
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.pairwise.sliding import SlidingCovariances
from spikeising.spikes.binned.events import event_counts
from spikeising.spikes.binned.states import States
from spikeising.spikes.recording import Recording

_ROUNDS = 30
_CHUNK = 4096


class EventWindows:
    """Which units fire in the windows of some events, and their chance of it.

    The log odds of that chance are a term for the unit plus one for the window's size, its number
    of active units. They are fitted so that both agree with the data.

    Attributes
    ----------
    firing : ndarray
        The fraction of windows in which each unit is active.
    """

    def __init__(self, trains: Sequence[Floats], events: Floats, width: float) -> None:
        spare = (events[:, 1] - events[:, 0] - width).clip(0)
        n = 1 + np.ceil(2 * spare / width - 1e-6).astype(int)
        self._first, event = np.r_[0, np.cumsum(n)], np.repeat(np.arange(len(events)), n)
        steps = np.arange(len(event)) - self._first[event]
        starts = events[event, 0] + steps * (spare / np.maximum(n - 1, 1))[event]
        stops = np.minimum(starts + width, events[event, 1])
        counts = event_counts(trains, np.column_stack([starts, stops]))
        ones = np.ones(counts.nnz, np.float32)
        self._active = sparse.csr_array((ones, counts.indices, counts.indptr), counts.shape)
        self._weights = 1 / n[event]
        self.firing: Floats = self._weights @ self._active / len(events)
        self._chance, self._size = _chance_by_size(self._active, self._weights)

    def covariance(self, first: int, last: int) -> Floats:
        """Return the covariance of the residuals x − chance, over a run of events.

        The mean product of two different events' residuals is subtracted, so that drift does not
        count.
        """
        rows, n = slice(self._first[first], self._first[last]), last - first
        residuals = self._residuals(rows)
        weighted = residuals * self._weights[rows, None].astype(np.float32)
        means = np.add.reduceat(weighted, self._first[first:last] - rows.start)
        total = means.sum(axis=0)
        between_events = (np.outer(total, total) - means.T @ means) / (n - 1)
        return np.asarray((weighted.T @ residuals - between_events) / n)

    def scores(self, pattern: Floats) -> Floats:
        """Return each event's mean over its windows of Σ_{i<j} pattern_ij r_i r_j.

        Here r is a unit's state minus its chance of firing.
        """
        sums, weights = np.zeros(len(self._weights)), pattern.astype(np.float32)
        of_chance = self._chance @ weights
        for start in range(0, len(sums), _CHUNK):
            rows = slice(start, start + _CHUNK)
            weighted = self._active[rows] @ weights - of_chance[self._size[rows]]
            sums[rows] = np.einsum("wi,wi->w", weighted, self._residuals(rows)) / 2
        return np.add.reduceat(sums * self._weights, self._first[:-1])

    def _residuals(self, rows: slice) -> Floats:
        return np.asarray(self._active[rows].toarray() - self._chance[self._size[rows]])


def event_covariances(
    recording: Recording,
    events: States,
    widths: Sequence[float],
    weights: Sequence[float],
    strength: float,
) -> SlidingCovariances:
    """Return the covariances per second within the events, in blocks and averaged over widths."""
    assert events.binning is not None
    assert events.bin_times is not None
    blocks, width_weights, n = (
        Blocks.of(events),
        np.divide(weights, sum(weights)),
        recording.n_units,
    )
    by_block: Any = np.zeros((len(blocks.starts), n * (n + 1) // 2), np.float32)
    rates, bounds = np.zeros(n), np.asarray(events.intervals)
    for width, weight in zip(widths, width_weights, strict=True):
        windows = EventWindows(recording.trains, bounds, width)
        rates += weight / width * windows.firing
        for block, run in zip(by_block, pairwise(blocks.edges(events.bin_times)), strict=True):
            block += weight / width * lower_triangle(windows.covariance(*run))
    both = rates, events.binning.binned_spikes / events.duration
    return SlidingCovariances(
        by_block, blocks._replace(intervals=events.intervals), both, widths, width_weights, strength
    )


def _chance_by_size(active: "sparse.csr_array[Any]", weights: Floats) -> tuple[Floats, Ints]:
    """Return each unit's chance in a window of each size, and each window's row in that table.

    The model is logit P(x_i = 1 | size k) = a_i + b_k. Newton steps alternate between a and b.
    """
    sizes, rows = np.unique(np.diff(active.indptr), return_inverse=True)
    n_windows, n_active = np.bincount(rows, weights), weights @ active
    by_size, by_unit = np.zeros((len(sizes), 1)), np.zeros(len(n_active))
    for _ in range(_ROUNDS):
        p = expit(by_size + by_unit)
        by_size[:, 0] += _newton_step(sizes - p.sum(axis=1), np.sum(p * (1 - p), axis=1))
        p = expit(by_size + by_unit)
        by_unit += _newton_step(n_active - n_windows @ p, n_windows @ (p * (1 - p)))
    return expit(by_size + by_unit).astype(np.float32), rows


def _newton_step(missing: Floats, slope: Floats) -> Floats:
    return np.asarray(np.clip(missing / (slope + 1e-12), -1, 1))
