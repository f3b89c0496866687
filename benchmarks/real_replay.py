"""The replay test on real recordings, and random splits of their rests. Needs SPIKEISING_DATA."""

import warnings
from itertools import product

import numpy as np
import pandas as pd

import spikeising as si
from benchmarks.workers import run_cases
from spikeising.replay.assemblies.search import search_assemblies
from spikeising.replay.controls.altered import split_at_random
from spikeising.replay.design import ReplayDesign
from spikeising.replay.prepare import Prepared
from tests import recordings

NAMES = ("r050", "r050_all", "r042_good", "r042", "pfc")
N_SPLITS = 10


def verdict_on_split(name, rest, seed):
    warnings.simplefilter("ignore", si.SpikeisingWarning)
    recording = getattr(recordings, name)()
    first, second = split_at_random(recording.epochs[rest], np.random.default_rng(seed))
    design = ReplayDesign.of(first, "task", second)
    found = search_assemblies(Prepared(recording, design)).candidates
    return name, found[0].verdict if found else "untestable"


def main():
    for name, (pre, post) in product(NAMES, [("pre", "post"), ("post", "pre")]):
        result = si.detect_replay(getattr(recordings, name)(), pre=pre, post=post, rng=0)
        print(f"{name}, {pre} then {post}: {result.assembly_headline} {result.assemblies}")
    verdicts = run_cases(verdict_on_split, product(NAMES, ("pre", "post"), range(N_SPLITS)))
    print(pd.DataFrame(verdicts, columns=["recording", "verdict"]).value_counts(sort=False))


if __name__ == "__main__":
    main()
