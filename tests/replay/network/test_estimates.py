"""The network test's parts, each against a slow or an independent answer."""

import numpy as np
import pytest
from scipy import optimize, stats

import spikeising as si
from spikeising.inference.epoch_couplings import EpochCouplings
from spikeising.replay import time_course
from spikeising.replay.network.parameters import NetworkParameters
from spikeising.replay.network.similarity import Pattern, RestPattern, Similarity, UnitScale
from spikeising.stats.contrast import Contrast
from spikeising.stats.couplings import Couplings
from spikeising.stats.evidence import Evidence
from spikeising.stats.shared_terms import SharedTerms


def test_a_unit_that_loses_spikes_keeps_more_of_its_couplings_on_the_common_scale():
    def rest(kept):
        variances = np.array([[0.04 * kept, 0.04, 0.04]])
        return EpochCouplings(None, variances, np.ones(1), 0)

    whole, thinned = rest(1), rest(0.5)
    scale = UnitScale([whole, thinned], NetworkParameters())
    # Thinning halves the weighted couplings, and leaves 71% of a correlation.
    kept = 0.5 * np.prod(scale.factors(thinned)[:2] / scale.factors(whole)[:2])
    assert 0.76 < kept < 1


def test_redundant_terms_between_two_areas_are_removed_all_the_same():
    rng, (i, j) = np.random.default_rng(0), np.indices((4, 5)).reshape(2, -1) + np.array([[0], [4]])
    spread, values = rng.uniform(0.5, 2, 10), rng.normal(size=20)
    design = np.eye(10)[i] * spread[j, None] + np.eye(10)[j] * spread[i, None]
    for n_units in (9, 10):  # the last has no pair
        terms = SharedTerms((i, j), spread[:n_units])
        expected = np.linalg.lstsq(design[:, :n_units], values)[0]
        np.testing.assert_allclose(terms.unit_terms(values), expected, atol=1e-10)


def test_a_pattern_that_the_units_terms_already_hold_removes_nothing_more():
    rng, (i, j) = np.random.default_rng(0), np.triu_indices(9, 1)
    spread, values = rng.uniform(0.5, 2, 9), rng.normal(size=len(i))
    plain, held = SharedTerms((i, j), spread), SharedTerms((i, j), spread, spread[i] * spread[j])
    np.testing.assert_allclose(held.residual(values), plain.residual(values), atol=1e-12)
    assert held.kept(np.arange(5), values[:5]) == pytest.approx(
        plain.kept(np.arange(5), values[:5])
    )


