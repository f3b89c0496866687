"""How often the kinetic model's 95% intervals hold planted directed couplings."""

from itertools import product

import numpy as np
import pandas as pd

import spikeising as si
from benchmarks.workers import run_cases

SIZES = [(20, 1, 20_000), (20, [1, 2, 3], 60_000), (100, 1, 60_000)]
N_SEEDS = 10


def covered(size, seed):
    (n, lags, n_bins), rng = size, np.random.default_rng(seed)
    shape = n, n, *np.shape(lags)
    J = rng.normal(0, 0.6, shape) * (rng.random(shape) < 4 / np.prod(shape[1:]))
    model = si.KineticModel(rng.uniform(-3.5, -2, n), J, lags)
    fit = si.fit(model.sample(n_bins, rng=rng), si.Kinetic(lags))
    hits = np.abs(fit.model.J - J) < 1.96 * fit.J_error
    return {"size": str(size), "planted": hits[J != 0].mean(), "all": hits.mean()}


if __name__ == "__main__":
    rows = pd.DataFrame(run_cases(covered, product(SIZES, range(N_SEEDS))))
    print(rows.groupby("size", sort=False).mean().round(3))
