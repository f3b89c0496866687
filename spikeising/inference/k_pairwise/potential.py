"""The distribution of active units that a fit aims at, and the potential V that gives it."""

from math import comb, log

import numpy as np
from scipy.special import log_softmax

from spikeising._arrays import Floats, Ints
from spikeising.models.k_pairwise import KPairwiseModel
from spikeising.spikes.units import UnitIds

# As strong as the default prior on a coupling, which for two units it is.
_SMOOTHING = 1.0
# Numbers of active units that are expected in fewer bins than this are not learnt.
_FEWEST_BINS = 1e-3
_MAX_STEPS = 200


def target_activity(n_active: Ints, n_units: int) -> Floats:
    """The probability of each number of active units: the data's, smoothed where bins are few.

    A number that was never seen would otherwise be impossible, and so would any held-out bin that
    has it. The prior is on the second differences of ln P(K), beyond those of independent units,
    so the tails fall off faster than geometrically. Far out in them, the result is zero.
    """
    counts = np.bincount(n_active, minlength=n_units + 1)
    ways = np.array([log(comb(n_units, k)) for k in range(n_units + 1)])
    second = np.diff(np.eye(n_units + 1), 2, axis=0)
    prior, total = _SMOOTHING * second.T @ second, counts.sum()

    def loss(tilt: Floats) -> float:
        with np.errstate(over="ignore"):
            expected = np.exp(ways + tilt).sum()
        return float(expected - counts @ tilt + tilt @ prior @ tilt / 2)

    tilt = np.log(counts + 0.1) - ways
    for _ in range(_MAX_STEPS):
        expected = np.exp(ways + tilt)
        step = np.linalg.solve(prior + np.diag(expected + 1e-12), counts - expected - prior @ tilt)
        while loss(tilt + step) > loss(tilt) + 1e-9 * total:
            step /= 2
        tilt += step
        if np.abs(step * np.sqrt(expected)).max() < 1e-6:
            break
    expected = total * np.exp(log_softmax(ways + tilt))
    first, last = np.flatnonzero(expected >= _FEWEST_BINS)[[0, -1]]
    target = np.zeros(n_units + 1)
    target[first : last + 1] = np.maximum(expected[first : last + 1], _FEWEST_BINS)
    return np.asarray(target / target.sum())


def quadratic_fit(weights: Floats) -> Floats:
    """The matrix that takes V to its weighted least-squares terms in 1, K and K(K − 1)/2."""
    k, root = np.arange(len(weights)), np.sqrt(weights)
    return np.asarray(np.linalg.pinv(_terms(k) * root[:, None]) * root)


def finished_model(
    h: Floats, J: Floats, boosts: Floats, target: Floats, unit_ids: UnitIds
) -> KPairwiseModel:
    """The model with V(K + 1) − V(K) = `boosts` wherever the `target` is above zero.

    Elsewhere each step away at least halves the probability, whichever units are active, so the
    model has no second mode. V's constant, linear and quadratic trends go to h and J.
    """
    n, (first, last) = len(h), np.flatnonzero(target)[[0, -1]]
    k = np.arange(n)
    others = np.sort(J[~np.eye(n, dtype=bool)].reshape(n, n - 1), axis=1)
    weakest, strongest = (
        h[:, None] + np.c_[np.zeros(n), np.cumsum(each, axis=1)]
        for each in (others, others[:, ::-1])
    )
    rising = np.log(2 * (k + 1) / (n - k)) - weakest.min(axis=0)
    falling = np.log((k + 1) / (n - k) / 2) - strongest.max(axis=0)
    V = np.r_[0, np.cumsum(np.select([k < first, k >= last], [rising, falling], boosts))]
    trend = quadratic_fit(target) @ V
    V -= _terms(np.arange(n + 1)) @ trend
    return KPairwiseModel(h + trend[1], J + trend[2] * (1 - np.eye(n)), V, unit_ids)


def _terms(k: Ints) -> Floats:
    return np.column_stack([np.ones(len(k)), k, k * (k - 1) / 2])
