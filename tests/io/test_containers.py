"""NWB, MATLAB and NIX: files that can hold anything."""

import sys

import neo
import numpy as np
import pynwb
import pytest

import spikeising as si
from spikeising.report.overview import describe_recording
from tests.io import writers
from tests.io.writers import cells

A, B = [0.5, 1.5, 2.5], [0.25, 0.75]


def test_nwb_keeps_ids_columns_and_every_table_of_intervals(tmp_path):
    file = writers.nwb_file()
    device = file.create_device("drive")
    tetrodes = [file.create_electrode_group(f"tt{k}", "", "CA1", device) for k in (1, 2)]
    file.add_unit_column("quality", "")
    file.add_unit_column("amplitudes", "", index=True)
    for id, times, quality, k in [(7, A, "good", 0), (3, [], "mua", 1), (9, B, "noise", 1)]:
        file.add_unit(
            id=id, spike_times=times, quality=quality, amplitudes=times, electrode_group=tetrodes[k]
        )
    file.add_epoch(0.0, 1.0, ["pre", "sleep"])
    file.add_epoch(2.0, 3.0, ["post", "sleep"])
    file.add_trial(1.0, 1.5)
    states = file.create_time_intervals("states")
    states.add_column("label", "")
    states.add_interval(0.0, 0.5, label="NREM")
    states.add_interval(0.5, 0.75, label="REM")

    recording = si.read(writers.save_nwb(tmp_path, file))
    assert [train.tolist() for train in recording.trains] == [A, []]
    assert recording.electrodes.to_dict() == {7: "tt1", 3: "tt2"}
    assert {name: list(each) for name, each in recording.epochs.items()} == {
        "pre": [(0, 1)],
        "post": [(2, 3)],
        "sleep": [(0, 1), (2, 3)],
        "trials": [(1, 1.5)],
        "states": [(0, 0.75)],
        "states:NREM": [(0, 0.5)],
        "states:REM": [(0.5, 0.75)],
    }


