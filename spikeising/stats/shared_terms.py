"""What moves many couplings at once, and is particular to no pair."""

from collections.abc import Callable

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

    s is the `spread`, and x a `pattern` over the pairs, without which there is no last term. The
    terms are fitted by least squares, in which each pair counts by its `fit_weights`.
    """

    def __init__(
        self,
        pairs: tuple[Ints, Ints],
        spread: Floats,
        pattern: Floats | None = None,
        fit_weights: Floats | None = None,
    ) -> None:
        i, j = (each.astype(np.uint32) for each in pairs)
        self._layout = i, j, np.array(spread, float)
        self._fit_weights = np.ones(len(i), np.float32)
        if fit_weights is not None:
            self._fit_weights[:] = fit_weights
        self._solver = _pseudo_inverse(_normal_matrix(*self._layout, self._fit_weights))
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
        length = float(np.sqrt(own**2 @ self._fit_weights))
        return own / length if length > _LEAST_LEFT * np.linalg.norm(pattern) else 0 * own

    def removed(self, couplings: Couplings) -> Couplings:
        """What is particular to pairs. The influences are overwritten."""
        map_threads(self._remove_from, _in_parts(couplings.influence))
        return couplings._replace(value=self.residual(couplings.value))

    def kept(self, pairs: Ints, weights: Floats) -> Floats:
        """The fraction of a pattern g on some pairs that the terms leave: g·residual(g) / g·g.

        Several patterns may be given as rows.
        """
        rows = np.ascontiguousarray(weights[None] if weights.ndim == 1 else weights)
        fractions = _kept(*self._layout, self._fit_weights, self._solver, self._shared, pairs, rows)
        return fractions.reshape(weights.shape[:-1])

    def unit_terms(self, values: Floats) -> Floats:
        """The a that fit a number for each pair best."""
        return np.asarray(self.fit(values[None])[0][0])

    def residual(self, values: Floats) -> Floats:
        """What the terms leave of a number for each pair."""
        self._remove_from(rows := np.array([values], float))
        return np.asarray(rows[0])

    def fit(self, rows: Floats) -> tuple[Floats, Floats]:
        """Return the a and the b that fit each row best. A row has a number for each pair."""
        # The pattern has no part in the units' terms, so each is fitted alone.
        by_unit, along = _sums(*self._layout, self._fit_weights, self._shared, rows)
        return by_unit @ self._solver, along

    def subtract(self, fit: tuple[Floats, Floats], pairs: Ints | slice, rows: Floats) -> None:
        """Subtract the terms of a `fit` from rows that have the numbers of only some pairs."""
        i, j, spread = self._layout
        _subtract(i[pairs], j[pairs], spread, self._shared[pairs], *fit, rows)

    def _remove_from(self, rows: Floats) -> None:
        self.subtract(self.fit(rows), slice(None), rows)


class Residuals:
    """What some `terms` leave of the couplings of `every` pair.

    The influences of all pairs would take much memory. So they are not kept, and the function
    `among` makes those of a few pairs anew.
    """

    def __init__(
        self, terms: SharedTerms, every: Couplings, among: Callable[[Ints], Couplings]
    ) -> None:
        self.terms, self.value, self._among = terms, terms.residual(every.value), among
        of_units, of_pattern = zip(*map_threads(terms.fit, _in_parts(every.influence)), strict=True)
        self._fit = np.concatenate(of_units), np.concatenate(of_pattern)
        self._latest: tuple[bytes, Couplings] | None = None

    def among(self, pairs: Ints) -> Couplings:
        """Return those of some pairs. A group asks for the same pairs several times in a row."""
        if self._latest is None or self._latest[0] != pairs.tobytes():
            found = self._among(pairs)
            self.terms.subtract(self._fit, pairs, found.influence)
            self._latest = pairs.tobytes(), found._replace(value=self.value[pairs])
        return self._latest[1]


def _in_parts(rows: Floats) -> list[Floats]:
    return np.array_split(rows, min(1 + rows.size // _VALUES_PER_PART, len(rows)))


def _pseudo_inverse(normal: Floats) -> Floats:
    """Terms are redundant if, for example, only the pairs between two areas count."""
    factor = normal.copy()
    if factorise(factor) and np.all(np.diag(factor) ** 2 > _LEAST_PIVOT * np.diag(normal)):
        invert_factorised(factor)
        return mirrored(factor)
    return np.linalg.pinv(normal, rtol=1e-10, hermitian=True)


@kernel
def _normal_matrix(i: Ints, j: Ints, spread: Floats, fit_weights: Floats) -> Floats:
    normal = np.zeros((len(spread), len(spread)))
    for pair in range(len(i)):
        a, b, weight = i[pair], j[pair], fit_weights[pair]
        normal[a, b] += weight * spread[a] * spread[b]
        normal[b, a] += weight * spread[a] * spread[b]
        normal[a, a] += weight * spread[b] ** 2
        normal[b, b] += weight * spread[a] ** 2
    return normal


@kernel
def _sums(
    i: Ints, j: Ints, spread: Floats, fit_weights: Floats, shared: Floats, rows: Floats
) -> tuple[Floats, Floats]:
    """Each row's weighted products with each unit's term, and with the shared pattern."""
    by_unit, along = np.zeros((len(rows), len(spread))), np.zeros(len(rows))
    for k in range(len(rows)):
        row, sums, unit, own, total = rows[k], by_unit[k], np.uint32(0), 0.0, 0.0
        for pair in range(len(i)):
            # A unit's pairs follow each other, and their sum can stay in a register.
            if i[pair] != unit:
                sums[unit] += own
                unit, own = i[pair], 0.0
            value = row[pair] * fit_weights[pair]
            own += value * spread[j[pair]]
            sums[j[pair]] += value * spread[unit]
            total += value * shared[pair]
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
    i: Ints,
    j: Ints,
    spread: Floats,
    fit_weights: Floats,
    solver: Floats,
    shared: Floats,
    pairs: Ints,
    rows: Floats,
) -> Floats:
    fractions, units = np.empty(len(rows)), np.empty(len(spread), np.int64)
    for k in range(len(rows)):
        # The terms are fitted to the weighted pattern, and subtracted from the plain one.
        plain, weighted = np.zeros(len(spread)), np.zeros(len(spread))
        along, weighted_along, square = 0.0, 0.0, 0.0
        for place, pair in enumerate(pairs):
            a, b, value = i[pair], j[pair], rows[k, place]
            plain[a] += value * spread[b]
            plain[b] += value * spread[a]
            weighted[a] += fit_weights[pair] * value * spread[b]
            weighted[b] += fit_weights[pair] * value * spread[a]
            along += value * shared[pair]
            weighted_along += fit_weights[pair] * value * shared[pair]
            square += value**2
        n_units, taken = 0, along * weighted_along
        for unit in range(len(plain)):
            if plain[unit] != 0:
                units[n_units], n_units = unit, n_units + 1
        for first in units[:n_units]:
            for second in units[:n_units]:
                taken += plain[first] * solver[first, second] * weighted[second]
        fractions[k] = max(1 - taken / max(square, 1e-300), 1e-9)
    return fractions
