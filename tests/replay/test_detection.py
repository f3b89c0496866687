from dataclasses import replace

import numpy as np
import pytest

import spikeising as si
from tests import recordings
from tests.replay.codes import codes


def test_the_samples_planted_assembly_is_recovered(sample_result):
    [assembly] = sample_result.assemblies
    assert assembly.units == (2, 5, 11, 14, 17)
    assert assembly.p_value < 0.01
    assert sample_result.table.loc[1, "failed"] == ""


def test_swapped_rests_give_nothing(sample):
    result = si.detect_replay(sample, pre="post", post="pre", rng=0)
    assert (result.assembly_verdict, result.assemblies) == ("not detected", [])
    assert "change" in result.candidates[0].failed


def test_a_task_without_groups_is_untestable():
    rng = np.random.default_rng(0)
    trains = [np.sort(rng.uniform(0, 900, 2000)) for _ in range(10)]
    epochs = {"pre": (0, 300), "task": (300, 600), "post": (600, 900)}
    result = si.detect_replay(si.Recording.from_spike_times(trains, time_unit="s", epochs=epochs))
    assert result.assembly_verdict == "untestable"
    assert result.table.empty


def test_sparse_and_silent_units_are_left_out_of_every_epoch(sample):
    trains = dict(zip(sample.unit_ids, sample.trains, strict=True))
    trains[0], trains[7] = trains[0][trains[0] < 300], trains[7][trains[7] > 300][:60]
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    result = si.detect_replay(recording, rng=0)
    assert result.excluded == {0: "only 0 spikes in the task", 7: "only 0 spikes at rest"}
    assert {fit.model.n_units for fit in result.fits.values()} == {18}
    assert "always active: 0, 7" in str(result)


def with_electrodes(recording, electrodes):
    trains = dict(zip(recording.unit_ids, recording.trains, strict=True))
    units = {"electrode": electrodes}
    return si.Recording.from_spike_times(
        trains, time_unit="s", epochs=recording.epochs, units=units
    )


def test_an_assembly_on_one_electrode_is_no_evidence(sample):
    members = (2, 5, 11, 14, 17)
    recording = with_electrodes(sample, ["a" if unit in members else None for unit in range(20)])
    assert not si.detect_replay(recording, rng=0).assemblies
    assert si.detect_replay(recording, mask_electrodes=False, rng=0).assemblies[0].units == members
    assert (
        si.detect_replay(with_electrodes(sample, [1, 2] * 10)).assembly_reason.code == "all masked"
    )


def test_half_of_a_small_population_is_usually_found():
    planted = [si.PlantedAssembly({"task": 0.8, "post": 0.8}, 5)]
    simulated = [si.simulate(10, assemblies=planted, rng=seed).recording for seed in range(10)]
    assert sum(len(si.detect_replay(each, rng=0).assemblies) for each in simulated) >= 7


def test_a_group_that_is_nearly_everyone_is_untestable(sample):
    assert "too few units lie outside it" in str(
        si.detect_replay(sample.select([0, 2, 5, 11, 14, 17]))
    )


def test_a_group_whose_partners_leave_is_not_reactivated():
    planted = [
        si.PlantedAssembly({"pre": 0.6}, range(15)),
        si.PlantedAssembly({"task": 0.8, "post": 0.5}, range(5)),
    ]
    best = si.detect_replay(si.simulate(assemblies=planted, rng=0).recording, rng=0).table
    row = best[best.units == (0, 1, 2, 3, 4)].iloc[0]
    assert row.p_change < 0.05 < row.p_cofiring


def test_a_rise_carried_by_one_member_is_not_called_group_wide():
    planted = [
        si.PlantedAssembly({"task": 0.6}, [0, 1, 2, 3]),
        *(si.PlantedAssembly({"post": 0.4}, [0, other], 1.0) for other in (1, 2, 3)),
    ]
    result = si.detect_replay(si.simulate(25, assemblies=planted, rng=0).recording, rng=0)
    assert result.assembly_verdict == "change not shown to be group-wide"
    assert result.candidates[0].failed == ("group_wide",)


def test_a_short_rest_gives_effect_sizes_without_a_verdict(sample):
    result = si.detect_replay(sample, pre=si.Intervals([(0, 100)]), rng=0)
    assert (result.assembly_verdict, result.assemblies) == ("untestable", [])
    assert "pre lasts 100 s" in str(result)
    assert result.table.filter(like="p_").isna().all(axis=None)
    assert result.candidates[0].effect_low > 0


def test_a_width_that_the_intervals_cannot_hold_is_left_out_and_named(sample):
    post = si.Intervals([(start, start + 0.125) for start in np.arange(600, 900, 0.2)])
    result = si.detect_replay(sample, post=post, rng=0)
    assert (result.bin_widths, len(result.assemblies)) == ((0.025, 0.05), 1)
    assert "bin width" in codes(result)


def test_the_recorded_seed_repeats_the_analysis(sample):
    first = si.detect_replay(sample, rng=np.random.default_rng(5))
    assert si.detect_replay(sample, rng=first.seed).members.equals(first.members)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"post": "nap"}, "no epoch 'nap'"),
        ({"post": "pre"}, "'pre' and 'pre' overlap"),
        ({"post": si.Intervals([(590, 900)])}, "'task' and 'post' overlap for 10 s"),
        ({"bin_width": 25}, "milliseconds"),
    ],
)
def test_bad_requests_name_their_cause(sample, options, cause):
    with pytest.raises(si.InputError, match=cause):
        si.detect_replay(sample, **options)


def test_real_hippocampus_reactivates_in_true_order_only():
    assert si.detect_replay(recordings.r050(), rng=0).assemblies
    assert not si.detect_replay(recordings.r050(), pre="post", post="pre", rng=0).assemblies


def test_a_saved_assembly_equals_its_original_though_a_value_is_unknown(sample_result, tmp_path):
    si.save(sample_result, tmp_path / "result.nc")
    [original], [loaded] = sample_result.assemblies, si.load(tmp_path / "result.nc").assemblies
    assert np.isnan(original.rate_running)
    assert loaded == original != replace(original, rate_running=0.0)
    assert len({loaded, original}) == 1
