import numpy as np
import pytest
from scipy import stats

import spikeising as si
from spikeising.stats.contrast import Contrast, change
from tests import references as ref


def mean_of(x, epoch):
    return Contrast(x.mean(), {epoch: (x - x.mean()) / len(x)})


def draws(mean, sd, n):
    return np.random.default_rng(n).normal(mean, sd, n)


def test_one_epoch_gives_students_test_and_interval():
    x = draws(0.4, 1, 12)
    expected, found = stats.ttest_1samp(x, 0), mean_of(x, "a")
    assert found.p_value == pytest.approx(expected.pvalue / 2)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_a_change_is_welchs_when_that_is_the_more_cautious():
    pre, post = draws(0, 3, 10), draws(1, 1, 40)
    found = change(mean_of(pre, "a"), mean_of(post, "b"), (10, 40))
    expected = stats.ttest_ind(post, pre, equal_var=False, alternative="greater")
    assert found.p_value == pytest.approx(expected.pvalue)


def test_a_short_steady_epoch_is_given_the_variance_of_the_long_one():
    pre, post = draws(0, 0.1, 10), draws(0.5, 2, 40)
    found = change(mean_of(pre, "a"), mean_of(post, "b"), (10, 40))
    assert found.value / found.standard_error == pytest.approx(stats.ttest_ind(post, pre).statistic)
    assert found.degrees_of_freedom == pytest.approx(stats.ttest_ind(post, pre, equal_var=False).df)


def test_contrasts_of_one_epoch_are_paired_block_by_block():
    x = draws(0, 5, 20)
    y = x + np.random.default_rng(0).normal(0.3, 1, 20)
    paired = stats.ttest_rel(y, x, alternative="greater")
    assert (mean_of(y, "a") - mean_of(x, "a")).p_value == pytest.approx(paired.pvalue)
    average = Contrast.mean([mean_of(x, "a"), mean_of(y, "a")])
    assert average.interval == pytest.approx(mean_of((x + y) / 2, "a").interval)


def test_a_floor_only_ever_widens_the_error():
    found = mean_of(draws(1, 1, 10), "a")
    assert found.with_error_of_at_least(1e-3).standard_error == found.standard_error
    wide = found.with_error_of_at_least(5)
    assert (wide.value, wide.standard_error) == pytest.approx((found.value, 5))


def test_without_any_spread_there_is_no_evidence():
    for steady in (Contrast(1.0, {}), Contrast(1.0, {"a": np.zeros(5)})):
        assert (steady.p_value, steady.interval) == (1, (1, 1))


def test_a_contrast_is_followed_through_blocks_of_unequal_size():
    x, sizes = draws(0, 1, 6), np.arange(1.0, 7)
    mean = np.average(x, weights=sizes)
    found = Contrast(mean, {"a": (x - mean) * sizes / sizes.sum()})
    np.testing.assert_allclose(found.through_time("a", sizes), x)


def test_a_fits_contrast_covers_the_true_weighted_sum():
    model, weights = ref.random_model(6, seed=0, spread=0.4), draws(0, 1, 15)
    fits = (si.fit(ref.exact_samples(model, 10_000, seed)) for seed in range(60))
    sums = [fit.contrast(weights, "a") for fit in fits]
    z = [(each.value - weights @ ref.upper(model.J)) / each.standard_error for each in sums]
    assert 0.8 < np.sqrt(np.mean(np.square(z))) < 1.25
