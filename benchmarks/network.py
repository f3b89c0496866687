"""Error rates, power and coverage of the network test, on simulated recordings.

    python -m benchmarks.network rates --units 50 --nulls 20 --replays 200 --classical 4
    python -m benchmarks.network rates --method bethe --nulls 4 --replays 100
    python -m benchmarks.network chance | coverage | bias | decay

Seeds below 9,000 are for developing the procedure, and are never used here.
"""

import argparse
import warnings
from dataclasses import replace
from itertools import product
from time import perf_counter
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import spikeising as si
from benchmarks import scenarios
from benchmarks.calibration import classical_verdicts, rate
from benchmarks.workers import run_cases
from spikeising.inference.epoch_couplings import DEFAULT_METHOD
from spikeising.replay.design import ROLES
from spikeising.simulation import population

FIRST_SEED = 9000
# With ten more members in pre, post really is more like the task.
NULLS = [name for name in scenarios.ALL_NULLS if "ten more" not in name]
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


def outcome(name, seed, n_units=50, minutes=(20, 30), classical=False, settings=None):
    warnings.simplefilter("ignore")
    recording = scenarios.simulate(name, seed, n_units, minutes)[0]
    recording = replace(recording, tracking=None)  # the tests by behaviour only take time here
    start = perf_counter()
    net = si.network_reactivation(recording, **settings or {}, rng=0)
    row = {"scenario": name, "found": net.detected, "untestable": bool(net.reason)}
    row["seconds"] = perf_counter() - start
    if not net.reason:
        row |= {"effect": net.effect, "standard_error": net.table.standard_error[0]}
        row |= {"trend": net.trend.p_value[1] <= 0.05}
    if classical:
        result = si.detect_replay(recording, rng=0)
        row |= classical_verdicts(recording, result) | {"assembly": bool(result.assemblies)}
    return row


def rates(given):
    counts = dict.fromkeys(NULLS, given.nulls) | dict.fromkeys(REPLAYS + ASSEMBLIES, given.replays)
    cases = [
        (
            name,
            FIRST_SEED + k,
            given.units,
            given.minutes,
            k < given.classical * count / given.nulls,
            {"method": given.method, "bin_width": given.bin_width},
        )
        for name, count in counts.items()
        for k in range(count)
        if name in NULLS or given.only in name
    ]
    rows = pd.DataFrame(run_cases(outcome, cases))
    by_scenario = rows.groupby("scenario", sort=False)
    print(by_scenario.mean().assign(n=by_scenario.size()).astype(float).round(2).to_string())
    groups = {
        "Nulls": NULLS,
        "Slow drift": scenarios.DRIFTING,
        "An old pattern in other ripples": scenarios.OLD_PATTERNS,
    } | {name: [name] for name in REPLAYS + ASSEMBLIES if given.only in name}
    for group, names in groups.items():
        for column in rows.columns.intersection(["found", "EV > REV", "ICA", "assembly", "trend"]):
            chosen = rows[column][rows.scenario.isin(names)].dropna().astype(bool)
            print(f"{group}, {column}: {rate(chosen)}")
    found = by_scenario.found.sum()[NULLS]
    p = binomtest(found.max(), given.nulls, 0.05, alternative="greater").pvalue
    print(f"Worst null: {found.idxmax()}, {found.max()} of {given.nulls}; p = {p:.2g} against 5%")
    print(f"Untestable: {rows.untestable.sum()}; median time {rows.seconds.median():.2f} s")


def against_chance(name, seed, n_units, has_synapses):
    warnings.simplefilter("ignore")
    with patch.object(population, "_TRANSMISSION", population._TRANSMISSION * has_synapses):
        recording = replace(scenarios.simulate(name, seed, n_units)[0], tracking=None)
    return name, has_synapses, si.network_reactivation(recording, pre=None).detected


def chance(given):
    """Without a rest before the task. Synapses are a part of the task's pattern that does last."""
    nulls = [name for name in NULLS if "no replay" in name or "in the task only" in name]
    counts = dict.fromkeys(nulls, given.nulls) | dict.fromkeys(REPLAYS, given.replays)
    cases = [
        (name, FIRST_SEED + k, given.units, has_synapses)
        for name, count in counts.items()
        for k, has_synapses in product(range(count), (False, True))
    ]
    rows = pd.DataFrame(run_cases(against_chance, cases), columns=["name", "synapses", "found"])
    rows["name"] = rows["name"].mask(rows["name"].isin(nulls), f"{len(nulls)} without replay")
    for (name, has_synapses), part in rows.groupby(["name", "synapses"], sort=False):
        print(f"{name}, {'with' if has_synapses else 'without'} synapses: {rate(part.found)}")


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


def main():
    studies = {study.__name__: study for study in (rates, chance, coverage, bias, decay)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--units", type=int, default=50)
    parser.add_argument("--nulls", type=int, default=20, help="recordings per null scenario")
    parser.add_argument("--replays", type=int, default=200, help="per scenario with replay")
    parser.add_argument("--only", default="", help="keep the replays whose names hold this")
    parser.add_argument("--method", default=DEFAULT_METHOD)
    parser.add_argument("--bin-width", help="one width, to save time with a slow method")
    parser.add_argument("--minutes", type=int, nargs=2, default=(20, 30), help="range per epoch")
    parser.add_argument("--classical", type=int, default=0, help="nulls that also get EV and ICA")
    parser.add_argument("--repeats", type=int, default=4, help="long recordings per population")
    given = parser.parse_args()
    studies[given.study](given)


if __name__ == "__main__":
    main()
