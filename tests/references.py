"""Slow, plain calculations that the package's fast ones are checked against."""

import itertools

import networkx as nx
import numpy as np

import spikeising as si


def all_states(n):
    """Every 0/1 state, with unit i as bit i of the row number."""
    return np.array(list(itertools.product([0, 1], repeat=n)))[:, ::-1]


def weights(x, h, J):
    return np.exp(x @ h + 0.5 * np.einsum("ti,ij,tj->t", x, J, x))


def probabilities(model):
    w = weights(all_states(model.n_units), model.h, model.J)
    return w / w.sum()


def exact_samples(model, n, seed):
    """Independent draws, made without the package's sampler."""
    rows = np.random.default_rng(seed).choice(2**model.n_units, n, p=probabilities(model))
    return si.States.from_array(all_states(model.n_units)[rows], unit_ids=model.unit_ids)


def random_model(n, seed, field=-1.5, spread=0.5):
    rng = np.random.default_rng(seed)
    J = np.triu(rng.normal(0, spread, (n, n)), 1)
    return si.IsingModel(rng.normal(field, 0.4, n), J + J.T)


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
    chains.advance(model.h, model.J, 500)
    x = chains.draw(model.h, model.J, 20 * n_bins // 400 + 1, thin=5)
    sampled = (x.T @ x).toarray() / x.shape[0]
    p = (states.matrix.T @ states.matrix).toarray() / n_bins
    z = (sampled - p) / np.sqrt(np.maximum(p, 1 / n_bins) * (1 - p) / n_bins)
    return np.sqrt(np.mean(np.diag(z) ** 2)), np.sqrt(np.mean(upper(z) ** 2))
