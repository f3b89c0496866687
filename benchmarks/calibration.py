"""False positives and detections of the replay test, on simulated recordings.

    python -m benchmarks.calibration --units 40 --nulls 100 --replays 50
    python -m benchmarks.calibration --candidates drive
    python -m benchmarks.calibration --no-pre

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
    ABSENT_AT_REST,
    ASSEMBLY_NULLS,
    FURTHER_REPLAYS,
    LIMITS,
    PLACE_REPLAYS,
    REPLAYS,
    simulate,
)
from benchmarks.workers import each_result
from spikeising.replay.assemblies.finders import FINDERS
from spikeising.replay.assemblies.search import search_assemblies
from spikeising.replay.design import DEFAULT_FINDER, ReplayDesign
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


def n_false(assemblies, recording, planted):
    """The assemblies that match no planted one, or that are not mostly of replayed place cells."""
    if planted:
        return sum(max(f1(each.units, units) for units in planted) <= 0.5 for each in assemblies)
    has_field = recording.units["place_field"].notna()
    return sum(has_field[list(each.units)].mean() <= 0.5 for each in assemblies)


def outcome(name, seed, n_units=40, minutes=(20, 30), classical=False, settings=None):
    warnings.simplefilter("ignore")
    recording, planted = simulate(name, seed, n_units, minutes)
    found = search_assemblies(Prepared(recording, ReplayDesign.of(**settings or {}))).assemblies
    row = {"scenario": name, "seed": seed, "found": bool(found), "f1": np.nan}
    if name not in ASSEMBLY_NULLS | LIMITS:
        row |= {"reported": len(found), "false": int(n_false(found, recording, planted))}
        if planted:
            best = max((f1(a.units, p) for a in found for p in planted), default=0)
            row |= {"found": best > 0.5, "f1": best if best > 0.5 else np.nan}
    return row | (classical_verdicts(recording) if classical else {})


def rate(found):
    low, high = binomtest(int(found.sum()), len(found)).proportion_ci()
    return f"{found.sum()}/{len(found)} = {found.mean():.1%} ({low:.1%} to {high:.1%})"


def report(rows):
    by_scenario = rows.drop(columns="seed").groupby("scenario", sort=False)
    table = by_scenario.mean().assign(n=by_scenario.size())
    print(table.astype(float).round(2).to_string())
    nulls, replays = (rows[rows.scenario.isin(names)] for names in (ASSEMBLY_NULLS, REPLAYS))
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
    if "reported" in rows:
        n, k = int(rows.reported.sum()), int(rows.false.sum())
        print(f"False among the assemblies reported with replay: {rate(np.arange(n) < k)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=40)
    parser.add_argument("--nulls", type=int, default=100, help="recordings per null scenario")
    parser.add_argument("--replays", type=int, default=50, help="recordings per true scenario")
    parser.add_argument("--minutes", type=int, nargs=2, default=(20, 30), help="range per epoch")
    parser.add_argument("--classical", type=int, default=0, help="seeds that also get EV and ICA")
    parser.add_argument("--only", default="", help="run the scenarios whose names hold this")
    parser.add_argument("--candidates", choices=FINDERS, default=DEFAULT_FINDER)
    parser.add_argument("--no-pre", action="store_true", help="test against chance")
    given = parser.parse_args()
    settings = {"candidates": given.candidates, "pre": None if given.no_pre else "pre"}

    RUNS.mkdir(exist_ok=True)
    path = RUNS / "assemblies-{}-{}-{}-{candidates}-{pre}.jsonl".format(
        given.units, *given.minutes, **settings
    )
    rows = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
    done = {(row["scenario"], row["seed"]) for row in rows}
    nulls = ABSENT_AT_REST if given.no_pre else ASSEMBLY_NULLS | LIMITS
    wanted = dict.fromkeys(nulls, given.nulls) | dict.fromkeys(
        REPLAYS | FURTHER_REPLAYS | PLACE_REPLAYS, given.replays
    )
    cases = [
        (name, FIRST_SEED + k, given.units, given.minutes, k < given.classical, settings)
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
