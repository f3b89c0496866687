"""What moves many couplings at once, and is particular to no pair."""

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats, Ints
from spikeising.stats.couplings import Couplings


class SharedTerms:
    """The terms a_i·s_j + s_i·a_j + b·x_ij by which rates, sleep and ripples move couplings.

    s is the `spread`, and x a `pattern` over the pairs, without which there is no last term.
    """

    def __init__(
        self, pairs: tuple[Ints, Ints], spread: Floats, pattern: Floats | None = None
    ) -> None:
        self._pairs, self._spread = pairs, spread
        (i, j), rows = pairs, np.tile(np.arange(len(pairs[0])), 2)
        entries = np.r_[spread[j], spread[i]], (rows, np.r_[i, j])
        self._design = sparse.csr_array(entries, (len(i), len(spread)))
        self._transposed = self._design.T
        normal = (self._transposed @ self._design).toarray()
        self._solver = np.linalg.pinv(normal, rtol=1e-10, hermitian=True)
        self._shared: Floats = np.zeros(len(i)) if pattern is None else self._direction(pattern)

    @classmethod
    def at_rest(cls, pairs: tuple[Ints, Ints], spread: Floats, couplings: Floats) -> "SharedTerms":
        """With the pattern l_i·l_j, where l is each unit's typical coupling at rest."""
        terms = cls(pairs, spread)
        loading = terms.unit_terms(couplings)
        terms._shared = terms._direction(loading[pairs[0]] * loading[pairs[1]])
        return terms

    def _direction(self, pattern: Floats) -> Floats:
        own = self._without_unit_terms(pattern)
        return own / max(float(np.linalg.norm(own)), 1e-150)

    def removed(self, couplings: Couplings) -> Couplings:
        """What is particular to pairs. The influences are overwritten."""
        for row in couplings.influence:
            row[:] = self.residual(row)
        return couplings._replace(value=self.residual(couplings.value))

    def kept(self, pairs: Ints, weights: Floats) -> float:
        """The fraction of a pattern on some pairs that the terms leave, by its sum of squares."""
        (i, j), n = (units[pairs] for units in self._pairs), len(self._spread)
        sums = np.bincount(
            np.r_[i, j], np.r_[weights * self._spread[j], weights * self._spread[i]], n
        )
        units = np.flatnonzero(sums)
        taken = sums[units] @ self._solver[np.ix_(units, units)] @ sums[units]
        taken = taken + (weights @ self._shared[pairs]) ** 2
        return max(1 - float(taken) / max(float(weights @ weights), 1e-300), 1e-9)

    def unit_terms(self, values: Floats) -> Floats:
        """The a that fit a number for each pair best."""
        return np.asarray(self._solver @ (self._transposed @ values))

    def _without_unit_terms(self, values: Floats) -> Floats:
        return np.asarray(values - self._design @ self.unit_terms(values))

    def residual(self, values: Floats) -> Floats:
        """What the terms leave of a number for each pair."""
        values = self._without_unit_terms(values)
        return np.asarray(values - (values @ self._shared) * self._shared)
