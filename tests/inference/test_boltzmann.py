import numpy as np
import pytest

import spikeising as si
from spikeising.inference.ising.boltzmann import check, learning
from spikeising.inference.ising.boltzmann.ensemble import WeightedEnsemble
from spikeising.inference.ising.boltzmann.fresh_chains import SamplingError
from spikeising.inference.ising.boltzmann.rounds import LearntInRounds
from spikeising.report.folder import write_fit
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


def sweeps_per_bin(monkeypatch, model, states, is_last=False):
    """What a check finds, and how long it samples."""
    made, samples = [], check._Samples
    monkeypatch.setattr(check, "_Samples", lambda *given: made.append(samples(*given)) or made[0])
    found = check.checked(model, states, 0 * model.J, is_last, np.random.default_rng(0))
    return found, round(16 * made[0]._n_draws * made[0]._thin / states.n_bins)


def test_a_check_is_short_only_if_its_outcome_is_clear(monkeypatch):
    exact = si.fit(STATES, "exact").model
    off = si.IsingModel(exact.h + 0.1, exact.J)
    for model, is_last, sweeps in ((exact, False, 20), (off, False, 2), (off, True, 100)):
        with monkeypatch.context() as patches:
            found, n_sweeps = sweeps_per_bin(patches, model, STATES, is_last)
        assert (found.is_clear_pass, n_sweeps) == (model is exact, sweeps)


def test_a_model_with_a_second_mode_is_checked_in_full_unless_it_has_run_away(monkeypatch):
    n = 30
    trapping = si.IsingModel(np.full(n, -6.0), 0.4 * (1 - np.eye(n)))
    states = trapping.sample(20_000, rng=0)
    with monkeypatch.context() as patches:
        found, n_sweeps = sweeps_per_bin(patches, trapping, states, is_last=True)
    assert (found.error.worst < 1.5, n_sweeps) == (True, 100)
    found, n_sweeps = sweeps_per_bin(monkeypatch, si.IsingModel(trapping.h + 4, trapping.J), states)
    assert (found.error.is_within, n_sweeps) == (False, 1)


@pytest.mark.parametrize("may_hide_a_mode", [False, True])
def test_a_narrow_pass_ends_learning_only_without_a_second_mode(monkeypatch, may_hide_a_mode):
    narrow = check._Measured(z=np.full(2, 0.75), error=np.full(2, 0.05), noise=np.full(2, 0.2))
    monkeypatch.setattr(check._Samples, "measured", lambda *given: narrow)
    monkeypatch.setattr(check, "_holds_busy_chains", lambda *given: may_hide_a_mode)
    found, _ = sweeps_per_bin(monkeypatch, MODEL, STATES, is_last=True)
    assert found.is_clear_pass != may_hide_a_mode


def test_a_model_that_mixes_slowly_is_checked_for_longer(monkeypatch):
    J = np.kron(np.eye(3), [[0, 7], [7, 0]])
    states = ref.exact_samples(si.IsingModel(np.full(6, -4.0), J), 20_000, seed=0)
    found, n_sweeps = sweeps_per_bin(monkeypatch, si.fit(states, "exact").model, states)
    assert found.is_clear_pass
    assert n_sweeps == 100


def test_the_bound_of_a_check_holds_the_exact_error():
    model = ref.random_model(6, seed=1, field=-2)
    states = ref.exact_samples(model, 10_000, seed=0)
    p = states.moments().cofiring
    z = (model.moments().cofiring - p) / np.sqrt(p * (1 - p) / 10_000)
    exact = max(np.sqrt(np.mean(each**2)) for each in (np.diag(z), ref.upper(z)))
    rngs = map(np.random.default_rng, range(20))
    errors = [check.checked(model, states, 0 * p, False, rng).error for rng in rngs]
    assert sum(each.worst < exact for each in errors) >= 3
    assert sum(each.bound < exact for each in errors) <= 1


def test_a_fit_within_the_chains_noise_of_the_limit_has_not_converged():
    message = SamplingError(0.9, 0.7, bound=1.1).judged(MODEL, 6, False, "").convergence_message
    assert "may not be within sampling error" in message
    assert "up to 1.10" in message
    assert not SamplingError(0.9, 0.7, bound=0.99).judged(MODEL, 6, False, "").convergence_message


def test_a_start_that_runs_away_at_once_is_weakened():
    states = si.IsingModel(np.full(100, -3.0), np.zeros((100, 100))).sample(5000, rng=0)
    wild, rng = si.IsingModel(np.full(100, -3.5), 0.2 * (1 - np.eye(100))), np.random.default_rng(0)
    assert learning._tamed(wild, states, rng).sample(1000, rng=0, burn_in=20).n_active.mean() < 10
    assert learning._tamed(MODEL, STATES, rng) is MODEL


def test_a_population_with_many_active_units_is_learnt_in_few_rounds():
    sleep = {"sleep": si.SimulatedEpoch(1500)}
    states = si.binarize(si.simulate(300, epochs=sleep, assemblies=[], rng=0).recording)
    assert si.fit(states, si.Boltzmann(max_rounds=1), rng=0).converged


def test_limits_are_refused_and_a_fit_without_errors_is_still_written(monkeypatch, tmp_path):
    many = si.States.from_array(np.random.default_rng(0).random((1100, 1001)) < 0.1)
    with pytest.raises(si.InputError, match="limited to 1,000 units"):
        si.fit(many, "boltzmann")
    monkeypatch.setattr(LearntInRounds, "MOST_UNITS_FOR_ERRORS", 9)
    fit = si.fit(STATES, "boltzmann", rng=0)
    with pytest.raises(si.InputError, match=r"limited to 9 units.*pseudolikelihood"):
        _ = fit.J_error
    write_fit(fit, tmp_path)
    assert "error" not in (tmp_path / "couplings.csv").read_text()
    assert "blocks" not in (tmp_path / "fit-methods.txt").read_text()
