"""How often `compare`'s 95% intervals cover no change, between two parts of one recording.

Its standard error is the larger of Welch's and the pooled one. Welch's alone is shown beside it.
"""

import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import stdtr

import spikeising as si
from benchmarks.workers import run_cases
from spikeising.stats.contrast import welch_degrees_of_freedom
from spikeising.stats.corrections import benjamini_hochberg
from tests import recordings

N_SPLITS, BINS_PER_BLOCK = 20, 300
FITTERS = {
    "Ising": lambda x: si.fit(si.States.from_array(x > 0, bin_width=0.1)),
    "Potts": lambda x: si.fit_potts(si.Samples.from_array(x.clip(max=2), bin_width=0.1), q=3),
    "Gaussian": lambda x: si.fit_gaussian(si.Samples.from_array(x, bin_width=0.1)),
}


def counts(source, rng):
    if source == "rare events":
        joint = np.repeat(rng.poisson(0.03, (15_000, 4)), 2, axis=1)
        return rng.poisson(0.05, joint.shape) + joint
    x = si.bin_counts(recordings.r050(), 0.1, "post").to_array()
    return x[:, np.count_nonzero(x, axis=0) > 100][:, :30]


def outcome(family, source, one_in, seed):
    warnings.simplefilter("ignore", si.SpikeisingWarning)
    x = counts(source, rng := np.random.default_rng(seed))
    block = np.arange(len(x)) // BINS_PER_BLOCK
    is_first = (rng.permutation(block[-1] + 1) < (block[-1] + 1) // one_in)[block]
    comparison = si.compare(FITTERS[family](x[is_first]), FITTERS[family](x[~is_first]))
    first, second = comparison.fits.values()
    tested = comparison.error[0] > 0
    parts = np.array([fit.uncertainty.variance[tested] for fit in (first, second)])
    degrees = welch_degrees_of_freedom(
        parts, [len(f.uncertainty.influence) for f in (first, second)]
    )
    t = (second.couplings - first.couplings)[tested] / np.sqrt(parts.sum(axis=0))
    row = {"family": family, "source": source, "one in": one_in}
    for name, p in {
        "used": comparison.p_value[0, tested],
        "Welch": 2 * stdtr(degrees, -abs(t)),
    }.items():
        row |= {
            f"{name}: covers": np.mean(p > 0.05),
            f"{name}: any q": benjamini_hochberg(p).min() <= 0.05,
        }
    return row


def main():
    parts = [("rare events", 2), ("rare events", 50), ("ca1-R050", 2), ("ca1-R050", 8)]
    cases = [(f, *part, seed) for f, part, seed in product(FITTERS, parts, range(N_SPLITS))]
    table = pd.DataFrame(run_cases(outcome, cases))
    print(table.groupby(["family", "source", "one in"], sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
