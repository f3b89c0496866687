from itertools import chain
from pathlib import Path

import numpy as np
import pytest

import spikeising as si
from spikeising.replay.controls.altered import split_at_random, with_replayed_segments
from spikeising.replay.controls.runs import Run, assembly_runs
from spikeising.spikes.sorting.masking import DoubleCounted


def test_controls_find_nothing_where_they_should_and_strong_plants_where_they_are(
    sample, sample_result
):
    before = [train.copy() for train in sample.trains]
    controls = si.replay_controls(
        sample, sample_result, n_repeats=3, bin_widths=["50ms"], planted_rates=[0, 1.5], rng=0
    )
    found = controls.table.groupby("control").found.sum()
    assert found[["rests swapped", "one rest split", "task relabelled"]].sum() == 0
    assert found[["bin width", "units left out", "bins moved"]].tolist() == [1, 3, 3]
    assert "shifted in time: an assembly in 3 of 3 runs, matching the original in 3" in str(
        controls
    )
    assert controls.sensitivity.to_dict() == {0: 0, 1.5: 1}
    assert "fired 1.5 times per second" in str(controls)
    assert all(map(np.array_equal, before, sample.trains))


def test_a_split_deals_out_the_whole_epoch():
    epoch = si.Intervals([(0, 200), (500, 700)])
    first, second = split_at_random(epoch, np.random.default_rng(0))
    assert (first | second, (first & second).duration) == (epoch, 0)
    assert abs(first.duration - second.duration) <= 30


def test_a_result_only_goes_with_its_own_recording(sample_result):
    with pytest.raises(si.InputError, match="another recording"):
        si.replay_controls(si.simulate(20, rng=1).recording, sample_result)


def test_units_are_left_out_and_bins_are_moved(sample, sample_result):
    rng = np.random.default_rng(0)
    original = Run(sample, sample_result.design, DoubleCounted.of(sample, sample.span))
    runs = [*chain(*assembly_runs(original, sample_result, 3, [], [], rng))]
    kept = {run.recording.unit_ids for run in runs if run.control == "units left out"}
    assert [len(units) for units in kept] == [17] * 3
    assert all({2, 5, 11, 14, 17} <= set(units) for units in kept)
    starts = [run.design.epochs["task"].starts[0] for run in runs if run.control == "bins moved"]
    assert starts == pytest.approx([300.00625, 300.0125, 300.01875])


def test_a_result_from_the_earlier_procedure_is_not_mixed_with_todays(sample):
    result = si.load(Path(__file__).parents[1] / "io/saved/version-4-replayresult.nc")
    for use in (
        si.plot.null,
        si.methods_paragraph,
        lambda r: si.cohort_test({"a": r}),
        lambda r: si.replay_controls(sample, r),
    ):
        with pytest.raises(si.InputError, match="not ArchivedReplayResult"):
            use(result)
    assert "log odds" in str(result)
    assert "run detect_replay again" in str(result)


def test_the_networks_controls_find_only_what_is_planted_strongly(sample, sample_result):
    controls = si.replay_controls(
        sample, sample_result, n_repeats=2, bin_widths=[], planted_rates=[0, 1.5], rng=0
    )
    runs = controls.network
    assert runs.control.value_counts().to_dict() == {
        "rests swapped": 1,
        "one rest split": 4,
        "halves of pre": 2,
        "task relabelled": 2,
        "planted": 4,
    }
    assert runs.found.tolist() == (runs.setting == 1.5).tolist()
    assert runs.effect[0] == pytest.approx(-sample_result.network.effect)
    assert controls.weakest_detectable_effect == runs.effect[runs.found].mean()
    assert "reliably detected effects of about" in str(controls)


def test_planted_stretches_are_copies_of_the_task_that_stay_in_post(sample):
    task, post = si.Intervals([(300, 350), (500, 600)]), sample.epochs["post"]
    starts = np.arange(600, 900, 0.5)
    planted = with_replayed_segments(
        sample, task, post, np.c_[starts, starts + 0.1], np.random.default_rng(0)
    )
    added = [np.setdiff1d(new, old) for new, old in zip(planted.trains, sample.trains, strict=True)]
    assert all(post.contains(each).all() for each in added)
    assert all((each % 0.5 <= 0.1).all() for each in added)
    # Two stretches of half a second, each second, add the task's own rate.
    rates = [task.contains(each).sum() / task.duration for each in sample.trains]
    np.testing.assert_allclose([len(each) / post.duration for each in added], rates, rtol=0.4)


def test_spikes_counted_twice_do_not_help_the_network_find_what_is_planted():
    rng, effects = np.random.default_rng(0), []
    clean = [rng.uniform(0, 900, 2700) for _ in range(24)]
    for group in rng.permutation(24).reshape(6, 4):
        events = rng.uniform(300, 600, 100)
        for unit in group:
            clean[unit] = np.r_[clean[unit], rng.normal(events, 0.008)]
    doubled = [np.r_[t, clean[k - 1][::4] + 1e-4] if k % 4 == 1 else t for k, t in enumerate(clean)]
    epochs = {"pre": (0, 300), "task": (300, 600), "post": (600, 900)}
    settings = {"n_repeats": 4, "bin_widths": [], "planted_rates": [0.2], "rng": 0}
    for trains in (clean, doubled):
        rec = si.Recording.from_spike_times([*map(np.sort, trains)], time_unit="s", epochs=epochs)
        controls = si.replay_controls(rec, si.detect_replay(rec, rng=0), **settings)
        effects.append(controls.network_sensitivity.effect[0.2])
    assert effects[1] < effects[0] + 0.1


def test_one_seed_sequence_gives_the_same_controls_twice(sample, sample_result):
    settings = {"n_repeats": 1, "bin_widths": [], "planted_rates": [0.2]}
    seed = np.random.SeedSequence(0)
    first, second = (si.replay_controls(sample, sample_result, **settings, rng=seed) for _ in "ab")
    assert first.network.effect.tolist() == second.network.effect.tolist()
