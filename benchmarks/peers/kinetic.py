"""The kinetic Ising model, beside scikit-learn's logistic regression."""

from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import spikeising as si
from benchmarks.peers.timing import Row, require, timed
from spikeising._compute import thread_count

TOLERANCE = 1e-4
N_SAMPLED = 6


def regressions(past, present, solver, tolerance):
    def regress(target):
        model = LogisticRegression(C=1.0, solver=solver, tol=tolerance, max_iter=5000)
        return model.fit(past, target).coef_[0]

    with threadpool_limits(1):
        return np.array(Parallel(thread_count(), prefer="threads")(map(delayed(regress), present)))


def kinetic(goal):
    """Each of its solvers gets the loosest tolerance that comes within `TOLERANCE`."""
    epochs = {"sleep": si.SimulatedEpoch(1500)}
    states = si.binarize(si.simulate(100, epochs=epochs, assemblies=[], rng=0).recording, 0.025)
    units = np.argsort(states.active_bins)[100 // N_SAMPLED // 2 :: 100 // N_SAMPLED][:N_SAMPLED]
    data = states.matrix[:-1].astype(float), states.matrix[1:, units].toarray().T
    optimum, found = regressions(*data, "newton-cholesky", 1e-11), []
    for solver in ("newton-cholesky", "newton-cg", "lbfgs"):
        for tolerance in 10.0 ** -np.arange(6, 12):
            seconds, rows = timed(partial(regressions, *data, solver, tolerance), patience=1)
            if np.abs(rows - optimum).max() < TOLERANCE:
                found.append((seconds, f"{solver}, tol {tolerance:g}"))
                break
            if found and seconds > min(found)[0]:
                break
    ours, fit = timed(lambda: si.fit(states, "kinetic"))
    error = np.abs(fit.model.J[:, units].T - optimum).max()
    agreement = require(fit.converged and error < TOLERANCE, f"J to {error:.0e}")
    theirs, setting = min(found)
    peer = f"scikit-learn ({setting}, from {N_SAMPLED} units)"
    job = "Kinetic model, 100 units × 60,000 bins"
    return Row(job, peer, ours, theirs * 100 / N_SAMPLED, goal, agreement)
