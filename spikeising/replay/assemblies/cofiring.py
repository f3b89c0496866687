"""Whether a group really fires together more often, whatever its couplings say."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spikeising._arrays import Bools, Floats, Ints
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.states import States
from spikeising.stats.contrast import Contrast, change

_RATE_WINDOW_SECONDS = 10.0


class _Counts(NamedTuple):
    """Coincidences per block: (n_blocks, k, k) within a group, (n_blocks, k) with outsiders."""

    within: Floats
    expected_within: Floats
    across: Floats
    expected_across: Floats
    seconds: Floats
    role: str

    def ratio(self, weights: Floats) -> float:
        """Observed over expected coincidences between members and outsiders."""
        observed, expected = (each.sum(axis=0) for each in (self.across, self.expected_across))
        return float(observed @ weights.sum(axis=1) / max(expected @ weights.sum(axis=1), 1e-12))

    def excess(self, weights: Floats, ratio: float | None = None) -> Contrast:
        """Weighted excess coincidences per second.

        Expected counts are scaled by `ratio`, by default this epoch's own.
        """
        within, expected = (
            np.tensordot(c, weights) / 2 for c in (self.within, self.expected_within)
        )
        through_ratio = np.zeros(len(within))
        if ratio is None:
            ratio, by_member = self.ratio(weights), weights.sum(axis=1)
            reference = max(np.sum(self.expected_across @ by_member), 1e-12)
            through_ratio = (self.across - ratio * self.expected_across) @ by_member / reference
        excess, duration = within - ratio * expected, self.seconds.sum()
        rate = excess.sum() / duration
        deviations = excess - expected.sum() * through_ratio - rate * self.seconds
        return Contrast(float(rate), {self.role: deviations / duration})


class _Epoch:
    """One rest, arranged for counting any group's coincidences."""

    def __init__(self, states: States, role: str) -> None:
        assert states.bin_width is not None
        self._role = role
        self._by_unit, self._n_active = states.matrix.tocsc(), states.n_active
        self._edges = edges = block_edges(states)
        self._seconds = np.diff(edges) * states.bin_width
        k = max(1, round(self._seconds.mean() / _RATE_WINDOW_SECONDS))
        starts = (edges[:-1, None] + np.diff(edges)[:, None] * np.arange(k) // k).ravel()
        indptr = np.append(starts, states.n_bins)
        windows = sparse.csr_array((np.ones(states.n_bins), np.arange(states.n_bins), indptr))
        # A product of two of these is the number of coincidences to expect in a window.
        window_bins = np.maximum(np.diff(indptr), 1)
        scaled = (windows @ states.matrix).toarray() / window_bins[:, None] ** 0.5
        self._scaled_counts = scaled.reshape(len(self._seconds), k, states.n_units)
        self._scaled_totals = self._scaled_counts.sum(axis=2)

    def counts(self, members: Ints) -> _Counts:
        """Observed and expected coincidences of a group."""
        x = self._by_unit[:, members].astype(np.float32).toarray()
        outsiders = self._n_active - x.sum(axis=1)
        blocks = [slice(*ends) for ends in pairwise(self._edges)]
        scaled = self._scaled_counts[:, :, members]
        scaled_outsiders = self._scaled_totals - scaled.sum(axis=2)
        return _Counts(
            within=np.array([x[block].T @ x[block] for block in blocks]),
            expected_within=np.einsum("bwi,bwj->bij", scaled, scaled),
            across=np.array([outsiders[block] @ x[block] for block in blocks]),
            expected_across=np.einsum("bwi,bw->bi", scaled, scaled_outsiders),
            seconds=self._seconds,
            role=self._role,
        )


class CofiringRise(NamedTuple):
    """Excess coincidences per second of a group's average pair, and the tests of their rise."""

    before: float
    after: float
    p_value: float
    weakest_p_without_one_member: float


class CofiringChange:
    """Coincidences within a group, beyond those that rates and shared excitability explain.

    Expected counts come from firing rates in 10 s windows. They are then scaled by how much the
    group's members exceed their expected coincidences with everyone else. A fall in background
    firing raises a group's couplings, but not this excess.

    The excess would also rise if outsiders merely stopped joining the group's events. So it must
    rise with one common scale for both rests as well.
    """

    def __init__(self, pre: States, post: States, usable: Bools) -> None:
        self._epochs = _Epoch(pre, "pre"), _Epoch(post, "post")
        self._n_bins = pre.n_bins, post.n_bins
        self._usable = usable
        self._active_bins = pre.active_bins + post.active_bins

    def rise(self, members: Ints) -> CofiringRise:
        """Test the whole group, and the group without each member in turn.

        The units that are masked with a member leave with it, since they may hold its spikes.
        """
        usable, active = self._usable[np.ix_(members, members)], self._active_bins[members]
        counts = [epoch.counts(members) for epoch in self._epochs]

        def pair_weights(kept: Bools) -> Floats:
            # Each pair counts in units of its chance fluctuation, so busy pairs do not drown it.
            inverse_noise = kept / np.sqrt(active)
            weights = np.outer(inverse_noise, inverse_noise) * usable
            return np.asarray(2 * weights / weights.sum())

        def p_value(weights: Floats, ratio: float | None = None) -> float:
            before, after = (each.excess(weights, ratio) for each in counts)
            return change(before, after, self._n_bins).p_value

        def p_value_among(kept: Bools) -> float:
            return p_value(pair_weights(kept)) if usable[np.ix_(kept, kept)].any() else 1.0

        whole = pair_weights(np.ones(len(members), bool))
        common_ratio = sum(each.ratio(whole) for each in counts) / 2
        return CofiringRise(
            before=counts[0].excess(whole).value,
            after=counts[1].excess(whole).value,
            p_value=max(p_value(whole), p_value(whole, common_ratio)),
            weakest_p_without_one_member=max(map(p_value_among, np.unique(usable, axis=0))),
        )
