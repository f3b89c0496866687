"""Nodes from the spikes alone: the states of a Poisson hidden Markov model of the runs.

The idea is that of Chen and others (2012) and of Maboudi and others (2018).
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from spikeising._arrays import Floats, Ints
from spikeising.maps.markov import Smoothed, smooth
from spikeising.maps.nodes import Nodes
from spikeising.maps.runs import Runs

N_STATES = 40
_N_ROUNDS = 12
_BINS_PER_STATE, _MOST_CLUSTERED = 20, 4000
# In bins. It averages over the cycles of theta.
_SMOOTHING = 2.5
# Spikes come in bursts, and so hold less evidence than a Poisson process would.
_TEMPERING = 0.7
_LEAST_PERSISTENCE, _PERSISTENCE_Z, _MOST_UNITS = 0.03, 3.0, 300
# Fewer expected moves than this are noise of the fit.
_LEAST_MOVES = 0.2


def persistent_units(runs: Runs) -> Ints:
    """Return the units whose firing predicts itself 200 to 300 ms later, as it does in a field."""
    x = (runs.counts > 0).astype(np.float32)
    n_bins, p = x.shape[0], np.asarray(x.mean(axis=0), float)
    again = np.mean([x[k:].multiply(x[:-k]).sum(axis=0) for k in (2, 3)], axis=0) / n_bins
    persistence = (again - p**2) / (p * (1 - p)).clip(1e-12)
    least = max(_LEAST_PERSISTENCE, _PERSISTENCE_Z / np.sqrt(2 * n_bins))
    units = np.flatnonzero((persistence > least) & (p * n_bins >= 10))
    return np.sort(units[np.argsort(-persistence[units])[:_MOST_UNITS]])


def from_spikes(runs: Runs, n_tasks: int) -> Nodes:
    """Return the states, fitted by expectation-maximisation from clusters of the smoothed counts.

    The model sees the square roots of the counts, so that one burst cannot make a state.
    """
    weights = _clusters(runs)
    follows, is_real, roots = runs.follows[1:], runs.in_stretches(runs.times, 0)[1], damped(runs)
    moves = weights[:-1][follows].T @ weights[1:][follows]
    for _ in range(_N_ROUNDS):
        step = _step(moves)
        found = follow(roots, roots.mean_counts(weights), moves)
        weights = found.posterior.swapaxes(0, 1)[is_real.T]
        before, after = found.forward[:-1][is_real[1:]], found.ahead[1:][is_real[1:]]
        moves = step * (before.T @ after)
    task = runs.in_stretches(runs.task.astype(float), 0)[0][1:][is_real[1:]]
    by_task = np.array([step * (before[task == k].T @ after[task == k]) for k in range(n_tasks)])
    by_task[by_task < _LEAST_MOVES] = 0
    position = weights.T @ runs.position / weights.sum(axis=0).clip(1e-12)[:, None]
    return Nodes(weights, by_task.astype(float), np.arange(len(step)), position)


def damped(runs: Runs) -> Runs:
    """Return the runs with the square roots of their counts."""
    return runs._replace(counts=runs.counts.sqrt())


def follow(runs: Runs, means: Floats, moves: Floats) -> Smoothed:
    """Return the posterior of each stretch of `damped` runs, given each state's mean counts."""
    log_likelihood = runs.counts @ np.log(means).T - means.sum(axis=1)
    log_likelihood -= log_likelihood.max(axis=1, keepdims=True)
    likelihood = np.exp(_TEMPERING * log_likelihood.clip(-40)).astype(np.float32)
    start = (moves.sum(axis=0) + 1) / (moves.sum() + len(moves))
    return smooth(runs.in_stretches(likelihood, 1)[0], _step(moves), start[None].astype(np.float32))


def _step(moves: Floats) -> Floats:
    return np.asarray((moves + 1e-3) / (moves + 1e-3).sum(axis=1, keepdims=True), np.float32)


def _clusters(runs: Runs) -> Floats:
    """Return a first guess of each bin's state, from the direction of its vector of counts."""
    from sklearn.cluster import KMeans  # slow to import

    activity = np.sqrt(gaussian_filter1d(runs.counts.toarray(), _SMOOTHING, axis=0))
    size = np.linalg.norm(activity, axis=1, keepdims=True)
    activity = (activity / (size + np.median(size) + 0.1)).astype(float)
    sample = np.unique(activity[:: 1 + len(activity) // _MOST_CLUSTERED], axis=0)
    n_states = min(N_STATES, max(len(activity) // _BINS_PER_STATE, 2), len(sample))
    # Without these weights, stray spikes between the fields would take up half of the states.
    weights = np.linalg.norm(sample, axis=1) ** 6 + 1e-9
    clusters = KMeans(n_states, n_init=1, max_iter=30, random_state=0).fit(sample, None, weights)
    return np.asarray(np.eye(n_states, dtype=np.float32)[clusters.predict(activity)])
