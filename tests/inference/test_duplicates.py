import numpy as np
import pytest

import spikeising as si
from spikeising.inference.ising.family import ISING
from tests import references as ref

X = ref.exact_samples(ref.random_model(3, seed=0, field=-1), 3000, seed=0).to_array()
COUNTS = np.random.default_rng(0).poisson(0.7, (3000, 3)).clip(max=2)


def naming(text):
    return pytest.warns(si.SpikeisingWarning, match=text)


@pytest.mark.parametrize("method", ISING.methods)
def test_copies_and_opposites_are_named_and_change_no_coupling(method):
    states = si.States.from_array(np.c_[X, X[:, 0], 1 - X[:, 1], X[:, 0]], unit_ids="abcdef")
    with naming(r"'d' \(a copy of unit 'a'\), 'e' \(the opposite of unit 'b'\), 'f' \(a copy"):
        fit = si.fit(states, method, rng=0)
    assert list(fit.excluded) == ["d", "e", "f"]
    np.testing.assert_array_equal(
        fit.model.J, si.fit(states.select([*"abc"]), method, rng=0).model.J
    )


def test_moments_show_a_copy_too():
    with naming("3 .a copy of unit 2"):
        si.fit(si.States.from_array(np.c_[X, X[:, 2]]).moments(), "mean_field")


def test_one_differing_bin_makes_another_unit():
    x = np.c_[X, X[:, 0]]
    x[0, 3] ^= 1
    assert not si.fit(si.States.from_array(x)).excluded


def test_potts_leaves_out_renamed_states_but_not_constant_units():
    kept = np.c_[COUNTS, np.zeros((3000, 2), int)]
    with naming("5 .a copy of unit 1"):
        fit = si.fit_potts(np.c_[kept, (COUNTS[:, 1] + 1) % 3])
    assert list(fit.excluded) == [5]
    np.testing.assert_array_equal(fit.model.J, si.fit_potts(kept).model.J)


@pytest.mark.parametrize("method", ["maximum_likelihood", "graphical_lasso"])
def test_a_gaussian_fit_leaves_out_a_rescaled_copy(method):
    with naming("3 .the opposite of unit 0"):
        fit = si.fit_gaussian(np.c_[COUNTS, 5 - 0.3 * COUNTS[:, 0]], method)
    np.testing.assert_allclose(fit.model.J, si.fit_gaussian(COUNTS, method).model.J)


@pytest.mark.parametrize("fitter", [si.fit, si.fit_potts, si.fit_gaussian])
def test_a_copy_in_one_epoch_is_left_out_of_a_comparison(fitter):
    with naming("a copy"):
        before = fitter(si.States.from_array(np.c_[X, X[:, 0]]))
    after = fitter(si.States.from_array(np.c_[X, X[::-1, 0]]))
    with naming("without unit 3"):
        assert si.compare(before, after).unit_ids == (0, 1, 2)


def test_the_replay_test_still_masks_an_exact_copy(sample):
    trains = dict(zip(sample.unit_ids, sample.trains, strict=True)) | {99: sample.spike_times(3)}
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    result = si.detect_replay(recording, rng=0)
    assert 99 in result.unit_ids
    assert result.assemblies[0].units == (2, 5, 11, 14, 17)
