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
