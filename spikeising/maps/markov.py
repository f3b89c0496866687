"""Walks on the nodes of a map, and the forward-backward algorithm that follows them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from spikeising._arrays import Floats
from spikeising.maps.runs import BIN_WIDTH

# How many times as fast as the runs a replay may be. Each walk also spreads about its own speed.
COMPRESSIONS = (7.0, 15.0, 30.0, 60.0)
_TINY = 1e-30


class Smoothed(NamedTuple):
    """The outcome of `smooth`. Its leading axes are those of the likelihood and the steps.

    Attributes
    ----------
    posterior : ndarray, shape (n_bins, ..., n_nodes)
    log_likelihood : ndarray, shape (n_bins, ...)
        That of each bin, given the bins before it.
    forward, ahead : ndarray, shape (n_bins, ..., n_nodes)
        A move from i to j into bin t has the posterior forward[t − 1, i] · step[i, j] · ahead[t,
        j].
    """

    posterior: Floats
    log_likelihood: Floats
    forward: Floats
    ahead: Floats


def smooth(likelihood: Floats, step: Floats, start: Floats) -> Smoothed:
    """Return the posterior of a hidden Markov model (Rabiner 1989).

        α_t = (α_{t−1} · step) L_t / c_t,    β_{t−1} = step · (L_t β_t) / c_t,    posterior = α β

    Here c_t makes α_t sum to 1. `likelihood` has the shape (n_bins, n_sequences, n_nodes), `step`
    (..., n_nodes, n_nodes), and `start` (..., 1, n_nodes).
    """
    shape = len(likelihood), *np.broadcast_shapes(start.shape, likelihood.shape[1:])
    forward, ahead, posterior = np.empty((3, *shape), likelihood.dtype)
    scale, predicted = np.empty((*shape[:-1], 1), likelihood.dtype), start
    for t, own in enumerate(likelihood):
        forward[t] = predicted * own + _TINY
        scale[t] = forward[t].sum(axis=-1, keepdims=True)
        forward[t] /= scale[t]
        predicted = forward[t] @ step
    backward, reversed_step = np.ones(shape[1:], likelihood.dtype), step.swapaxes(-1, -2)
    for t in reversed(range(len(likelihood))):
        posterior[t] = forward[t] * backward + _TINY
        total = posterior[t].sum(axis=-1, keepdims=True)
        posterior[t] /= total
        ahead[t] = likelihood[t] * (backward / total) / scale[t]
        backward = ahead[t] @ reversed_step
        backward /= backward.max(axis=-1, keepdims=True).clip(_TINY)
    return Smoothed(posterior, np.log(scale[..., 0]), forward, ahead)


def averaged_over_walks(likelihood: Floats, steps: Floats, start: Floats) -> tuple[Floats, Floats]:
    """Return the posterior of the nodes over equally likely walks, and the posterior of the walks.

    `likelihood` and the first result have the shape (n_bins, n_sequences, n_nodes), and the second
    result (n_walks, n_sequences). `steps` has a matrix for each walk.
    """
    found = smooth(likelihood, steps, np.tile(start, (len(steps), 1, 1)))
    weights = softmax(found.log_likelihood.sum(axis=0), axis=0)
    return np.einsum("ws,twsn->tsn", weights, found.posterior), weights


def step_matrix(moves: Floats) -> Floats:
    """Return the probability of going from each node to each other in one bin of the runs.

    `moves` counts them. A replay does not linger where the animal did, so no node holds the walk
    for longer than the typical node. A node without any exit keeps the walk.
    """
    exits = moves * (1 - np.eye(len(moves)))
    n_exits = exits.sum(axis=1)
    leaving = n_exits / moves.sum(axis=1).clip(_TINY)
    if (has_exit := n_exits > 0).any():
        leaving[has_exit] = leaving[has_exit].clip(np.median(leaving[has_exit]))
    return np.asarray(exits * (leaving / n_exits.clip(_TINY))[:, None] + np.diag(1 - leaving))


class Walks(NamedTuple):
    """Walks along the runs, by direction (forward, then reversed) and compression.

    Attributes
    ----------
    steps : ndarray, shape (2, n_compressions, n_nodes, n_nodes)
        The probability of each move within one bin.
    start : ndarray, shape (n_nodes,)
        The probability of starting at each node, which is equal for all the well-visited ones.
    """

    steps: Floats
    start: Floats

    @classmethod
    def of(
        cls, moves: Floats, bin_width: float, compressions: Sequence[float] = COMPRESSIONS
    ) -> "Walks":
        """Return the walks along some counted moves, for bins of this many seconds."""
        steps = [
            [_power(step, compression * bin_width / BIN_WIDTH) for compression in compressions]
            for step in (step_matrix(moves), step_matrix(moves.T))
        ]
        visits = moves.sum(axis=0) + moves.sum(axis=1)
        start = visits.clip(max=np.average(visits, weights=visits > 0) / 2)
        return cls(np.array(steps), start / start.sum())


def _power(step: Floats, exponent: float) -> Floats:
    """Return the mixture of the two nearest whole powers that takes as many steps on average."""
    n_whole, part = divmod(exponent, 1)
    whole = np.linalg.matrix_power(step, int(n_whole))
    return np.asarray((1 - part) * whole + part * whole @ step)
