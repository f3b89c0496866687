import numpy as np
import pytest

import spikeising as si
from tests import recordings


def test_the_samples_planted_assembly_is_recovered(sample_result):
    [assembly] = sample_result.assemblies
    assert assembly.units == (2, 5, 11, 14, 17)
    assert assembly.p_value < 0.01
    assert sample_result.table.loc[1, "failed"] == ""


def test_swapped_rests_give_nothing(sample):
    result = si.detect_replay(sample, pre="post", post="pre", rng=0)
    assert (result.verdict, result.assemblies) == ("not detected", [])
    assert "change" in result.candidates[0].failed


def test_a_task_without_groups_is_untestable():
    rng = np.random.default_rng(0)
    trains = [np.sort(rng.uniform(0, 900, 2000)) for _ in range(10)]
    epochs = {"pre": (0, 300), "task": (300, 600), "post": (600, 900)}
    result = si.detect_replay(si.Recording.from_spike_times(trains, time_unit="s", epochs=epochs))
    assert result.verdict == "untestable"
    assert result.table.empty


def test_sparse_and_silent_units_are_left_out_of_every_epoch(sample):
    trains = dict(zip(sample.unit_ids, sample.trains, strict=True))
    trains[0] = trains[0][trains[0] < 600]
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    result = si.detect_replay(recording, rng=0)
    assert result.excluded[0] == "silent in post"
    assert result.excluded[7].startswith("only")
    assert {fit.model.n_units for fit in result.fits.values()} == {18}
    assert "0, 7." in str(result)


def test_the_recorded_seed_repeats_the_analysis(sample):
    first = si.detect_replay(sample, rng=np.random.default_rng(5))
    assert si.detect_replay(sample, rng=first.seed).candidates == first.candidates


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"post": "nap"}, "no epoch 'nap'"),
        ({"post": "pre"}, "'pre' and 'pre' overlap"),
        ({"post": si.Intervals([(590, 900)])}, "'task' and 'post' overlap for 10 s"),
        ({"post": si.Intervals([(600, 610)])}, "lasts 10 s"),
        ({"bin_width": 25}, "milliseconds"),
        ({"min_spikes": 5000}, "Only 0 of 20 units"),
    ],
)
def test_bad_requests_name_their_cause(sample, options, cause):
    with pytest.raises(si.InputError, match=cause):
        si.detect_replay(sample, **options)


def test_real_hippocampus_reactivates_in_true_order_only():
    assert si.detect_replay(recordings.r050(), rng=0).assemblies
    assert not si.detect_replay(recordings.r050(), pre="post", post="pre", rng=0).assemblies
