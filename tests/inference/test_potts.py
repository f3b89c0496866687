import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

import spikeising as si
from spikeising.inference.potts.pseudolikelihood import prior_precision
from tests import recordings


def random_model(n, q, seed, spread=0.5):
    rng = np.random.default_rng(seed)
    J = rng.normal(0, spread, (n, n, q, q)) * np.triu(np.ones((n, n)), 1)[:, :, None, None]
    return si.PottsModel(rng.normal(0, 0.5, (n, q)), J + J.transpose(1, 0, 3, 2))


def all_states(n, q):
    return np.array(list(itertools.product(range(q), repeat=n)))


def exact_samples(model, n, seed):
    states = all_states(model.n_units, model.q)
    return states[
        np.random.default_rng(seed).choice(len(states), n, p=model.probabilities().ravel())
    ]


def test_probabilities_follow_the_definition():
    model = random_model(4, 3, seed=0)
    logs = [
        sum(model.h[i, s[i]] for i in range(4))
        + sum(model.J[i, j, s[i], s[j]] for i, j in itertools.combinations(range(4), 2))
        for s in all_states(4, 3)
    ]
    assert model.log_partition() == pytest.approx(logsumexp(logs))
    np.testing.assert_allclose(model.probabilities().ravel(), np.exp(logs - logsumexp(logs)))


@settings(max_examples=30)
@given(st.integers(1, 4), st.integers(2, 5), st.integers(0, 1000))
def test_a_change_of_gauge_changes_no_probability(n, q, seed):
    model, state = random_model(n, q, seed), seed % q
    reference, zero_sum = model.to_gauge("reference", state), model.to_gauge("zero_sum")
    for other in (reference, zero_sum, zero_sum.to_gauge("reference", np.arange(n) % q)):
        np.testing.assert_allclose(other.probabilities(), model.probabilities(), rtol=1e-10)
        np.testing.assert_allclose(other.coupling_strength(), model.coupling_strength(), atol=1e-12)
    for zero in (
        reference.h[:, state],
        reference.J[:, :, state],
        zero_sum.h.sum(1),
        zero_sum.J.sum(2),
    ):
        np.testing.assert_allclose(zero, 0, atol=1e-12)


def test_the_sampler_agrees_with_enumeration():
    model, n = random_model(3, 4, seed=1), 200_000
    counts = np.bincount(model.sample(n, rng=0).to_array() @ [16, 4, 1], minlength=64)
    expected = n * model.probabilities().ravel()
    assert np.mean((counts - expected) ** 2 / expected) < 1.6


@pytest.mark.parametrize(
    ("method", "options", "ising", "tolerance"),
    [
        ("independent", {}, "independent", 1e-10),
        ("mean_field", {"pseudocount": 0}, si.MeanField(shrinkage=0), 1e-8),
        ("pseudolikelihood", {}, "pseudolikelihood", 1e-3),
        ("pseudolikelihood", {"l2": 20}, si.Pseudolikelihood(l2=20), 1e-3),
        ("boltzmann", {}, "exact", 0.05),
    ],
)
def test_with_two_states_each_method_is_its_ising_counterpart(
    sample, method, options, ising, tolerance
):
    recording = sample.select([0, 2, 4, 5, 7, 11, 14, 17])
    potts = si.fit_potts(si.bin_counts(recording, 0.025, "task", q=2), method, rng=0, **options)
    expected = si.fit(si.binarize(recording, 0.025, "task"), ising)
    np.testing.assert_allclose(potts.model.J[:, :, 1, 1], expected.model.J, atol=tolerance)
    np.testing.assert_allclose(potts.model.h[:, 1], expected.model.h, atol=tolerance)
    if method != "boltzmann":
        np.testing.assert_allclose(potts.J_error[:, :, 1, 1], expected.J_error, atol=2e-3)


def test_pseudolikelihood_agrees_with_scikit_learn():
    x, J = exact_samples(random_model(4, 3, seed=2), 1000, seed=0), np.zeros((4, 4, 3, 3))
    for unit in range(4):
        others = np.delete(np.arange(4), unit)
        peer = LogisticRegression(C=1 / prior_precision(1, 3), tol=1e-10, max_iter=1000)
        peer.fit(np.eye(3)[x[:, others]].reshape(len(x), -1), x[:, unit])
        J[unit, others] = peer.coef_.reshape(3, 3, 3).swapaxes(0, 1)
    found = si.fit_potts(x).model.to_gauge("zero_sum").J
    np.testing.assert_allclose(found, (J + J.transpose(1, 0, 3, 2)) / 2, atol=1e-4)


def test_boltzmann_learning_reaches_exact_maximum_likelihood():
    n, q = 4, 3
    x, pairs = exact_samples(random_model(n, q, seed=3), 5000, seed=0), np.triu_indices(n, 1)

    def features(states):
        onehot = np.eye(q)[states]
        products = np.einsum("tia,tjb->tijab", onehot, onehot)[:, *pairs]
        return np.hstack([onehot.reshape(len(states), -1), products.reshape(len(states), -1)])

    every, observed = features(all_states(n, q)), features(x).mean(axis=0)
    prior = prior_precision(1, q) / len(x) * (np.arange(every.shape[1]) >= n * q)
    centring = np.kron(np.eye(n + 18), np.eye(q) - 1 / q)  # with the next, the zero-sum gauge
    centring[n * q :, n * q :] = np.kron(np.eye(6), np.kron(*[np.eye(q) - 1 / q] * 2))

    def loss(theta):
        return logsumexp(every @ theta) - observed @ theta + prior @ (centring @ theta) ** 2 / 2

    theta = optimize.minimize(loss, np.zeros(len(prior)), tol=1e-8).x
    fit = si.fit_potts(x, "boltzmann", rng=0)
    assert fit.converged
    found = fit.model.to_gauge("zero_sum").J[pairs].ravel()
    np.testing.assert_allclose(found, (centring @ theta)[n * q :], atol=0.015)
    exact = np.exp(every @ theta - logsumexp(every @ theta))
    assert np.abs(fit.model.probabilities().ravel() - exact).sum() < 0.015


