"""How well the drive scan recovers planted groups, how often it invents one, and its speed.

python -m benchmarks.drive recovery | shuffles | speed
"""

import argparse
import os
import warnings
from itertools import product
from time import perf_counter

import numpy as np
import pandas as pd

import spikeising as si
from benchmarks.calibration import f1
from benchmarks.scenarios import REPLAYS, simulate
from benchmarks.workers import run_cases
from tests import recordings

# Lower seeds served to develop the scan.
FIRST_SEED = 20_000
METHODS = ("pseudolikelihood", "boltzmann", "mean_field", "bethe", "trw")
N_SEEDS, N_SHUFFLES, N_TIMINGS = 10, 50, 5
SIMULATED = {"cortex": "new assembly at 0.2 Hz", "CA1": "place cells, replay in 20% of ripples"}


def recovered(name, seed):
    warnings.simplefilter("ignore")
    recording, planted = simulate(name, seed)
    states, rows = si.binarize(recording, epoch="task"), []
    for method in METHODS:
        groups = si.drive_scan(si.fit(states, method, rng=0), drives=[0], rng=0).groups
        best = (max((f1(each, units) for each in groups), default=0) for units in planted)
        rows += [{"method": method, "f1": score} for score in best]
    return rows


def recovery():
    found = run_cases(recovered, product(REPLAYS, range(FIRST_SEED, FIRST_SEED + N_SEEDS)))
    scores = pd.DataFrame([row for rows in found for row in rows]).groupby("method", sort=False).f1
    print(scores.agg(["size", "median", "mean"]).round(3).to_string())


def has_group_when_shuffled(name, epoch, shuffle, seed):
    warnings.simplefilter("ignore")
    recording = (
        simulate(SIMULATED[name], seed)[0] if name in SIMULATED else getattr(recordings, name)()
    )
    states, rng = si.binarize(recording, epoch=epoch), np.random.default_rng(seed)
    columns = [
        rng.permutation(x) if shuffle == "bins permuted" else np.roll(x, rng.integers(len(x)))
        for x in states.to_array(bool).T
    ]
    shuffled = si.States.from_array(np.transpose(columns), bin_width=states.bin_width)
    found = si.drive_scan(si.fit(shuffled), drives=[0], rng=0).groups
    return {"recording": name, "epoch": epoch, "shuffle": shuffle, "found": bool(found)}


def shuffles():
    real = ["r050", "r042_good", "pfc"] if "SPIKEISING_DATA" in os.environ else []
    seeds = range(FIRST_SEED, FIRST_SEED + N_SHUFFLES)
    cases = product([*SIMULATED, *real], ("task", "post"), ("bins permuted", "shifted"), seeds)
    rows = pd.DataFrame(run_cases(has_group_when_shuffled, cases))
    print(f"Shuffles with a group, of {N_SHUFFLES}:")
    print(rows.pivot_table("found", ["recording", "epoch"], "shuffle", "sum", sort=False))


def speed():
    warnings.simplefilter("ignore")
    for name, n_units in product(SIMULATED, (40, 300)):
        recording, _ = simulate(SIMULATED[name], FIRST_SEED, n_units)
        states, seconds = si.binarize(recording, epoch="task"), []
        for _ in range(1 + N_TIMINGS):  # the first round compiles
            start = perf_counter()
            fit = si.fit(states, "boltzmann", rng=0)
            fitted = perf_counter()
            si.drive_scan(fit, rng=0)
            seconds.append((fitted - start, perf_counter() - fitted))
        learning, scan = np.median(seconds[1:], axis=0)
        print(
            f"{name}, {n_units} units: Boltzmann learning {learning:.2f} s, the scan {scan:.2f} s, "
            f"ratio {scan / learning:.2f}"
        )


def main():
    studies = {study.__name__: study for study in (recovery, shuffles, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    studies[parser.parse_args().study]()


if __name__ == "__main__":
    main()
