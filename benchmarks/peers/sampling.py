"""Gibbs sampling, beside dwave-samplers at a fixed temperature."""

from concurrent.futures import ThreadPoolExecutor

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

import spikeising as si
from benchmarks.peers.timing import Row, require, timed
from spikeising._compute import thread_count
from spikeising.models.sampling import Chains

N_CHAINS, N_UPDATES = 2000, 2e8


def spiking_model(n_units):
    """Units that are active in about 5% of the bins, with all pairs coupled."""
    rng = np.random.default_rng(0)
    J = np.triu(rng.normal(0, 2 / np.sqrt(n_units), (n_units, n_units)), 1)
    return si.IsingModel(rng.normal(-3.3, 0.5, n_units), J + J.T)


def gibbs(n_units, goal):
    model, n_sweeps = spiking_model(n_units), round(N_UPDATES / N_CHAINS / n_units)
    problem = dimod.BinaryQuadraticModel(-model.h, -np.triu(model.J), 0, "BINARY")

    def our_chains():
        chains = Chains(np.zeros((N_CHAINS, n_units)), np.random.default_rng(0))
        chains.advance(model.h, model.J, n_sweeps)
        return chains.x

    def their_part(seed):
        samples = SimulatedAnnealingSampler().sample(
            problem,
            num_reads=N_CHAINS // thread_count(),
            beta_schedule_type="custom",
            beta_schedule=np.ones(n_sweeps),
            proposal_acceptance_criteria="Gibbs",
            seed=seed + 1,
        )
        return samples.record.sample[:, np.argsort(list(samples.variables))]

    def their_chains():
        with ThreadPoolExecutor(thread_count()) as pool:
            return np.vstack(list(pool.map(their_part, range(thread_count()))))

    (ours, x), (theirs, y) = timed(our_chains), timed(their_chains)
    z = (x.mean(0) - y.mean(0)) / np.sqrt(x.var(0) / len(x) + y.var(0) / len(y))
    spread = np.sqrt(np.mean(z**2))
    agreement = require(spread < 1.4, f"Rates: RMS z {spread:.2f}")
    job = f"Gibbs sampling, N = {n_units}, {N_UPDATES / 1e6:.0f} million updates"
    return Row(job, "dwave-samplers", ours, theirs, goal, agreement)
