from dataclasses import replace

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


def with_early_spikes(recording, units):
    """These units fire far more in the first half of pre than at any other time."""
    rng, (start, stop) = np.random.default_rng(0), np.ravel(recording.epochs["pre"])
    extra = [rng.uniform(start, (start + stop) / 2, 2 * len(each)) for each in recording.trains]
    trains = [
        np.sort(np.r_[own, extra[k]]) if k in units else own
        for k, own in enumerate(recording.trains)
    ]
    return replace(recording, trains=tuple(trains))


@pytest.mark.parametrize(
    ("units", "needs_action"), [((3,), False), ((2, 5, 14, 17), True)], ids=["outsider", "members"]
)
def test_unstable_units_call_for_action_only_if_the_effect_needs_them(sample, units, needs_action):
    found = si.network_reactivation(with_early_spikes(sample, units))
    assert found.detected
    assert {each.units for each in found.cautions if each.check == "drift"} == {units}
    unstable = [each.units for each in found.advice if each.check == "unstable units"]
    assert unstable == [units] * needs_action
    assert ("Check for drift" in str(found)) == needs_action


def test_many_unstable_units_call_for_action_without_a_finding(sample):
    units = (0, 1, 3, 4, 6, 7, 8, 9)
    found = si.network_reactivation(with_early_spikes(sample, units), "post", "task", "pre")
    assert not found.detected
    assert [each.units for each in found.advice if each.check == "unstable units"] == [units]


def test_two_signs_of_unlike_sleep_are_one_piece_of_advice():
    post = si.SimulatedEpoch(300, gain=0.6, down_share=0.5)
    epochs = {"pre": si.SimulatedEpoch(300), "task": si.SimulatedEpoch(300, False), "post": post}
    found = si.network_reactivation(si.simulate(epochs=epochs, rng=0).recording)
    assert {"rates", "silence"} <= {each.check for each in found.cautions}
    assert sum(each.check in ("rates", "silence") for each in found.advice) == 1


@pytest.mark.parametrize(("seconds", "advice"), [(10, []), (60, ["left out"])])
def test_only_a_long_pause_calls_for_action_and_its_warning_is_not_repeated(
    sample, seconds, advice
):
    trains = [train[(train < 400) | (train > 400 + seconds)] for train in sample.trains]
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    with pytest.warns(si.SpikeisingWarning, match="no unit fires") as warned:
        result = si.detect_replay(recording, rng=0)
    assert len(warned) == 1
    assert [each.check for each in result.advice if each.check != "few blocks"] == advice
    assert "no unit fires" not in str(result)


def test_time_that_was_stated_as_not_recorded_gets_no_advice_to_state_it(sample):
    trains = [train[train < 850] for train in sample.trains]
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    with pytest.warns(si.SpikeisingWarning, match="outside the recording"):
        found = si.network_reactivation(recording.with_observed([(0, 850)]))
    [message] = [each.message for each in found.advice if each.check == "left out"]
    assert message.startswith("17% of post was left out, because it is marked as not recorded.")
