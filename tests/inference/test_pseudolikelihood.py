import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import spikeising as si
from spikeising._compute import serial_blas
from spikeising.inference.ising import prediction
from spikeising.inference.logistic import conditionals, quasi_newton
from spikeising.inference.logistic.curvature import InverseCurvature
from spikeising.inference.logistic.hessians import Hessians
from spikeising.spikes.binned.patterns import merge_patterns
from tests import recordings
from tests import references as ref

STATES = ref.exact_samples(ref.random_model(9, seed=0, field=-2.5, spread=1), 5000, seed=0)


def scikit_learn_couplings(states, penalty, **options):
    x, counts = np.unique(states.to_array(np.int8), axis=0, return_counts=True)
    J = np.zeros((states.n_units, states.n_units))
    for i in range(states.n_units):
        others = np.arange(states.n_units) != i
        regression = LogisticRegression(
            C=1 / penalty, tol=1e-10, **options or {"solver": "newton-cholesky"}
        )
        J[i, others] = regression.fit(x[:, others].astype(float), x[:, i], counts).coef_[0]
    return (J + J.T) / 2


@pytest.mark.parametrize("l2", [0.01, 1, 30])
def test_couplings_agree_with_scikit_learn(l2):
    J = si.fit(STATES, si.Pseudolikelihood(l2)).model.J
    np.testing.assert_allclose(J, scikit_learn_couplings(STATES, l2), rtol=0, atol=1e-5)


