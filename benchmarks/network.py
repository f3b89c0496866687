"""Error rates, power and coverage of the network test, on simulated and real recordings.

    python -m benchmarks.network rates --units 50 --nulls 30 --replays 150 --classical 8
    python -m benchmarks.network coverage | bias | decay | real

Seeds below 2,000 are for developing the procedure, and are never used here.
"""

import argparse
import warnings
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import spikeising as si
from benchmarks import scenarios
from benchmarks.calibration import classical_verdicts, rate
from benchmarks.workers import run_cases
from spikeising.replay.controls.altered import split_at_random
from spikeising.replay.design import ROLES
from tests import recordings

FIRST_SEED = 2000
# With ten more members in pre, post really is more like the task.
NULLS = [name for name in scenarios.NULLS | scenarios.PLACE_NULLS if "ten more" not in name]
REPLAYS = [*scenarios.PLACE_REPLAYS]
ASSEMBLIES = ["new assembly at 0.1 Hz", "new assembly at 0.2 Hz"]
N_PIECES, PIECE_SECONDS = 25, 1200
POPULATIONS = {
    "place cells, no replay": {"place_cells": si.PlaceCells({})},
    "place cells, replay in 10%": {"place_cells": si.PlaceCells({"post": 0.1})},
    "place cells, 10% then 40%": {"place_cells": si.PlaceCells({"pre": 0.1, "post": 0.4})},
    "an assembly doubles": {
        "assemblies": [si.PlantedAssembly({"pre": 0.2, "task": 0.4, "post": 0.4})]
    },
}
DECAY_SECONDS = 300


def outcome(name, seed, n_units=50, minutes=(20, 30), classical=False):
    warnings.simplefilter("ignore")
    recording = scenarios.simulate(name, seed, n_units, minutes)[0]
    net = si.network_reactivation(recording)
    row = {"scenario": name, "found": net.detected, "untestable": bool(net.reason)}
    if not net.reason:
        row |= {"effect": net.effect, "standard_error": net.table.standard_error[0]}
        row |= {"trend": net.trend.p_value[1] <= 0.05}
    if classical:
        result = si.detect_replay(recording, rng=0)
        row |= classical_verdicts(recording, result) | {"assembly": bool(result.assemblies)}
    return row


def rates(given):
    counts = dict.fromkeys([*NULLS, *scenarios.MULTIPLIED, *ASSEMBLIES], given.nulls)
    counts |= dict.fromkeys(REPLAYS, given.replays)
    cases = [
        (
            name,
            FIRST_SEED + k,
            given.units,
            given.minutes,
            k < given.classical * count / given.nulls,
        )
        for name, count in counts.items()
        for k in range(count)
    ]
    rows = pd.DataFrame(run_cases(outcome, cases))
    by_scenario = rows.groupby("scenario", sort=False)
    print(by_scenario.mean().assign(n=by_scenario.size()).astype(float).round(2).to_string())
    groups = {"Nulls": NULLS, "Ripples multiplied": scenarios.MULTIPLIED}
    groups |= {"Place-cell nulls": scenarios.PLACE_NULLS} | {k: [k] for k in REPLAYS + ASSEMBLIES}
    for group, names in groups.items():
        for column in rows.columns.intersection(["found", "EV > REV", "ICA", "assembly", "trend"]):
            chosen = rows[column][rows.scenario.isin(names)].dropna().astype(bool)
            print(f"{group}, {column}: {rate(chosen)}")
    found = by_scenario.found.sum()[NULLS]
    p = binomtest(found.max(), given.nulls, 0.05, alternative="greater").pvalue
    print(f"Worst null: {found.idxmax()}, {found.max()} of {given.nulls}; p = {p:.2g} against 5%")


def covered(name, seed, n_units):
    """Whether each piece of a long recording has an interval that holds the effect of the whole."""
    warnings.simplefilter("ignore")
    rest = si.SimulatedEpoch(N_PIECES * PIECE_SECONDS)
    epochs = {"pre": rest, "task": replace(rest, asleep=False, rate_sd=0.3), "post": rest}
    recording = si.simulate(
        n_units, epochs=epochs, drift_sd=0, **POPULATIONS[name], rng=seed
    ).recording
    truth, hits = si.network_reactivation(recording).effect, []
    for start in PIECE_SECONDS * np.arange(N_PIECES):
        limits = {
            r: recording.epochs[r].starts[0] + start + np.array([0, PIECE_SECONDS]) for r in ROLES
        }
        trains = [
            np.concatenate([t[slice(*t.searchsorted(each))] for each in limits.values()])
            for t in recording.trains
        ]
        piece = si.Recording.from_spike_times(trains, time_unit="s", epochs=limits)
        low, high = si.network_reactivation(piece).interval
        hits.append({"population": name, "covered": low <= truth <= high})
    return hits


