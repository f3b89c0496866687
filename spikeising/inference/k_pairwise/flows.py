"""What some states show of a K-pairwise model, by the units' conditional probabilities."""

from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, map_threads
from spikeising.spikes.binned.patterns import Patterns

# A fixed number, so that the sums do not depend on the threads.
_N_PARTS = 4
_LARGEST_LOG = 40.0


class Measurement(NamedTuple):
    """Of a model whose numbers of active units were made to follow a target.

    Attributes
    ----------
    cofiring : ndarray, shape (N, N)
    flows : ndarray, shape (2, N)
        The probability that goes from K to K + 1 active units, and back. The two are equal if the
        model follows the target by itself.
    """

    cofiring: Floats
    flows: Floats


def measure(states: Patterns, target: Floats, h: Floats, J: Floats, boosts: Floats) -> Measurement:
    """From weighted states of a model in which V(K + 1) − V(K) is `boosts`."""
    n_active = np.diff(states.indptr)
    weights = states.counts * target[n_active] / np.bincount(n_active, states.counts)[n_active]
    weighted = states._replace(counts=weights / weights.sum())
    odds = [_odds(each) for each in (h, J, np.r_[boosts, 0])]
    edges = np.searchsorted(states.indptr, np.linspace(0, len(states.indices), _N_PARTS + 1))
    edges[-1] = len(weights)
    parts = map_threads(lambda k: _sums(*weighted.run(*edges[k : k + 2]), *odds), range(_N_PARTS))
    sums, (up, down) = (np.array(each, np.float64).sum(axis=0) for each in zip(*parts, strict=True))
    cofiring = (sums[:-1] + sums[:-1].T) / 2
    np.fill_diagonal(cofiring, sums[-1])
    return Measurement(cofiring, np.array([up[:-1], down[1:]]))


def balancing_change(flows: Floats) -> Floats:
    """What to add to each boost so that its flows are equal; NaN where a flow was not seen."""
    up, down = np.log(np.where(flows > 0, flows, np.nan))
    return np.asarray(down - up)


def _odds(values: Floats) -> Floats:
    return np.exp(np.clip(values, -_LARGEST_LOG, _LARGEST_LOG)).astype(np.float32)


@kernel
def _sums(
    indptr: Ints, indices: Ints, weights: Floats, fields: Floats, couplings: Floats, boosts: Floats
) -> tuple[Floats, Floats]:
    """Σ weight · x_j · P(x_i = 1 | the rest), with a last row for x_j = 1; and the flows."""
    n = len(fields)
    sums, flows = np.zeros((n + 1, n), np.float32), np.zeros((2, n + 1))
    odds, one, most = np.empty(n, np.float32), np.float32(1), np.float32(1e30)
    for chain in range(len(weights)):
        active, weight = indices[indptr[chain] : indptr[chain + 1]], np.float32(weights[chain])
        k = len(active)
        boost = boosts[k]
        for i in range(n):
            odds[i] = fields[i] * boost
        for j in active:
            row = couplings[j]
            for i in range(n):
                odds[i] *= row[i]
        for j in active:
            odds[j] *= boosts[k - 1] / boost
        for i in range(n):
            bounded = min(odds[i], most)
            odds[i] = weight * bounded / (one + bounded)
        staying = 0.0
        for j in active:
            staying += odds[j]
            row = sums[j]
            for i in range(n):
                row[i] += odds[i]
        row = sums[n]
        for i in range(n):
            row[i] += odds[i]
        flows[0, k] += odds.sum() - staying
        flows[1, k] += weight * k - staying
    return sums, flows
