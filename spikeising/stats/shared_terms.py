"""What moves many couplings at once, and is particular to no pair."""

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import brief_kernel, kernel, map_threads
from spikeising._lapack import factorise, invert_factorised, mirrored
from spikeising.stats.couplings import Couplings

# Of a unit's own sum of squares. With less left by the others, its term is taken to be redundant.
_LEAST_PIVOT = 1e-6
# Of a pattern's length.
_LEAST_LEFT = 1e-6
_VALUES_PER_PART = 200_000


class SharedTerms:
    """The terms a_i·s_j + s_i·a_j + b·x_ij by which rates, sleep and ripples move couplings.

    s is the `spread`, and x a `pattern` over the pairs, without which there is no last term.
    """

    def __init__(
        self, pairs: tuple[Ints, Ints], spread: Floats, pattern: Floats | None = None
    ) -> None:
        i, j = (each.astype(np.uint32) for each in pairs)
        self._layout = i, j, np.array(spread, float)
        self._solver = _pseudo_inverse(_normal_matrix(*self._layout))
        self._shared: Floats = np.zeros(len(pairs[0]))
        if pattern is not None:
            self._shared = self._direction(pattern)

    @classmethod
    def at_rest(cls, pairs: tuple[Ints, Ints], spread: Floats, couplings: Floats) -> "SharedTerms":
        """With the pattern l_i·l_j, where l is each unit's typical coupling at rest."""
        terms = cls(pairs, spread)
        loading = terms.unit_terms(couplings)
        terms._shared = terms._direction(loading[pairs[0]] * loading[pairs[1]])
        return terms

    def _direction(self, pattern: Floats) -> Floats:
        """What the units' terms leave of a pattern. If that is mere rounding, there is none."""
        own = self.residual(self.residual(pattern))
        length = float(np.linalg.norm(own))
        return own / length if length > _LEAST_LEFT * np.linalg.norm(pattern) else 0 * own

    def removed(self, couplings: Couplings) -> Couplings:
        """What is particular to pairs. The influences are overwritten."""
        rows = couplings.influence
        parts = np.array_split(rows, min(1 + rows.size // _VALUES_PER_PART, len(rows)))
        map_threads(self._remove_from, parts)
        return couplings._replace(value=self.residual(couplings.value))

    def kept(self, pairs: Ints, weights: Floats) -> Floats:
        """The fraction of a pattern on some pairs that the terms leave, by its sum of squares.

        Several patterns may be given as rows.
        """
        rows = weights[None] if weights.ndim == 1 else weights
        fractions = _kept(*self._layout, self._solver, self._shared, pairs, rows)
        return fractions.reshape(weights.shape[:-1])

    def unit_terms(self, values: Floats) -> Floats:
        """The a that fit a number for each pair best."""
        return np.asarray(_sums(*self._layout, self._shared, values[None])[0][0] @ self._solver)

    def residual(self, values: Floats) -> Floats:
        """What the terms leave of a number for each pair."""
        self._remove_from(rows := np.array([values], float))
        return np.asarray(rows[0])

    def _remove_from(self, rows: Floats) -> None:
        # The pattern has no part in the units' terms, so each is fitted alone.
        by_unit, along = _sums(*self._layout, self._shared, rows)
        _subtract(*self._layout, self._shared, by_unit @ self._solver, along, rows)


def _pseudo_inverse(normal: Floats) -> Floats:
    """Terms are redundant if, for example, only the pairs between two areas count."""
    factor = normal.copy()
    if factorise(factor) and np.all(np.diag(factor) ** 2 > _LEAST_PIVOT * np.diag(normal)):
        invert_factorised(factor)
        return mirrored(factor)
    return np.linalg.pinv(normal, rtol=1e-10, hermitian=True)


@kernel
def _normal_matrix(i: Ints, j: Ints, spread: Floats) -> Floats:
    normal = np.zeros((len(spread), len(spread)))
    for pair in range(len(i)):
        a, b = i[pair], j[pair]
        normal[a, b] += spread[a] * spread[b]
        normal[b, a] += spread[a] * spread[b]
        normal[a, a] += spread[b] ** 2
        normal[b, b] += spread[a] ** 2
    return normal


@kernel
def _sums(i: Ints, j: Ints, spread: Floats, shared: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Each row's products with each unit's term, and with the shared pattern."""
    by_unit, along = np.zeros((len(rows), len(spread))), np.zeros(len(rows))
    for k in range(len(rows)):
        row, sums, unit, own, total = rows[k], by_unit[k], np.uint32(0), 0.0, 0.0
        for pair in range(len(i)):
            # A unit's pairs follow each other, and their sum can stay in a register.
            if i[pair] != unit:
                sums[unit] += own
                unit, own = i[pair], 0.0
            own += row[pair] * spread[j[pair]]
            sums[j[pair]] += row[pair] * spread[unit]
            total += row[pair] * shared[pair]
        sums[unit] += own
        along[k] = total
    return by_unit, along


@kernel
def _subtract(
    i: Ints, j: Ints, spread: Floats, shared: Floats, terms: Floats, along: Floats, rows: Floats
) -> None:
    for k in range(len(rows)):
        row, a, b = rows[k], terms[k], along[k]
        for pair in range(len(i)):
            of_units = a[i[pair]] * spread[j[pair]] + spread[i[pair]] * a[j[pair]]
            row[pair] -= of_units + b * shared[pair]


@brief_kernel
def _kept(
    i: Ints, j: Ints, spread: Floats, solver: Floats, shared: Floats, pairs: Ints, rows: Floats
) -> Floats:
    fractions = np.empty(len(rows))
    for k in range(len(rows)):
        sums, along, square, taken = np.zeros(len(spread)), 0.0, 0.0, 0.0
        for place, pair in enumerate(pairs):
            weight = rows[k, place]
            sums[i[pair]] += weight * spread[j[pair]]
            sums[j[pair]] += weight * spread[i[pair]]
            along, square = along + weight * shared[pair], square + weight**2
        units = np.flatnonzero(sums)
        for a in units:
            for b in units:
                taken += sums[a] * solver[a, b] * sums[b]
        fractions[k] = max(1 - (taken + along**2) / max(square, 1e-300), 1e-9)
    return fractions
