"""A fitted model that runs away gives no samples, entropy or Z."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.special import comb, entr

import spikeising as si
from spikeising.models.runaway import DataActivity
from spikeising.models.sampling import Chains
from tests import recordings
from tests import references as ref


def refusal():
    return pytest.raises(si.InputError, match=r"runs away.*'boltzmann'")


@dataclass(frozen=True)
class Uniform:
    """A method whose answer is given: equal fields and equal couplings."""

    h: float
    J: float

    def estimate(self, data, rng):
        n = data.n_units
        return si.Estimate(si.IsingModel(np.full(n, self.h), self.J * (1 - np.eye(n))))

    def activity(self, n):
        k = np.arange(n + 1)
        weights = comb(n, k) * np.exp(self.h * k + self.J * k * (k - 1) / 2)
        return weights / weights.sum()


def quiet(n_units, h=-3.0):
    return si.States.from_array(np.random.default_rng(0).logistic(size=(20_000, n_units)) < h)


TWO_MODES = Uniform(-3.0, 0.54)
NEEDS = {
    "information": si.information,
    "annealed information": lambda fit: si.information(fit, exact=False, rng=0),
    "one sample": lambda fit: fit.model.sample(1, rng=0),
    "many samples": lambda fit: fit.model.sample(100_000, rng=0),
    "ln Z": lambda fit: fit.model.log_partition(),
    "moments": lambda fit: fit.model.moments(),
    "sampled errors": lambda fit: replace(fit, method=si.Boltzmann()).J_error,
}


@pytest.mark.parametrize("need", NEEDS.values(), ids=NEEDS)
def test_whatever_needs_samples_or_z_is_refused(need):
    assert TWO_MODES.activity(12)[8:].sum() > 0.3
    with pytest.raises(si.InputError, match="runs away"):
        need(si.fit(quiet(12), TWO_MODES))


def test_a_runaway_is_still_reported_and_can_be_studied_by_hand():
    fit = si.fit(quiet(12), TWO_MODES)
    assert si.goodness_of_fit(fit, rng=0).runs_away
    table = si.compare_methods(quiet(12), {"ours": TWO_MODES, "bethe": "bethe"}, rng=0)
    assert table["runs_away"].to_dict() == {"ours": True, "bethe": False}
    draws = si.IsingModel(fit.model.h, fit.model.J).sample(50_000, rng=0)
    assert draws.n_active.mean() == pytest.approx(TWO_MODES.activity(12) @ range(13), rel=0.1)


@pytest.mark.parametrize(
    ("method", "n_batches", "runs_away"),
    [(TWO_MODES, 1, True), (Uniform(-2.3, 0.0), 4, True), (Uniform(-3.0, 0.0), 4, False)],
    ids=["plain runaway", "twice the activity", "sound"],
)
def test_the_check_stops_sampling_only_a_plain_runaway(method, n_batches, runs_away, monkeypatch):
    fit, draw, calls = si.fit(quiet(12), method), Chains.draw, []
    monkeypatch.setattr(Chains, "draw", lambda *given: calls.append(1) or draw(*given))
    check = si.goodness_of_fit(fit, rng=0)
    assert (len(calls), check.runs_away) == (n_batches, runs_away)
    sampled = check.statistics["activity"].sel(source="model")
    np.testing.assert_allclose(sampled, method.activity(12), atol=0.02)


def test_the_page_of_a_runaway_does_not_interpret_its_triplets(tmp_path):
    si.write_report(si.fit(quiet(12), TWO_MODES), tmp_path / "fit.html")
    page = (tmp_path / "fit.html").read_text(encoding="utf-8")
    assert "The number of active units: model against data" in page
    assert "Co-firing of triplets" not in page
    assert "what it leaves out" not in page


def test_a_mode_behind_a_barrier_is_found_by_annealing():
    fit = si.fit(quiet(60, -5.0), Uniform(-5.0, 0.2))
    assert fit.model.sample(1000, rng=0).n_active.max() < 10
    with refusal():
        si.information(fit, rng=0)


def test_draws_that_cross_a_barrier_are_refused():
    model = si.fit(quiet(24, -5.0), Uniform(-5.0, 0.47)).model
    model.sample(200, rng=0)
    with refusal():
        model.sample(200, burn_in=1_000_000, n_chains=10, rng=0)


def test_a_rare_mode_that_holds_much_of_the_firing_is_a_runaway():
    method, k = Uniform(-4.0, 0.488), np.arange(17)
    activity, states = method.activity(16), quiet(16, -3.85)
    assert activity[4:].sum() < 0.02
    assert activity @ k < 1.5 * states.n_active.mean()
    with refusal():
        si.information(si.fit(states, method))


@pytest.mark.parametrize(
    ("shares", "n_bins", "is_runaway"),
    [
        ({20: 0.95, 60: 0.05}, 10_000, True),
        ({20: 0.99, 60: 0.01}, 10_000, False),
        ({20: 0.95, 60: 0.05}, 200, False),
        ({20: 0.5, 21: 0.5}, 10_000, False),
        ({10: 0.5, 30: 0.5}, 10_000, False),
    ],
    ids=["second mode", "seldom", "too few bins to tell", "slight bias", "only more spread"],
)
def test_what_runs_away_from_twenty_active_units(shares, n_bins, is_runaway):
    model = np.bincount([*shares], [*shares.values()])
    assert DataActivity.of_bins(np.full(n_bins, 20)).is_left_by(model) == is_runaway


def test_saved_fits_and_models_remember_their_data(tmp_path):
    fit = si.fit(quiet(12), TWO_MODES)
    si.save(fit, tmp_path / "fit.nc")
    si.save(fit.model, tmp_path / "model.nc")
    for model in (si.load(tmp_path / "fit.nc").model, si.load(tmp_path / "model.nc")):
        with refusal():
            model.sample(10)


def test_a_fit_of_moments_is_judged_too():
    with refusal():
        si.information(si.fit(quiet(12).moments(), TWO_MODES))


def test_an_entropy_above_that_of_independent_units_is_refused():
    with pytest.raises(si.InputError, match=r"above the .* of independent units"):
        si.information(si.fit(quiet(6), Uniform(-2.8, 0.0)))


def test_more_spread_at_the_same_rates_is_no_runaway():
    one_at_a_time = si.States.from_array(np.tile(np.eye(5), (2000, 1)))
    entropy = si.information(si.fit(one_at_a_time, "independent")).entropy
    assert entropy.value == pytest.approx(5 * (entr(0.2) + entr(0.8)))


@pytest.mark.parametrize("n_bins", [50, 500, 20_000])
@pytest.mark.parametrize("field", [-3, -1, 1])
def test_sound_fits_of_small_models_pass(n_bins, field):
    states = recordings.active(ref.exact_samples(ref.random_model(6, 0, field), n_bins, seed=0))
    fit = si.fit(states)
    assert si.information(fit).entropy.value == pytest.approx(
        entr(ref.probabilities(fit.model)).sum()
    )
    fit.model.sample(10, rng=0)


def test_a_potts_model_that_runs_away_is_refused(tmp_path):
    sound = si.fit_potts(quiet(12))
    sound.model.sample(10, rng=0)
    J = np.zeros((12, 12, 2, 2))
    J[:, :, 1, 1] = TWO_MODES.J * (1 - np.eye(12))
    by_hand = si.PottsModel(np.tile([0, TWO_MODES.h], (12, 1)), J)
    by_hand.sample(10, rng=0)
    si.save(replace(sound, model=by_hand).model.to_gauge("zero_sum"), tmp_path / "model.nc")
    model = si.load(tmp_path / "model.nc")
    for need in (model.log_partition, model.probabilities, lambda: model.sample(10)):
        with refusal():
            need()


def test_the_retina_has_the_entropy_of_its_boltzmann_fit_or_none():
    states = recordings.retina40()
    with refusal():
        si.information(si.fit(states), rng=0)
    entropy = si.information(si.fit(states, "boltzmann", rng=0), rng=0).entropy
    assert entropy.value == pytest.approx(3.71, abs=0.04)
