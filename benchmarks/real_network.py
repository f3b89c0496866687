"""The network test on real recordings, and where they should show nothing. Needs SPIKEISING_DATA.

python -m benchmarks.real_network verdicts | parts | splits
"""

import argparse
import warnings
from itertools import combinations, product

import numpy as np
import pandas as pd

import spikeising as si
from benchmarks.network import FIRST_SEED
from benchmarks.workers import run_cases
from spikeising.replay.controls.altered import split_at_random
from spikeising.replay.pieces import time_after
from tests import recordings

CASES = [(name, "task") for name in ("r050", "r050_all", "r042_good", "r042", "pfc")]
CASES += [("r042_good", "runs"), ("r042", "runs"), ("long-Q11", "task"), ("long-T7", "task")]
CASES += [("wmaze", "task")]
N_SPLITS = 25


def loaded(name, task):
    """The recording, its task and its rests. In `wmaze`, the first rest follows an earlier run."""
    warnings.simplefilter("ignore")
    if name == "wmaze":
        recording = si.datasets.load(name)
        return recording, "run2", recording.epochs["rest1"], recording.epochs["rest2"]
    recording = recordings.long_rests(name) if "long" in name else getattr(recordings, name)()
    task = recordings.r042_runs() if task == "runs" else task
    return recording, task, recording.epochs["pre"], recording.epochs["post"]


def both_orders(case):
    recording, task, pre, post = loaded(*case)
    true, swapped = (
        si.network_reactivation(recording, first, task, second)
        for first, second in ((pre, post), (post, pre))
    )
    return f"{true.headline} {np.round(true.similarity, 2)}\n  Swapped: {swapped.headline}"


def verdicts():
    for case, text in zip(CASES, run_cases(both_orders, product(CASES)), strict=True):
        print(*case, text)


def contiguous_parts(case, n_parts):
    """A row for each two parts of the first rest, in each order."""
    recording, task, rest, _ = loaded(*case)
    edges, rows = time_after(rest, np.linspace(0, 1, n_parts + 1)), []
    for pair in combinations([rest & edges[k : k + 2] for k in range(n_parts)], 2):
        for first, second in (pair, pair[::-1]):
            result = si.detect_replay(recording, first, task, second, rng=0)
            rows.append(
                {
                    "case": ", ".join(case),
                    "z": result.effect / result.network.standard_error,
                    "tested": not result.reason,
                    "excludes zero": np.prod(result.interval) > 0,
                    "found": result.detected,
                    "assembly": bool(result.assemblies),
                }
            )
    return rows


def parts():
    found = run_cases(contiguous_parts, product(CASES, (2, 3, 4)))
    rows = pd.DataFrame([row for part in found for row in part])
    rows = pd.concat([rows, rows.assign(case="All")]).groupby("case", sort=False)
    rms_z = rows.z.agg(lambda z: np.sqrt(np.mean(z**2)))
    print(rows.sum().assign(z=rms_z).rename(columns={"z": "RMS z"}).round(2).to_string())


def random_split(case, seed):
    recording, task, *rests = loaded(*case)
    first, second = split_at_random(rests[seed % 2], np.random.default_rng(seed))
    net = si.network_reactivation(recording, first, task, second)
    return {"case": ", ".join(case), "tested": not net.reason, "found": net.detected}


def splits():
    seeds = range(FIRST_SEED, FIRST_SEED + 2 * N_SPLITS)
    rows = pd.DataFrame(run_cases(random_split, product(CASES, seeds)))
    print(rows.groupby("case", sort=False).sum().to_string())


def main():
    studies = {study.__name__: study for study in (verdicts, parts, splits)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    studies[parser.parse_args().study]()


if __name__ == "__main__":
    main()
