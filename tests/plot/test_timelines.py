"""Timelines of epochs that are made of short intervals."""

from dataclasses import replace

import numpy as np
import pytest

import spikeising as si

RESTS = {"pre": [(0, 1000)], "post": [(4000, 5000)]}


def activity_with(trials):
    """Three units fire together once in each trial, and every 100 s at rest."""
    joint = np.r_[np.arange(50, 1000, 100), np.mean(trials, axis=1), np.arange(4050, 5000, 100)]
    epochs = RESTS | {"task": trials}
    recording = si.Recording.from_spike_times([joint + 0.001] * 3, time_unit="s", epochs=epochs)
    return si.activation(recording.with_observed([(0, 5000)]), [0, 1, 2])


def trials_of(length, period, first=1000):
    starts = np.arange(first, 4000 - length, period)
    return np.column_stack([starts, starts + length])


@pytest.mark.parametrize(
    ("length", "period", "first"), [(10, 330, 1105), (2, 200, 1000), (0.2, 5, 1000), (3, 47, 1010)]
)
def test_every_event_of_short_trials_is_drawn_at_the_trials_rate(length, period, first):
    trials = trials_of(length, period, first)
    ax = si.plot.activation(activity_with(trials))
    bars = si.plot.numbers(ax).dropna(subset="rate")
    np.testing.assert_array_equal(bars["rate"], [v for v in ax.patches[0].get_data()[0] if v >= 0])
    in_task = bars[(bars["start (s)"] > 999) & (bars["stop (s)"] < 4001)]
    assert in_task["rate"] @ in_task["seconds"] == pytest.approx(len(trials))
    assert in_task["seconds"].sum() == pytest.approx(len(trials) * length)
    assert in_task["rate"].max() < 2 / length
    assert bars["n_events"].sum() == len(trials) + 20


def test_a_trial_far_from_the_others_has_a_bar_of_its_own():
    trials = trials_of(2, 200, 1100)
    ax = si.plot.activation(activity_with(trials), during="task")
    bars = si.plot.numbers(ax).dropna(subset="rate")
    np.testing.assert_allclose(bars[["start (s)", "stop (s)"]], trials)
    np.testing.assert_allclose(bars["rate"], 0.5)
    assert ax.patches[0].get_linewidth() >= 1


def test_the_marks_and_the_chance_level_of_brief_trials_are_wide_enough_to_see():
    activity = activity_with(trials_of(0.2, 200, 1100))
    ax = si.plot.activation(replace(activity, rates=activity.rates.fillna(1.0).loc[["task"]]))
    assert all(np.ptp(line[:, 0]) > 50 for line in ax.collections[0].get_segments())
    assert np.diff(ax.lines[-1].get_xdata())[::3].min() > 8


def test_the_chance_level_of_ripples_is_not_spread_over_the_rest_around_them():
    activity, ripples = activity_with(trials_of(2, 200)), trials_of(0.1, 20, 0)[:40]
    rates = activity.rates.fillna(1.0).loc[["task"]].set_axis(["ripples"])
    ax = si.plot.activation(
        replace(activity, rates=rates), epochs={"ripples": si.Intervals(ripples)}
    )
    np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[:, :, 0], ripples)


def test_a_trace_keeps_the_last_moment_of_each_interval():
    activity = activity_with(trials_of(0.2, 5))
    y = si.plot.activation(activity, during=(2000, 2050)).lines[0].get_ydata()
    assert (np.isfinite(y).sum(), np.isnan(y).sum()) == (10 * 20, 9)


def test_the_time_between_trials_is_refused():
    with pytest.raises(si.InputError, match="between the intervals"):
        si.plot.activation(activity_with(trials_of(2, 500)), during=(1100, 1400))


def test_a_time_course_shades_the_trials_and_not_the_time_between(sample):
    trials = [(300, 390), (420, 510), (540, 600)]
    result = si.detect_replay(sample, task=si.Intervals(trials), rng=0)
    for ax in (si.plot.time_course(result), si.plot.cofiring(result)):
        shaded = [path.get_extents().intervalx for path in ax.collections[-1].get_paths()]
        np.testing.assert_allclose(60 * np.array(shaded), trials)
