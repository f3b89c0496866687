"""Slow, plain calculations that the package's fast ones are checked against."""

import itertools

import networkx as nx
import numpy as np
from scipy.spatial.distance import squareform

import spikeising as si


def all_states(n):
    """Every 0/1 state, with unit i as bit i of the row number."""
    return np.array(list(itertools.product([0, 1], repeat=n)))[:, ::-1]


def weights(x, h, J):
    return np.exp(x @ h + 0.5 * np.einsum("ti,ij,tj->t", x, J, x))


def probabilities(model):
    x = all_states(model.n_units)
    w = weights(x, model.h, model.J) * (1 if model.V is None else np.exp(model.V[x.sum(axis=1)]))
    return w / w.sum()


def exact_samples(model, n, seed):
    """Independent draws, made without the package's sampler."""
    rows = np.random.default_rng(seed).choice(2**model.n_units, n, p=probabilities(model))
    return si.States.from_array(all_states(model.n_units)[rows], unit_ids=model.unit_ids)


def sticky_samples(model, n, dwell, seed):
    """Bins with the model's exact distribution, whose states last `dwell` bins on average."""
    rng = np.random.default_rng(seed)
    rows = rng.choice(2**model.n_units, n, p=model.probabilities())
    rows = rows[np.cumsum(rng.random(n) < 1 / dwell).clip(0, n - 1)]
    return si.States.from_array(rows[:, None] >> np.arange(model.n_units) & 1)


def random_model(n, seed, field=-1.5, spread=0.5):
    rng = np.random.default_rng(seed)
    J = np.triu(rng.normal(0, spread, (n, n)), 1)
    return si.IsingModel(rng.normal(field, 0.4, n), J + J.T)


def bursting_model(n, seed):
    """A K-pairwise model with more silence and more bursts than its pairs would give."""
    pairwise, k = random_model(n, seed, field=-2.0), np.arange(n + 1)
    V = 1.0 * (k == 0) + 3 * np.exp(-((k - 0.6 * n) ** 2) / 3)
    return si.KPairwiseModel(pairwise.h, pairwise.J, V)


def correlated_couplings(n, correlation, spread, rng):
    """Two matrices whose couplings have exactly this correlation."""
    noise = rng.normal(size=(n * (n - 1) // 2, 2))
    first, other = np.linalg.qr(noise - noise.mean(axis=0))[0].T * spread * np.sqrt(len(noise))
    second = correlation * first + np.sqrt(1 - correlation**2) * other
    return squareform(first), squareform(second)


def spin_model_on(graph, rng, coupling, field):
    """A ±1 model with uniform random couplings on a graph's edges, and uniform fields."""
    n = len(graph)
    J = np.triu(nx.to_numpy_array(graph, range(n)) * rng.uniform(-coupling, coupling, (n, n)))
    return si.IsingModel.from_spin(rng.uniform(-field, field, n), J + J.T)


def triangle():
    J = [[0, 0.5, -0.3], [0.5, 0, 0.2], [-0.3, 0.2, 0]]
    return si.IsingModel.from_spin([0.2, -0.4, 0.1], J)


def upper(matrix):
    return matrix[np.triu_indices(len(matrix), 1)]


def rms_z(model, states, seed):
    """RMS z of rates and pairs, from 20 samples per bin, half of the chains begun at silence."""
    from spikeising.models.sampling import Chains

    rng, n_bins = np.random.default_rng(seed), states.n_bins
    start = states.matrix[rng.integers(n_bins, size=400)].toarray()
    start[:200] = 0
    chains = Chains(start, rng)
    chains.advance(model.h, model.J, 500, model.V)
    x = chains.draw(model.h, model.J, 20 * n_bins // 400 + 1, thin=5, V=model.V)
    sampled = (x.T @ x).toarray() / x.shape[0]
    p = (states.matrix.T @ states.matrix).toarray() / n_bins
    z = (sampled - p) / np.sqrt(np.maximum(p, 1 / n_bins) * (1 - p) / n_bins)
    return np.sqrt(np.mean(np.diag(z) ** 2)), np.sqrt(np.mean(upper(z) ** 2))