def test_couplings_agree_with_scikit_learn_on_the_retina():
    states = recordings.retina40()
    assert (states.n_bins, states.n_units) == (159_000, 40)
    with serial_blas():  # its threads only fight over such small matrices
        expected = scikit_learn_couplings(states, 1)
    np.testing.assert_allclose(si.fit(states).model.J, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("l1", [0.5, 8])
def test_the_lasso_agrees_with_scikit_learn_down_to_its_zeros(l1):
    options = {"solver": "liblinear", "l1_ratio": 1, "intercept_scaling": 1e4, "max_iter": 10_000}
    expected = scikit_learn_couplings(STATES, l1, random_state=0, **options)
    J = si.fit(STATES, si.Pseudolikelihood(l1=l1)).model.J
    np.testing.assert_allclose(J, expected, rtol=0, atol=1e-3)
    np.testing.assert_array_equal(J == 0, expected == 0)


def test_the_lasso_path_admits_the_true_couplings_first():
    J = 1.2 * (np.eye(8, k=1) + np.eye(8, k=-1))
    path = si.l1_path(ref.exact_samples(si.IsingModel(np.full(8, -2), J), 20_000, seed=0))
    assert path.converged.all()
    assert path.n_couplings[0] == 0 < path.n_couplings[1]
    assert any(np.array_equal(found != 0, J != 0) for found in path.J.values)


def test_fields_give_each_unit_its_observed_rate():
    model, x = si.fit(STATES).model, STATES.to_array()
    np.testing.assert_allclose(expit(model.h + x @ model.J).mean(axis=0), x.mean(axis=0), 1e-8)


def test_kernels_agree_with_dense_algebra(monkeypatch):
    monkeypatch.setattr(conditionals, "_PATTERNS_PER_SLAB", 50)
    monkeypatch.setattr(conditionals, "_PATTERNS_PER_CALL", 70)
    model, lanes = ref.random_model(9, seed=1), range(2, 7)
    weights = conditionals.model_weights(model, lanes)
    patterns, x = merge_patterns(STATES), np.c_[STATES.to_array(), np.ones(5000)]
    p = expit(x @ weights)
    sums = np.array([x.T @ p, x.T @ (p * (1 - p))])
    for dtype, tolerance in ((np.float64, 1e-12), (np.float32, 1e-5)):
        found = conditionals.expected_and_curvature(patterns, weights, dtype)
        np.testing.assert_allclose(found, sums, tolerance)
        np.testing.assert_array_equal(conditionals.expected(patterns, weights, dtype), found[0])
    np.testing.assert_allclose(conditionals.field_sums(patterns, weights), sums[:, -1], 1e-12)
    np.testing.assert_array_equal(conditionals.observed(patterns, 9, lanes), x.T @ x[:, lanes])

    hessians = Hessians(patterns, weights, lanes, l2=0.3)
    for lane, unit in enumerate(lanes):
        kept = np.ix_(*[np.arange(10) != unit] * 2)
        second = (x.T * (p * (1 - p))[:, lane]) @ x + np.diag(np.r_[np.full(9, 0.3), 0])
        np.testing.assert_allclose(hessians.matrix(lane)[kept], second[kept], 1e-5)
        root = hessians.inverse_factor(lane)
        np.testing.assert_allclose((root @ root.T)[kept] @ second[kept], np.eye(9), atol=1e-4)


@pytest.mark.parametrize("l2", [0.01, 1])
def test_near_duplicates_and_exclusive_pairs_do_not_stop_the_solver_early(l2):
    x = STATES.to_array()
    x[3:, 1], x[:, 2], x[:, 4] = x[3:, 0], x[:, 0], x[:, 4] & 1 - x[:, 3]
    x[:3, :2] = [[0, 1], [0, 1], [1, 0]]
    states = si.States.from_array(x)
    J = si.fit(states, si.Pseudolikelihood(l2)).model.J
    np.testing.assert_allclose(J, scikit_learn_couplings(states, l2), rtol=0, atol=1e-4)


def test_newtons_method_finishes_what_l_bfgs_leaves():
    fit = si.fit(STATES, si.Pseudolikelihood(max_steps=6))
    assert fit.details["steps"] > 6
    np.testing.assert_allclose(fit.model.J, si.fit(STATES).model.J, rtol=0, atol=1e-5)


def test_the_score_agrees_with_dense_algebra_even_for_wild_couplings():
    x = STATES.to_array()
    for model in (ref.random_model(9, seed=1), ref.random_model(9, seed=1, spread=900)):
        field = model.h + x @ model.J
        found = prediction.log_pseudolikelihood(merge_patterns(STATES), model)
        assert found == pytest.approx(np.sum(x * field - np.logaddexp(0, field)))


def test_an_unbounded_problem_is_finite_and_not_converged():
    x = STATES.to_array()
    x[:, 1] &= 1 - x[:, 0]
    with pytest.warns(si.SpikeisingWarning, match="did not converge.*l2"):
        fit = si.fit(si.States.from_array(x), si.Pseudolikelihood(l2=0))
    assert not fit.converged


def test_too_few_steps_are_reported():
    with pytest.warns(si.SpikeisingWarning, match="max_steps"):
        assert not si.fit(STATES, si.Pseudolikelihood(max_steps=2)).converged


def test_lanes_that_are_regrouped_agree_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(conditionals, "ONES_FOR_THREADS", 0)
    x = np.random.default_rng(0).random((3000, 70)) < np.linspace(0.01, 0.3, 70)
    x[::2, 40:43] |= x[::2, 3:6]  # these take longer, and end up side by side
    states = si.States.from_array(x)
    with serial_blas():
        expected = scikit_learn_couplings(states, 1)
    np.testing.assert_allclose(si.fit(states).model.J, expected, rtol=0, atol=1e-5)


def test_the_pseudolikelihood_of_more_units_than_a_vector_holds_is_the_plain_sum():
    rng = np.random.default_rng(0)
    x, J = rng.random((1500, 70)) < 0.1, np.triu(rng.normal(size=(70, 70)), 1)
    model = si.IsingModel(rng.normal(-2, 1, 70), J + J.T)
    expected = -np.logaddexp(0, (1 - 2 * x) * (x @ model.J + model.h)).sum()
    found = prediction.log_pseudolikelihood(merge_patterns(si.States.from_array(x)), model)
    assert found == pytest.approx(expected, rel=1e-12)


def test_odds_beyond_single_precision_are_not_trusted_to_it():
    guess = InverseCurvature(*[np.zeros((1, 4))] * 9)

    def is_certain(weight, n_short_steps):
        weights, zeros = np.array([[weight, weight, -weight, -weight, 0]]), np.zeros((1, 5))
        search = quasi_newton._Search(weights, zeros, zeros, np.array([n_short_steps]), zeros, 1, 4)
        return quasi_newton._is_certain(search, guess, 0)

    assert [is_certain(5.0, 0), is_certain(50.0, 0), is_certain(50.0, 3)] == [True, False, True]