def coverage(given):
    cases = product(POPULATIONS, range(FIRST_SEED, FIRST_SEED + given.repeats), [given.units])
    rows = pd.DataFrame([row for part in run_cases(covered, cases) for row in part])
    for name, part in [*rows.groupby("population", sort=False), ("All", rows)]:
        print(f"{name}: {rate(part.covered)}")


def bias(given):
    names = [name for name in NULLS if "5 min" in name]
    seeds = range(FIRST_SEED, FIRST_SEED + given.nulls)
    rows = pd.DataFrame(run_cases(outcome, product(names, seeds, [given.units], [given.minutes])))
    for name, part in [*rows.groupby("scenario", sort=False), ("All", rows)]:
        mean, error = (
            each / part.standard_error.mean() for each in (part.effect.mean(), part.effect.sem())
        )
        print(f"{name}: mean effect of {mean:+.2f} ± {error:.2f} standard errors")


def decay_estimate(seed, n_units):
    cells = si.PlaceCells({"post": 0.6}, decay=DECAY_SECONDS)
    recording = si.simulate(n_units, place_cells=cells, rng=seed).recording
    return si.network_reactivation(recording).trend.iloc[1]


def decay(given):
    seeds = range(FIRST_SEED, FIRST_SEED + given.nulls)
    rows = pd.DataFrame(run_cases(decay_estimate, product(seeds, [given.units])))
    fitted = rows.dropna()
    covers = (fitted.decay_low <= DECAY_SECONDS) & (fitted.decay_high >= DECAY_SECONDS)
    print(f"Falls: {rate(rows.high < 0)}\nHas a decay time: {rate(rows.decay_time.notna())}")
    print(f"Covers: {rate(covers)}")
    print(f"Median: {fitted.decay_time.median():.0f} s, for a true {DECAY_SECONDS} s")


def on_real(name, task, rest=None, seed=None):
    """In true order; swapped if `rest` is that word; or with that rest split at random."""
    warnings.simplefilter("ignore")
    recording = getattr(recordings, name)()
    pre, post = ("post", "pre") if rest == "swapped" else ("pre", "post")
    if seed is not None:
        pre, post = split_at_random(recording.epochs[rest], np.random.default_rng(seed))
    net = si.network_reactivation(
        recording, pre, recordings.r042_runs() if task == "runs" else task, post
    )
    return {
        "case": f"{name}, {task}",
        "rest": rest,
        "found": net.detected,
        "untestable": bool(net.reason),
        "text": f"{net.headline} {np.round(net.similarity, 2)}",
    }


def real(given):
    cases = [(name, "task") for name in ("r050", "r050_all", "r042_good", "r042", "pfc")]
    cases += [("r042_good", "runs"), ("r042", "runs")]
    for row in run_cases(on_real, [(*case, rest) for case in cases for rest in (None, "swapped")]):
        print(row["case"], row["rest"] or "", row["text"])
    seeds = range(FIRST_SEED, FIRST_SEED + 100)
    splits = [(*case, rest, seed) for case in cases for rest in ("pre", "post") for seed in seeds]
    rows = pd.DataFrame(run_cases(on_real, splits))
    print(rows.groupby(["case", "rest"], sort=False)[["found", "untestable"]].sum().to_string())


def main():
    studies = {study.__name__: study for study in (rates, coverage, bias, decay, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--units", type=int, default=50)
    parser.add_argument("--nulls", type=int, default=30, help="recordings per null scenario")
    parser.add_argument(
        "--replays", type=int, default=150, help="per scenario of place-cell replay"
    )
    parser.add_argument("--minutes", type=int, nargs=2, default=(20, 30), help="range per epoch")
    parser.add_argument("--classical", type=int, default=0, help="nulls that also get EV and ICA")
    parser.add_argument("--repeats", type=int, default=4, help="long recordings per population")
    given = parser.parse_args()
    studies[given.study](given)


if __name__ == "__main__":
    main()
