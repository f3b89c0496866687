from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import spikeising as si


def planted(n=6, lags=1, seed=0):
    rng = np.random.default_rng(seed)
    return si.KineticModel(
        rng.uniform(-2.5, -1.5, n), rng.normal(0, 0.4, (n, n, *np.shape(lags))), lags
    )


def past_and_present(parts, lags):
    """Of runs of bins, by slicing each."""
    most = max(lags)
    past = [np.hstack([x[most - lag : len(x) - lag] for lag in lags]) for x in parts]
    return np.vstack(past), np.vstack([x[most:] for x in parts])


def assert_equals_scikit_learn(fit, parts, lags, l2=1.0):
    past, present = past_and_present(parts, lags)
    for j in range(0, present.shape[1], 5):
        peer = LogisticRegression(C=1 / l2, solver="newton-cholesky", tol=1e-11).fit(
            past, present[:, j]
        )
        np.testing.assert_allclose(
            np.atleast_3d(fit.model.J)[:, j].T.ravel(), peer.coef_[0], atol=1e-4
        )
        assert fit.model.h[j] == pytest.approx(peer.intercept_[0], abs=1e-4)


@pytest.mark.parametrize(("n", "lags", "l2"), [(36, 1, 1.0), (6, [1, 3], 0.2), (6, [2], 1e-9)])
def test_the_fit_equals_scikit_learn(n, lags, l2):
    states = planted(n).sample(5000, rng=0)
    fit = si.fit(states, si.Kinetic(lags, l2 if l2 > 1e-6 else 0))
    assert fit.converged
    assert_equals_scikit_learn(fit, [states.to_array()], np.atleast_1d(lags), l2)


def test_history_never_crosses_a_gap(sample):
    starts = np.arange(300, 600, 0.25)
    states = si.binarize(sample, 0.025, np.column_stack([starts, starts + 0.1 + 1e-7]))
    runs = states.to_array().reshape(-1, 4, states.n_units)
    assert_equals_scikit_learn(si.fit(states, si.Kinetic([1, 2])), runs, [1, 2])
    repeats = si.read_states(runs, axes="repeats,bins,units")
    assert_equals_scikit_learn(si.fit(repeats, "kinetic"), runs, [1])
    bare = si.States.from_array(np.vstack(runs)).select_bins(np.arange(states.n_bins) % 4 < 3)
    assert_equals_scikit_learn(si.fit(bare, "kinetic"), runs[:, :3], [1])


def test_samples_follow_the_conditional_probabilities():
    model = planted(2, [1, 2])
    past, present = past_and_present([model.sample(300_000, rng=0).to_array()], [1, 2])
    for pattern in np.eye(4, dtype=int):
        seen = present[(past == pattern).all(axis=1)].mean(axis=0)
        lag, unit = divmod(pattern.argmax(), 2)
        np.testing.assert_allclose(seen, expit(model.h + model.J[unit, :, lag]), atol=0.01)


def test_the_likelihood_is_that_of_the_equation_and_prefers_the_true_lag():
    model = planted(lags=[2])
    training, test = si.hold_out(model.sample(20_000, rng=0))
    runs = np.split(test.to_array(), 10)
    past, present = past_and_present(runs, [2])
    p = expit(model.h + past @ model.J[:, :, 0])
    expected = np.log(np.where(present, p, 1 - p)).sum(axis=1).mean()
    assert model.log_likelihood(test) == pytest.approx(expected)
    wrong, right = (
        si.fit(training, si.Kinetic(lag)).model.log_likelihood(test) for lag in (1, [2])
    )
    assert wrong + 0.02 < right < expected + 0.01


def test_cross_validation_chooses_a_stronger_prior_for_weaker_couplings():
    strong, absent = (si.KineticModel(np.full(8, -2), k * planted(8).J) for k in (2, 0))
    chosen = [
        si.fit(m.sample(4000, rng=0), si.Kinetic(l2="cv")).chosen["l2"] for m in (strong, absent)
    ]
    assert chosen[0] < 10 < 50 < chosen[1]


def test_intervals_cover_and_widen_when_bins_repeat_themselves():
    model = planted(20, [1, 2])
    model = si.KineticModel(model.h - 0.5, model.J / 2, [1, 2])
    fit = si.fit(model.sample(40_000, rng=0), si.Kinetic([1, 2]))
    assert 0.93 < np.mean(np.abs(fit.model.J - model.J) < 1.96 * fit.J_error) < 0.98
    x = planted().sample(2000, rng=0).to_array()
    fourfold = np.repeat(x.reshape(100, 20, -1), 4, axis=0).reshape(-1, 6)
    once, repeated = (
        si.fit(si.States.from_array(each), "kinetic").J_error for each in (x, fourfold)
    )
    assert np.mean(repeated / once) > 0.8  # independent bins would give a half


def test_a_changed_coupling_is_found_in_its_direction_and_at_its_lag(tmp_path):
    J = np.zeros((4, 4, 2))
    before = si.KineticModel(np.full(4, -2), J, [1, 3], "abcd")
    J[0, 2, 1] = 1
    after = si.KineticModel(before.h, J, [1, 3], "abcd")
    fits = [si.fit(m.sample(20_000, rng=0), si.Kinetic([1, 3])) for m in (before, after)]
    changed = si.compare(*fits).table.query("q_value < 0.01")
    assert changed[["unit_i", "unit_j", "lag"]].to_numpy().tolist() == [["a", "c", 3]]
    graph = fits[1].to_networkx(5)
    assert isinstance(graph, nx.DiGraph)
    assert [*graph.edges(data="lag")] == [("a", "c", 3)]
    assert len([text for text in si.plot.network(fits[1], min_z=5).texts if text.arrow_patch]) == 1
    drawn = si.plot.couplings(fits[1]).images[0].get_array()
    assert drawn[0, 2] > 0.8 > 0.3 > drawn[2, 0]


def test_a_number_of_lags_means_all_up_to_it():
    assert (si.Kinetic(3).lags, si.Kinetic([3]).lags, si.Kinetic().lags) == ((1, 2, 3), (3,), 1)


def test_a_fit_knows_its_bins_and_says_if_its_samples_run_away(sample):
    model = si.fit(si.binarize(sample, 0.025, "task"), "kinetic").model
    assert model.sample(2000, rng=0).bin_width == 0.025
    with pytest.raises(si.InputError, match="model's bin width"):
        model.log_likelihood(si.binarize(sample, 0.1, "task"))
    with pytest.warns(si.SpikeisingWarning, match="runs away"):
        replace(model, J=model.J + 0.5).sample(2000, rng=0)


@pytest.mark.parametrize("lags", [0, 1.5, [2, 1], [1, 1], [], "1"])
def test_bad_lags_are_refused(lags):
    with pytest.raises(si.InputError, match="lags is a whole number"):
        si.Kinetic(lags)


def test_data_without_a_past_are_refused(sample):
    for data, method, message in (
        (
            si.binarize(sample, epoch="post", events="bursts"),
            "kinetic",
            "events are not consecutive",
        ),
        (si.binarize(sample).moments(), "kinetic", "needs states"),
        (si.binarize(sample), si.Kinetic(range(1, 200)), "over the limit"),
        (si.States.from_array([[0], [1], [0]]), si.Kinetic(3), "Shorten"),
    ):
        with pytest.raises(si.InputError, match=message):
            si.fit(data, method)
    with pytest.raises(si.InputError, match="takes Ising or K-pairwise fits"):
        si.goodness_of_fit(si.fit(planted().sample(500, rng=0), "kinetic"))
