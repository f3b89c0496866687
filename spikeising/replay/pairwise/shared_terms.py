"""What moves many couplings at once, and is particular to no pair."""

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats, Ints
from spikeising.replay.pairwise.couplings import Couplings


class SharedTerms:
    """The terms a_i + a_j + b·l_i·l_j, by which rates, sleep depth and ripples move couplings.

    `spread` is the scale of each unit's couplings, and multiplies its partner's a. l is each unit's
    typical coupling in `at_rest`, without which there is no last term.
    """

    def __init__(
        self, pairs: tuple[Ints, Ints], spread: Floats, at_rest: Floats | None = None
    ) -> None:
        self._pairs, self._spread = pairs, spread
        (i, j), rows = pairs, np.tile(np.arange(len(pairs[0])), 2)
        entries = np.r_[spread[j], spread[i]], (rows, np.r_[i, j])
        self._design = sparse.csr_array(entries, (len(i), len(spread)))
        normal = (self._design.T @ self._design).toarray()
        self._solver = np.linalg.pinv(normal, rtol=1e-10, hermitian=True)
        loading = 0 * spread if at_rest is None else self._solver @ (self._design.T @ at_rest)
        shared = self._without_unit_terms(loading[i] * loading[j])
        self._shared = shared / max(float(np.linalg.norm(shared)), 1e-150)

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
        taken += (weights @ self._shared[pairs]) ** 2
        return max(1 - float(taken) / max(float(weights @ weights), 1e-300), 1e-9)

    def _without_unit_terms(self, values: Floats) -> Floats:
        return np.asarray(values - self._design @ (self._solver @ (self._design.T @ values)))

    def residual(self, values: Floats) -> Floats:
        """What the terms leave of a number for each pair."""
        values = self._without_unit_terms(values)
        return np.asarray(values - (values @ self._shared) * self._shared)
