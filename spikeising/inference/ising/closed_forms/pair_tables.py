"""The 2 × 2 table of each pair of units, from which the closed forms are built."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit, xlogy

from spikeising._arrays import Bools, Floats
from spikeising.spikes.binned.moments import Moments

# Exact moments are floored as if from this many bins, which only keeps the logarithms finite.
_BINS_OF_EXACT_MOMENTS = 1e12
_LARGEST_COUPLING = 100.0


class PairTables(NamedTuple):
    """Probabilities of each pair's four joint states, as N × N matrices over (i, j)."""

    both: Floats
    only_i: Floats
    only_j: Floats
    neither: Floats

    @classmethod
    def of(cls, p: Floats, covariance: Floats | float = 0.0) -> "PairTables":
        """The tables with firing probabilities `p` and the given covariances."""
        q = 1 - p
        return cls(
            np.outer(p, p) + covariance,
            np.outer(p, q) - covariance,
            np.outer(q, p) - covariance,
            np.outer(q, q) + covariance,
        )


def floor_covariance(moments: Moments, covariance: Floats, edges: Bools) -> tuple[Floats, Bools]:
    """Limit each edge's covariance so that no cell of its table is empty or negative.

    A cell expected e of the time under independence keeps at least e/(1 + T e) in T bins: the
    posterior mean of an empty cell under a unit exponential prior on observed/expected.

    Returns the covariances, zero off the edges, and which of them were changed.
    """
    n_bins = moments.n_bins or _BINS_OF_EXACT_MOMENTS
    room = PairTables(*(n_bins * e**2 / (1 + n_bins * e) for e in PairTables.of(moments.firing)))
    lowest, highest = -np.minimum(room.both, room.neither), np.minimum(room.only_i, room.only_j)
    limited = np.clip(covariance, lowest, highest)
    return limited * edges, (limited != covariance) & edges


def reweighted_pairs(p: Floats, covariance: Floats, rho: Floats) -> tuple[Floats, Floats]:
    """Fields and couplings of Π_i q_i^(1 − Σ_j ρ_ij) Π_{i<j} q_ij^ρ_ij, for pair tables q."""
    both, only_i, only_j, neither = np.log(PairTables.of(p, covariance))
    J = rho * (both + neither - only_i - only_j)
    h = (1 - rho.sum(axis=1)) * logit(p) + (rho * (only_i - neither)).sum(axis=1)
    return h, (J + J.T) / 2


def bethe_fields(p: Floats, J: Floats) -> Floats:
    """The fields that give firing probabilities `p` in the Bethe approximation."""
    odds_ratio, q = np.exp(np.clip(J, -_LARGEST_COUPLING, _LARGEST_COUPLING)), 1 - p
    only_i, neither = _joint(p[:, None], q, 1 / odds_ratio), _joint(q[:, None], q, odds_ratio)
    return np.asarray(logit(p) + (np.log(only_i / neither) - logit(p)[:, None]).sum(axis=1))


def _joint(a: Floats, b: Floats, odds_ratio: Floats) -> Floats:
    """P(A and B) from P(A), P(B) and their odds ratio: a root in a form that does not cancel."""
    excess = odds_ratio - 1
    linear = 1 + excess * (a + b)
    positive = 1 + 2 * excess * (a + b - 2 * a * b) + (excess * (a - b)) ** 2
    root = np.sqrt(np.where(excess > 0, positive, linear**2 - 4 * odds_ratio * excess * a * b))
    numerator = np.where(linear > 0, 2 * odds_ratio * a * b, linear - root)
    return np.asarray(numerator / np.where(linear > 0, linear + root, 2 * excess))


def mutual_information(moments: Moments) -> Floats:
    """Mutual information of each pair, in nats."""
    observed = np.maximum(PairTables.of(moments.firing, moments.covariance), 0)
    return np.asarray(xlogy(observed, observed / PairTables.of(moments.firing)).sum(axis=0))
