"""Each unit's activity and susceptibility, as a drive on all the fields rises."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from spikeising._arrays import Floats
from spikeising._compute import checkpoint
from spikeising.models.enumeration import active_in_each_state, all_log_weights
from spikeising.models.sampling import Chains

MOST_ENUMERATED_UNITS = 16
_N_CHAINS = 128
_SETTLING_SWEEPS = 8
_N_DRAWS = 12


class Response(NamedTuple):
    """The response of the model P(x) ∝ exp(Σ (h_i + H) x_i + Σ J_ij x_i x_j) to the drive H.

    Attributes
    ----------
    activity : ndarray, shape (n_drives, n_units)
        The probability ⟨x_i⟩ that unit i is active.
    susceptibility : ndarray, shape (n_drives, n_units)
        d⟨x_i⟩/dH, which equals the covariance of x_i with the number K of active units. It is at
        most 0.25 for a unit without couplings.
    """

    activity: Floats
    susceptibility: Floats


def response(h: Floats, J: Floats, drives: Floats, rng: np.random.Generator) -> Response:
    """Return the response at some rising drives: exactly up to 16 units, and sampled beyond."""
    if len(h) <= MOST_ENUMERATED_UNITS:
        return enumerated_response(h, J, drives)
    return sampled_response(h, J, drives, rng)


def enumerated_response(h: Floats, J: Floats, drives: Floats) -> Response:
    """Return the exact response, from one pass over all states.

    A drive multiplies the weight of a state with K active units by exp(H K). It therefore changes
    only the probability of each K, and leaves ⟨x_i | K⟩ as it is.
    """
    n = len(h)
    log_weights, n_active = all_log_weights(h, J, None), active_in_each_state(n)
    largest = np.full(n + 1, -np.inf)
    np.maximum.at(largest, n_active, log_weights)
    weights = np.exp(log_weights - largest[n_active])
    totals = np.bincount(n_active, weights)
    states = np.arange(1 << n)
    given_k = np.transpose(
        [np.bincount(n_active, weights * (states >> unit & 1)) / totals for unit in range(n)]
    )
    k = np.arange(n + 1)
    probabilities = softmax(largest + np.log(totals) + np.outer(drives, k), axis=1)
    deviations = k - (probabilities @ k)[:, None]
    return Response(probabilities @ given_k, (probabilities * deviations) @ given_k)


def sampled_response(h: Floats, J: Floats, drives: Floats, rng: np.random.Generator) -> Response:
    """Return the response of Gibbs chains that are carried from each drive to the next.

    Let p_i be the probability that unit i is active, given the other units of a sample. Averaging
    p_i in place of x_i removes most of the sampling noise (Rao–Blackwellisation):

        ⟨x_i⟩ = ⟨p_i⟩,    d⟨x_i⟩/dH = ⟨p_i (1 − p_i)⟩ + Cov(p_i, K).

    Where a model has a silent and a busy mode, the chains stay in the silent one until it becomes
    unstable. They then switch at a higher drive than the model in equilibrium would.
    """
    chains, couplings = Chains.from_fields(h + drives[0], _N_CHAINS, rng), J.astype(np.float32)
    activity, susceptibility = np.empty((2, len(drives), len(h)))
    for step, drive in enumerate(drives):
        checkpoint()
        fields = h + drive
        chains.advance(fields, J, _SETTLING_SWEEPS)
        x = chains.draw(fields, J, _N_DRAWS).astype(np.float32).toarray()
        p, n_active = expit(x @ couplings + fields.astype(np.float32)), x.sum(axis=1)
        activity[step] = p.mean(axis=0)
        covariance = (n_active - n_active.mean()) @ p / len(p)
        susceptibility[step] = (p * (1 - p)).mean(axis=0) + covariance
    return Response(activity, susceptibility)
