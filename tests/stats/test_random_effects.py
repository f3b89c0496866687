import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.meta_analysis import combine_effects

from spikeising.stats.random_effects import Estimates

VALUES = np.array([0.31, 0.05, 0.52, 0.18, 0.4])
VARIANCES = np.array([0.05, 0.08, 0.04, 0.12, 0.06]) ** 2


def estimates(values=VALUES, variances=VARIANCES):
    return Estimates.of(np.asarray(values, float), variances)


def test_the_mean_in_general_is_a_t_test():
    mean, expected = estimates().in_general, stats.ttest_1samp(VALUES, 0)
    assert mean.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert mean.two_sided_p_value == pytest.approx(expected.pvalue)


def test_estimates_that_agree_by_luck_keep_their_own_errors():
    mean = estimates([0.1, 0.1, 0.1001], np.full(3, 0.2**2)).in_general
    assert mean.variance == pytest.approx(0.2**2 / 3)
    assert mean.interval[0] < 0


def test_a_difference_of_means_is_welchs():
    other = np.array([0.9, 0.2, 0.55])
    found = estimates(other, VARIANCES[:3]).in_general - estimates().in_general
    expected = stats.ttest_ind(other, VALUES, equal_var=False)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert found.two_sided_p_value == pytest.approx(expected.pvalue)


def test_the_mean_of_these_has_welchs_degrees_of_freedom():
    samples = [np.random.default_rng(n).normal(0, n, n) for n in (5, 12)]
    variances = np.array([stats.sem(each) ** 2 for each in samples])
    two = Estimates.of(np.zeros(2), variances, np.array([4, 11]))
    expected = stats.ttest_ind(*samples, equal_var=False).df
    for each in (two, two.means(np.array([0, 0])), two[np.array([0])] - two[np.array([1])]):
        assert each.of_these.degrees_of_freedom == pytest.approx(expected)


def test_heterogeneity_agrees_with_statsmodels():
    iterated = combine_effects(VALUES, VARIANCES, method_re="iterated", atol=1e-12)
    assert estimates().heterogeneity[0] ** 2 == pytest.approx(iterated.tau2, rel=1e-4)
    # With equal variances, every estimator of I² is the same.
    equal = np.full(5, 0.1**2)
    assert estimates(VALUES, equal).heterogeneity[3] == pytest.approx(
        combine_effects(VALUES, equal).i2
    )


@pytest.mark.parametrize("n_animals", [3, 4, 8])
def test_intervals_cover_in_a_nested_design(n_animals):
    rng, hits, day_variances = np.random.default_rng(n_animals), [], []
    for _ in range(1000):
        animal = np.repeat(np.arange(n_animals), rng.integers(1, 5, n_animals))
        errors = rng.uniform(0.03, 0.15, len(animal))
        truths = rng.normal(0.3, 0.15, n_animals)[animal] + rng.normal(0, 0.1, len(animal))
        recordings = estimates(rng.normal(truths, errors), errors**2)
        animals = recordings.means(animal)
        these = np.mean(np.bincount(animal, truths) / np.bincount(animal))
        intervals = (
            animals.in_general.interval,
            animals.of_these.interval,
            animals.heterogeneity[1:3],
        )
        hits.append([a <= t <= b for (a, b), t in zip(intervals, (0.3, these, 0.15), strict=True)])
        day_variances.append(recordings.spread(animal) ** 2)
    assert np.mean(hits, axis=0) == pytest.approx([0.955, 0.95, 0.945], abs=0.025)
    assert np.mean(day_variances) == pytest.approx(0.1**2, rel=0.15)
