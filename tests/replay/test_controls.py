import numpy as np
import pytest

import spikeising as si
from spikeising.replay.controls import split_at_random


def test_controls_find_nothing_where_they_should_and_strong_plants_where_they_are(
    sample, sample_result
):
    before = [train.copy() for train in sample.trains]
    controls = si.replay_controls(
        sample, sample_result, n_repeats=3, bin_widths=["50ms"], planted_rates=[0, 1.5], rng=0
    )
    found = controls.table.groupby("control").found.sum()
    assert found[["rests swapped", "one rest split", "task relabelled"]].sum() == 0
    assert found["bin width"] == 1
    assert controls.sensitivity.to_dict() == {0: 0, 1.5: 1}
    assert "from 1.5 Hz" in str(controls)
    assert all(map(np.array_equal, before, sample.trains))


def test_a_split_deals_out_the_whole_epoch():
    epoch = si.Intervals([(0, 200), (500, 700)])
    first, second = split_at_random(epoch, np.random.default_rng(0))
    assert (first | second, (first & second).duration) == (epoch, 0)
    assert abs(first.duration - second.duration) <= 30


def test_a_result_only_goes_with_its_own_recording(sample_result):
    with pytest.raises(si.InputError, match="another recording"):
        si.replay_controls(si.simulate(20, rng=1).recording, sample_result)


def test_a_result_without_a_verdict_has_nothing_to_control(sample):
    result = si.detect_replay(sample, method=si.Pseudolikelihood(l2=20))
    with pytest.raises(si.InputError, match="needs a verdict"):
        si.replay_controls(sample, result)
    with pytest.raises(si.InputError, match="needs a verdict"):
        si.cohort_test({"a": result})