@pytest.mark.parametrize("method", ["independent", "mean_field", "pseudolikelihood", "boltzmann"])
def test_a_state_that_is_never_taken_is_finite_and_rare(method):
    x = exact_samples(random_model(3, 3, seed=4), 2000, seed=0)
    x = np.column_stack([x[:, :2], np.maximum(x[:, 2], 1), np.zeros(len(x), int)])
    p = si.fit_potts(x, method, rng=0).model.probabilities()
    # A uniform pseudocount couples such states to each other, so mean field overrates them.
    most = 0.5 if method == "mean_field" else 2e-3
    assert 0 < p[:, :, 0].sum() < most
    assert 0 < p[..., 1:].sum() < most


@pytest.mark.parametrize("method", ["pseudolikelihood", "mean_field"])
def test_a_comparison_finds_the_one_entry_that_changed(method):
    before = random_model(5, 3, seed=5, spread=0.15).to_gauge("reference")
    J = before.J.copy()
    J[1, 3, 2, 1] = J[3, 1, 1, 2] = J[1, 3, 2, 1] + 0.8
    models = before, si.PottsModel(before.h, J)
    fits = [
        si.fit_potts(exact_samples(m, 10_000 * (k + 1), k), method) for k, m in enumerate(models)
    ]
    comparison = si.compare(*fits)
    first = comparison.table.iloc[0]
    assert first[["unit_i", "unit_j", "state_i", "state_j"]].tolist() == [1, 3, 2, 1]
    assert comparison.to_xarray().change[0, 3, 1, 1, 2] == first.change
    if method == "pseudolikelihood":
        assert (comparison.table.q_value <= 0.05).sum() == 1
        assert 0.6 < comparison.table.z[1:].std() < 1.3


def test_epochs_whose_counts_reach_different_heights_are_fitted_again_alike(sample):
    rec = si.Recording.from_spike_times(
        [sample.spike_times(2), np.union1d(sample.spike_times(5), 10.0011 + np.arange(6) / 1000)],
        time_unit="s",
        epochs=sample.epochs,
    )
    fits = [si.fit_potts(si.bin_counts(rec, 0.025, name)) for name in ("pre", "task")]
    assert fits[0].model.q != fits[1].model.q
    assert len({fit.model.q for fit in si.compare(*fits).fits.values()}) == 1
    with pytest.raises(si.InputError, match="capped differently"):
        si.compare(fits[0], si.fit_potts(si.bin_counts(rec, 0.025, "task", q=3)))


def test_counts_have_the_edges_of_states(sample):
    counts, states = si.bin_counts(sample, 0.1, "task"), si.binarize(sample, 0.1, "task")
    edges = 300 + 0.1 * np.arange(3001) - 1e-9
    expected = np.array([np.histogram(train, edges)[0] for train in sample.trains]).T
    np.testing.assert_array_equal(counts.to_array(), expected)
    np.testing.assert_array_equal(counts.bin_times, states.bin_times)
    np.testing.assert_array_equal(
        si.bin_counts(sample, 0.1, "task", q=3).matrix, expected.clip(0, 2)
    )


@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        ([[0.5, 1]], {}, "si.fit_gaussian"),
        ([[-1, 1]], {}, "whole numbers from 0"),
        ([[0, 3]], {"q": 3}, "give q to si.bin_counts"),
        ([[0, 10**9]], {}, "64 states"),
        ([[0, 1]], {"method": "bethe"}, "Unknown method"),
        ([[0, 1]], {"pseudocount": 0.5}, "no setting 'pseudocount'"),
        (
            [[0, 0, 0], [1, 0, 1], [0, 1, 1]],
            {"method": "mean_field", "pseudocount": 0},
            "Raise pseudocount",
        ),
    ],
)
def test_bad_requests_name_the_remedy(x, options, cause):
    with pytest.raises(si.InputError, match=cause):
        si.fit_potts(x * 2, **options)


def test_contacts_of_a_protein():
    x, contacts = recordings.protein()
    found = contacts(
        si.fit_potts(x, "mean_field", pseudocount=0.5).model.coupling_strength(apc=True)
    )
    assert (found[:25].sum(), found[:50].sum()) == (25, 45)
    assert contacts(si.fit_potts(x).model.coupling_strength(apc=True))[:50].sum() >= 42


def rare_joint_spikes(n_bins, rng):
    x = rng.poisson(0.05, (n_bins, 8)) + np.repeat(rng.poisson(0.03, (n_bins, 4)), 2, axis=1)
    return np.minimum(x, 2)


@pytest.mark.parametrize("fitter", [si.fit_potts, si.fit_gaussian])
def test_a_short_epoch_that_misses_rare_events_is_no_change(fitter):
    rng = np.random.default_rng(0)
    long = fitter(rare_joint_spikes(15_000, rng))
    tests = [si.compare(long, fitter(rare_joint_spikes(400, rng))) for _ in range(10)]
    assert sum((each.q_value <= 0.05).any() for each in tests) <= 1


def test_a_unit_that_falls_silent_is_not_tested():
    rng = np.random.default_rng(0)
    x, y = rare_joint_spikes(15_000, rng), rare_joint_spikes(15_000, rng) * (np.arange(8) > 0)
    table = si.compare(si.fit_potts(x), si.fit_potts(y)).table
    assert ((table.error == 0) == (table.unit_i == 0)).all()
    assert (table.p_value[table.unit_i == 0] == 1).all()
