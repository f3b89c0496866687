import numpy as np
import pytest

import spikeising as si


def checks(recording):
    return {caution.check: caution for caution in si.detect_replay(recording, rng=0).cautions}


def altered(sample, unit, train):
    trains = dict(zip(sample.unit_ids, sample.trains, strict=True)) | {unit: np.sort(train)}
    return si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)


def test_a_sound_recording_raises_no_caution(sample_result):
    assert sample_result.cautions == ()


def test_epochs_out_of_order_are_pointed_out(sample):
    assert "order pre, post, task" in str(si.detect_replay(sample, "pre", "post", "task", rng=0))


def test_a_duplicate_is_named_and_masked(sample):
    result = si.detect_replay(altered(sample, 20, sample.spike_times(3)[::2] + 2e-4), rng=0)
    assert [(c.check, c.units) for c in result.cautions] == [("duplicates", (3, 20))]
    assert result.mask.table.values.tolist() == [[3, 20, "duplicate"]]


def test_a_unit_that_fades_is_named(sample):
    train = np.random.default_rng(0).uniform(0, 150, 3000)
    found = checks(altered(sample, 3, np.r_[sample.spike_times(3), train]))
    assert found["drift"].units == found["unit rates"].units == (3,)


@pytest.mark.parametrize(
    ("post", "check"),
    [
        (si.SimulatedEpoch(300, gain=2), "rates"),
        (si.SimulatedEpoch(300, down_share=0.5), "silence"),
        (si.SimulatedEpoch(150), "few blocks"),
    ],
)
def test_unlike_or_short_rests_are_pointed_out(post, check):
    epochs = {"pre": si.SimulatedEpoch(300), "task": si.SimulatedEpoch(300, False), "post": post}
    assert check in checks(si.simulate(epochs=epochs, rng=0).recording)


@pytest.mark.parametrize("extra_spikes", [0, 2000])
def test_a_members_rate_is_judged_without_its_assemblys_events(extra_spikes):
    rng = np.random.default_rng(0)
    events = rng.uniform(300, 900, 480)
    trains = [rng.uniform(0, 900, n) for n in [150] * 5 + [2000] * 10]
    for member in range(5):
        trains[member] = np.r_[trains[member], rng.normal(events[rng.random(480) < 0.8], 0.01)]
    trains[0] = np.r_[trains[0], rng.uniform(600, 900, extra_spikes)]
    epochs = {"pre": (0, 300), "task": (300, 600), "post": (600, 900)}
    recording = si.Recording.from_spike_times(map(np.sort, trains), time_unit="s", epochs=epochs)
    result = si.detect_replay(recording, min_spikes=20, rng=0)
    assert len(result.assemblies) == 1
    named = [caution.units for caution in result.cautions if caution.check == "unit rates"]
    assert named == ([(0,)] if extra_spikes else [])
