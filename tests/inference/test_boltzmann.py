import numpy as np
import pytest

import spikeising as si
from spikeising.inference.ising.boltzmann.ensemble import WeightedEnsemble
from tests import recordings
from tests import references as ref

MODEL = ref.random_model(10, seed=0, field=-2.5, spread=0.8)
STATES = ref.exact_samples(MODEL, 50_000, seed=0)


def test_exact_moments_of_the_fit_match_the_data():
    fit = si.fit(STATES, "boltzmann", rng=0)
    p = STATES.moments().cofiring
    z = (fit.model.moments().cofiring - p) / np.sqrt(np.maximum(p, 2e-5) * (1 - p) / 50_000)
    assert fit.converged
    assert np.sqrt(np.mean(z**2)) < 0.5


def test_the_weighted_ensemble_is_unbiased():
    ensemble = WeightedEnsemble(STATES, 2000, np.random.default_rng(0))
    mean = np.mean([ensemble.step(MODEL.h, MODEL.J, 2, 2000) for _ in range(400)], axis=0)
    np.testing.assert_allclose(mean, MODEL.moments().cofiring, rtol=0.02)


def test_the_retina_is_fitted_within_sampling_error():
    states = recordings.retina40()
    fit = si.fit(states, "boltzmann", rng=0)
    assert fit.converged
    assert max(ref.rms_z(fit.model, states, seed=1)) <= 1


def test_a_fit_short_of_sampling_error_says_how_far_it_got():
    with pytest.warns(si.SpikeisingWarning, match=r"RMS z is \d.*lower l2"):
        fit = si.fit(STATES, si.Boltzmann(l2=3000), rng=0)
    assert not fit.converged
    assert fit.details["rms_z_pairs"] == pytest.approx(ref.rms_z(fit.model, STATES, 1)[1], rel=0.2)


def test_learning_goes_on_from_an_earlier_fit():
    with pytest.warns(si.SpikeisingWarning):
        earlier = si.fit(STATES, si.Boltzmann(l2=3000, max_rounds=1), rng=0)
    fit = si.fit(STATES, "boltzmann", start=earlier, rng=0)
    assert fit.converged
    assert fit.details["rounds"] > earlier.details["rounds"]
    with pytest.raises(si.InputError, match="same units"):
        si.fit(STATES.select(range(3)), "boltzmann", start=earlier)
    with pytest.raises(si.InputError, match="takes no start"):
        si.fit(STATES, "bethe", start=earlier)


def test_a_rest_with_a_second_mode_is_fitted_within_sampling_error():
    states = recordings.active(si.binarize(recordings.r042(), 0.05, "post"))
    assert max(ref.rms_z(si.fit(states, "boltzmann", rng=0).model, states, seed=1)) <= 1
