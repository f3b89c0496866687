from itertools import product

import numpy as np
import pynapple as nap
import pytest
import xarray as xr

import spikeising as si
from spikeising.maps.markov import smooth
from tests.maps import mazes

PATH = mazes.loop()


@pytest.fixture(scope="module")
def recording():
    return mazes.recording_of(PATH, mazes.place_cells(PATH, n_units=16)[0])


@pytest.fixture(scope="module")
def task_map(recording):
    return si.learn_map(recording, (0, 200))


def test_each_bin_alone_is_pynapples_posterior(recording, task_map):
    trains = recording.select(task_map.unit_ids).trains
    group = nap.TsGroup(dict(enumerate(map(nap.Ts, trains))))
    coords = {"unit": np.arange(len(trains)), "node": np.arange(len(task_map.place))}
    curves = xr.DataArray(task_map.place_fields.values, coords)
    theirs = nap.decode_bayes(curves, group, nap.IntervalSet(210, 230), bin_size=0.25)[1]
    ours = task_map.decode(recording, (210, 230))
    np.testing.assert_allclose(ours.time, theirs.t)
    np.testing.assert_allclose(ours.posterior, theirs.values, atol=1e-9)


def test_the_model_of_movement_decodes_sparse_bins_better(recording, task_map):
    def error(movement):
        decoded = task_map.decode(recording, [(200, 260), (270, 270.5)], "50 ms", movement=movement)
        np.testing.assert_allclose(decoded.posterior.sum("node"), 1, rtol=1e-4)
        assert decoded.interval.values.tolist() == [0] * 1200 + [1] * 10
        truth = recording.tracking.at(decoded.time.values)
        return np.linalg.norm(decoded.position - truth, axis=1).mean()

    assert error(True) < 6 < error(False) / 2


def test_the_forward_backward_algorithm_agrees_with_enumeration():
    rng = np.random.default_rng(0)
    likelihood, step, start = (
        rng.random((4, 1, 3)),
        rng.dirichlet([1] * 3, 3),
        rng.dirichlet([1] * 3),
    )
    joint = np.zeros((3,) * 4)
    for path in product(range(3), repeat=4):
        moves = step[path[:-1], path[1:]].prod()
        joint[path] = start[path[0]] * moves * likelihood[range(4), 0, path].prod()
    found = smooth(likelihood, step, start[None])
    assert found.log_likelihood.sum() == pytest.approx(np.log(joint.sum()))
    np.testing.assert_allclose(found.posterior[1, 0], joint.sum(axis=(0, 2, 3)) / joint.sum())
    moves = found.forward[1].T * step * found.ahead[2]
    np.testing.assert_allclose(moves, joint.sum(axis=(0, 3)) / joint.sum())


def test_what_cannot_be_decoded_is_refused(recording, task_map):
    with pytest.raises(si.InputError, match="lacks the map's units"):
        task_map.decode(recording.select([0, 1]), (0, 10))
    with pytest.raises(si.InputError, match="too many to decode"):
        task_map.decode(recording, (0, 300), 1e-5)
    with pytest.raises(si.InputError, match="outside the recording"):
        task_map.decode(recording, (9000, 9010))
    with pytest.raises(si.InputError, match="no time to decode"):
        task_map.decode(recording, "task - task")


def test_a_saved_map_decodes_alike(recording, task_map, tmp_path):
    si.save(task_map, tmp_path / "map.nc")
    loaded = si.load(tmp_path / "map.nc")
    assert str(loaded) == str(task_map)
    xr.testing.assert_identical(*(m.decode(recording, (0, 9)) for m in (loaded, task_map)))
