from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

import spikeising as si
from spikeising.replay.controls.altered import with_assembly
from spikeising.replay.events import event_strength
from spikeising.replay.pairwise.per_event import EventWindows
from spikeising.replay.parameters import Parameters
from tests import recordings
from tests.replay.codes import codes


def hippocampus(replay, pre=None, post=None, old_replay=0.3):
    epochs = {
        "pre": si.SimulatedEpoch(900, **pre or {}),
        "task": si.SimulatedEpoch(400, asleep=False),
        "post": si.SimulatedEpoch(900, **post or {}),
    }
    cells = si.PlaceCells(replay, old_replay=old_replay)
    simulation = si.simulate(40, epochs=epochs, place_cells=cells, rng=0)
    return replace(simulation.recording.with_epochs({"ripples": simulation.ripples}), tracking=None)


@pytest.fixture(scope="module")
def rec():
    return hippocampus({"post": 0.4})


@pytest.fixture(scope="module")
def net(rec):
    return si.network_reactivation(rec, events="ripples")


def random_events(rng, n_units=6, n_events=12):
    starts = np.arange(n_events, dtype=float)
    events = np.column_stack([starts, starts + rng.uniform(0.01, 0.2, n_events)])
    return [np.sort(rng.uniform(0, n_events, 150)) for _ in range(n_units)], events


def slow_windows(trains, start, stop, width):
    n = 1
    while stop - start > width + (n - 1) * width / 2:
        n += 1
    firsts = np.linspace(start, max(stop - width, start), n)
    return np.array(
        [[np.any((t >= a) & (t < min(a + width, stop))) for t in trains] for a in firsts]
    )


def test_covariances_and_scores_equal_a_slow_reference():
    rng = np.random.default_rng(0)
    trains, events = random_events(rng)
    windows, x = (
        EventWindows(trains, events, 0.05),
        [slow_windows(trains, *e, 0.05) for e in events],
    )
    # Scaling the odds by unit and by size until both agree with the data.
    odds, weights = np.ones((7, 6)), np.concatenate([np.full(len(e), 1 / len(e)) for e in x])
    active, sizes = np.concatenate(x), np.concatenate(x).sum(axis=1)
    for _ in range(3000):
        odds *= (weights @ active) / (weights @ (odds / (1 + odds))[sizes])
        odds *= (np.arange(7) / (odds / (1 + odds)).sum(axis=1).clip(1e-300))[:, None]
    residuals = [each - (odds / (1 + odds))[each.sum(axis=1)] for each in x]
    products = np.array([each.T @ each / len(each) for each in residuals])
    between = [np.outer(a.mean(axis=0), b.mean(axis=0)) for a, b in permutations(residuals, 2)]
    expected = products.mean(axis=0) - np.mean(between, axis=0)
    np.testing.assert_allclose(windows.covariance(0, len(events)), expected, atol=1e-3)
    pattern = np.triu(rng.normal(size=(6, 6)), 1)
    scores = np.sum(products * pattern, axis=(1, 2))
    np.testing.assert_allclose(windows.scores(pattern + pattern.T), scores, atol=5e-3)


def test_the_size_of_events_is_no_coupling():
    rng, starts = np.random.default_rng(0), np.arange(4000.0)
    joins = rng.random((30, len(starts))) < rng.choice([0.1, 0.6], len(starts))
    windows = EventWindows([starts[k] for k in joins], np.c_[starts, starts + 0.02], 0.05)
    pairs = np.triu_indices(30, 1)
    assert np.cov(joins)[pairs].mean() > 0.05
    assert abs(windows.covariance(0, len(starts))[pairs].mean()) < 0.01


@pytest.mark.parametrize("events", ["ripples", "bursts"])
def test_replay_is_found_per_event_and_not_with_the_rests_swapped(rec, events):
    true = si.network_reactivation(rec, events=events)
    swapped = si.network_reactivation(rec, "post", "task", "pre", events=events)
    assert (true.detected, swapped.detected) == (True, False)
    assert swapped.effect == pytest.approx(-true.effect, abs=1e-4)
    assert f"reactivated within {'bursts' if events == 'bursts' else 'events'}" in true.headline


