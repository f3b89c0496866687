"""The tests per event, population bursts, and what a pattern is said to belong to.

    python -m benchmarks.events rates --units 50 --nulls 20 --replays 60 --assemblies 5
    python -m benchmarks.events real | bursts | behaviour

Seeds below 9,000 are for developing the procedure, and are never used here.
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
from benchmarks.calibration import rate
from benchmarks.workers import run_cases
from spikeising.replay.assemblies.search import search_assemblies
from spikeising.replay.controls.altered import split_at_random
from spikeising.replay.network.analysis import NETWORK
from spikeising.replay.prepare import Prepared, design_for

FIRST_SEED = 9000
NULLS = scenarios.PLACE_NULLS | scenarios.MULTIPLIED | scenarios.GROWN
KINDS = ("ripples", "bursts")
REAL = [
    (name, quality, task)
    for name, task in (("ca1-R042", "task"), ("ca1-R042", "task & running"), ("ca1-R050", "task"))
    for quality in ("good", "all")
]
N_SPLITS = 50


def outcomes(name, seed, n_units=50, minutes=(20, 30), assemblies=False):
    """With the true ripples, and with the bursts."""
    warnings.simplefilter("ignore")
    recording, rows = scenarios.simulate(name, seed, n_units, minutes)[0], []
    for kind in KINDS:
        data = Prepared(recording, design_for(recording, sleep_state="any", events=kind))
        net = NETWORK.run(data, is_quick=True)
        row = {"scenario": name, "kind": kind, "network": net.detected}
        row["untestable"] = bool(net.reason)
        if assemblies:
            row["assembly"] = bool(search_assemblies(data).assemblies)
        rows.append(row)
    return rows


def rates(given):
    counts = dict.fromkeys(NULLS, given.nulls) | dict.fromkeys(
        scenarios.PLACE_REPLAYS, given.replays
    )
    cases = [
        (name, given.first_seed + k, given.units, given.minutes, k < given.assemblies)
        for name, count in counts.items()
        for k in range(count)
    ]
    rows = pd.DataFrame([row for part in run_cases(outcomes, cases) for row in part])
    print(rows.groupby(["scenario", "kind"], sort=False).sum().unstack(sort=False).to_string())
    groups = {"Nulls": NULLS, "Ripples multiply or grow": [k for k in NULLS if _grows(k)]}
    groups |= {name: [name] for name in scenarios.PLACE_REPLAYS}
    for kind, test in product(KINDS, rows.columns.intersection(["network", "assembly"])):
        tested = rows[rows.kind == kind].dropna(subset=test).astype({test: bool})
        for group, names in groups.items():
            chosen = tested[test][tested.scenario.isin(names)]
            print(f"{test} per {kind[:-1]}, {group}: {rate(chosen)}")
        found = tested[tested.scenario.isin(NULLS)].groupby("scenario")[test].agg(["sum", "size"])
        worst, n = found.loc[found["sum"].idxmax()]
        p = binomtest(worst, n, 0.05, alternative="greater").pvalue
        print(f"  Worst null: {found['sum'].idxmax()}, {worst} of {n}; p = {p:.2g} against 5%")


def _grows(name):
    """Whether the task's pattern was there before, in ripples that then multiply or grow."""
    return "no replay" not in name and any(
        each in name for each in ("more", "stronger", "triple", "four")
    )


def on_real(name, quality, task, rest=None):
    """In true order and swapped; or with one rest split at random, many times."""
    warnings.simplefilter("ignore")
    recording = si.datasets.load(name, quality=quality)
    if rest is None:
        true, swapped = (
            si.network_reactivation(recording, pre, task, post, events="bursts")
            for pre, post in (("pre", "post"), ("post", "pre"))
        )
        found = si.detect_replay(recording, task=task, events="bursts").assemblies
        return f"{true}\n  Swapped: {swapped.headline}\n  Assemblies: {found}"
    splits = (
        split_at_random(recording.epochs[rest], np.random.default_rng(FIRST_SEED + k))
        for k in range(N_SPLITS)
    )
    untracked, runs = replace(recording, tracking=None), recording.during(task)
    verdicts = [
        si.network_reactivation(untracked, first, runs, second, events="bursts").verdict
        for first, second in splits
    ]
    return f"{rest} split: {pd.Series(verdicts).value_counts().to_dict()}"


def real(given):
    cases = [(*case, rest) for case in REAL for rest in (None, "pre", "post")]
    for case, text in zip(cases, run_cases(on_real, cases), strict=True):
        print(*case[:3], text)


def bursts(given):
    """The marked ripples that a burst overlaps, beside the same when they are moved."""
    warnings.simplefilter("ignore")
    for quality in ("good", "all"):
        recording = si.datasets.load("ca1-R042", quality=quality)
        found, marked = si.find_bursts(recording), np.asarray(recording.epochs["marked ripples"])
        hits = [sum(bool(found & each) for each in marked + s) for s in (0, *range(5, 25))]
        print(f"{quality}: {hits[0]} of {len(marked)}; moved by 5 to 24 s, {np.mean(hits[1:]):.1f}")


def described(behaviour, seed, n_units):
    """What the network and the planted group are said to belong to."""
    warnings.simplefilter("ignore")
    rest, task = si.SimulatedEpoch(), si.SimulatedEpoch(asleep=False, rate_sd=0.3, still_share=0.5)
    group = si.PlantedAssembly(behaviour=None if behaviour == "both" else behaviour)
    epochs = {"pre": rest, "task": task, "post": rest}
    simulation = si.simulate(n_units, epochs=epochs, assemblies=[group], rng=seed)
    result = si.detect_replay(simulation.recording, rng=0)
    said = [a.behaviour for a in result.assemblies if set(a.units) & set(simulation.assemblies[0])]
    return behaviour, result.network.behaviour, said[0] if said else "missed"


def behaviour(given):
    seeds = range(given.first_seed, given.first_seed + given.nulls)
    cases = product(("still", "running", "both"), seeds, [given.units])
    rows = pd.DataFrame(run_cases(described, cases), columns=["truth", "network", "assembly"])
    for test in ("network", "assembly"):
        print(pd.crosstab(rows.truth, rows[test]))


def main():
    studies = {study.__name__: study for study in (rates, real, bursts, behaviour)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--units", type=int, default=50)
    parser.add_argument("--nulls", type=int, default=20, help="recordings per null scenario")
    parser.add_argument("--replays", type=int, default=60, help="per scenario of replay")
    parser.add_argument("--assemblies", type=int, default=5, help="seeds that also test those")
    parser.add_argument("--minutes", type=int, nargs=2, default=(20, 30), help="range per epoch")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    given = parser.parse_args()
    studies[given.study](given)


if __name__ == "__main__":
    main()
