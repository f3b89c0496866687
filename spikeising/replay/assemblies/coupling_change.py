"""Whether a group's couplings rose by more than its members' couplings in general."""

from collections.abc import Sequence

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.inference.result import Fit
from spikeising.models.pairs import Pairs
from spikeising.stats.contrast import Contrast, change

_RELABELLINGS_PER_BATCH = 2500
_MAX_BATCHES = 20
_ENOUGH_EXCEEDANCES = 20
# Keeps a few very well measured pairs from deciding alone.
_VARIANCE_OFFSET = 0.01


class CouplingChange:
    """The weighted regression ΔJ_ij = a_i + a_j + b·l_i·l_j + θ·s_ij·[both in the group].

    Changes in firing rate or sleep depth move all of a unit's couplings together, which the unit
    terms a absorb. A change in shared excitability moves most the pairs of units that follow the
    population most, where l is a unit's typical coupling at rest. That leaves in θ what is
    particular to the group.

    Joint events raise the couplings of sparse pairs most, about in step with their standard
    errors. So s_ij is that error, scaled to average 1 over the group.
    """

    def __init__(self, pre: Fit, post: Fit, pairs: Pairs, groups: Sequence[Ints]) -> None:
        self._n, self._pre, self._post, self._pairs = pre.model.n_units, pre, post, pairs
        self._fisher = pre.uncertainty.fisher_variance + post.uncertainty.fisher_variance
        fisher = pairs.full(self._fisher)
        self._usable = pairs.usable & (fisher > 0)
        self._weights = self._usable / (fisher + _VARIANCE_OFFSET)
        self._shape = self._usable * np.sqrt(fisher + _VARIANCE_OFFSET)
        self._solver = _unit_term_solver(self._weights)
        # A loading that saw the groups' own couplings would explain their rise away.
        outside = self._weights.copy()
        for members in groups:
            outside[np.ix_(members, members)] = 0
        loading = _unit_term_solver(outside) @ (outside * (pre.model.J + post.model.J)).sum(axis=1)
        self._shared = self._without_unit_terms(np.outer(loading, loading))
        self._shared /= max(np.sqrt(np.sum(self._weights * self._shared**2)), 1e-150)
        error = pairs.full(np.sqrt(pre.uncertainty.variance + post.uncertainty.variance))
        self._z = self._residual(post.model.J - pre.model.J) / np.where(self._usable, error, np.inf)

    def _without_unit_terms(self, values: Floats) -> Floats:
        terms = self._solver @ (self._weights * values).sum(axis=1)
        return np.asarray(values - terms[:, None] - terms)

    def _residual(self, values: Floats) -> Floats:
        """What the regression leaves of some values when it has no group term."""
        values = self._without_unit_terms(values)
        return np.asarray(values - np.sum(self._weights * self._shared * values) * self._shared)

    def effect(self, members: Ints) -> Contrast:
        """θ, with its error from the blocks of both epochs or, if larger, Fisher's."""
        block, inside = np.ix_(members, members), np.zeros((self._n, self._n))
        inside[block] = self._shape[block] / self._shape[block][self._usable[block]].mean()
        residual = self._residual(inside)
        weights = self._pairs.listed(self._weights * residual)
        information = weights @ self._pairs.listed(residual)
        if information < 1e-9:  # the unit terms explain all that the group could
            return Contrast(0.0, {})
        weights /= information
        before, after = self._pre.contrast(weights, "pre"), self._post.contrast(weights, "post")
        theta = change(before, after, (self._pre.states.n_bins, self._post.states.n_bins))
        return theta.with_error_of_at_least(float(np.sqrt(weights**2 @ self._fisher)))

    def specificity(self, members: Ints, rng: np.random.Generator) -> float:
        """The p-value of the group's summed standardised change, among random groups."""
        observed, n_drawn, n_as_large = self._scores(members[None])[0], 0, 0
        for _ in range(_MAX_BATCHES):
            scores = self._scores(_random_groups(self._n, len(members), rng))
            n_drawn += len(scores)
            n_as_large += int(np.count_nonzero(scores >= observed - 1e-9))
            if n_as_large >= _ENOUGH_EXCEEDANCES:
                break
        return (n_as_large + 1) / (n_drawn + 1)

    def null(self, members: Ints, rng: np.random.Generator) -> tuple[float, Floats]:
        """The score that `specificity` tests, and those of 10,000 random groups."""
        batches = [self._scores(_random_groups(self._n, len(members), rng)) for _ in range(4)]
        return float(self._scores(members[None])[0]), np.concatenate(batches)

    def _scores(self, groups: Ints) -> Floats:
        rows, columns = np.triu_indices(groups.shape[1], 1)
        pairs = groups[:, rows] * self._n + groups[:, columns]
        n_usable = np.maximum(self._usable.take(pairs).sum(axis=1), 1)
        return np.asarray(self._z.take(pairs).sum(axis=1) / np.sqrt(n_usable))


def _unit_term_solver(weights: Floats) -> Floats:
    """The matrix that turns weighted row sums into the least-squares a of a_i + a_j."""
    return np.linalg.pinv(weights + np.diag(weights.sum(axis=1)), hermitian=True)


def _random_groups(n_units: int, size: int, rng: np.random.Generator) -> Ints:
    """A batch of uniformly random subsets, by Floyd's algorithm."""
    groups = np.empty((size, _RELABELLINGS_PER_BATCH), np.intp)
    for k, largest in enumerate(range(n_units - size, n_units)):
        drawn = rng.integers(largest + 1, size=_RELABELLINGS_PER_BATCH)
        groups[k] = np.where((groups[:k] == drawn).any(axis=0), largest, drawn)
    return groups.T
