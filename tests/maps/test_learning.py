from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

import spikeising as si
from tests import recordings
from tests.maps import mazes


def learnt(path, use_position=True, **cells):
    trains, centres = mazes.place_cells(path, **cells)
    return si.learn_map(mazes.recording_of(path, trains), use_position=use_position), centres


@pytest.mark.parametrize("use_position", [True, False])
@pytest.mark.parametrize(
    ("path", "n_units", "most_error"),
    [(mazes.loop(), 30, 8), (mazes.to_and_fro(), 30, 8), (mazes.open_field(), 80, 13)],
)
def test_the_fields_are_found_on_any_maze(path, n_units, most_error, use_position):
    task_map, centres = learnt(path, use_position, n_units=n_units)
    assert task_map.verdict == "predicts the runs"
    assert task_map.used_position == use_position
    assert task_map.decoding_error < most_error < task_map.chance_error / 3
    fields = task_map.place_fields
    peaks = np.column_stack([fields[axis][fields.argmax("node")] for axis in task_map.axes])
    errors = np.linalg.norm(peaks - centres[list(task_map.unit_ids)], axis=1)
    assert len(errors) > 0.9 * n_units
    assert np.median(errors) < most_error
    assert 9 < fields.max("node").median() < 17
    np.testing.assert_allclose(task_map.transitions.sum("next_node"), 1)


@pytest.mark.parametrize("use_position", [True, False])
def test_directions_are_told_apart_only_if_the_cells_do_so(use_position):
    path = mazes.to_and_fro()
    alike = learnt(path, use_position)[0]
    assert not alike.is_directional
    assert "forward replay cannot be told" in str(alike)
    heading = np.gradient(path[:, 0]) > 0
    assert learnt(path, use_position, heading=heading, n_units=50)[0].is_directional
    assert learnt(mazes.loop(), use_position)[0].is_directional


def test_places_are_numbered_along_the_track_and_each_has_two_headings():
    task_map = learnt(mazes.to_and_fro())[0]
    assert abs(spearmanr(task_map.place, task_map.position[:, 0]).statistic) > 0.999
    assert np.median(np.bincount(task_map.place)) == 2


def test_laps_that_are_as_regular_as_the_folds_still_give_fields():
    cells = si.PlaceCells({})
    epochs = {"task": si.SimulatedEpoch(320, asleep=False)}
    assert not si.learn_map(
        si.simulate(40, epochs=epochs, place_cells=cells, rng=0).recording
    ).reason


def test_tasks_share_their_nodes_unless_the_cells_remap():
    path, tasks = mazes.loop(400), {"first": (0, 200), "second": (200, 400)}
    same, other = (mazes.place_cells(path, seed=seed)[0] for seed in (0, 1))
    remapped = [np.r_[a[a < 200], b[b >= 200]] for a, b in zip(same, other, strict=True)]
    for trains, n_shared in ((same, 32), (remapped, 0)):
        task_map = si.learn_map(mazes.recording_of(path, trains), tasks)
        assert (task_map.moves.sum(axis=2) > 0).all(axis=0).sum() == n_shared
        assert task_map.decoding_error < 8


def test_a_map_that_does_not_predict_the_runs_is_untestable_and_says_why():
    path = mazes.open_field(300)
    trains = mazes.place_cells(path, n_units=60)[0]
    elsewhere = mazes.recording_of(mazes.open_field(300, seed=1), trains)
    task_map = si.learn_map(elsewhere)
    assert task_map.verdict == "untestable"
    assert "share a clock" in task_map.reason
    with pytest.raises(si.InputError, match="cannot be used"):
        task_map.decode(elsewhere, (0, 10))
    assert not si.learn_map(elsewhere, use_position=False).reason
    assert "only 20 s" in si.learn_map(elsewhere, (0, 20)).reason


def test_cells_that_burst_independently_make_no_map():
    rng = np.random.default_rng(0)
    trains = [
        np.sort(rng.normal(rng.uniform(2, 398, 40).repeat(8), 0.3)).clip(0, 399) for _ in range(25)
    ]
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs={"task": (0, 400)})
    assert "do not predict their spikes" in si.learn_map(recording).reason


def test_without_tracking_the_map_has_no_position():
    path = mazes.loop()
    recording = replace(mazes.recording_of(path, mazes.place_cells(path)[0]), tracking=None)
    task_map = si.learn_map(recording)
    assert (task_map.axes, np.isnan(task_map.decoding_error)) == ([], True)
    assert task_map.information_interval[0] > 0.5
    assert task_map.decode(recording, (0, 5)).position.shape == (20, 0)


@pytest.mark.parametrize("use_position", [True, False])
def test_a_real_maze_is_decoded_to_a_few_centimetres(use_position):
    recordings.folder("ca1-R042")
    with pytest.warns(si.SpikeisingWarning, match="no unit fires"):
        task_map = si.learn_map(si.datasets.load("ca1-R042"), "trials", use_position=use_position)
    assert task_map.decoding_error < 10
    assert task_map.is_directional


def test_a_task_that_is_mostly_untracked_says_that_its_tracking_is_not_used():
    path = mazes.loop()
    recording = mazes.recording_of(path[:5000], mazes.place_cells(path)[0])
    task_map = si.learn_map(recording, (0, 300))
    assert not task_map.used_position
    assert "only 33% of a task was tracked" in str(task_map)


def test_each_part_of_a_fork_is_numbered_the_way_that_it_is_run():
    epochs = {"task": si.SimulatedEpoch(320, asleep=False)}
    for seed in range(3):
        cells = si.PlaceCells({}, one_way=True, fork=si.Fork())
        recording = si.simulate(150, epochs=epochs, place_cells=cells, rng=seed).recording
        task_map = si.learn_map(recording)
        distance = np.abs(task_map.position[task_map.first_nodes]).sum(axis=1)
        assert np.mean(np.diff(distance) > 0) > 0.85
        assert distance[0] < 20
