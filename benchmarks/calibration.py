"""False positives and detections of the replay test, on simulated recordings.

    python -m benchmarks.calibration --units 40 --nulls 100 --replays 50

Each recording's outcome is appended to benchmarks/runs/, so a stopped study resumes; delete that
folder after changing the code. Seeds below 10,000 are for developing the procedure, and are never
used here.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest, ttest_ind

import spikeising as si
from benchmarks.scenarios import (
    ALL_NULLS,
    FURTHER_REPLAYS,
    LIMITS,
    PLACE_REPLAYS,
    REPLAYS,
    simulate,
)
from benchmarks.workers import each_result
from spikeising.replay.assemblies.search import search_assemblies
from spikeising.replay.design import ReplayDesign
from spikeising.replay.prepare import Prepared

RUNS = Path(__file__).parent / "runs"
FIRST_SEED = 10_000


def f1(found, planted):
    return 2 * len(set(found) & set(planted)) / (len(found) + len(planted))


def classical_verdicts(recording, result=None):
    """Explained variance and ICA strength, used as if they were tests of one recording."""
    measures = si.classical_measures(recording, result, rng=0)
    strength, block_means = measures.ica["strength"], []
    for role in ("pre", "post"):
        values = strength.values[recording.epochs[role].contains(strength.time.values)]
        blocks = np.array_split(values, round(recording.epochs[role].duration / 30))
        block_means.append([block.mean(axis=0) for block in blocks])
    p = ttest_ind(*block_means, equal_var=False, alternative="less").pvalue
    return {
        "EV > REV": measures.explained_variance > measures.reverse_explained_variance,
        "ICA": bool(np.any(p * len(p) <= 0.05)),
    }


def outcome(name, seed, n_units=40, minutes=(20, 30), classical=False):
    warnings.simplefilter("ignore")
    recording, planted = simulate(name, seed, n_units, minutes)
    result = search_assemblies(Prepared(recording, ReplayDesign.of()))
    best = max((f1(a.units, p) for a in result.assemblies for p in planted), default=0)
    is_hit = bool(result.assemblies) if name in ALL_NULLS | LIMITS or not planted else best > 0.5
    row = {
        "scenario": name,
        "seed": seed,
        "found": is_hit,
        "f1": best if is_hit and planted else np.nan,
    }
    return row | (classical_verdicts(recording) if classical else {})


def rate(found):
    low, high = binomtest(int(found.sum()), len(found)).proportion_ci()
    return f"{found.sum()}/{len(found)} = {found.mean():.1%} ({low:.1%} to {high:.1%})"


def report(rows):
    by_scenario = rows.drop(columns="seed").groupby("scenario", sort=False)
    table = by_scenario.mean().assign(n=by_scenario.size())
    print(table.astype(float).round(2).to_string())
    nulls, replays = (rows[rows.scenario.isin(names)] for names in (ALL_NULLS, REPLAYS))
    for column in [name for name in ("found", "EV > REV", "ICA") if name in rows]:
        print(f"False positives, {column}: {rate(nulls[column].dropna().astype(bool))}")
    counts = nulls.groupby("scenario").found.agg(["sum", "size"])
    excess = {
        name: binomtest(k, n, 0.05, alternative="greater").pvalue
        for name, k, n in counts.itertuples()
    }
    print("Significantly above 5%:", [name for name, p in excess.items() if p < 0.05] or "none")
    if len(replays):
        print(f"Detected: {rate(replays.found)}, with mean F1 {replays.f1.mean():.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=40)
    parser.add_argument("--nulls", type=int, default=100, help="recordings per null scenario")
    parser.add_argument("--replays", type=int, default=50, help="recordings per true scenario")
    parser.add_argument("--minutes", type=int, nargs=2, default=(20, 30), help="range per epoch")
    parser.add_argument("--classical", type=int, default=0, help="seeds that also get EV and ICA")
    parser.add_argument("--only", default="", help="run the scenarios whose names hold this")
    given = parser.parse_args()

    RUNS.mkdir(exist_ok=True)
    path = RUNS / "assemblies-{}-{}-{}.jsonl".format(given.units, *given.minutes)
    rows = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
    done = {(row["scenario"], row["seed"]) for row in rows}
    wanted = dict.fromkeys(ALL_NULLS | LIMITS, given.nulls) | dict.fromkeys(
        REPLAYS | FURTHER_REPLAYS | PLACE_REPLAYS, given.replays
    )
    cases = [
        (name, FIRST_SEED + k, given.units, given.minutes, k < given.classical)
        for k in range(max(wanted.values()))
        for name, count in wanted.items()
        if k < count and given.only in name and (name, FIRST_SEED + k) not in done
    ]
    with path.open("a") as file:
        for row in each_result(outcome, cases) if cases else ():
            rows.append(row)
            print(json.dumps(row), file=file, flush=True)
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
