"""The kernels against slow twins, and the pieces of an event's score."""

import numpy as np
import pytest

import spikeising as si
from spikeising.replay.sequences import single_events
from spikeising.replay.sequences.events import Event, events_in, with_clusters_reversed
from spikeising.replay.sequences.models import EventModels
from spikeising.replay.sequences.order import excess
from spikeising.replay.sequences.parameters import SequenceParameters
from spikeising.replay.sequences.planting import _quantile_in_rows
from tests.maps import mazes

N_UNITS = 60


@pytest.fixture(scope="module")
def models():
    path = mazes.loop()
    recording = mazes.recording_of(path, mazes.place_cells(path, N_UNITS)[0])
    return EventModels(si.learn_map(recording, [[(0, 150)], [(150, 300)]]), SequenceParameters())


@pytest.fixture(scope="module")
def likelihoods(models):
    return models.likelihoods(np.full(N_UNITS, 1 / N_UNITS))


def forward(start, step, likelihoods, bins):
    alpha = start
    for k in range(bins[-1] + 1):
        alpha = (alpha @ step if k else alpha) * likelihoods[bins == k].prod(axis=0)
    return alpha.sum()


@pytest.mark.parametrize(("n_cells", "seconds"), [(1, 0), (5, 0.4), (12, 0.1), (60, 0.04)])
def test_the_kernels_agree_with_the_plain_forward_algorithm(models, likelihoods, n_cells, seconds):
    rng = np.random.default_rng(n_cells)
    times = np.sort(rng.uniform(0, seconds, n_cells))
    cells = np.array([rng.permutation(N_UNITS)[:n_cells] for _ in range(3)])
    bins, parameters = models.bins(times), models.parameters
    draws = [
        np.r_[f / 2 * models.start, f / 2 * models.start, 1 - f] for f in parameters.group_fractions
    ]
    stays = np.exp(-parameters.event_bin_width / np.array(parameters.group_seconds))
    for row, found in zip(cells, models.log_bayes_factors(times, cells, likelihoods), strict=True):
        narrow, wide = likelihoods.narrow[row], likelihoods.wide[row]
        walks = [forward(models.start, step, narrow, bins) for step in models.steps]
        of_states = np.column_stack([narrow, wide, np.ones(n_cells)])
        steps = [s * np.eye(len(d)) + (1 - s) * d for s, d in zip(stays, draws, strict=True)]
        groups = np.mean(
            [forward(*each, of_states, bins) for each in zip(draws, steps, strict=True)]
        )
        expected = np.log([np.mean(walks), groups])
        np.testing.assert_allclose(found, expected, atol=2e-3)


def test_events_are_scored_together_as_each_is_alone(models, likelihoods):
    rng = np.random.default_rng(0)
    times = [np.sort(rng.uniform(k, k + 0.2, n)) for k, n in enumerate((7, 1, 30, 4))]
    cells = [np.array([rng.permutation(N_UNITS)[: len(t)] for _ in range(2)]) for t in times]
    alone = [
        models.log_bayes_factors(*each, likelihoods) for each in zip(times, cells, strict=True)
    ]
    together = models.log_bayes_factors_of_each(times, np.hstack(cells), likelihoods)
    np.testing.assert_allclose(together, alone, rtol=1e-12)


def test_the_map_is_scaled_to_predict_each_units_participation(models):
    participation = np.random.default_rng(0).dirichlet([3] * N_UNITS)
    np.testing.assert_allclose(models.start @ models.shares(participation), participation, 0.02)


def test_a_path_passes_and_two_groups_in_turn_do_not(models, likelihoods):
    rng, order = np.random.default_rng(0), np.argsort(models.task_map.field_places, kind="stable")
    path = Event(order[10:34:2], np.linspace(0, 0.13, 12))
    groups = Event(np.r_[order[5:11], order[35:41]], np.r_[np.zeros(6), np.full(6, 0.05)])
    assert single_events.p_values(models, path, likelihoods, rng, 999) == (0.001, 0.001)
    assert single_events.p_values(models, groups, likelihoods, rng, 999)[0] > 0.5


def test_the_p_values_of_any_order_are_uniform_without_order(models, likelihoods):
    rng = np.random.default_rng(0)
    events = [Event(rng.permutation(N_UNITS)[:8], np.sort(rng.random(8)) / 8) for _ in range(600)]
    p_values = np.array([single_events.p_values(models, e, likelihoods, rng, 199) for e in events])
    assert (p_values[:, 0] >= p_values[:, 1]).all()
    for level in (0.05, 0.25):
        assert np.mean(p_values[:, 1] <= level) == pytest.approx(level, abs=0.1 * np.sqrt(level))


def test_the_excess_changes_sign_with_its_arguments_and_saturates():
    a, b = np.random.default_rng(0).normal(0, 3, (2, 50, 2))
    np.testing.assert_allclose(excess(a, b, 4), -excess(b, a, 4))
    assert excess(np.array([900.0, 0]), np.array([800.0, 0]), 4) == pytest.approx(1)


def test_reversed_clusters_keep_groups_and_break_a_sequence():
    event = Event(np.arange(6), np.array([0, 10, 20, 100, 105, 130]) / 1000)
    cells, times = with_clusters_reversed(event, 0.045)
    assert cells.tolist() == [2, 1, 0, 5, 4, 3]
    assert (times[:3].mean(), times[3:].mean()) == pytest.approx((0.01, 0.335 / 3))


def test_a_unit_counts_once_and_a_masked_echo_not_at_all():
    trains = [np.array(each) for each in ([1.01, 1.03], [1.02], [1.024], [1.08], [1.02])]
    masked = np.zeros((5, 5), bool)
    masked[1, [2, 3, 4]] = masked[[2, 3, 4], 1] = True
    [event] = events_in(trains, np.array([[1.0, 1.1]]), masked, np.eye(5), SequenceParameters())
    assert sorted(event.cells) == [0, 1, 3]
    np.testing.assert_allclose(event.times, [0.02, 0.02, 0.08])


def test_a_teleport_adds_nothing_to_the_speed():
    path = (25 * np.arange(0, 300, mazes.STEP) % 200)[:, None]
    task_map = si.learn_map(mazes.recording_of(path, mazes.place_cells(path)[0]))
    assert single_events._running_speed(task_map).max() < 50


def test_draws_follow_the_running_sum_of_each_row():
    rng = np.random.default_rng(0)
    weights, fractions = rng.random((500, 9)) * (rng.random((500, 9)) < 0.4), rng.random(500)
    sums = weights.cumsum(axis=1)
    expected = (sums > fractions[:, None] * sums[:, -1:]).argmax(axis=1)
    np.testing.assert_array_equal(_quantile_in_rows(weights, fractions), expected)
