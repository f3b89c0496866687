"""Going downhill in a model's energy, by flipping one unit at a time."""

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import kernel, map_threads
from spikeising.models.energy import EnergyModel
from spikeising.models.enumeration import all_log_weights
from spikeising.spikes.binned.patterns import Patterns

_PATTERNS_PER_CALL = 5000
# A smaller fall is rounding, and following it could go round in circles.
_LEVEL = 1e-9


def descend(model: EnergyModel, patterns: Patterns) -> Bools:
    """The local minimum that steepest descent reaches from each pattern, shape (n_patterns, N)."""

    def run(first: int) -> Bools:
        indptr, indices, _ = patterns.run(first, first + _PATTERNS_PER_CALL)
        return _descend(indptr, indices, model.h, model.J, model.boosts)

    return np.vstack(map_threads(run, range(0, len(patterns.counts), _PATTERNS_PER_CALL)))


def descend_from_all_active(h: Floats, J: Floats) -> Bools:
    """The local minimum that a pairwise model reaches when all units start active, shape (N,)."""
    n = len(h)
    return np.asarray(_descend(np.array([0, n]), np.arange(n), h, J, np.zeros(n))[0])


def enumerated_minima(model: EnergyModel) -> Bools:
    """Every state that no single flip makes more probable, shape (n_minima, N)."""
    log_weight = all_log_weights(model.h, model.J, model.V)
    is_minimum = np.ones(len(log_weight), bool)
    for i in range(model.n_units):
        halves = log_weight.reshape(-1, 2, 1 << i)
        is_minimum &= (halves[:, ::-1] - halves <= _LEVEL).ravel()
    return np.asarray(np.flatnonzero(is_minimum)[:, None] >> np.arange(model.n_units) & 1, bool)


def depths(model: EnergyModel, minima: Bools) -> Floats:
    """The least that one flip raises the energy of each minimum."""
    n_others = minima.sum(axis=1, keepdims=True) - minima
    log_odds = model.h + minima @ model.J + model.boosts[n_others]
    return np.asarray(np.where(minima, log_odds, -log_odds).min(axis=1))


@kernel
def _descend(indptr: Ints, indices: Ints, h: Floats, J: Floats, boosts: Floats) -> Bools:
    minima = np.zeros((len(indptr) - 1, len(h)), np.bool_)
    for pattern in range(len(minima)):
        x, field, k = minima[pattern], h.copy(), indptr[pattern + 1] - indptr[pattern]
        for j in indices[indptr[pattern] : indptr[pattern + 1]]:
            x[j] = True
            field += J[j]
        while True:
            best, largest = -1, _LEVEL
            for i in range(len(h)):
                fall = -field[i] - boosts[k - 1] if x[i] else field[i] + boosts[k]
                if fall > largest:
                    best, largest = i, fall
            if best < 0:
                break
            x[best] = not x[best]
            sign = 1 if x[best] else -1
            k += sign
            for i in range(len(h)):
                field[i] += sign * J[best, i]
    return minima
