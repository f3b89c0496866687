import numba
import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import chisquare

import spikeising as si
from spikeising._vectors import load, store, zero_rows
from spikeising.models import gibbs
from spikeising.models.sampling import Chains
from tests import references as ref


def test_enumeration_agrees_with_a_plain_sum():
    model, x = ref.random_model(8, seed=0), ref.all_states(8)
    p = ref.probabilities(model)
    np.testing.assert_allclose(model.probabilities(), p, rtol=1e-12)
    np.testing.assert_allclose(model.moments().cofiring, (x.T * p) @ x, rtol=1e-12)
    assert model.log_partition() == pytest.approx(np.log(ref.weights(x, model.h, model.J).sum()))


def test_spin_conversion_keeps_probabilities_and_shifts_ln_z():
    model = ref.random_model(7, seed=1)
    h, J = model.to_spin()
    weights = ref.weights(2 * ref.all_states(7) - 1, h, J)
    np.testing.assert_allclose(model.probabilities(), weights / weights.sum(), atol=1e-12)
    shifted = np.log(weights.sum()) + h.sum() - J.sum() / 2
    assert model.log_partition() == pytest.approx(shifted, abs=1e-12)
    np.testing.assert_allclose(si.IsingModel.from_spin(h, J).h, model.h, atol=1e-12)


@pytest.mark.parametrize("field", [-1.5, 0.5])
def test_sampler_agrees_with_enumeration(field):
    model = ref.random_model(6, seed=2, field=field)
    x = model.sample(400_001, rng=0).to_array()
    counts = np.bincount(x @ (1 << np.arange(6)), minlength=64)
    assert chisquare(counts, ref.probabilities(model) * 400_001).pvalue > 0.001


def test_sampler_resolves_probabilities_finer_than_its_table():
    p = np.array([1e-4, 1e-3, 0.0045, 0.5019, 0.9995, 0.3, 0.01, 0.02, 0.03])
    n = 4_000_000
    states = si.IsingModel(np.log(p / (1 - p)), np.zeros((9, 9))).sample(n, rng=0, thin=1)
    assert np.abs((states.active_bins - n * p) / np.sqrt(n * p * (1 - p))).max() < 4


def test_one_sweep_agrees_with_a_plain_gibbs_sweep():
    model, rng = ref.random_model(5, seed=3, field=0, spread=1.5), np.random.default_rng(0)
    x = np.tile([1.0, 0, 1, 1, 0], (200_000, 1))
    swept = Chains(x, rng).draw(model.h, model.J, 1).toarray()
    for i in range(5):
        x[:, i] = rng.random(len(x)) < 1 / (1 + np.exp(-model.h[i] - x @ model.J[i]))
    np.testing.assert_allclose(swept.T @ swept / len(x), x.T @ x / len(x), atol=0.006)


@pytest.mark.parametrize("has_potential", [False, True])
def test_sweeps_over_several_tiles_agree_with_plain_gibbs_sweeps(has_potential):
    rng, n = np.random.default_rng(0), 70
    J = np.triu(rng.normal(0, 0.6, (n, n)), 1)
    h, J, V = rng.normal(-2, 1, n), J + J.T, has_potential * rng.normal(0, 1, n + 1)
    x = np.tile(rng.random(n) < 0.3, (40_001, 1)).astype(float)
    chains = Chains(x, rng)
    swept = chains.draw(h, J, 1, 2, V if has_potential else None).toarray()
    np.testing.assert_array_equal(swept, chains.x)
    for i in [*range(n)] * 2:
        boost = np.diff(V)[(x.sum(axis=1) - x[:, i]).astype(int)]
        x[:, i] = rng.random(len(x)) < 1 / (1 + np.exp(-h[i] - x @ J[i] - boost))
    ours, plain = (each.T.astype(float) @ each / len(x) for each in (swept, x))
    variance = (ours * (1 - ours) + plain * (1 - plain) + 1e-4) / len(x)
    assert np.abs((ours - plain) / np.sqrt(variance)).max() < 4.5


def test_no_unit_that_could_turn_on_is_passed_over():
    @numba.njit
    def fill(floors, leading_bytes):
        for k in range(len(floors)):
            store(floors, k, gibbs._floors(floors, load(leading_bytes, k)))

    fill(floors := zero_rows(8, np.float32), np.arange(256, dtype=np.uint8).reshape(8, 32))
    assert np.all(floors.ravel()[1:] <= logit(np.arange(1, 256) / 256))
    assert floors[0, 0] < -90


def test_huge_fields_do_not_overflow():
    model = si.IsingModel([900, -900], [[0, 2000], [2000, 0]])
    assert model.sample(100, rng=0).to_array().all()
    assert model.log_partition() == pytest.approx(2000)


@pytest.mark.parametrize(
    ("h", "J", "cause"),
    [
        ([0, 0], [[0, 1], [0, 0]], "symmetric"),
        ([0, 0], np.eye(2), "zero diagonal"),
        ([0, np.nan], np.zeros((2, 2)), "finite"),
        ([0], np.zeros((2, 2)), "shape"),
    ],
)
def test_bad_parameters_are_refused(h, J, cause):
    with pytest.raises(si.InputError, match=cause):
        si.IsingModel(h, J)


def test_enumeration_refuses_large_models():
    with pytest.raises(si.InputError, match="limited to 24"):
        ref.random_model(60, seed=0).moments()
