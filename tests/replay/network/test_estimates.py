"""The network test's parts, each against a slow or an independent answer."""

import numpy as np
import pytest
from scipy import optimize, stats

import spikeising as si
from spikeising.replay import time_course
from spikeising.replay.network.similarity import Pattern, RestPattern, Similarity
from spikeising.replay.pairwise.couplings import UnitScale, mean_field_couplings
from spikeising.replay.pairwise.covariances import Blocks, binned_covariances
from spikeising.replay.parameters import Parameters
from spikeising.stats.contrast import Contrast
from spikeising.stats.couplings import Couplings
from spikeising.stats.evidence import Evidence
from spikeising.stats.shared_terms import SharedTerms


def covariances(recording, epoch, width=0.05):
    return binned_covariances(recording, Blocks.of(si.binarize(recording, 0.025, epoch)), width)


def test_covariances_are_about_local_means_on_two_grids(sample):
    def dense(start):
        x = si.binarize(sample, 0.05, si.Intervals((start, 600))).to_array()
        return np.mean([np.cov(x[k : k + 600].T) for k in range(0, 6000, 600)], axis=0)

    np.testing.assert_allclose(
        covariances(sample, "task").whole, (dense(300) + dense(300.025)) / 2, atol=1e-7
    )


def test_units_in_several_tiles_and_in_more_bins_than_a_byte_holds_are_counted():
    rng = np.random.default_rng(0)
    trains = [np.sort(rng.uniform(0, 300, n)) for n in np.geomspace(1, 30_000, 70).astype(int)]
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs={"all": (0, 300)})
    grids = (si.binarize(recording, 0.05, si.Intervals((a, a + 30))) for a in (0, 0.025))
    expected = np.mean([np.cov(each.to_array().T) for each in grids], axis=0)
    np.testing.assert_allclose(covariances(recording, "all").by_block[0], expected, atol=1e-6)


def test_correlations_that_are_not_positive_definite_are_still_inverted(sample):
    found = covariances(sample, "task")
    found.by_block[:, 0, 1] = found.by_block[:, 1, 0] = found.whole[0, 1] = found.whole[1, 0] = 1
    spread = np.sqrt(np.diag(found.whole) + 0.2 * np.median(np.diag(found.whole)))
    shrunk = 0.5 * found.whole / np.outer(spread, spread)
    np.fill_diagonal(shrunk, 1)
    assert np.linalg.eigvalsh(shrunk)[0] < -1
    value = mean_field_couplings(found, "", (np.array([0]), np.array([1])), Parameters()).value
    assert value[0] == pytest.approx(-2 * np.linalg.inv(shrunk)[0, 1], rel=0.02)


def test_couplings_are_mean_fields(sample):
    found, pairs = covariances(sample, "task"), np.triu_indices(20, 1)
    variance = np.diag(found.whole) + 0.2 * np.median(np.diag(found.whole))
    shrunk = 0.5 * found.whole
    np.fill_diagonal(shrunk, variance)
    expected = -2 * np.linalg.inv(shrunk) * np.sqrt(np.outer(variance, variance))
    np.testing.assert_allclose(
        mean_field_couplings(found, "task", pairs, Parameters()).value, expected[pairs], atol=2e-3
    )


def test_a_unit_that_loses_spikes_keeps_more_of_its_couplings_on_the_common_scale():
    rng = np.random.default_rng(0)
    events = rng.uniform(0, 6000, 6000)
    trains = [np.r_[rng.uniform(0, 6000, 6000), events[rng.random(6000) < 0.5]] for _ in range(6)]
    trains[0] = trains[0][(trains[0] < 3000) | (rng.random(len(trains[0])) < 0.5)]
    epochs = {"pre": (0, 3000), "post": (3000, 6000)}
    recording = si.Recording.from_spike_times([*map(np.sort, trains)], time_unit="s", epochs=epochs)
    rests = {name: covariances(recording, name) for name in epochs}
    pairs = np.zeros(5, int), np.arange(1, 6)
    scaled, plain = (
        [
            mean_field_couplings(each, "", pairs, Parameters(), scale).value.mean()
            for each in rests.values()
        ]
        for scale in (UnitScale(rests.values(), Parameters(), pooling=0.3), None)
    )
    assert plain[1] / plain[0] + 0.05 < scaled[1] / scaled[0] < 1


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
        rest = RestPattern(Pattern.of(b, 0), a.dot(b), duration=1)
        found.append(Similarity(Pattern.of(a, 0), rest, rest, None).cosine(rest))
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
    trends = [time_course.trend(minutes, each) for each in draws]
    assert trends[0]["slope"] == pytest.approx(stats.linregress(minutes, draws[0]).slope)
    assert 0.93 <= np.mean([each["low"] < 0.01 < each["high"] for each in trends]) <= 0.975
    assert all((each["p_value"] <= 0.05) == (each["low"] * each["high"] > 0) for each in trends)
    bands = [time_course.smoothed(each) for each in rng.normal(size=(300, 30))]
    assert 0.93 <= np.mean([each["low"] * each["high"] < 0 for each in bands]) <= 0.975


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


def test_the_jackknife_takes_the_bias_out_of_the_couplings(sample):
    found, pairs = covariances(sample, "task"), np.triu_indices(20, 1)
    added = 0.2 * np.median(np.diag(found.whole))

    def plain(covariance):
        spread = np.sqrt(np.diag(covariance) + added)
        shrunk = 0.5 * covariance / np.outer(spread, spread)
        np.fill_diagonal(shrunk, 1)
        return -2 * np.linalg.inv(shrunk)[pairs]

    without = [plain(np.delete(found.by_block, k, 0).mean(axis=0, dtype=float)) for k in range(10)]
    expected = 10 * plain(found.whole) - 9 * np.mean(without, axis=0)
    np.testing.assert_allclose(
        mean_field_couplings(found, "", pairs, Parameters()).value, expected, atol=1e-6
    )


def test_a_short_steady_pre_that_missed_rare_events_shows_no_rise_in_cofiring():
    rng = np.random.default_rng(0)
    bursts = [rng.uniform(start, start + 5, 60) for start in np.arange(520, 3400, 300)]
    events = np.concatenate([rng.uniform(130, 430, 400), *bursts])
    trains = [
        np.r_[rng.uniform(0, 3430, 4000), rng.normal(events, 0.01)[: len(events) * (k < 6)]]
        for k in range(24)
    ]
    epochs = {"pre": (0, 130), "task": (130, 430), "post": (430, 3430)}
    recording = si.Recording.from_spike_times([*map(np.sort, trains)], time_unit="s", epochs=epochs)
    assert si.network_reactivation(recording).table.p_cofiring[0] > 0.05
