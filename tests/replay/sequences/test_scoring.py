from itertools import permutations

import numpy as np
import pytest

from spikeising.replay.sequences.events import _distinct, _without_latencies
from spikeising.replay.sequences.scoring import COMPRESSIONS, EventModel, reverse_clusters
from spikeising.replay.sequences.template import Template

DURATION = 0.15


def track(places):
    lag = places - places[:, None]
    return Template(lag, 1.0 * (np.abs(lag) < 3) * (lag != 0), True)


PLACES = np.linspace(0, 2.8, 8)


def slow_likelihood(times, template, due, spread, counts):
    """Averaged over anchors, from functions of each pair's lag."""
    total = 0
    for anchor, time in enumerate(times):
        product = 1
        for other in np.flatnonzero(template.weight[anchor]):
            lag = template.lag[anchor, other]
            reach, chance = np.sqrt(8) * spread(lag), 0.6 * counts(lag)
            density = (
                35 / 32 / reach * max(1 - ((times[other] - time - due(lag)) / reach) ** 2, 0) ** 3
            )
            product *= 1 - chance + chance * density * DURATION
        total += product
    return total / len(times)


def slow_score(times, template):
    ordered = [
        slow_likelihood(
            times,
            template,
            lambda lag, c=c: lag / c,
            lambda lag, c=c: np.hypot(0.012, 0.12 * lag / c),
            lambda lag, c=c: abs(lag / c) < DURATION,
        )
        for c in (*COMPRESSIONS, *-COMPRESSIONS)
    ]
    together = [
        slow_likelihood(
            times, template, lambda _: 0, lambda _, s=s: s, lambda lag, r=r: abs(lag) <= r
        )
        for s in (0.012, 0.025, 0.05)
        for r in (1, np.inf)
    ]
    return np.log(np.mean(ordered) / max(1, *together))


def test_the_score_and_its_p_value_equal_enumeration():
    template, times = (
        track(np.array([0, 0.5, 1.4, 2.0, 3.5])),
        np.array([0, 0.04, 0.03, 0.08, 0.11]),
    )
    model = EventModel(template, DURATION)
    scores = np.array([slow_score(np.array(each), template) for each in permutations(times)])
    tests = np.array([model.tested(times, seed) for seed in range(100)])
    assert tests[0, 0] == pytest.approx(scores[0])
    assert np.median(tests[:, 1]) == pytest.approx(np.mean(scores >= scores[0] - 1e-9), rel=0.08)


@pytest.mark.parametrize("compression", [20, -40])
def test_a_replay_has_its_direction_and_speed(compression):
    model, times = EventModel(track(PLACES), DURATION), PLACES / compression
    _, p_value, found = model.tested(times, 0)
    assert p_value < 0.01
    assert found == pytest.approx(compression, rel=0.15)
    assert model.excess_order(times) > 1


def test_groups_that_fire_together_in_turn_have_no_excess_order():
    rng, model = np.random.default_rng(0), EventModel(track(PLACES), DURATION)
    events = np.repeat([0, 0.07], 4) + rng.normal(0, 0.006, (300, 8))
    assert np.mean([model.tested(each, 0)[1] <= 0.05 for each in events[:40]]) > 0.1
    excess = [model.excess_order(each) for each in events]
    assert abs(np.mean(excess)) < 3 * np.std(excess) / np.sqrt(300) < 0.25


def test_one_group_among_strays_does_not_pass():
    rng, model = np.random.default_rng(0), EventModel(track(np.r_[PLACES / 2, 2.5, 4, 5]), DURATION)
    events = np.c_[rng.normal(0.07, 0.008, (300, 8)), rng.uniform(0, DURATION, (300, 3))]
    assert np.mean([model.tested(each, k)[1] <= 0.05 for k, each in enumerate(events)]) < 0.06


def test_folding_reverses_each_cluster_in_place():
    np.testing.assert_allclose(
        reverse_clusters(np.array([0.1, 0, 0.01, 0.12]), 0.03), [0.12, 0.01, 0, 0.1]
    )


def test_real_latencies_are_taken_out_and_chance_ones_are_not():
    rng, latencies = np.random.default_rng(0), np.linspace(-0.04, 0.04, 20)
    noise = np.where(rng.random((400, 20)) < 0.4, rng.normal(0, 0.03, (400, 20)), np.nan)
    assert np.abs(np.nanmean(_without_latencies(noise + latencies), axis=0)).max() < 0.006
    centred = noise - np.nanmean(noise, axis=1, keepdims=True)
    assert (
        np.nanmax(np.abs(_without_latencies(noise) - centred))
        < 0.4 * np.abs(np.nanmean(centred, axis=0)).max()
    )


def test_a_burst_that_is_split_between_masked_units_counts_once():
    masked = np.zeros((5, 5), bool)
    masked[:3, :3] = True
    assert _distinct(np.array([0.004, 0, 0.05, 0.001, np.nan]), masked).tolist() == [1, 2, 3]