def test_more_ripples_of_an_old_pattern_are_told_from_more_in_each():
    rec = hippocampus({"pre": 0.6, "post": 0.6}, {"ripple_rate": 0.12}, {"ripple_rate": 1.0})
    per_second, per_event = (si.network_reactivation(rec, events=e) for e in (None, "ripples"))
    assert min(each.table.p_cofiring[0] for each in (per_second, per_event)) > 0.05
    assert per_second.per_second.low[0] > per_second.per_second.before[0] > 0
    assert per_event.interval[0] < 0 < per_event.interval[1]
    counts = [len(rec.epochs["ripples"].within(rec.epochs[rest])) for rest in ("pre", "post")]
    rates = per_event.event_rates
    assert rates.n_events.tolist() == counts
    assert 4 < rates.ratio_low["post"] < counts[1] / counts[0] < rates.ratio_high["post"] < 12
    assert f"{counts[1] / counts[0]:.2f} times as often" in str(per_event)
    assert per_second.event_rates.ratio_low["post"] > 1.5
    assert "event rates" in codes(per_second)


def test_bursts_that_are_mere_background_before_the_task_do_not_pass_for_less_replay():
    awake = {"gain": 1.5, "down_share": 0, "ripple_rate": 0.15, "ripple_gain": 0.7}
    asleep = {"gain": 0.8, "ripple_rate": 0.6, "ripple_gain": 1.2}
    rec = hippocampus({"pre": 0.4, "post": 0.4}, awake, asleep, old_replay=0)
    net = si.network_reactivation(rec, events="bursts")
    assert net.verdict == "not detected"
    assert net.event_rates.strength["post"] > 5
    assert "times as strong" in str(net)
    assert "overstated" in codes(net)


def test_strength_is_the_square_of_the_true_drive_and_not_of_a_lucky_count():
    rng, starts = np.random.default_rng(0), np.arange(20_000) / 10
    is_driven = rng.random(len(starts)) < 0.05
    joins = rng.random((400, len(starts))) < np.where(is_driven, 25, 5) / 400
    trains, rest = (
        [starts[k] + rng.uniform(0, 0.1, k.sum()) for k in joins],
        si.Intervals((0, 2000)),
    )
    lucky = ~is_driven & (joins.sum(axis=0) >= 10)
    driven, by_chance = (
        event_strength(
            trains, rest, si.Intervals(np.c_[starts[k], starts[k] + 0.1 - 1e-6]), Parameters()
        )
        for k in (is_driven, lucky)
    )
    assert driven == pytest.approx(20**2, rel=0.3)
    assert by_chance < 0.1 * driven


def test_ripples_on_another_clock_are_refused(rec):
    with pytest.raises(si.InputError, match="hold no extra firing"):
        si.network_reactivation(rec, events=np.asarray(rec.epochs["ripples"]) + 7.3)


def test_events_that_raise_the_firing_only_slightly_get_a_caution(rec, net):
    rng = np.random.default_rng(0)
    steady = [
        np.sort(np.r_[t, rng.uniform(*rec.span.starts, *rec.span.stops, 10 * len(t))])
        for t in rec.trains
    ]
    diluted = si.network_reactivation(replace(rec, trains=tuple(steady)), events="ripples")
    assert "events" in codes(diluted)
    assert "events" not in codes(net)


def test_firing_between_the_events_does_not_count(rec, net):
    between = rec.epochs["post"] - rec.epochs["ripples"]
    thinned = (np.delete(t, np.flatnonzero(between.contains(t))[::2]) for t in rec.trains)
    again = si.network_reactivation(replace(rec, trains=tuple(thinned)), events="ripples")
    assert again.effect == net.effect


def test_the_events_that_hold_the_pattern_score_highest(rec, net):
    post = net.events[net.events.epoch == "post"]
    neighbours = np.argsort(rec.units.place_field.to_numpy())[12:19].tolist()
    chosen = (post.start + post.stop).to_numpy()[::20] / 2
    planted = with_assembly(rec, neighbours, np.repeat(chosen, 2), np.random.default_rng(0))
    events = si.network_reactivation(planted, events="ripples").events
    scores = events.score[events.epoch == "post"].to_numpy()
    assert np.median(scores[::20]) > np.quantile(np.delete(scores, np.s_[::20]), 0.9)
    assert events.score[events.epoch == "pre"].std(ddof=0) == pytest.approx(1, rel=1e-4)