def test_shared_terms_are_removed_as_by_least_squares():
    rng, (i, j) = np.random.default_rng(0), np.triu_indices(9, 1)
    i, j = i[i // 2 != j // 2], j[i // 2 != j // 2]
    spread, at_rest, values = rng.uniform(0.5, 2, 9), *rng.normal(size=(2, len(i)))
    units = (np.eye(9)[i] + np.eye(9)[j]) * (spread[i] * spread[j])[:, None]
    loading = np.linalg.lstsq(units, at_rest)[0] * spread
    design = np.c_[units, loading[i] * loading[j]]
    expected = values - design @ np.linalg.lstsq(design, values)[0]
    np.testing.assert_allclose(
        SharedTerms.at_rest((i, j), spread, at_rest).residual(values), expected, atol=1e-10
    )


def noisy(pattern, n_blocks, epoch, rng, noise=3):
    blocks = pattern + rng.normal(0, noise, (n_blocks, len(pattern)))
    mean = blocks.mean(axis=0)
    return Couplings(mean, ((blocks - mean) / n_blocks).astype(np.float32), epoch), blocks


def test_a_square_without_noise_is_the_mean_product_of_different_blocks():
    rng = np.random.default_rng(0)
    couplings, blocks = noisy(rng.normal(size=50), 12, "a", rng)

    def mean_product(rows):
        return (rows @ rows.T)[np.triu_indices(len(rows), 1)].mean()

    without = np.array([mean_product(np.delete(blocks, k, 0)) for k in range(12)])
    square = couplings.dot(couplings)
    assert square.value == pytest.approx(mean_product(blocks), rel=1e-5)
    np.testing.assert_allclose(
        square.influence["a"], (without.mean() - without) * 11 / 12, rtol=1e-3
    )


def test_the_spread_of_a_square_of_pure_noise_is_known():
    rng = np.random.default_rng(0)
    draws = [noisy(np.zeros(200), 20, "a", rng)[0] for _ in range(300)]
    z = [each.dot(each).value / each.chance_square for each in draws]
    assert 0.85 < np.std(z) < 1.15


@pytest.mark.parametrize("n_blocks", [10, 30])
def test_similarity_is_unbiased_and_its_interval_covers_whatever_the_noise(n_blocks):
    rng = np.random.default_rng(0)
    task, other = np.linalg.qr(rng.normal(size=(400, 2)))[0].T * 20
    found = []
    for _ in range(300):
        a, b = (
            noisy(task, 30, "task", rng)[0],
            noisy(0.8 * task + 0.6 * other, n_blocks, "rest", rng)[0],
        )
        rest = RestPattern(Pattern.of(b, 0), a.dot(b), None)
        found.append(Similarity(Pattern.of(a, 0), rest, rest).cosine(rest))
    assert np.mean([each.value for each in found]) == pytest.approx(0.8, abs=0.01)
    assert (
        0.93
        <= np.mean([low < 0.8 < high for low, high in (each.interval for each in found)])
        <= 0.995
    )
    assert np.mean([each.standard_error for each in found]) < 1.45 * np.std(
        [each.value for each in found]
    )


def test_rests_without_structure_get_similarities_near_zero():
    rng, n = np.random.default_rng(0), 30
    events = rng.uniform(300, 600, 400)
    trains = [
        np.r_[rng.uniform(0, 900, 2000), rng.normal(events[: 400 * (k < 6)], 0.01)]
        for k in range(n)
    ]
    epochs = {"pre": (0, 300), "task": (300, 600), "post": (600, 900)}
    recording = si.Recording.from_spike_times([*map(np.sort, trains)], time_unit="s", epochs=epochs)
    table = si.network_reactivation(recording).by_width
    assert table[["similarity_pre", "similarity_post"]].abs().max(axis=None) < 0.4


def test_the_trend_and_the_band_hold_their_level():
    rng, minutes = np.random.default_rng(0), np.arange(30.0)
    draws = 0.01 * minutes + rng.normal(size=(600, 30)) * np.linspace(0.3, 0.1, 30)
    trends = [time_course.trend(minutes, each, 3, may_fade=False) for each in draws]
    assert trends[0]["slope"] == pytest.approx(stats.linregress(minutes, draws[0]).slope)
    assert 0.93 <= np.mean([each["low"] < 0.01 < each["high"] for each in trends]) <= 0.995
    assert all((each["p_value"] <= 0.05) == (each["low"] * each["high"] > 0) for each in trends)
    bands = [time_course.smoothed(each) for each in rng.normal(size=(300, 30))]
    assert 0.93 <= np.mean([each["low"] * each["high"] < 0 for each in bands]) <= 0.985


def test_the_decay_time_is_that_of_least_squares_if_the_data_bound_it():
    rng, seconds = np.random.default_rng(0), np.arange(25.0, 1500, 50)
    values, baseline = rng.normal(0.1, 0.05, (2, 30))
    fading = values + np.exp(-seconds / 300)
    times = np.r_[seconds, np.full(30, 1e9)]
    expected = optimize.curve_fit(
        lambda t, c, a, tau: c + a * np.exp(-t / tau), times, np.r_[fading, baseline], (0, 1, 200)
    )
    tau, low, high = time_course.decay_time(seconds, fading, baseline)
    assert tau == pytest.approx(expected[0][2], rel=0.02)
    assert (high - low) / 4 == pytest.approx(np.sqrt(expected[1][2, 2]), rel=0.4)
    assert np.isnan(time_course.decay_time(seconds, values + 1, baseline)).all()


def mean_of(x, epoch):
    return Contrast(x.mean(), {epoch: (x - x.mean()) / len(x)})


def test_the_effects_p_value_is_two_sided_like_its_interval():
    pre, post = np.random.default_rng(0).normal([[0], [0.6]], 1, (2, 20))
    before, after = mean_of(pre, "pre"), mean_of(post, "post")
    evidence = Evidence(before, after, after - before)
    assert evidence.p_value == pytest.approx(stats.ttest_ind(post, pre, equal_var=False).pvalue)
