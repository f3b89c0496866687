from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import chisquare, norm

import spikeising as si
from spikeising.replay.assemblies.cofiring import CofiringChange
from spikeising.replay.assemblies.coupling_change import CouplingChange, _random_groups
from tests import references as ref

MEMBERS = np.array([2, 5, 10, 13])


def test_the_effect_agrees_with_plain_weighted_least_squares(sample_result):
    pre, post = sample_result.fits["pre"], sample_result.fits["post"]
    n = pre.model.n_units
    electrodes = np.arange(n) // 2
    i, j = np.triu_indices(n, 1)
    error = np.sqrt(pre.uncertainty.fisher_variance + post.uncertainty.fisher_variance + 0.01)
    usable = electrodes[i] != electrodes[j]

    def regress(columns, values, pairs):
        scale = pairs / error
        return np.linalg.lstsq(columns * scale[:, None], ref.upper(values) * scale)[0]

    units = np.eye(n)[i] + np.eye(n)[j]
    inside = np.isin(i, MEMBERS) & np.isin(j, MEMBERS) & usable
    loading = regress(units, pre.model.J + post.model.J, usable & ~inside)
    design = np.c_[units, loading[i] * loading[j], inside * error / error[inside].mean()]
    expected = regress(design, post.model.J - pre.model.J, usable)[-1]
    pairs = pre.model.pairs.without(electrodes[:, None] == electrodes)
    theta = CouplingChange(pre, post, pairs, [MEMBERS]).effect(MEMBERS)
    assert theta.value == pytest.approx(expected)


def test_excess_cofiring_agrees_with_counting_pair_by_pair(sample_result):
    pre, post = (sample_result.fits[role].states for role in ("pre", "post"))
    x, active = post.to_array(), pre.active_bins + post.active_bins
    windows = x.reshape(30, 400, -1).sum(axis=1)
    observed, expected = x.T @ x, windows.T @ windows / 400
    weights = np.zeros(observed.shape)
    for a, b in combinations(MEMBERS, 2):
        weights[a, b] = weights[b, a] = 1 / np.sqrt(active[a] * active[b])
    across = np.outer(weights.sum(axis=1), ~np.isin(range(post.n_units), MEMBERS))
    ratio = np.sum(across * observed) / np.sum(across * expected)
    rise = CofiringChange(pre, post, ~np.eye(post.n_units, dtype=bool)).rise(MEMBERS)
    by_hand = np.average(observed - ratio * expected, weights=weights) / 300
    assert rise.after == pytest.approx(by_hand)


def test_random_groups_are_uniform():
    counts = Counter(map(frozenset, _random_groups(6, 3, np.random.default_rng(0))))
    assert [len(group) for group in counts] == [3] * 20
    assert chisquare(list(counts.values())).pvalue > 0.01


def test_specificity_agrees_with_every_group_of_three(sample_result):
    pre, post = sample_result.fits["pre"], sample_result.fits["post"]
    n, members = pre.model.n_units, np.array([0, 2, 5])
    electrodes, (i, j) = np.arange(n) // 2, np.triu_indices(n, 1)
    usable = electrodes[i] != electrodes[j]
    scale = usable / np.sqrt(
        pre.uncertainty.fisher_variance + post.uncertainty.fisher_variance + 0.01
    )
    units, inside = np.eye(n)[i] + np.eye(n)[j], np.isin(i, members) & np.isin(j, members)

    def regress(columns, values, weights):
        return np.linalg.lstsq(columns * weights[:, None], values * weights)[0]

    loading = regress(units, pre.couplings + post.couplings, scale * ~inside)
    design, rise = np.c_[units, loading[i] * loading[j]], post.couplings - pre.couplings
    residual = rise - design @ regress(design, rise, scale)
    z = residual / ref.upper(np.hypot(pre.J_error, post.J_error))

    def score(group):
        pairs = np.isin(i, group) & np.isin(j, group) & usable
        return z[pairs].sum() / np.sqrt(max(pairs.sum(), 1))

    scores = np.array([score(group) for group in combinations(range(n), 3)])
    pairs = pre.model.pairs.without(electrodes[:, None] == electrodes)
    change, rng = CouplingChange(pre, post, pairs, [members]), np.random.default_rng(0)
    for group in (members, np.array([0, 1, 4]), np.array([6, 8, 9])):
        assert change.null(group, rng)[0] == pytest.approx(score(group))
        expected = np.mean(scores >= score(group) - 1e-9)
        assert change.specificity(group, rng) == pytest.approx(expected, abs=0.03)


def test_the_best_group_of_many_gets_the_smallest_p_value_that_the_draws_allow():
    rng, J = np.random.default_rng(0), np.pad(1 - np.eye(8), (0, 32))
    pre, post = (
        si.fit(si.IsingModel(np.full(40, -3.5), k * J).sample(20_000, rng=k)) for k in (0, 1)
    )
    change = CouplingChange(pre, post, pre.model.pairs, [np.arange(8)])
    assert change.specificity(np.arange(8), rng) == 1 / 50_001


def test_an_effect_is_never_surer_than_independent_bins_allow():
    block = ref.exact_samples(ref.random_model(8, seed=0), 400, 0).to_array()
    # Blocks that are all but the same show almost no spread.
    pre, post = (si.fit(si.States.from_array(np.tile(block, (50, 1))[k:])) for k in (1, 2))
    theta = CouplingChange(pre, post, pre.model.pairs, [np.arange(3)]).effect(np.arange(3))
    assert 0.5 < theta.standard_error / np.sqrt(2 * pre.uncertainty.fisher_variance.mean()) < 2


def test_a_group_of_everyone_has_no_effect_of_its_own():
    pre, post = (si.fit(ref.exact_samples(ref.random_model(3, 0), 2000, k)) for k in (0, 1))
    theta = CouplingChange(pre, post, pre.model.pairs, []).effect(np.arange(3))
    assert (theta.value, theta.p_value) == (0, 1)


def bursting(seed, n_joining, n_bins=12_000):
    """Twenty units, of which the first `n_joining` fire together now and then."""
    rng = np.random.default_rng(seed)
    x = rng.random((n_bins, 20)) < 0.04
    x[:, :n_joining] |= (rng.random((n_bins, 1)) < 0.02) & (rng.random((n_bins, n_joining)) < 0.6)
    return si.States.from_array(x, bin_width=0.025)


def test_outsiders_that_leave_a_group_do_not_raise_its_cofiring():
    rise = CofiringChange(bursting(0, 20), bursting(1, 4), ~np.eye(20, dtype=bool)).rise(
        np.arange(4)
    )
    assert rise.after > 3 * abs(rise.before)
    assert rise.p_value > 0.05


def test_the_cofiring_test_has_uniform_p_values_without_a_change():
    everyone = ~np.eye(20, dtype=bool)
    p = [
        CofiringChange(bursting(k, 12), bursting(k + 500, 12), everyone).rise(np.arange(4))
        for k in range(60)
    ]
    z = norm.isf([each.p_value for each in p])
    assert 0.7 < z.std() < 1.2
    assert -0.7 < z.mean() < 0.2


def test_a_candidate_reports_its_cofiring_in_each_rest(sample_result):
    best = sample_result.candidates[0]
    assert abs(best.cofiring_pre) < 0.1 * best.cofiring_post
