"""Whether a group really fires together more often, whatever its couplings say."""

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats, Ints
from spikeising.replay.block_test import Difference, block_difference
from spikeising.spikes.blocks import block_edges
from spikeising.spikes.states import States

_RATE_WINDOW_SECONDS = 10.0


class Cofiring:
    """Coincidences within a group, beyond those that rates and shared excitability explain.

    Expected counts come from firing rates in 10 s windows. They are then scaled by how much the
    group's members exceed their expected coincidences with everyone else. A fall in background
    firing raises a group's couplings, but not this excess.
    """

    def __init__(self, states: States) -> None:
        assert states.bin_width is not None
        self.n_bins = states.n_bins
        self._matrix, self._n_active = states.matrix, states.n_active
        self._edges = edges = block_edges(states)
        self._seconds = np.diff(edges) * states.bin_width
        self._windows_per_block = k = max(1, round(self._seconds.mean() / _RATE_WINDOW_SECONDS))
        starts = (edges[:-1, None] + np.diff(edges)[:, None] * np.arange(k) // k).ravel()
        indptr = np.append(starts, states.n_bins)
        windows = sparse.csr_array((np.ones(states.n_bins), np.arange(states.n_bins), indptr))
        self._window_counts = (windows @ states.matrix).toarray()
        self._window_bins = np.maximum(np.diff(indptr), 1)

    def excess(self, members: Ints) -> tuple[float, Floats]:
        """Excess coincidences per second, and each block's share of their error."""
        is_member = np.zeros(self._matrix.shape[1])
        is_member[members] = 1
        inside = np.asarray(self._matrix @ is_member)
        within = np.add.reduceat(inside * (inside - 1) / 2, self._edges[:-1])
        across = np.add.reduceat(inside * (self._n_active - inside), self._edges[:-1])

        counts = self._window_counts[:, members]
        total, everyone = counts.sum(axis=1), self._window_counts.sum(axis=1)
        expected_within = self._per_block((total**2 - (counts**2).sum(axis=1)) / 2)
        expected_across = self._per_block(total * (everyone - total))

        reference = max(expected_across.sum(), 1e-12)
        ratio = across.sum() / reference
        excess = within - ratio * expected_within
        rate = excess.sum() / self._seconds.sum()
        through_ratio = expected_within.sum() / reference * (across - ratio * expected_across)
        return float(rate), (excess - through_ratio - rate * self._seconds) / self._seconds.sum()

    def _per_block(self, count_products: Floats) -> Floats:
        expected = count_products / self._window_bins
        return np.asarray(expected.reshape(-1, self._windows_per_block).sum(axis=1))


def cofiring_change(pre: Cofiring, post: Cofiring, members: Ints) -> tuple[float, Difference]:
    """The excess before the task, and its change."""
    (before, pre_blocks), (after, post_blocks) = pre.excess(members), post.excess(members)
    n_bins = pre.n_bins, post.n_bins
    return before, block_difference(after - before, (pre_blocks, post_blocks), n_bins)
