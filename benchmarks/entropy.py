"""How often the intervals of `information` cover the truth, when bins are correlated.

The truth is an exact sum over the states of a known model, or for simulated sleep the fit of a
recording 140 times as long. With SPIKEISING_DATA, it also shows the quarters of real rests.
"""

import os
import warnings
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import entr

import spikeising as si
from benchmarks.workers import run_cases
from tests import recordings
from tests import references as ref

N_RUNS = 300
N_PARTS = 140
# Units, bins, the spread of J, and the number of bins for which a state lasts on average.
MODELS = {
    "strong couplings": (12, 20_000, 0.7, 3),
    "weak couplings": (16, 20_000, 0.15, 3),
    "short and slow": (10, 5_000, 0.7, 6),
}


@cache
def truth(name, seed):
    n_units, _, spread, _ = MODELS[name]
    model = ref.random_model(n_units, seed, field=-2.5, spread=spread)
    p, firing = model.probabilities(), model.moments().firing
    entropy, independent = entr(p).sum(), np.sum(entr(firing) + entr(1 - firing))
    return model, p, pd.Series({"entropy": entropy, "multi_information": independent - entropy})


def covered(table, true):
    true = true[true.index.isin(table.index)]  # a difference leaves out what is only a bound
    return (table["low"][true.index] <= true) & (true <= table["high"][true.index])


def known_model(name, method, seed):
    warnings.simplefilter("ignore", si.SpikeisingWarning)
    _, n_bins, _, dwell = MODELS[name]
    results, truths = [], []
    for k, length in enumerate((n_bins, 3 * n_bins)):
        model, p, true = truth(name, 2 * (seed % 5) + k)
        training, test = (ref.sticky_samples(model, length, dwell, [seed, k, j]) for j in (0, 1))
        fit = si.fit(training, method, rng=seed)
        unseen = pd.Series({"held_out_log_likelihood": p @ np.log(fit.model.probabilities())})
        results.append(si.information(fit, test))
        truths.append(pd.concat([true, unseen]))
    changes = covered(results[1] - results[0], truths[1] - truths[0]).add_prefix("change in ")
    return {"data": f"{name}, {method}", **covered(results[0].table, truths[0]), **changes}


@cache
def long_sleep(drift, seed):
    epochs = {"sleep": si.SimulatedEpoch(N_PARTS * 600)}
    recording = si.simulate(12, epochs=epochs, assemblies=[], drift_sd=drift, rng=seed).recording
    states = si.binarize(recording, 0.05, "sleep")
    true = si.information(si.fit(states, "exact")).table["value"]
    return states, true[["entropy", "multi_information"]]


def simulated_sleep(drift, seed, part):
    states, true = long_sleep(drift, seed)
    size = states.n_bins // N_PARTS
    fit = si.fit(states.select_bins(slice(part * size, (part + 1) * size)), "exact")
    return {"data": f"sleep, drift {drift}", **covered(si.information(fit).table, true)}


def quarters():
    for name in ("r050", "r042"):
        states = si.binarize(getattr(recordings, name)(), 0.05, "post")
        states = states.select(np.array(states.unit_ids)[np.argsort(-states.active_bins)[:16]])
        for k, part in enumerate(quarter for half in states.halves() for quarter in half.halves()):
            row = si.information(si.fit(part, "exact")).table.loc["entropy"]
            print(
                f"{name} post, quarter {k + 1}: {row.value:.2f} ({row.low:.2f} to {row.high:.2f})"
            )


def main():
    warnings.simplefilter("ignore", si.SpikeisingWarning)
    cases = [(name, "exact") for name in MODELS] + [("strong couplings", "pseudolikelihood")]
    rows = run_cases(known_model, [(*case, seed) for case in cases for seed in range(N_RUNS)])
    rows += run_cases(
        known_model, [("short and slow", "k_pairwise", k) for k in range(N_RUNS // 3)]
    )
    rows += run_cases(simulated_sleep, product((0, 0.15), range(3), range(N_PARTS)))
    table = pd.DataFrame(rows).set_index("data").astype(float)
    print((100 * table.groupby("data", sort=False).mean()).round(1).T.to_string())
    if os.environ.get("SPIKEISING_DATA"):
        quarters()


if __name__ == "__main__":
    main()
