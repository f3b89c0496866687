"""How often each method's 95% intervals cover the large-sample coupling, when bins are correlated.

A long stationary simulation, with bursts, shared excitability and DOWN states, is cut into
20-minute recordings. The fit of the whole is the large-sample value.
"""

import warnings
from itertools import product

import numpy as np
import pandas as pd

import spikeising as si
from benchmarks.workers import run_cases
from spikeising.inference.ising.family import ISING

N_PIECES = 60
N_FITTED = 8
BINS_PER_PIECE = 48_000
MIN_COINCIDENCES = 10


def coverage(name, seed):
    warnings.simplefilter("ignore", si.SpikeisingWarning)
    n_units = 16 if name == "exact" else 30
    epochs = {"sleep": si.SimulatedEpoch(N_PIECES * BINS_PER_PIECE * 0.025)}
    planted = [si.PlantedAssembly({"sleep": 0.4}, 5)]
    simulation = si.simulate(n_units, epochs=epochs, assemblies=planted, drift_sd=0, rng=seed)
    states = si.binarize(simulation.recording, 0.025, "sleep")
    pieces = [
        states.select_bins(slice(k * BINS_PER_PIECE, (k + 1) * BINS_PER_PIECE))
        for k in range(N_FITTED)
    ]
    method = si.fit(pieces[0], name, rng=0).method  # one shrinkage, which defines the target
    truth = si.fit(states, method, rng=0).model.J
    p = states.moments().firing
    counted = np.triu(np.outer(p, p) * BINS_PER_PIECE >= MIN_COINCIDENCES, 1)
    fits = [si.fit(piece, method, rng=k) for k, piece in enumerate(pieces)]
    z = np.concatenate([(fit.model.J - truth)[counted] / fit.J_error[counted] for fit in fits])
    return {"method": name, "intervals": len(z), "covered": np.sum(np.abs(z) < 1.96)}


def main():
    cases = product([name for name in ISING.methods if name != "independent"], range(3))
    table = pd.DataFrame(run_cases(coverage, cases)).groupby("method", sort=False).sum()
    print(table.assign(percent=(100 * table.covered / table.intervals).round(1)))


if __name__ == "__main__":
    main()
