"""MATLAB cells of structs, at any depth."""

import numpy as np
import pytest

import spikeising as si
from tests.io import writers

EMPTY = np.zeros((0, 0))


def row(*items):
    array = np.empty((1, len(items)), object)
    for k, item in enumerate(items):
        array[0, k] = item
    return array


def matclust(*times):
    return {"time": np.reshape(times, (-1, 1)), "meanrate": len(times) / 10}


def frank(start, *times):
    data = np.column_stack([times, np.full((len(times), 2), 80.0)])
    return {"data": data, "fields": "time x y", "timerange": 1e4 * np.array([start, start + 10])}


@pytest.fixture(params=["5", "7.3"])
def saved(request, tmp_path):
    def save(**variables):
        (tmp_path / "a.mat").unlink(missing_ok=True)
        return writers.save_mat(tmp_path / "a.mat", variables, request.param)

    return save


def trains(recording):
    return {unit: recording.spike_times(unit).tolist() for unit in recording.unit_ids}


def test_one_level_is_units(saved):
    recording = si.read(saved(cells=row(matclust(1.5, 2), EMPTY, matclust(3))), time_unit="ms")
    assert trains(recording) == {1: [0.0015, 0.002], 3: [0.003]}


def test_two_levels_are_tetrodes_and_units(saved):
    spikes = row(row(matclust(1.5, 2), EMPTY, matclust(3)), EMPTY, row(matclust(4, 5)))
    path = saved(data={"spikes": spikes})
    with pytest.raises(si.InputError, match="no time unit"):
        si.read(path)
    recording = si.read(path, time_unit="s")
    assert trains(recording) == {"1_1": [1.5, 2], "1_3": [3], "3_1": [4, 5]}
    assert recording.units[["electrode", "meanrate"]].values.tolist() == [
        [1, 0.2],
        [1, 0.1],
        [3, 0.2],
    ]


def test_a_days_epochs_are_joined_and_days_are_not(saved):
    sleep = row(row(frank(0, 1.5, 9), frank(0, 2)))
    run = row(row(frank(20, 21, 29)), row(frank(20, 25.5)))
    recording = si.read(saved(spikes=row(EMPTY, row(sleep, run))))
    assert trains(recording) == {"1_1": [1.5, 9, 21, 29], "1_2": [2], "2_1": [25.5]}
    assert dict(recording.epochs) == {"1": si.Intervals((0, 10)), "2": si.Intervals((20, 30))}
    assert list(recording.observed[1]) == [(0, 10)]

    path = saved(spikes=row(row(sleep), row(run)))
    with pytest.raises(si.InputError, match=r"several days.*variable='spikes\{1\}'"):
        si.read(path)
    assert trains(si.read(path, variable="spikes{2}")) == {"1_1": [21, 29], "2_1": [25.5]}


def test_epochs_whose_clocks_restart_are_not_joined(saved):
    epoch = row(row(matclust(1.5, 2)))
    with pytest.raises(si.InputError, match="several days or clocks"):
        si.read(saved(spikes=row(epoch, epoch)), time_unit="s")


def test_waveforms_are_not_offered_as_spikes(saved):
    waveforms = writers.cells(np.random.default_rng(0).normal(size=(2, 40)))
    path = saved(
        shapes=waveforms, axis=writers.cells([range(40)] * 2), st=writers.cells([[1, 2.5], [3]])
    )
    assert trains(si.read(path, time_unit="s")) == {1: [1, 2.5], 2: [3]}


def test_a_struct_array_is_a_level_too(saved):
    def struct_array(*trains):
        return np.array([[(np.reshape(each, (-1, 1)),) for each in trains]], [("time", object)])

    path = saved(spikes=row(struct_array([1.5, 2.0], [3.0, 3.5]), struct_array([4.0, 5.0])))
    assert trains(si.read(path, time_unit="s")) == {"1_1": [1.5, 2], "1_2": [3, 3.5], "2_1": [4, 5]}


def test_trials_are_not_taken_for_units(saved):
    trials = row(*(matclust(0.5, 1) | {"trial": k} for k in (1.0, 2.0)))
    with pytest.raises(si.InputError, match="several trials or sessions"):
        si.read(saved(spikes=row(trials, trials)), time_unit="s")


def test_a_cluster_without_spikes_in_an_epoch_was_silent_there(saved):
    sleep, run = row(row(frank(0, 1.5, 9), frank(0))), row(row(frank(20, 21, 29), frank(20, 22)))
    recording = si.read(saved(spikes=row(row(sleep, run))))
    assert si.binarize(recording, 1, "1").active_bins.tolist() == [2, 0]
