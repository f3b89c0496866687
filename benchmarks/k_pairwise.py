"""The K-pairwise model beside the pairwise one, on real recordings. Needs SPIKEISING_DATA.

Each is fitted to all the bins, timed, and judged by chains that the fit did not see. Then it is
fitted to four fifths, for the likelihood of the rest.
"""

import time
import warnings

import numpy as np
import pandas as pd

import spikeising as si
from tests import recordings

N_SEEDS = 3
METHODS = ("boltzmann", "k_pairwise")


def datasets():
    yield "retina-40", recordings.retina40()
    yield "R042 pre, 50 ms", recordings.active(si.binarize(recordings.r042(), 0.05, "pre"))
    retina = recordings.retina160()
    yield "retina-160, first 100", retina.select(range(100))
    yield "retina-160, random 100", retina.select(np.random.default_rng(0).permutation(160)[:100])
    yield "retina-160", retina


def judged(states, method, seed):
    started = time.perf_counter()
    fit = si.fit(states, method, rng=seed)
    seconds = time.perf_counter() - started
    check = si.goodness_of_fit(fit, rng=seed + 100)
    data, model = check.statistics["activity"].values
    is_common = data * states.n_bins >= 200
    factor = np.exp(np.abs(np.log(model[is_common] / data[is_common])).max())
    return {"converged": fit.converged, **check.rms_z, "P(K) factor": factor, "seconds": seconds}


def held_out(states):
    training, test = si.hold_out(states)
    pairwise, with_k = (si.information(si.fit(training, m, rng=0), test, rng=0) for m in METHODS)
    values = [each.held_out_log_likelihood.value for each in (pairwise, with_k)]
    gain = (with_k - pairwise).loc["held_out_log_likelihood"]
    return "{:.4f} and {:.4f}; gain {:.4f} ({:.4f} to {:.4f})".format(
        *values, *gain[["value", "low", "high"]]
    )


def main():
    warnings.simplefilter("ignore", si.SpikeisingWarning)
    for method in METHODS:  # compile
        si.fit(si.States.from_array([[0, 0], [0, 1], [1, 0], [1, 1]] * 10), method, rng=0)
    for name, states in datasets():
        rows = {(m, seed): judged(states, m, seed) for m in METHODS for seed in range(N_SEEDS)}
        print(f"\n{name}\n{pd.DataFrame.from_dict(rows, orient='index').round(2).to_string()}")
        print("Held-out log-likelihood:", held_out(states), flush=True)


if __name__ == "__main__":
    main()
