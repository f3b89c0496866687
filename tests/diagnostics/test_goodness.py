import numpy as np
import pytest

import spikeising as si
from tests import recordings
from tests import references as ref

MODEL = ref.random_model(6, seed=0, spread=0.8)
STATES = ref.exact_samples(MODEL, 30_000, seed=0)


def test_both_sides_agree_with_direct_counts():
    fit = si.fit(STATES, "exact")
    check = si.goodness_of_fit(fit, rng=0)
    triplets = check.statistics.triplet_units.values
    every, p, x = ref.all_states(6), ref.probabilities(fit.model), STATES.to_array()
    data, model = (check.statistics.sel(source=source) for source in ("data", "model"))
    np.testing.assert_allclose(data.triplets, x[:, triplets].prod(axis=2).mean(axis=0))
    np.testing.assert_allclose(model.triplets, p @ every[:, triplets].prod(axis=2), atol=1e-3)
    np.testing.assert_allclose(model.activity, np.bincount(every.sum(axis=1), p), atol=2e-3)
    assert check.within_sampling_error
    assert check.chains_agree
    assert check.rms_z["triplets"] < 1.5


@pytest.mark.parametrize("firing", [0.05, 0.95])
def test_triplets_are_counted_exactly_however_many_units_are_active(firing):
    x = np.random.default_rng(0).random((1001, 12)) < firing
    check = si.goodness_of_fit(si.fit(si.States.from_array(x), "independent"), rng=0)
    expected = x[:, check.statistics.triplet_units.values].all(axis=2).mean(axis=0)
    np.testing.assert_array_equal(check.statistics.triplets.sel(source="data"), expected)


def test_triplets_expose_what_pairs_cannot_hold():
    x = np.random.default_rng(0).random((20_000, 3)) < 0.5
    x[:, 2] = x[:, 0] ^ x[:, 1]
    check = si.goodness_of_fit(si.fit(si.States.from_array(x), "exact"), rng=0)
    assert check.within_sampling_error
    assert check.rms_z["triplets"] > 50


def test_a_poor_fit_is_not_called_a_runaway():
    check = si.goodness_of_fit(si.fit(STATES, "independent"), rng=0)
    assert not check.runs_away
    assert "does not match" in str(check)


def test_chains_caught_in_different_modes_are_noticed():
    rng = np.random.default_rng(0)
    x = rng.random((10_000, 20)) < np.where(rng.random((10_000, 1)) < 0.5, 0.02, 0.98)
    check = si.goodness_of_fit(si.fit(si.States.from_array(x)), rng=0)
    assert not check.chains_agree
    assert check.activity_from_data > check.activity_from_silence + 5


def test_on_the_retina_pseudolikelihood_runs_away_and_boltzmann_does_not():
    states = recordings.retina40()
    runaway, sound = (
        si.goodness_of_fit(si.fit(states, method, rng=0), rng=1)
        for method in ("pseudolikelihood", "boltzmann")
    )
    assert "runs away" in str(runaway)
    assert (sound.runs_away, sound.within_sampling_error) == (False, True)


def test_methods_are_ranked_by_held_out_score():
    table = si.compare_methods(STATES, ["independent", si.Exact(), si.Exact(l2=1e4)])
    assert table.index[0].startswith("Exact(l2=1.0")
    x = si.hold_out(STATES)[1].to_array()
    field = MODEL.h + x @ MODEL.J
    true_score = np.sum(x * field - np.logaddexp(0, field)) / len(x)
    assert table.score.iloc[0] == pytest.approx(true_score, abs=0.005)
    assert table.gain["independent"] == 0


def test_held_out_bins_pass_although_they_are_correlated_and_few():
    model = ref.random_model(8, seed=0, field=-2, spread=0.6)
    checks = []
    for seed in range(12):
        training, test = si.hold_out(ref.sticky_samples(model, 10_000, 5, seed))
        checks.append(si.goodness_of_fit(si.fit(training, "exact"), test, rng=0))
    assert sum(check.within_sampling_error for check in checks) >= 11
    assert np.mean([check.rms_z["pairs"] for check in checks]) == pytest.approx(1, abs=0.2)
    np.testing.assert_allclose(checks[-1].statistics["pairs"][0], test.moments().cofiring)


def test_a_quieter_epoch_fails_and_is_no_runaway(tmp_path):
    model = ref.random_model(8, seed=0, field=-1.5)
    fit = si.fit(ref.exact_samples(model, 20_000, 0), "exact")
    quiet = ref.exact_samples(si.IsingModel(model.h - 1, model.J), 20_000, 1)
    si.save(si.goodness_of_fit(fit, quiet.select(range(7, -1, -1)), rng=0), tmp_path / "g.nc")
    check = si.load(tmp_path / "g.nc")
    assert (check.within_sampling_error, check.runs_away) == (False, False)
    assert check.on_fitted.within_sampling_error
    assert "does not match these other bins" in str(check)
    np.testing.assert_allclose(check.statistics["rates"][0], quiet.moments().firing)


def test_the_fitted_bins_are_not_taken_for_others():
    fit = si.fit(ref.exact_samples(ref.random_model(3, seed=0), 2000, 0))
    assert si.goodness_of_fit(fit, fit.states, rng=0).on_fitted is None


def test_bins_that_overlap_the_fitted_ones_are_refused(sample):
    with pytest.raises(si.InputError, match="overlap"):
        si.goodness_of_fit(si.fit(si.binarize(sample)), si.binarize(sample, epoch="task"))


@pytest.mark.parametrize("check", [si.goodness_of_fit, si.information])
def test_fitted_bins_of_a_matrix_are_not_taken_for_held_out(check):
    x = ref.exact_samples(ref.random_model(3, seed=0), 2000, 0).to_array()
    states = si.read_states(x, axes="bins,units", bin_width=0.02)
    with pytest.raises(si.InputError, match="overlap"):
        check(si.fit(states), si.hold_out(states)[1])


def test_a_unit_that_fires_only_in_the_other_bins_is_named():
    x = ref.exact_samples(ref.random_model(3, seed=0), 2000, 0).to_array()
    with pytest.warns(si.SpikeisingWarning, match="Left out"):
        fit = si.fit(si.States.from_array(x[:1000] * [1, 1, 0]))
    with pytest.warns(si.SpikeisingWarning, match="left out unit 2"):
        si.goodness_of_fit(fit, si.States.from_array(x[1000:]), rng=0)
