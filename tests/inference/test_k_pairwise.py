"""The K-pairwise model and its fit, against sums over all states."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

import spikeising as si
from spikeising.inference.ising.prediction import log_pseudolikelihood
from spikeising.inference.k_pairwise.potential import finished_model, target_activity
from spikeising.spikes.binned.patterns import merge_patterns
from tests import recordings
from tests import references as ref

X = ref.all_states(12)
K = X.sum(axis=1)
MODEL = ref.bursting_model(12, seed=0)
STATES = ref.exact_samples(MODEL, 100_000, seed=0)


@pytest.fixture(scope="module")
def fit():
    return si.fit(STATES, "k_pairwise", rng=0)


def activity(states):
    return np.bincount(states.n_active, minlength=states.n_units + 1)


def test_enumeration_equals_a_plain_sum():
    np.testing.assert_allclose(MODEL.probabilities(), ref.probabilities(MODEL))
    p = ref.probabilities(MODEL)
    np.testing.assert_allclose(MODEL.moments().cofiring, X.T @ (X * p[:, None]))


def test_the_sampler_draws_each_state_as_often_as_it_should():
    model = ref.bursting_model(6, seed=1)
    x = model.sample(400_000, rng=0).to_array()
    expected = 400_000 * ref.probabilities(model)
    z = (np.bincount(x @ 2 ** np.arange(6), minlength=64) - expected) / np.sqrt(expected)
    assert np.sqrt(np.mean(z**2)) < 1.4


def test_the_fit_is_the_maximum_of_the_exact_likelihood(fit):
    i, j = np.triu_indices(12, 1)
    features = np.c_[X, X[:, i] * X[:, j], K[:, None] == np.arange(3, 13)].astype(float)
    seen = np.bincount(STATES.to_array() @ 2 ** np.arange(12), minlength=len(X)) / STATES.n_bins

    def loss(theta):
        log_p = features @ theta - logsumexp(features @ theta)
        return -seen @ log_p, features.T @ (np.exp(log_p) - seen)

    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 2000}
    best = minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B", options=options)
    lost = STATES.n_bins * (-seen @ np.log(fit.model.probabilities()) - best.fun)
    assert fit.converged
    assert 0 <= lost < 5  # sampling error in the data is worth 44, half a nat for each parameter
    difference = fit.couplings - best.x[12:78]
    assert np.std(difference) < 0.01


def test_it_matches_the_activity_that_a_pairwise_model_misses(fit):
    seen = activity(STATES)
    ratios = [
        np.bincount(K, each.model.probabilities())[seen >= 200] * STATES.n_bins / seen[seen >= 200]
        for each in (fit, si.fit(STATES, "exact"))
    ]
    assert np.abs(np.log(ratios[0])).max() < 0.1 < np.log(1.25) < np.abs(np.log(ratios[1])).max()
    assert fit.details["rms_z_activity"] <= 1


def test_a_pairwise_population_needs_no_potential():
    model = ref.random_model(8, seed=0)
    found = si.fit(ref.exact_samples(model, 200_000, seed=0), "k_pairwise", rng=0).model
    assert np.abs(found.V[:6]).max() < 0.05
    np.testing.assert_allclose(found.J, model.J, atol=0.1)


def test_annealing_equals_enumeration(fit):
    exact, annealed = (si.information(fit, exact=each, rng=0) for each in (True, False))
    assert annealed.log_partition.value == pytest.approx(exact.log_partition.value, abs=0.02)
    assert annealed.entropy.value == pytest.approx(exact.entropy.value, abs=0.04)


def test_the_pseudolikelihood_equals_the_ratios_of_probabilities():
    p, states = ref.probabilities(MODEL), STATES.select_bins(slice(500))
    rows = states.to_array() @ 2 ** np.arange(12)
    expected = sum(np.log(p[rows] / (p[rows] + p[rows ^ 2**i])).sum() for i in range(12))
    assert log_pseudolikelihood(merge_patterns(states), MODEL) == pytest.approx(expected)


def test_it_is_ranked_checked_and_saved(fit, tmp_path):
    assert si.compare_methods(STATES, ["exact", "k_pairwise"], rng=0).index[0] == "k_pairwise"
    assert si.goodness_of_fit(fit, rng=1).within_sampling_error
    si.save(fit, tmp_path / "fit.nc")
    si.save(fit.model, tmp_path / "model.nc")
    for model in (si.load(tmp_path / "fit.nc").model, si.load(tmp_path / "model.nc")):
        np.testing.assert_array_equal(model.probabilities(), fit.model.probabilities())
        assert model.data_activity == fit.model.data_activity


def test_standard_errors_match_the_scatter_of_repeats():
    model = ref.bursting_model(5, seed=2)
    fits = [si.fit(ref.exact_samples(model, 5000, k), "k_pairwise", rng=k) for k in range(16)]
    J = np.array([each.couplings for each in fits])
    influence = np.vstack([each.uncertainty.influence for each in fits[:4]])
    for weights in (np.eye(10), np.ones((10, 1))):
        ratio = np.sum((influence @ weights) ** 2) / 4 / np.var(J @ weights, axis=0, ddof=1).sum()
        assert 0.5 < ratio < 2


def test_unseen_numbers_of_active_units_are_rare_but_possible():
    model = ref.random_model(14, seed=3, field=-3.5, spread=1.0)
    states = ref.exact_samples(model, 5000, seed=0)
    fitted = si.fit(states, "k_pairwise", rng=0).model
    p = np.bincount(ref.all_states(14).sum(axis=1), fitted.probabilities())
    beyond = p[states.n_active.max() + 1 :] * states.n_bins
    assert 0.01 < beyond.sum() < 3
    assert (np.diff(beyond) < 0).all()


def test_the_target_keeps_what_was_seen_often():
    n_active = np.repeat([0, 1, 2, 3, 5, 20], [9000, 4000, 900, 200, 1, 200])
    target = target_activity(n_active, 20) * len(n_active)
    np.testing.assert_allclose(target[[0, 1, 2, 3, 20]], [9000, 4000, 900, 200, 200], rtol=0.03)
    assert (target > 0).all()


@pytest.mark.parametrize(("n_units", "field"), [(1, -1), (2, -1), (3, -1), (30, 0.5), (30, -6)])
def test_small_dense_and_sparse_populations_converge(n_units, field):
    model = si.IsingModel(np.full(n_units, field), np.zeros((n_units, n_units)))
    assert si.fit(model.sample(10_000, rng=0), "k_pairwise", rng=0).converged


def test_learning_goes_on_from_an_earlier_fit(fit):
    again = si.fit(STATES, "k_pairwise", start=fit, rng=1)
    assert again.converged
    assert again.details["rounds"] > fit.details["rounds"]


def test_threads_do_not_change_the_fit(fit, monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    np.testing.assert_array_equal(si.fit(STATES, "k_pairwise", rng=0).model.V, fit.model.V)


@pytest.mark.parametrize("V", [[0, 0], [0, 0, np.inf]])
def test_a_bad_potential_is_refused(V):
    with pytest.raises(si.InputError, match="V needs 3 finite values"):
        si.KPairwiseModel([0, 0], np.zeros((2, 2)), V)


def test_analyses_of_pairwise_models_refuse_it():
    with pytest.raises(si.InputError, match="needs an Ising model"):
        si.detect_replay(si.read(recordings.SAMPLE), method="k_pairwise")
    with pytest.raises(si.InputError, match="IsingModel"):
        si.trw_bound(MODEL)


@pytest.mark.filterwarnings("ignore:.*pauses of the recording")
def test_a_bursting_rest_is_fitted():
    states = recordings.active(si.binarize(recordings.r042(), 0.05, "pre"))
    fit = si.fit(states, "k_pairwise", rng=0)
    assert max(ref.rms_z(fit.model, states, seed=1)) <= 1


def test_beyond_what_was_learnt_each_step_halves_the_probability():
    J, target = 1 - np.eye(12), np.r_[0, 0, 0.5, 0.3, 0.2, np.zeros(8)]
    model = finished_model(np.full(12, -3.0), J, np.zeros(12), target, tuple(range(12)))
    steps = np.diff(np.log(np.bincount(K, model.probabilities())))
    np.testing.assert_allclose(np.r_[-steps[:2], steps[4:]], -np.log(2))
