import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import spikeising as si
from spikeising.inference import conditionals
from spikeising.spikes.patterns import merge_patterns
from tests import recordings
from tests import references as ref

STATES = ref.exact_samples(ref.random_model(9, seed=0, field=-2.5, spread=1), 5000, seed=0)


def scikit_learn_couplings(states, l2):
    x, counts = np.unique(states.to_array(np.int8), axis=0, return_counts=True)
    J = np.zeros((states.n_units, states.n_units))
    for i in range(states.n_units):
        others = np.arange(states.n_units) != i
        regression = LogisticRegression(C=1 / l2, solver="newton-cholesky", tol=1e-10)
        J[i, others] = regression.fit(x[:, others].astype(float), x[:, i], counts).coef_[0]
    return (J + J.T) / 2


@pytest.mark.parametrize("l2", [0.01, 1, 30])
def test_couplings_agree_with_scikit_learn(l2):
    J = si.fit(STATES, si.Pseudolikelihood(l2)).model.J
    np.testing.assert_allclose(J, scikit_learn_couplings(STATES, l2), rtol=0, atol=1e-5)


def test_couplings_agree_with_scikit_learn_on_the_retina():
    states = recordings.retina40()
    assert (states.n_bins, states.n_units) == (159_000, 40)
    expected = scikit_learn_couplings(states, 1)
    np.testing.assert_allclose(si.fit(states).model.J, expected, rtol=0, atol=1e-5)


def test_fields_give_each_unit_its_observed_rate():
    model, x = si.fit(STATES).model, STATES.to_array()
    np.testing.assert_allclose(expit(model.h + x @ model.J).mean(axis=0), x.mean(axis=0), 1e-8)


def test_kernels_agree_with_dense_algebra():
    model, lanes = ref.random_model(9, seed=1), range(2, 7)
    weights = conditionals.model_weights(model, lanes)
    gradient, hessians = conditionals.gradient_and_hessians(
        merge_patterns(STATES), weights, lanes, l2=0.3
    )
    x = np.c_[STATES.to_array(), np.ones(5000)]
    for lane, unit in enumerate(lanes):
        kept = np.arange(10) != unit
        p, prior = expit(x @ weights[:, lane]), np.r_[np.full(9, 0.3), 0]
        first = x.T @ (p - x[:, unit]) + prior * weights[:, lane]
        second = (x.T * p * (1 - p)) @ x + np.diag(prior)
        np.testing.assert_allclose(gradient[kept, lane], first[kept], 1e-9)
        np.testing.assert_allclose(hessians[lane][kept][:, kept], second[kept][:, kept], 1e-9)


def test_an_unbounded_problem_is_finite_and_not_converged():
    x = STATES.to_array()
    x[:, 1] &= 1 - x[:, 0]
    with pytest.warns(si.SpikeisingWarning, match="did not converge.*l2"):
        fit = si.fit(si.States.from_array(x), si.Pseudolikelihood(l2=0))
    assert not fit.converged


def test_too_few_steps_are_reported():
    with pytest.warns(si.SpikeisingWarning, match="max_steps"):
        assert not si.fit(STATES, si.Pseudolikelihood(max_steps=2)).converged
