import numpy as np
import pytest
from scipy.optimize import minimize

import spikeising as si
from tests import references as ref


def test_exact_moments_give_back_the_model():
    model = ref.random_model(12, seed=0, field=-3, spread=1.2)
    fit = si.fit(model.moments(), "exact")
    np.testing.assert_allclose(fit.model.J, model.J, atol=1e-8)
    np.testing.assert_allclose(fit.model.h, model.h, atol=1e-8)


def test_the_prior_is_weighed_against_the_summed_likelihood():
    states = ref.exact_samples(ref.random_model(4, seed=0, spread=1), 300, seed=0)

    def loss(theta):
        J = np.zeros((4, 4))
        J[np.triu_indices(4, 1)] = theta[4:]
        seen, every = (
            ref.weights(x, theta[:4], J + J.T) for x in (states.to_array(), ref.all_states(4))
        )
        return -np.log(seen / every.sum()).sum() + 5 / 2 * np.sum(theta[4:] ** 2)

    expected = minimize(loss, np.zeros(10), tol=1e-9).x
    np.testing.assert_allclose(
        ref.upper(si.fit(states, si.Exact(5)).model.J), expected[4:], atol=1e-5
    )


def test_an_unbounded_problem_is_not_converged():
    with pytest.warns(si.SpikeisingWarning, match="needs a prior"):
        assert not si.fit(si.Moments([[0.3, 0], [0, 0.3]]), "exact").converged


def test_large_populations_are_refused():
    with pytest.raises(si.InputError, match="limited to 24"):
        si.fit(ref.random_model(40, seed=0).sample(500, rng=0), "exact")
