"""False positives and detections when the groups are named: the planted ones, and a random one."""

import warnings

import numpy as np

from benchmarks.calibration import FIRST_SEED, rate
from benchmarks.scenarios import ALL_NULLS, REPLAYS, simulate
from benchmarks.workers import run_cases
from spikeising.replay.assemblies.search import search_assemblies
from spikeising.replay.design import ReplayDesign
from spikeising.replay.prepare import Prepared

N_SEEDS = 8
# These have an assembly that really is new in post.
NOT_NULL = ("assembly in post only", "task-only and post-only assemblies with two units in common")


def outcome(name, seed):
    """Whether a planted group is reported, and whether the random one is."""
    warnings.simplefilter("ignore")
    recording, planted = simulate(name, seed)
    others = np.setdiff1d(recording.unit_ids, [unit for each in planted for unit in each])
    random = tuple(np.sort(np.random.default_rng(seed).choice(others, 6, replace=False)).tolist())
    design = ReplayDesign.of(groups=(*planted, random))
    is_random = [
        set(a.units) <= set(random)
        for a in search_assemblies(Prepared(recording, design)).assemblies
    ]
    return not all(is_random), any(is_random)


def outcomes(names):
    cases = [(name, FIRST_SEED + k) for name in names for k in range(N_SEEDS)]
    return np.array(run_cases(outcome, cases))


def main():
    nulls, replays = outcomes(set(ALL_NULLS) - set(NOT_NULL)), outcomes(REPLAYS)
    print(f"False positives: {rate(nulls.any(axis=1))}")
    print(f"Detected: {rate(replays[:, 0])}; the random group beside it: {rate(replays[:, 1])}")


if __name__ == "__main__":
    main()
