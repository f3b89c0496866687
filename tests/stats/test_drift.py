"""Errors that allow for slow drift, on series whose mean is known."""

import numpy as np
import pytest
from scipy.signal import lfilter

from spikeising.replay import time_course
from spikeising.stats.contrast import Contrast
from spikeising.stats.drift import allowing_for_slow_drift, slow_components
from spikeising.stats.relabelling import matched_groups, relabelling_p_value

N = 20


def series(memory, shape, seed=0):
    noise = np.random.default_rng(seed).normal(size=(*shape, 100 + N))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)[..., -N:]


def rise(pre, post):
    before, after = (Contrast(x.mean(), {k: (x - x.mean()) / N}) for k, x in enumerate((pre, post)))
    return after - before


def widened(contrast):
    return allowing_for_slow_drift(contrast, 3, steady=[0], fading=[1])


def coverage(contrasts):
    return np.mean([low < 0 < high for low, high in (each.interval for each in contrasts)])


def test_the_components_are_those_of_the_formula():
    x, middles = series(0, ()), np.arange(N) + 0.5
    expected = [np.sqrt(2 / N) * x @ np.cos(np.pi * j * middles / N) for j in (1, 2, 3)]
    np.testing.assert_allclose(slow_components(x, 3, may_fade=False), expected)


def test_intervals_cover_under_drift_and_are_hardly_wider_without_it():
    drifting = [rise(*each) for each in series(0.7, (1500, 2))]
    assert coverage(drifting) < 0.65 < 0.85 < coverage(map(widened, drifting))
    steady = [rise(*each) for each in series(0, (1500, 2))]
    assert 0.95 <= coverage(map(widened, steady)) <= 0.98
    assert np.median([widened(each).standard_error / each.standard_error for each in steady]) < 1.05


def test_a_decay_after_the_task_is_no_drift_but_a_rise_is():
    decay = 3 * np.exp(-np.arange(N) / 4)
    for curve, is_found in ((decay, True), (decay[::-1], False)):
        rises = [widened(rise(pre, post + curve)) for pre, post in 0.1 * series(0, (50, 2))]
        assert (np.median([each.p_value for each in rises]) <= 0.025) == is_found


def test_the_trend_and_its_band_allow_for_drift():
    draws, minutes = series(0.6, (600,)), np.arange(N, dtype=float)
    plain, careful = (
        np.mean([time_course.trend(minutes, x, n, False)["p_value"] <= 0.05 for x in draws])
        for n in (0, 3)
    )
    assert careful < 0.6 * plain
    wave = np.cos(np.pi * 5 * (minutes + 0.5) / N)
    band, noise = time_course.smoothed(wave), np.sqrt(np.mean(np.diff(wave) ** 2) / 2)
    assert np.median(band["high"] - band["smoothed"]) > 2 * noise


@pytest.mark.parametrize("spread", [0, 1])
def test_relabelling_holds_its_level_when_the_same_units_are_large_in_both(spread):
    rng = np.random.default_rng(0)
    sizes = rng.lognormal(0, spread, 30)
    groups = matched_groups(sizes, np.zeros(30, int))

    def matrices():
        upper = np.triu(rng.normal(size=(2, 30, 30)) * np.outer(sizes, sizes), 1)
        return upper + upper.transpose(0, 2, 1)

    assert np.mean([relabelling_p_value(*matrices(), groups) <= 0.1 for _ in range(30)]) <= 0.2
    same = matrices()[0]
    assert relabelling_p_value(same, same, groups) < 0.05
    assert relabelling_p_value(same, same, np.arange(30)) == 1


def test_units_are_matched_by_rate_within_their_area():
    rates, areas = np.r_[np.arange(10)[::-1], 0, 9, 5], np.repeat([0, 1], [10, 3])
    assert matched_groups(rates, areas).tolist() == [2] * 5 + [1] * 5 + [3] * 3
