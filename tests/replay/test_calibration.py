"""A quick slice of benchmarks/calibration.py, on seeds of its own."""

import numpy as np

from benchmarks.calibration import outcome
from benchmarks.scenarios import NULLS, REPLAYS


def test_confounds_seldom_give_a_verdict():
    assert sum(outcome(name, seed=500)["found"] for name in NULLS) <= 2


def test_replay_is_mostly_found_with_the_right_members():
    rows = [outcome(name, seed=500) for name in REPLAYS]
    assert sum(row["found"] for row in rows) >= 7
    assert np.nanmean([row["f1"] for row in rows]) >= 0.9