def test_a_dense_probe_is_not_one_electrode(tmp_path):
    file = writers.nwb_file()
    probe = file.create_electrode_group("probe", "", "CA1", file.create_device("probe"))
    for _ in range(30):
        file.add_electrode(group=probe, location="CA1")
    for unit in range(60):
        file.add_unit(spike_times=A, electrode_group=probe, electrodes=[unit // 2])
    assert si.read(writers.save_nwb(tmp_path, file)).electrodes.value_counts().max() == 2


@pytest.mark.parametrize(
    "channels", [lambda k: [2 * k], lambda k: range(k // 2 * 4, k // 2 * 4 + 4)]
)
def test_nwb_tetrodes_are_found_through_the_electrodes_table(tmp_path, channels):
    file = writers.nwb_file()
    device = file.create_device("drive")
    for name in ("tt0", "tt1"):
        group = file.create_electrode_group(name, "", "CA1", device)
        for _ in range(4):
            file.add_electrode(group=group, location="CA1")
    for unit in range(4):
        file.add_unit(spike_times=A, electrodes=list(channels(unit)))
    for area in ("ca1", "pfc"):
        ripples = pynwb.epoch.TimeIntervals(name="ripples", description="")
        ripples.add_interval(0.0, 1.0)
        file.create_processing_module(area, "").add(ripples)
    recording = si.read(writers.save_nwb(tmp_path, file))
    assert recording.electrodes.tolist() == ["tt0", "tt0", "tt1", "tt1"]
    assert list(recording.epochs) == ["ca1/ripples", "pfc/ripples"]


def test_nwbs_tables_as_frames_keep_tags_and_observed_time():
    file = writers.nwb_file()
    file.add_unit(spike_times=A, obs_intervals=[[0.0, 3.0]])
    file.add_epoch(0.0, 1.0, ["pre", "sleep"])
    recording = si.read(file.units.to_dataframe(), time_unit="s", epochs=file.epochs.to_dataframe())
    assert (list(recording.epochs), list(recording.shared_time)) == (["pre", "sleep"], [(0, 3)])


def test_nwb_time_that_was_not_observed_is_not_silence(tmp_path):
    file = writers.nwb_file()
    file.add_unit(spike_times=A, obs_intervals=[[0.0, 3.0]])
    file.add_unit(spike_times=B, obs_intervals=[[0.0, 1.0], [2.0, 3.0]])
    file.add_invalid_time_interval(2.75, 3.0)
    recording = si.read(writers.save_nwb(tmp_path, file))
    with pytest.raises(si.InputError, match="unit 1 was not being recorded"):
        si.binarize(recording)
    assert list(recording.shared_time) == [(0, 1), (2, 2.75)]


def test_nwb_without_units_or_without_pynwb(tmp_path, monkeypatch):
    path = writers.save_nwb(tmp_path, writers.nwb_file())
    with pytest.raises(si.InputError, match="no units table"):
        si.read(path)
    monkeypatch.setitem(sys.modules, "pynwb", None)
    with pytest.raises(si.InputError, match=r"spikeising\[nwb\]"):
        si.read(path)


@pytest.fixture(params=["5", "7.3"])
def mat(request, tmp_path):
    return lambda name="a.mat", **variables: writers.save_mat(
        tmp_path / name, variables, request.param
    )


@pytest.mark.parametrize("shape", [(1, -1), (-1, 1)])
def test_a_cell_array_keeps_its_silent_and_one_spike_units(mat, shape):
    path = mat(st=cells([A, [], [0.7]], shape), names=cells(["a", "b", "c"]), position=np.eye(3))
    with pytest.raises(si.InputError, match="no time unit"):
        si.read(path)
    recording = si.read(path, time_unit="s")
    assert recording.unit_ids == (1, 2, 3)
    assert [train.tolist() for train in recording.trains] == [A, [], [0.7]]


def test_a_choice_of_variables_is_left_to_the_user(mat):
    path = mat(ca1=cells([A, B]), data={"pfc": cells([B, B, A]), "one": np.array(A)})
    with pytest.raises(si.InputError, match=r"'ca1', 'data\.pfc'. Choose with variable="):
        si.read(path, time_unit="s")
    counts = {"ca1": 2, "data": 3, "data.pfc": 3, "data.one": 1}
    assert {name: si.read(path, variable=name, time_unit="s").n_units for name in counts} == counts
    with pytest.raises(si.InputError, match=r"no variable 'ca3'\. It has 'ca1'"):
        si.read(path, variable="ca3")


def test_units_by_trials_are_not_taken_for_units(mat):
    with pytest.raises(si.InputError, match="units by trials"):
        si.read(mat(st=cells([A, B, A, B, A, B], (2, 3))), time_unit="s")


def test_a_struct_is_in_seconds_only_by_a_known_convention(mat):
    with pytest.raises(si.InputError, match="no time unit"):
        si.read(mat(spikes={"times": cells([A, B])}))


def test_cellexplorer_gives_ids_properties_and_the_sessions_epochs(mat, tmp_path):
    metrics = {
        "spikes": {"times": cells([A, B]), "amplitudes": cells([B, A])},
        "UID": np.array([4.0, 9.0]),
        "electrodeGroup": np.array([1.0, 2.0]),
        "putativeCellType": cells(["Pyramidal Cell", ""]),
    }
    epochs = [{"name": "pre", "startTime": 0.0, "stopTime": 1.0}, {"name": "x", "startTime": 1.0}]
    mat("rat.cell_metrics.cellinfo.mat", cell_metrics=metrics)
    mat("rat.session.mat", session={"epochs": cells(epochs)})
    recording = si.read(tmp_path)
    assert recording.electrodes.to_dict() == {4: 1, 9: 2}
    assert recording.select(putativeCellType="Pyramidal Cell").spike_times(4).tolist() == A
    assert dict(recording.epochs) == {"pre": si.Intervals([(0, 1)])}


def test_cellexplorers_noise_is_left_out_and_its_batches_are_refused(mat):
    metrics = {"spikes": {"times": cells([A, B, A])}, "UID": np.array([4.0, 5.0, 6.0])}
    assert si.read(mat(cell_metrics=metrics | {"tags": {"Noise": 2.0}})).unit_ids == (4, 6)
    with pytest.raises(si.InputError, match="several trials or sessions"):
        si.read(mat("b.mat", cell_metrics=metrics | {"batchIDs": np.array([1.0, 1.0, 2.0])}))


def test_one_vector_of_all_spikes_is_split_by_its_clusters(mat):
    path = mat(sp={"st": np.array(A), "clu": np.array([7.0, 3.0, 7.0])})
    recording = si.read(path, variable="sp.st", time_unit="s")
    assert (recording.unit_ids, recording.spike_times(7).tolist()) == ((3, 7), [0.5, 2.5])


def test_nix_blocks_are_chosen_by_name(tmp_path):
    with neo.io.NixIO(str(tmp_path / "a.nix"), mode="ow") as io:
        io.write_all_blocks([writers.block([[1]], "day1"), writers.block([[1], [3]], "day2")])
    with pytest.raises(si.InputError, match="'day1', 'day2'"):
        si.read(tmp_path)
    assert si.read(tmp_path, variable="day2").unit_ids == ("u0", "u1")


def test_nwb_units_are_found_under_processing(tmp_path):
    file = writers.nwb_file()
    module = file.create_processing_module("ecephys", "")
    for name, times in (("curated", A), ("raw", B)):
        module.add(units := pynwb.misc.Units(name=name))
        units.add_unit(spike_times=times)
    path = writers.save_nwb(tmp_path, file)
    with pytest.raises(si.InputError, match=r"'ecephys/curated', 'ecephys/raw'\. Choose"):
        si.read(path)
    assert si.read(path, variable="ecephys/raw").trains[0].tolist() == B


def test_an_observed_duration_of_zero_is_a_placeholder(tmp_path):
    file = writers.nwb_file()
    file.add_unit(spike_times=A, obs_intervals=[[0.0, 0.0]])
    recording = si.read(writers.save_nwb(tmp_path, file), epochs={"task": (0, 3)})
    assert si.binarize(recording, 0.5, "task").to_array().ravel().tolist() == [0, 1] * 3


def test_a_unit_with_spikes_and_no_observed_time_takes_the_others(tmp_path):
    file = writers.nwb_file()
    file.add_unit(spike_times=A, obs_intervals=[[0.0, 0.0]])
    file.add_unit(spike_times=B, obs_intervals=[[0.0, 3.0]])
    assert list(si.read(writers.save_nwb(tmp_path, file)).shared_time) == [(0, 3)]


def test_spikes_outside_the_observed_time_do_not_raise_the_rate(tmp_path):
    file = writers.nwb_file()
    file.add_unit(spike_times=np.arange(0.1, 600, 0.2), obs_intervals=[[0.0, 100.0]])
    with pytest.warns(si.SpikeisingWarning, match="83% of the spikes lie outside"):
        text = describe_recording(si.read(writers.save_nwb(tmp_path, file)), 0.025)
    assert "3,000       5.00" in text
    assert "obs_intervals" in text


def test_invalid_times_apply_to_what_their_tags_name(tmp_path):
    file = writers.nwb_file()
    device = file.create_device("rig")
    for name in ("probeA", "probeB"):
        group = file.create_electrode_group(name, "", "V1", device)
        file.add_unit(spike_times=[0.5, 9.5], electrode_group=group)
    for start, tag in enumerate(["stimulus", "probeB", "probeF", "all_probes", "chewing"], 1):
        file.add_invalid_time_interval(float(start), start + 0.5, tags=["Ecephys", tag])
    observed = si.read(writers.save_nwb(tmp_path, file)).observed
    assert [(si.Intervals((0, 10)) - each).starts.tolist() for each in observed] == [
        [4, 5],
        [2, 4, 5],
    ]
