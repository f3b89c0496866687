import neo
import numpy as np
import pandas as pd
import pynapple as nap
import pytest
import quantities as pq
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import spikeising as si

TIMES = np.arange(0, 100, 0.04)
# Out at 20 cm/s from 10 to 20 s, and back at 40 cm/s from 60 to 65 s.
X = np.interp(TIMES, [10, 20, 60, 65], [30, 230, 230, 30])
XY = np.column_stack([0.6 * X, 50 + 0.8 * X])
RUNS = [(10, 20), (60, 65)]
REC = si.Recording.from_spike_times([[0.0, 0.5, 100.0]], time_unit="s")


def assert_near(intervals, expected, seconds=0.35):
    np.testing.assert_allclose(np.asarray(intervals), expected, atol=seconds)


def test_speed_and_bouts_are_those_of_the_path():
    rec = REC.with_position(XY, TIMES, unit="cm")
    speed = rec.speed.sel(time=[5, 15, 40, 62.5], method="nearest")
    np.testing.assert_allclose(speed, [0, 20, 0, 40], atol=0.01)
    assert_near(rec.running(), RUNS)
    assert_near(rec.still(), [(0, 10), (20, 60), (65, 100)])
    assert_near(rec.running(30), RUNS[1:])
    assert_near(rec.running(0.3 * pq.m / pq.s), RUNS[1:])
    assert_near(rec.running(shortest="6s"), RUNS[:1])
    assert not rec.running() & rec.still()


SHUFFLED = np.random.default_rng(0).permutation(len(TIMES))
FORMS = {
    "axes by samples": lambda: REC.with_position(XY.T, TIMES, unit="cm"),
    "metres and ms": lambda: REC.with_position(XY / 100, 1000 * TIMES, time_unit="ms", unit="m"),
    "backwards": lambda: REC.with_position(XY[::-1], TIMES[::-1], unit="cm"),
    "shuffled": lambda: REC.with_position(XY[SHUFFLED], TIMES[SHUFFLED], unit="cm"),
    "inches": lambda: REC.with_position(XY / 2.54, TIMES, unit="Inches"),
    "the size of a pixel": lambda: REC.with_position(4 * XY, TIMES, unit="0.25 cm"),
    "quantities": lambda: REC.with_position(10 * XY * pq.mm, TIMES / 60 * pq.min),
    "pynapple": lambda: REC.with_position(nap.TsdFrame(TIMES, XY), unit="cm"),
    "neo": lambda: REC.with_position(neo.AnalogSignal(XY / 100, "m", sampling_rate=25 * pq.Hz)),
    "irregular neo": lambda: REC.with_position(
        neo.IrregularlySampledSignal(1000 * TIMES, XY, "cm", "ms")
    ),
    "pandas": lambda: REC.with_position(pd.DataFrame(XY, TIMES), unit="cm"),
    "its own": lambda: REC.with_position(REC.with_position(XY, TIMES, unit="cm").position),
}


