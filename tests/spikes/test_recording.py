import pickle

import numpy as np
import pandas as pd
import pytest
import quantities as pq

import spikeising as si

build = si.Recording.from_spike_times


@pytest.mark.parametrize(
    ("times", "options"),
    [
        ([0.25, 1.5], {"time_unit": "s"}),
        ([250, 1500], {"time_unit": "ms"}),
        ([250, 1500], {"time_unit": pq.ms}),
        (np.array([[7500], [45000]], np.uint32), {"sampling_rate": 30_000}),
        ([7500, 45000], {"sampling_rate": 30 * pq.kHz}),
        ([250, 1500] * pq.ms, {}),
        ([250, 1500] * pq.ms, {"time_unit": "s"}),
    ],
)
def test_times_become_float64_seconds(times, options):
    seconds = build({"a": times}, **options).spike_times("a")
    assert seconds.dtype == np.float64
    assert seconds.tolist() == [0.25, 1.5]


@pytest.mark.parametrize(
    ("trains", "options", "cause"),
    [
        ({"a": [0.5]}, {}, "no time unit"),
        ({"a": [0.5, np.nan]}, {"time_unit": "s"}, "'a' has 1 NaN"),
        ({"a": [0.5], 1: [0.5]}, {"time_unit": "s"}, "mix integers and text"),
        ({"a": [0.5]}, {"time_unit": "furlong"}, "Unknown time unit"),
        ({"a": [0.5]}, {"time_unit": "s", "sampling_rate": 10}, "Both"),
        ({"a": [0.5] * pq.mV}, {}, "unit is mV"),
        ({"a": np.ones((2, 2))}, {"time_unit": "s"}, "shape"),
        (np.array([0.1, 0.2]), {"time_unit": "s"}, "one array of times per unit"),
        (pd.DataFrame({"unit": [1], "time": [0.5]}), {"time_unit": "s"}, "to si.read"),
        ({1: [0.5]}, {"time_unit": "s", "units": {"tt": pd.Series([4])}}, "not indexed by unit"),
        ({}, {"time_unit": "s"}, "no units"),
        ({"a": [0.5]}, {"time_unit": "s", "epochs": {"pre": [(3, 1)]}}, "'pre'.*stops before"),
        ({"a": [5.0, 9e5]}, {"time_unit": "ms", "epochs": {"pre": (0, 900)}}, "are in seconds"),
    ],
)
def test_bad_input_names_its_cause(trains, options, cause):
    with pytest.raises(si.InputError, match=cause):
        build(trains, **options)


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ([0.5, 0.5], "repeats"),
        ([100, 2500], "whole number"),
        (np.array([0.5, 20_000.5], np.float32), "float32"),
    ],
)
def test_suspicious_times_are_kept_with_a_warning(times, cause):
    with pytest.warns(si.SpikeisingWarning, match=cause) as caught:
        assert build({"a": times}, time_unit="s").n_spikes == 2
    assert [warning.filename for warning in caught] == [__file__]


def test_unsorted_times_are_sorted_in_a_copy():
    times = np.array([2.5, 0.5])
    with pytest.warns(si.SpikeisingWarning, match="out of order"):
        assert build({"a": times}, time_unit="s").spike_times("a").tolist() == [0.5, 2.5]
    assert times.tolist() == [2.5, 0.5]


def test_bare_epochs_follow_the_time_unit():
    epochs = {"a": [(0, 2000)], "b": si.Intervals([(2, 3)])}
    recording = build([[500.0]], time_unit="ms", epochs=epochs)
    assert recording.epochs["a"] | recording.epochs["b"] == si.Intervals([(0, 3)])
    assert build([[500]], sampling_rate=1000, epochs={"a": (0, 2)}).epochs["a"].duration == 2


def test_unknown_names_list_the_known_ones():
    recording = build({"a": [0.5]}, time_unit="s", epochs={"Pre": (0, 1)})
    assert recording.epochs["pre"].duration == 1
    with pytest.raises(KeyError, match=r"no epoch 'sleep'.*'Pre'"):
        recording.epochs["sleep"]
    with pytest.raises(si.InputError, match=r"Unknown unit 'b'.*'a'"):
        recording.spike_times("b")


def test_properties_follow_their_units():
    units = pd.DataFrame({"electrode": [2, 1]}, index=["b", "a"])
    recording = build({"a": [0.5], "b": [], "c": [1.5]}, time_unit="s", units={"depth": [1, 2, 3]})
    assert recording.select(["c", "a"]).units["depth"].tolist() == [3, 1]
    recording = build({"a": [0.5], "b": []}, time_unit="s", units=units)
    assert recording.units["electrode"].tolist() == [1, 2]


def test_pandas_groups_keep_their_ids_and_masks_their_meaning():
    table = pd.DataFrame({"unit": [7, 3, 7], "time": [0.5, 0.6, 0.7]})
    grouped = table.groupby("unit").time.apply(np.array)
    recording = build(grouped, time_unit="s", units={"Tetrode": [1, 2]})
    assert recording.select(recording.electrodes == 2).unit_ids == (7,)
    assert build([np.ma.masked_greater([0.5, 999], 100)], time_unit="s").n_spikes == 1


def test_an_epoch_replaces_its_namesake_in_any_case(sample):
    assert sample.with_epochs({"Post": (600, 700)}).epochs["post"].duration == 100


def test_recordings_can_be_sent_to_workers(sample):
    assert pickle.loads(pickle.dumps(sample)).epochs == sample.epochs
