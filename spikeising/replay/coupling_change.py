"""Whether a group's couplings rose by more than its members' couplings in general."""

import numpy as np

from spikeising._arrays import Floats, Ints, pair_matrix, upper_pairs
from spikeising.inference.result import Fit
from spikeising.replay.block_test import Difference, block_difference

N_RELABELLINGS = 4999
# Keeps a few very well measured pairs from deciding alone.
_VARIANCE_OFFSET = 0.01


class CouplingChange:
    """The regression ΔJ_ij = a_i + a_j + θ·[both in the group].

    Changes in firing rate or sleep depth move all of a unit's couplings together. The unit terms
    a absorb that, and leave in θ what is particular to the group.
    """

    def __init__(self, pre: Fit, post: Fit) -> None:
        self._n = n = pre.model.n_units
        self._uncertainties = pre.uncertainty, post.uncertainty
        self._n_bins = pre.states.n_bins, post.states.n_bins
        self._change = post.model.J - pre.model.J
        fisher = sum(each.fisher_variance for each in self._uncertainties)
        self._weights = pair_matrix(np.where(fisher > 0, 1 / (fisher + _VARIANCE_OFFSET), 0), n)
        normal_matrix = self._weights + np.diag(self._weights.sum(axis=1))
        self._solver = np.linalg.pinv(normal_matrix, hermitian=True)
        error = pair_matrix(np.sqrt(pre.uncertainty.variance + post.uncertainty.variance), n)
        self._z = self._without_unit_terms(self._change) / np.where(error > 0, error, np.inf)

    def _without_unit_terms(self, values: Floats) -> Floats:
        terms = self._solver @ (self._weights * values).sum(axis=1)
        return np.asarray(values - terms[:, None] - terms)

    def effect(self, members: Ints) -> Difference:
        """θ, with its error from the blocks of both epochs."""
        inside = np.zeros((self._n, self._n))
        inside[np.ix_(members, members)] = 1
        residual = self._without_unit_terms(inside)
        contrast = upper_pairs(self._weights * residual)
        information = contrast @ upper_pairs(residual)
        if information < 1e-9:  # the group is everyone, or all but one
            return Difference(0.0, 0.0, 1.0)
        contrast /= information
        pre, post = (each.influence @ contrast.astype(np.float32) for each in self._uncertainties)
        theta = float(contrast @ upper_pairs(self._change))
        return block_difference(theta, (pre, post), self._n_bins)

    def specificity(self, members: Ints, rng: np.random.Generator) -> float:
        """The p-value of the group's summed standardised change, among random groups."""
        keys = rng.random((N_RELABELLINGS, self._n))
        others = np.sort(np.argpartition(keys, len(members) - 1)[:, : len(members)])
        groups = np.vstack([members, others])
        rows, columns = np.triu_indices(len(members), 1)
        scores = self._z[groups[:, rows], groups[:, columns]].sum(axis=1)
        return float(np.mean(scores >= scores[0]))

    def weakest_without_one(self, members: Ints) -> float:
        """The largest p-value of θ when one member at a time is dropped."""
        return max(self.effect(np.delete(members, k)).p_value for k in range(len(members)))
