import dataclasses

import neo
import numpy as np
import pandas as pd
import pynapple as nap
import pytest
import quantities as pq
from elephant.conversion import BinnedSpikeTrain
from spikeinterface.core import NumpySorting

import spikeising as si
from spikeising.spikes.conditions import select_where

TRAINS = {3: [0.5, 1.5, 2.5], 8: [0.25, 0.75]}


def trains_of(recording):
    return {unit: recording.spike_times(unit).tolist() for unit in recording.unit_ids}


def ts_group(**options):
    return nap.TsGroup({unit: nap.Ts(np.array(t)) for unit, t in TRAINS.items()}, **options)


def test_a_ts_group_keeps_its_metadata_and_a_stated_support():
    support = nap.IntervalSet([0, 2], [1.75, 3])
    recording = si.read(ts_group(time_support=support, metadata={"area": ["CA1", "PFC"]}))
    assert trains_of(recording) == TRAINS
    assert recording.units.to_dict("list") == {"area": ["CA1", "PFC"]}
    assert list(recording.shared_time) == [(0, 1.75), (2, 3)]
    assert si.read(ts_group()).observed is None


@pytest.mark.filterwarnings("ignore:Some starts and ends are equal")
def test_interval_sets_are_in_seconds_and_lose_no_bin():
    labelled = nap.IntervalSet([0, 1], [1, 3], metadata={"label": ["pre", "task"]})
    epochs = si.read(ts_group(), epochs=labelled).epochs
    assert {name: list(each) for name, each in epochs.items()} == {
        "pre": [(0, 1)],
        "task": [(1, 3)],
    }
    in_ms = si.Recording.from_spike_times([[500.0]], time_unit="ms", epochs={"a": labelled})
    assert list(in_ms.epochs["a"]) == [(0, 3)]


def test_a_time_series_gives_its_times_not_its_values():
    amplitudes = nap.Tsd(np.array([0.5, 1.5]), np.array([70.1, 80.2]))
    assert trains_of(si.Recording.from_spike_times({1: amplitudes})) == {1: [0.5, 1.5]}


def test_a_sorting_keeps_its_ids_and_properties():
    samples = {unit: (np.array(t) * 30_000).astype(int) for unit, t in TRAINS.items()}
    sorting = NumpySorting.from_unit_dict(samples, 30_000)
    sorting.set_property("group", [1, 2])
    sorting.set_property("location", np.zeros((2, 2)))
    recording = si.read(sorting)
    assert trains_of(recording) == TRAINS
    assert recording.units.to_dict("list") == {"electrode": [1, 2], "group": [1, 2]}
    with pytest.raises(si.InputError, match="2 segments"):
        si.read(NumpySorting.from_unit_dict([samples, samples], 30_000))


def test_frames_of_spikes_and_of_units():
    per_unit = pd.DataFrame({"spike_times": TRAINS, "area": {3: "CA1", 8: "PFC"}}).rename_axis("id")
    per_spike = per_unit.explode("spike_times").assign(amplitude=range(5))
    epochs = pd.DataFrame({"Start (ms)": [500], "Duration (ms)": [1000], "Name": ["task"]})
    for frame in (per_unit, per_spike, per_spike.reset_index().sample(frac=1, random_state=0)):
        recording = si.read(frame, time_unit="s", epochs=epochs)
        assert trains_of(recording) == TRAINS
        assert recording.units.to_dict("list") == {"area": ["CA1", "PFC"]}
        assert list(recording.epochs["task"]) == [(0.5, 1.5)]
    with pytest.raises(si.InputError, match="no time unit"):
        si.read(per_spike)
    with pytest.raises(si.InputError, match="not a bare start and stop"):
        si.Intervals(epochs.iloc[:, :2])


@pytest.mark.parametrize(
    "observed", [None, (si.Intervals([(0, 2), (2.25, 4)]), si.Intervals((0, 1)))]
)
def test_a_recording_comes_back_from_neo_and_from_nix(observed, tmp_path):
    recording = si.Recording.from_spike_times(
        TRAINS,
        time_unit="s",
        epochs={"a": [(0, 0.5), (1, 2)], "b": (0.25, 5)},
        units={"electrode": [1, 2], "area": ["CA1", "é"]},
    )
    recording = dataclasses.replace(recording, observed=observed)
    with neo.io.NixIO(str(tmp_path / "a.nix"), mode="ow") as io:
        io.write_block(recording.to_neo())
    for back in (si.Recording.from_neo(recording.to_neo()), si.read(tmp_path / "a.nix")):
        assert trains_of(back) == TRAINS
        assert (back.epochs, back.observed) == (recording.epochs, observed)
        assert back.units[["electrode", "area"]].equals(recording.units)


def test_elephants_counts_become_states_at_their_own_times():
    trains = [neo.SpikeTrain(t, 3, "s", t_start=0.25) for t in TRAINS.values()]
    states = si.read_states(BinnedSpikeTrain(trains, bin_size=1375 * pq.ms))
    assert states.to_array().tolist() == [[1, 1], [1, 0]]
    assert list(states.intervals) == [(0.25, 3)]
    for option in ({"bin_width": 0.5}, {"axes": "bins,units"}, {"spin": True}, {"variable": "x"}):
        with pytest.raises(si.InputError, match="Leave"):
            si.read_states(BinnedSpikeTrain(trains, bin_size=1375 * pq.ms), **option)


def test_units_are_selected_by_any_property():
    known = {"area": ["CA1", "PFC", "CA3"], "depth": [10, 20, 30]}
    recording = si.Recording.from_spike_times([[0.5]] * 3, time_unit="s", units=known)
    assert recording.select(area=["CA1", "CA3"], depth=30).unit_ids == (2,)
    assert recording.select([2, 1, 0], area={"CA1", "CA3"}).unit_ids == (2, 0)
    with pytest.raises(si.InputError, match="the values are 'CA1', 'PFC'"):
        recording.select(area="V1")
    with pytest.raises(si.InputError, match="They have 'area', 'depth'"):
        recording.select(region="CA1")
    assert recording.select([False, True, False]).unit_ids == recording.select(1).unit_ids == (1,)
    with pytest.warns(si.SpikeisingWarning, match="'PCF'"):
        recording.select(area=["CA1", "PCF"])
    with pytest.raises(si.InputError, match="For a range"):
        recording.select(depth=(10, 30))
    with pytest.raises(si.InputError, match="one value for each"):
        recording.select([True])


@pytest.mark.parametrize(
    ("condition", "kept"),
    [("area != pfc", (0, 2)), ("unit=1,2", (1, 2)), ("depth>=20", (1, 2)), ("depth=10.0", (0,))],
)
def test_typed_conditions(condition, kept):
    known = {"area": ["CA1", "PFC", "CA3"], "depth": [10, 20, 30]}
    recording = si.Recording.from_spike_times([[0.5]] * 3, time_unit="s", units=known)
    assert select_where(recording, condition).unit_ids == kept
