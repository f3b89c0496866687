"""Replay in order, in real recordings: each epoch's verdict, and the same with relabelled cells.

python -m benchmarks.real_sequences verdicts | relabelled | variations
"""

import argparse
import warnings
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

import spikeising as si
from benchmarks.calibration import rate
from benchmarks.workers import run_cases
from spikeising.replay.prepare import Prepared, design_for
from spikeising.replay.sequences.analysis import SEQUENCES
from tests.recordings import track_gor01
from tests.replay.sequences.simulated import with_fields_exchanged

RUNS = {
    "ca1-R042": "trials & running",
    "wmaze": "(run1 | run2) & running",
    "track-gor01": "1:877 & running",
}
EPOCHS = {
    ("ca1-R042", "before the task"): "pre",
    ("ca1-R042", "waits"): "waits & task - trials",
    ("ca1-R042", "after the task"): "post",
    ("wmaze", "first rest"): "rest1",
    ("wmaze", "second rest"): "rest2",
    ("wmaze", "pauses"): "(run1 | run2) - running",
    ("track-gor01", "pauses"): "1:877 - running",
}
N_RELABELLINGS = 210


@cache
def load(name):
    warnings.simplefilter("ignore")
    return track_gor01() if name == "track-gor01" else si.datasets.load(name, quality="all")


def verdict(epoch, use_position):
    name = epoch[0]
    found = si.detect_sequences(
        load(name), None, RUNS[name], EPOCHS[epoch], use_position=use_position, rng=0
    )
    labels = {"recording": name, "name": epoch[1], "position": use_position}
    errors = {"error": found.task_map.decoding_error, "chance": found.task_map.chance_error}
    row = found.rests.drop(columns=["task", "epoch", "forward", "reverse"]).iloc[0].to_dict()
    return labels | errors | row


def verdicts():
    rows = pd.DataFrame(run_cases(verdict, product(EPOCHS, (True, False))))
    print(rows.round(4).to_string(index=False))


def relabelled_verdict(k):
    """The epochs take turns, and so do the maps with and without the position."""
    epoch = [*EPOCHS][k % len(EPOCHS)]
    name, rng = epoch[0], np.random.default_rng(k)
    recording = with_fields_exchanged(load(name), RUNS[name], rng)
    design = design_for(recording, None, RUNS[name], EPOCHS[epoch], events="bursts")
    parameters = SEQUENCES.parameters.varied(use_position=k % 2 == 0)
    found = SEQUENCES.run(Prepared(recording, design), parameters, is_quick=True)
    return {"epoch": ", ".join(epoch), "found": found.detected, "tested": not found.reason}


def relabelled():
    rows = pd.DataFrame(run_cases(relabelled_verdict, zip(range(N_RELABELLINGS))))
    print(rows.groupby("epoch", sort=False).sum())
    print(f"Of those that could be tested: {rate(rows.found[rows.tested])}")


def variation(name, quality, task, is_swapped):
    warnings.simplefilter("ignore")
    pre, post = ("post", "pre") if is_swapped else ("pre", "post")
    found = si.detect_sequences(si.datasets.load(name, quality=quality), pre, task, post, rng=0)
    lines = [line for line in found.explanation if line.code in ("single events", "route bias")]
    heading = f"{name}, {quality} units, {task}{', rests swapped' * is_swapped}: {found.headline}"
    return "\n  ".join([heading, *lines * (not is_swapped)])


def variations():
    """The rise from pre, with other units and tasks, and in a recording without a position."""
    tasks = [("ca1-R042", t) for t in ("task", ["left trials", "right trials"])]
    cases = product([*tasks, ("ca1-R050", "task")], ("good", "all"), (False, True))
    print(*run_cases(variation, [(n, q, t, swapped) for (n, t), q, swapped in cases]), sep="\n")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (verdicts, relabelled, variations)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    studies[parser.parse_args().study]()
