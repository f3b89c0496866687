"""Whether a group changed more than random groups of its size and weights do."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincc

from spikeising._arrays import Floats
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

    Moments change smoothly with the data, as a count among random draws would not. Each pair counts
    in them by its weight in the `background`, so that other reactivated groups do not widen them.
    """

    def __init__(self, values: Floats, pairs: PairList, background: Floats) -> None:
        self._pairs, n = pairs, len(pairs.number)
        self._terms = SharedTerms(pairs.units, np.ones(n))
        self._values = self._terms.residual(values)
        deviations = self._values - np.average(self._values, weights=background)
        self._square = float(np.average(deviations**2, weights=background))
        self._cube = float(np.average(deviations**2 * deviations, weights=background))
        # The units' terms took up a degree of freedom each.
        self._variance = self._square * len(values) / max(len(values) - n, 1)
        self._triangle = _triangles(pairs.full(deviations * background))
        self._triangle /= _triangles(pairs.full(background))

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
            float(third / max(float(self._square * squares) ** 1.5, 1e-300)),
        )


def _triangles(matrix: Floats) -> float:
    """Return the sum over ordered triples of the product of their three entries."""
    return float(np.sum(matrix @ matrix * matrix))
