"""How often the interval of `compare(...).similarity` covers the planted correlation.

With SPIKEISING_DATA, it also compares parts of one epoch in real recordings.
"""

import os
import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd

import spikeising as si
from benchmarks.workers import run_cases
from spikeising.spikes.binned.blocks import block_edges
from tests import recordings
from tests import references as ref

TRUE_VALUES = (0, 0.5, 0.8, 0.95)
# Units, the mean and spread of h, the spread of J, each epoch's bins, and how long a state lasts.
SETTINGS = {
    "12 units": (12, -2.0, 0.3, 0.4, (8_000, 40_000), 1),
    "30 units, noisy": (30, -3.0, 0.2, 0.25, (12_000, 60_000), 1),
    "30 units, unequal rates": (30, -3.5, 0.8, 0.4, (100_000, 25_000), 1),
    "20 units, correlated bins": (20, -2.5, 0.3, 0.3, (20_000, 100_000), 3),
}


def one_run(name, true, seed):
    n_units, field, field_spread, spread, lengths, dwell = SETTINGS[name]
    rng = np.random.default_rng([seed, round(100 * true)])
    couplings, fits = ref.correlated_couplings(n_units, true, spread, rng), []
    h = rng.normal(field, field_spread, n_units)
    for J, length in zip(couplings, lengths, strict=True):
        x = si.IsingModel(h + rng.normal(0, 0.2, n_units), J).sample(length, rng=rng).matrix
        rows = np.cumsum(rng.random(length) < 1 / dwell).clip(0, length - 1)
        fits.append(si.fit(si.States.from_array(x[rows])))
    comparison = si.compare(*fits)
    [row] = comparison.similarity.itertuples()
    counted = comparison.counted(row.before, row.after)
    of_counted = np.corrcoef([ref.upper(J)[counted] for J in couplings])[0, 1]
    return {
        "setting": name,
        "true": true,
        "covers": row.low <= of_counted <= row.high,
        "covers all pairs'": row.low <= true <= row.high,
        "value": row.value,
        "uncorrected": row.uncorrected,
        "width": row.high - row.low,
        "counted": counted.mean(),
    }


def random_split(name, epoch, seed):
    """A random quarter of an epoch's blocks against the rest, which should give 1."""
    warnings.simplefilter("ignore", si.SpikeisingWarning)
    states = si.binarize(getattr(recordings, name)(), 0.1, epoch)
    sizes = np.diff(block_edges(states))
    is_short = np.repeat(
        np.random.default_rng(seed).permutation(len(sizes)) < len(sizes) / 4, sizes
    )
    fits = (si.fit(states.select_bins(part)) for part in (is_short, ~is_short))
    [row] = si.compare(*fits).similarity.itertuples()
    return {
        "data": f"{name} {epoch}",
        "value": row.value,
        "reaches 1": row.high == 1,
        "pairs": row.n_pairs,
    }


def real():
    shown = ["value", "low", "high", "uncorrected", "reliability_before", "n_pairs"]
    for name in ("retina40", "retina160"):
        fits = map(si.fit, getattr(recordings, name)().halves())
        print(name, "halves", si.compare(*fits).similarity[shown].round(3), sep="\n")
    cases = product(("r050", "r042"), ("pre", "task", "post"), range(20))
    splits = pd.DataFrame(run_cases(random_split, cases))
    print(splits.groupby("data", sort=False).mean().round(2))


def main(n_runs=200):
    warnings.simplefilter("ignore", si.SpikeisingWarning)
    table = pd.DataFrame(run_cases(one_run, product(SETTINGS, TRUE_VALUES, range(int(n_runs)))))
    print(table.groupby(["setting", "true"], sort=False).mean().round(3).to_string())
    print(table.groupby("true")[["covers", "covers all pairs'"]].mean().round(3))
    if os.environ.get("SPIKEISING_DATA"):
        real()


if __name__ == "__main__":
    main(*sys.argv[1:])
