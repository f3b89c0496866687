from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import chisquare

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
