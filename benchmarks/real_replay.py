"""The assemblies of real recordings, and where there should be none. Needs SPIKEISING_DATA.

    python -m benchmarks.real_replay --candidates coincidences

The first rest is cut into two, three and four contiguous parts, and each two parts are compared in
both orders. Each rest is also split at random ten times.
"""

import argparse
from itertools import permutations

import numpy as np
import pandas as pd

import spikeising as si
from benchmarks.real_network import CASES, loaded
from benchmarks.workers import run_cases
from spikeising.replay.assemblies.finders import FINDERS
from spikeising.replay.assemblies.search import search_assemblies
from spikeising.replay.controls.altered import split_at_random
from spikeising.replay.design import DEFAULT_FINDER
from spikeising.replay.pieces import time_after
from spikeising.replay.prepare import Prepared, design_for

N_SPLITS = 10


def outcome(case, candidates):
    recording, task, pre, post = loaded(*case)

    def search(first, second):
        design = design_for(recording, first, task, second, candidates=candidates)
        return search_assemblies(Prepared(recording, design))

    def false_positives(pairs_of_rests):
        tested = [each for each in (search(*rests) for rests in pairs_of_rests) if not each.reason]
        return f"{sum(bool(each.assemblies) for each in tested)} of {len(tested)}"

    parts = []
    for n in (2, 3, 4):
        edges = time_after(pre, np.linspace(0, 1, n + 1))
        parts += permutations([pre & edges[k : k + 2] for k in range(n)], 2)
    splits = [
        split_at_random(rest, np.random.default_rng(seed))
        for rest in (pre, post)
        for seed in range(N_SPLITS)
    ]
    result = si.detect_replay(recording, pre, task, post, candidates=candidates, rng=0)
    return {
        "recording": ", ".join(case),
        "candidates": len(result.candidates),
        "assemblies": len(result.assemblies),
        "least p": result.table["p_value"].min(),
        "share of the network": result.assembly_share,
        "swapped": len(search(post, pre).assemblies),
        "contiguous parts": false_positives(parts),
        "random splits": false_positives(splits),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", choices=FINDERS, default=DEFAULT_FINDER)
    candidates = parser.parse_args().candidates
    rows = run_cases(outcome, [(case, candidates) for case in CASES])
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