def test_participation_and_the_scores_around_events(rec, net):
    states = si.binarize(rec, epoch="post", events="ripples").select(net.unit_ids)
    np.testing.assert_allclose(net.participation["post"], states.to_array().mean(axis=0))
    around = net.around_events.pivot(index="lag", columns="epoch", values="mean")
    assert abs(around["post"].idxmax()) <= 0.05
    assert around["post"][0] > 3 * max(around["post"][[-0.5, 0.5]].max(), around["pre"][0])
    np.testing.assert_array_equal(si.plot.around(net).lines[1].get_ydata(), around["post"])
    dots = si.plot.participation(net).lines[0].get_xydata()
    np.testing.assert_allclose(dots, 100 * net.participation[["pre", "post"]])


def test_limits_count_events_and_elapsed_time(rec):
    ripples = np.asarray(rec.epochs["ripples"])
    brief = ripples.mean(axis=1, keepdims=True) + np.array([-0.015, 0.015])
    assert (si.Intervals(brief) & rec.epochs["pre"]).duration < 15
    result = si.detect_replay(rec, events=brief)
    assert (result.reason, result.network.reason) == (None, None)
    few = si.detect_replay(rec, events=ripples[::12])
    assert few.assembly_reason == few.reason
    assert few.reason.endswith("events, and each rest needs 50")
    assert (
        si.network_reactivation(rec, pre=(0, 119 - 1e-3), events=brief).reason.code == "short epoch"
    )


@pytest.mark.parametrize(
    ("events", "message"),
    [([(0, 300), (1400, 1700)], "median event"), ([(5, 5.1)], "within post")],
)
def test_events_that_are_no_ripples_are_refused(rec, events, message):
    with pytest.raises(si.InputError, match=message):
        si.network_reactivation(rec, events=events)


def test_an_assembly_counts_only_if_it_fires_in_the_events(rec):
    rng, ripples, members = np.random.default_rng(0), rec.epochs["ripples"], [1, 3, 9, 20, 34]
    inside = (ripples & rec.epochs["post"]).centres[::4]
    outside = (rec.epochs["post"] - ripples).at_least(0.5).centres[::3]
    for times, expected in ((inside, True), (outside, False)):
        planted = with_assembly(rec, members, times, rng)
        result = si.detect_replay(planted, groups=[members], events="ripples")
        assert bool(result.assemblies) is expected
    assert si.detect_replay(planted, groups=[members]).assemblies


def test_stronger_events_do_not_make_an_old_assembly_cofire_more():
    rec = hippocampus({"pre": 0.8, "post": 0.8}, post={"ripple_gain": 2.5}, old_replay=0)
    neighbours = np.argsort(rec.units.place_field.to_numpy())[12:19].tolist()
    result = si.detect_replay(rec, groups=[neighbours], events="ripples")
    [group] = result.candidates
    assert group.cofiring_post > 1.3 * group.cofiring_pre
    assert group.p_cofiring > 0.5


def test_controls_and_report_keep_the_events(rec, tmp_path, unrendered):
    result = si.detect_replay(rec, events="bursts", rng=0)
    assert result.events == si.find_bursts(rec)
    si.save(result, tmp_path / "result.nc")
    loaded = si.load(tmp_path / "result.nc")
    controls = si.replay_controls(
        rec, loaded, n_repeats=1, bin_widths=[], planted_rates=[0.3], rng=0
    )
    swapped = controls.network.set_index("control").effect["rests swapped"]
    assert swapped == pytest.approx(-result.network.effect, abs=1e-4)
    assert controls.network_sensitivity.found.tolist() == controls.sensitivity.tolist() == [1]
    si.write_report(rec, result, tmp_path / "report.html", controls=controls)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Reactivation around the events" in page
    assert "compared within bursts alone" in page
    per_second = si.detect_replay(rec, rng=0)
    with pytest.raises(si.InputError, match="this very result"):
        si.methods_paragraph(per_second, controls)
    with pytest.raises(si.InputError, match="per burst and per second"):
        si.cohort_test({"rat": [result, per_second]})


def test_r050_per_burst_does_not_hang_on_the_order_or_the_choice_of_units():
    rec, rng = recordings.r050(), np.random.default_rng(0)
    net = si.network_reactivation(rec, events="bursts")
    assert net.detected
    shuffled = [rec.unit_ids[k] for k in rng.permutation(rec.n_units)]
    again, fewer = (
        si.network_reactivation(rec.select(each), events="bursts")
        for each in (shuffled, shuffled[:70])
    )
    assert again.effect == pytest.approx(net.effect, abs=1e-4)
    assert fewer.detected
    assert net.interval[0] < fewer.effect < net.interval[1]