@pytest.mark.parametrize("make", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_tracking(make):
    rec = make()
    assert rec.tracking.unit == "cm"
    np.testing.assert_allclose(rec.position, XY)
    np.testing.assert_allclose(rec.position.time, TIMES, atol=1e-9)


@pytest.mark.parametrize("scale", [0.01, 3.3])
def test_without_a_unit_the_bouts_do_not_depend_on_the_scale(scale):
    rec = REC.with_position(scale * X, TIMES)
    assert_near(rec.running(), RUNS)
    assert f"above {10 * scale:.3g} " in str(rec.tracking)
    assert "cm/s" not in str(rec.tracking)


def test_jitter_is_no_running():
    noisy = XY + np.random.default_rng(0).normal(0, 1, XY.shape)
    rec = REC.with_position(noisy, TIMES, unit="cm")
    assert_near(rec.running(), RUNS)
    assert rec.still().duration > 80


@pytest.mark.parametrize("mark", [np.nan, 0, -1, "missing"])
def test_lost_tracking_is_neither_running_nor_still_unless_it_is_brief(mark):
    is_lost = si.Intervals([(14, 14.3), (30, 40), (62, 62.05)]).contains(TIMES)
    if mark == "missing":
        rec = REC.with_position(XY[~is_lost], TIMES[~is_lost], unit="cm")
    else:
        rec = REC.with_position(np.where(is_lost[:, None], mark, XY), TIMES, unit="cm")
    assert_near(rec.running(), RUNS)
    assert_near(rec.still(), [(0, 10), (20, 30), (40, 60), (65, 100)])
    assert rec.speed.max() < 40.1
    assert np.isnan(rec.tracking.at(np.array([14.1, 35]))[:, 0]).tolist() == [False, True]


def test_many_single_lost_frames_leave_the_path_between_them():
    rng = np.random.default_rng(0)
    jittered = XY + rng.normal(0, 0.1, XY.shape)
    jittered[rng.random(len(TIMES)) < 0.15] = -1
    rec = REC.with_position(jittered, TIMES, unit="cm")
    assert_near(rec.running(), RUNS)
    assert rec.tracking.tracked.duration > 99


def test_being_carried_elsewhere_unseen_is_no_running():
    x = np.where(TIMES < 30, 0, np.where(TIMES < 33, np.nan, 200))
    assert not REC.with_position(x, TIMES, unit="cm").running()


def test_a_teleport_neither_ends_a_run_nor_speeds_it_up():
    rec = REC.with_position(25 * TIMES % 200, TIMES, unit="cm")
    assert_near(rec.running(), [(0, 100)])
    assert rec.speed.max() == pytest.approx(25)


def test_a_turn_does_not_end_a_run():
    assert len(REC.with_position(25 * np.abs(TIMES - 50), TIMES, unit="cm").running()) == 1


def test_a_wheel_gives_bouts_whichever_way_it_turns():
    rec = REC.with_speed(pd.Series(np.gradient(X, TIMES) / 100, TIMES), unit="m/s")
    assert_near(rec.running(), REC.with_position(X, TIMES, unit="cm").running(), 0.05)
    with pytest.raises(si.InputError, match="no places"):
        si.plot.places(rec, [0])


@pytest.mark.parametrize(
    ("unit", "cm_per_s"),
    [
        ("cm", 1),
        ("mm/s", 0.1),
        ("cm/min", 1 / 60),
        ("Meters per minute", 100 / 60),
        ("km/h", 1e5 / 3600),
        ("m s-1", 100),
        (pq.m / pq.min, 100 / 60),
    ],
)
def test_the_unit_of_a_speed_is_obeyed(unit, cm_per_s):
    rec = REC.with_speed(np.full(len(TIMES), 20 / cm_per_s), TIMES, unit=unit)
    np.testing.assert_allclose(rec.speed, 20)


@pytest.mark.parametrize("stated", ["rpm", "cm/frame", "volts"])
def test_a_stated_unit_that_is_no_length_is_refused_until_the_true_one_is_given(stated):
    speed = xr.DataArray(0 * TIMES + 5, {"time": TIMES}, attrs={"units": stated})
    with pytest.raises(si.InputError, match=f"states the unit '{stated}'"):
        REC.with_speed(speed)
    np.testing.assert_allclose(REC.with_speed(speed, unit="2 cm").speed, 10)


def test_a_measured_speed_is_smoothed_before_its_sign_is_dropped():
    fine = np.arange(0, 100, 0.001)
    ticks = np.floor((np.interp(fine, TIMES, X) + 0.5 * fine) / 0.06)
    encoder = REC.with_speed(np.gradient(0.06 * ticks, fine), fine, unit="cm")
    jittered = X + np.random.default_rng(0).normal(0, 0.3, len(X))
    camera = REC.with_speed(np.diff(jittered) / 0.04, TIMES[1:], unit="cm")
    for rec in (encoder, camera):
        assert_near(rec.running(), RUNS)
        assert_near(rec.still(), [(0, 10), (20, 60), (65, 100)], 0.45)


def _seen_by_a_camera(decimals):
    return np.round(XY + np.random.default_rng(0).normal(0, 0.7, XY.shape), decimals)


def _lost(position):
    tracked = REC.with_position(position, TIMES, unit="cm").tracking.tracked
    return (si.Intervals((0, TIMES[-1])) - tracked).at_least(0.1)


@pytest.mark.parametrize(
    ("decimals", "repeat", "n_axes"), [(0, (66, 100), 2), (3, (30, 32), 2), (3, (30, 32), 1)]
)
def test_a_camera_that_repeats_its_last_position_has_lost_the_animal(decimals, repeat, n_axes):
    seen = _seen_by_a_camera(decimals)[:, :n_axes]
    seen[si.Intervals(repeat).contains(TIMES)] = seen[TIMES.searchsorted(repeat[0])]
    assert_near(_lost(seen), [repeat], 0.5)


def test_a_brief_repeat_is_lost_if_the_animal_is_then_found_elsewhere():
    seen = _seen_by_a_camera(0)
    for start in (12, 30):  # in a run, and in a stop
        seen[si.Intervals((start, start + 2)).contains(TIMES)] = seen[TIMES.searchsorted(start)]
    assert_near(_lost(seen), [(12, 14)])


def test_a_brief_excursion_to_a_moving_reflection_is_left_out():
    seen = XY.copy()
    seen[750:755] = 500 + np.arange(10).reshape(5, 2)
    position = REC.with_position(seen, TIMES, unit="cm").tracking.position
    np.testing.assert_array_equal(np.flatnonzero(np.isnan(position[:, 0])), np.arange(750, 755))


def test_a_tracker_that_only_hops_between_two_points_is_refused():
    with pytest.raises(si.InputError, match="fewer than two"):
        REC.with_position(100.0 * (TIMES % 2 < 1), TIMES, unit="cm")


@pytest.mark.filterwarnings("error")
def test_an_animal_that_never_stops_is_tracked_throughout():
    assert not _lost(50 * np.column_stack([np.cos(TIMES), np.sin(TIMES)]))


def test_a_camera_may_repeat_a_few_frames():
    seen = _seen_by_a_camera(3)
    seen[750:755] = seen[750]
    assert not np.isnan(REC.with_position(seen, TIMES, unit="cm").tracking.position).any()


def test_a_repeat_of_over_a_minute_is_lost_even_if_usual_repeats_are_long():
    times = np.arange(0, 380, 0.04)
    jitter = np.floor(times) % 2 * (times < 300)
    seen = np.cumsum((times < 300) * (times % 20 < 10)) + 0.5 * jitter
    rec = si.Recording.from_spike_times([[0.5, 380.0]], time_unit="s")
    tracked = rec.with_position(seen, times, unit="cm").tracking.tracked
    assert_near(tracked, [(0, 300)], 0.5)


@pytest.mark.parametrize("unit", ["0 cm", "0.25", "4 pixels", "volts"])
def test_a_given_unit_must_be_a_length(unit):
    with pytest.raises(si.InputError, match="Unknown unit of length"):
        REC.with_position(X, TIMES, unit=unit)


def test_a_given_length_leaves_a_speed_per_minute_so():
    speed = xr.DataArray(0 * TIMES + 600, {"time": TIMES}, attrs={"units": "pixels/min"})
    np.testing.assert_allclose(REC.with_speed(speed, unit="2 cm").speed, 20)


def test_a_wheel_may_stand_on_one_value_for_as_long_as_it_likes():
    times = np.arange(0, 1000, 0.01)
    distance = np.cumsum((times < 100) * (times % 20 < 10)) * 0.25
    distance[[1500, 3300, 3400]] -= 0.25  # the animal rocks it now and then
    rec = si.Recording.from_spike_times([[0.5, 1000.0]], time_unit="s")
    assert rec.with_position(distance, times, unit="cm").still().duration > 945


@pytest.mark.parametrize("vertical", [0, 1, 2])
def test_rearing_is_no_running_whichever_axis_points_up(vertical):
    height = 10 + 8 * np.sin(4 * TIMES) * (np.abs(TIMES - 40) < 10)
    rec = REC.with_position(np.insert(XY, vertical, height, axis=1), TIMES, unit="cm")
    assert_near(rec.running(), RUNS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X,), "Give times="),
        ((X, TIMES[1:]), "one time for each"),
        ((X, 1000 * TIMES), "Check its time unit"),
        ((X, TIMES + 500), "share one clock"),
        ((X * np.nan, TIMES), "fewer than two"),
        ((np.c_[XY, XY], TIMES), "4 values"),
        ((np.r_[X, X[::-1] + 100], np.r_[TIMES, TIMES]), "one animal"),
        ((np.c_[TIMES, XY], TIMES), "the times themselves"),
        ((X * pq.cm / pq.s, TIMES), "with_speed"),
        ((X / 100 * pq.cm, TIMES), "spans only 2 cm"),
        ((nap.Tsd(TIMES, X), TIMES), "its own times"),
        ((X, np.arange(len(X))), "as frame numbers do"),
        ((np.cos(TIMES), 50 + 50 * np.sin(TIMES)), "back and forth"),
        ((X, TIMES / 60), "as minutes"),
        ((25 * TIMES % 200, TIMES), "hardly ever stops"),
        ((np.cumsum(TIMES % 20 < 10), TIMES), "hardly ever runs"),
    ],
)
def test_bad_tracking_is_refused(arguments, message):
    with pytest.raises(si.InputError, match=message):
        REC.with_position(*arguments)


def test_without_tracking_the_error_says_how_to_give_it():
    with pytest.raises(si.InputError, match="with_position"):
        REC.running()


@given(st.lists(st.integers(0, 4), min_size=3, max_size=30))
def test_intervals_hold_just_the_samples_that_pass(values):
    times, values = np.arange(len(values)), np.array(values)
    found = si.intervals_where(values, times=times, above=0.5, below=3.5)
    assert found.contains(times[:-1] + 0.25).tolist() == np.isin(values[:-1], [1, 2, 3]).tolist()


def test_dips_are_bridged_but_not_gaps_or_the_ends():
    values = [0, 9, 9, 0, 9, 0, 0, 0, 9, *[np.nan] * 4, 9, 9, 0]
    found = si.intervals_where(values, times=np.arange(16), above=5, bridge=2, shortest=1)
    assert list(found) == [(0.5, 4.5), (13, 14.5)]
