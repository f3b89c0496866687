"""Whether a group changed more than random groups of its size and weights do."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincc

from spikeising._arrays import Bools, Floats
from spikeising.replay.pairwise.pair_list import PairList
from spikeising.stats.shared_terms import SharedTerms

# Below this the distribution is as good as normal, and its formula loses precision.
_LEAST_SKEW = 0.01


class Specificity(NamedTuple):
    """A group's score, in standard deviations of those of random groups, and the skew of those."""

    score: float
    skew: float

    @property
    def p_value(self) -> float:
        """The upper tail of the gamma distribution with that skew.

        A left skew counts as none, which is safe.
        """
        shape = 4 / max(self.skew, _LEAST_SKEW) ** 2
        return float(gammaincc(shape, max(shape + self.score * np.sqrt(shape), 0)))

    def __neg__(self) -> "Specificity":
        return Specificity(-self.score, -self.skew)


class RandomGroups:
    """The moments of a weighted sum of pairs' values, when units are relabelled at random.

    Moments change smoothly with the data, as a count among random draws would not.
    """

    def __init__(self, values: Floats, pairs: PairList) -> None:
        self._pairs, n = pairs, len(pairs.number)
        self._terms = SharedTerms(pairs.units, np.ones(n))
        self._values = self._terms.residual(values)
        # The units' terms took up a degree of freedom each.
        self._variance = self._values @ self._values / max(len(values) - n, 1)
        self._square, self._cube = np.mean(self._values**2), np.mean(self._values**3)
        self._triangle = _triangles(pairs.full(self._values)) / _triangles(pairs.number >= 0)

    def specificity(self, weights: Floats) -> Specificity:
        """Return the specificity of a group, which is given as each unit's weight w.

        The score is Σ w_i w_j v_ij over its standard deviation, where v is a pair's value.
        """
        pairs, products = self._pairs.within(weights)
        squares, members = products @ products, np.flatnonzero(weights)
        variance = self._variance * squares * self._terms.kept(pairs, products)
        block = np.outer(weights[members], weights[members])
        block *= self._pairs.number[np.ix_(members, members)] >= 0
        third = self._cube * np.sum(products**3) + self._triangle * _triangles(block)
        return Specificity(
            float(products @ self._values[pairs] / np.sqrt(max(float(variance), 1e-300))),
            float(third / max((self._square * squares) ** 1.5, 1e-300)),
        )


def _triangles(matrix: Floats | Bools) -> float:
    """Return the sum over ordered triples of the product of their three entries."""
    values = matrix.astype(np.float64)
    return float(np.sum(values @ values * values))
