"""Pseudo-likelihood and Boltzmann learning, beside scikit-learn's logistic regression."""

from functools import cache, partial
from unittest.mock import patch

import numba
import numpy as np
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import spikeising as si
from benchmarks.peers.timing import Row, require, timed
from spikeising._compute import thread_count
from spikeising.spikes.binned.patterns import merge_patterns
from tests import recordings

TOLERANCE = 1e-3
N_SAMPLED = 6


@cache
def data(name):
    if name == "300 units × 180,000 bins":
        epochs = {"sleep": si.SimulatedEpoch(4500)}
        return si.binarize(
            si.simulate(300, epochs=epochs, assemblies=[], rng=0).recording, 0.025, "sleep"
        )
    return {"retina-40": recordings.retina40, "retina-160": recordings.retina160}[name]()


def regress(x, counts, unit, solver, tolerance):
    others = np.delete(np.arange(x.shape[1]), unit)
    target = x[:, [unit]].toarray().ravel() if sparse.issparse(x) else x[:, unit]
    model = LogisticRegression(C=1.0, solver=solver, tol=tolerance, max_iter=5000)
    return np.insert(model.fit(x[:, others], target, counts).coef_[0], unit, 0)


@cache
def scikit_learn(name):
    """Its best time for all units, the setting that gave it, and the couplings of those fitted.

    It is given the merged patterns for free. Each solver gets the loosest tolerance at which it
    comes within `TOLERANCE` of the optimum, and the threads go to separate units.
    """
    states = data(name)
    n, (indptr, indices, counts) = states.n_units, merge_patterns(states)
    x = sparse.csr_array(
        (np.ones(len(indices)), indices, indptr.astype(np.int32)), (len(counts), n)
    )
    by_rate = np.argsort(states.active_bins)
    units = np.sort(
        by_rate if n <= 40 else by_rate[n // N_SAMPLED // 2 :: n // N_SAMPLED][:N_SAMPLED]
    )

    def fit(x, solver, tolerance):
        with threadpool_limits(1):
            calls = (delayed(regress)(x, counts, unit, solver, tolerance) for unit in units)
            return np.array(Parallel(thread_count(), prefer="threads")(calls))

    optimum = fit(x, "newton-cholesky", 1e-11)
    settings = [("newton-cholesky", x), ("newton-cg", x), ("lbfgs", x)]
    settings += [("newton-cholesky", x.toarray())] * (n <= 40)
    found = []
    for solver, matrix in settings:
        for tolerance in 10.0 ** -np.arange(6, 12):
            seconds, rows = timed(partial(fit, matrix, solver, tolerance))
            if np.abs(rows - optimum).max() < TOLERANCE:
                layout = "sparse" if sparse.issparse(matrix) else "dense"
                found.append((seconds * n / len(units), f"{solver}, {layout}, tol {tolerance:g}"))
                break
            if found and seconds * n / len(units) > min(found)[0]:
                break
    seconds, setting = min(found)
    sample = f", from {len(units)} units" * (len(units) < n)
    return (
        seconds,
        f"scikit-learn ({setting}{sample})",
        units,
        (optimum[:, units] + optimum[:, units].T) / 2,
    )


def pseudolikelihood(name, goal):
    states = data(name)
    theirs, peer, units, J = scikit_learn(name)
    ours, fit = timed(lambda: si.fit(states))
    error = np.abs(fit.model.J[np.ix_(units, units)] - J).max()
    agreement = require(fit.converged and error < TOLERANCE, f"J to {error:.0e}")
    return Row(f"Pseudo-likelihood, {name}", peer, ours, theirs, goal, agreement)


def boltzmann(name):
    states = data(name)
    theirs = scikit_learn(name)[0]
    runs = [timed(partial(si.fit, states, "boltzmann", rng=seed), patience=6) for seed in range(3)]
    checks = [si.goodness_of_fit(fit, rng=99).statistics for _, fit in runs]
    pairs = np.triu_indices(states.n_units, 1)
    z = np.max([[rms(c.rates_z.values), rms(c.pairs_z.values[pairs])] for c in checks], axis=0)
    agreement = require(z.max() <= 1, f"RMS z at most {z[0]:.2f} for rates, {z[1]:.2f} for pairs")
    ours = np.median([seconds for seconds, _ in runs])
    return Row(
        f"Boltzmann learning, {name}", "Its pseudo-likelihood", ours, theirs, "1×", agreement
    )


def rms(values):
    return np.sqrt(np.mean(values**2))


def two_threads(name, job, function):
    states, results = data(name), []
    for n_threads in (1, 2):
        with patch.object(numba.config, "NUMBA_NUM_THREADS", n_threads):
            results.append(timed(lambda: function(states), patience=15))
    (one, expected), (two, found) = results
    agreement = require(np.array_equal(expected, found), "Identical")
    return Row(f"Two threads: {job}, {name}", "One thread", two, one, "1.7×", agreement)
