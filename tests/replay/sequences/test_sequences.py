from dataclasses import replace

import numpy as np
import pandas as pd
import pynapple as nap
import pytest
from scipy import stats

import spikeising as si
from spikeising.replay.controls.altered import relabelled
from spikeising.replay.design import ReplayDesign
from spikeising.replay.sequences.analysis import SEQUENCES
from tests.replay.sequences.simulated import slowed, with_groups


def hippocampus(replay, post=None, **cells):
    epochs = {
        "pre": si.SimulatedEpoch(600),
        "task": si.SimulatedEpoch(400, asleep=False),
        "post": si.SimulatedEpoch(600, **post or {}),
    }
    cells = si.PlaceCells(replay, **{"one_way": True, **cells})
    return si.simulate(50, epochs=epochs, place_cells=cells, rng=1)


def verdict(recording, events=None, **epochs):
    design = ReplayDesign.of(**epochs, events=events, event_kind="burst")
    return SEQUENCES.repeat(recording, design, is_quick=True)


@pytest.fixture(scope="module")
def simulation():
    return hippocampus({"post": 0.4}, forward=0.75)


@pytest.fixture(scope="module")
def found(simulation):
    return si.detect_sequences(simulation.recording, rng=0)


def test_replay_is_found_with_its_events_and_their_directions(simulation, found):
    assert found.detected
    assert found.headline.startswith("The task is replayed in order")
    pre, post = found.rests.itertuples()
    assert post.forward > 2 * post.reverse > pre.forward + pre.reverse
    assert max(pre.forward + pre.reverse, pre.relabelled, post.relabelled) < 0.09
    for direction, other in (("forward", "reverse"), ("reverse", "forward")):
        times = found.intervals(0.01, epoch="post", direction=direction).centres
        right, wrong = (
            getattr(simulation, each).contains(times).mean() for each in (direction, other)
        )
        assert right > 0.6
        assert wrong < 0.1
    places = simulation.recording.units.place_field[found.order.unit]
    assert np.std(found.order.time.to_numpy() - 8 * places.to_numpy()) < 0.15


def test_the_verdict_hangs_on_no_seed_or_order_of_units_and_turns_with_the_rests(simulation, found):
    rec = simulation.recording
    assert verdict(rec.select(rec.unit_ids[::-1])).effect == pytest.approx(found.effect, rel=1e-5)
    swapped = verdict(rec, pre="post", post="pre")
    assert (swapped.effect, swapped.detected) == (pytest.approx(-found.effect), False)


def test_cells_that_fire_together_are_reactivation_and_no_sequence():
    simulation = hippocampus({"post": 0.6}, ordered=False)
    rec = simulation.recording.with_epochs({"ripples": simulation.ripples})
    rec = with_groups(rec, 1, 0.5, np.random.default_rng(0))
    assert si.network_reactivation(rec).detected
    assert verdict(rec).verdict == "not detected"


def test_cells_that_lead_every_event_after_the_task_are_no_sequence():
    simulation = hippocampus({})
    rec = simulation.recording
    delays = np.nan_to_num(rec.units.place_field - 0.5) / 3
    trains = [np.sort(t + d * (t > 1001)) for t, d in zip(rec.trains, delays, strict=True)]
    padded = si.Intervals(np.asarray(simulation.ripples) + np.array([-0.1, 0.1]))
    found = si.detect_sequences(replace(rec, trains=tuple(trains)), events=padded, rng=0)
    assert found.verdict == "not detected"
    assert found.rests.forward[1] < 0.08


def test_stronger_events_do_not_make_old_replay_new():
    simulation = hippocampus({"pre": 0.6, "post": 0.6}, {"ripple_gain": 2.5})
    found = verdict(simulation.recording, simulation.ripples)
    assert found.interval[0] > 0
    assert found.verdict == "not detected"
    assert found.words.unguarded in found.headline


def test_longer_events_do_not_make_old_replay_new():
    simulation = hippocampus({"pre": 0.7, "post": 0.7})
    rec = simulation.recording.with_epochs({"ripples": simulation.ripples})
    rec = slowed(slowed(rec, "post", 1.2), "pre", 0.6)
    found = verdict(rec, rec.epochs["ripples"])
    assert found.interval[0] > 0
    assert found.verdict == "not detected"


def test_both_guards_are_two_sided_and_count_in_the_verdict(found):
    assert found.two_sided_guards == ("beyond_size", "order")
    assert found.table.p_order[0] == pytest.approx(2 * stats.norm.sf(found.guards["order"]))
    assert found.p_value == found.table.p_effect[0]
    assert replace(found, guards={"order": 1.8}).failed_guards == ("order",)


def test_each_task_has_its_own_order(simulation):
    rec, rng = simulation.recording, np.random.default_rng(0)
    other = relabelled(rec, si.Intervals((800, 1000)), rng.permutation(rec.n_units))
    tasks = {"this": (600, 800), "other": (800, 1000)}
    found = verdict(other, task=tasks)
    assert found.table.verdict.tolist() == ["replay in order", "not detected"]
    assert found.effect == pytest.approx(found.table.effect.mean())


def test_a_task_that_cannot_be_tested_keeps_its_row_and_the_headline_names_the_other(simulation):
    found = verdict(simulation.recording, task={"brief": (600, 620), "long": (620, 1000)})
    assert found.table.verdict.tolist() == ["untestable", "replay in order"]
    assert "for long in post, which alone could be tested" in found.headline
    assert "brief could not be tested" in si.methods_paragraph(found)


def test_what_cannot_be_tested_says_why(simulation, sample):
    assert si.detect_sequences(sample).reason.code == "few ordered units"
    assert verdict(simulation.recording, pre=(0, 100)).reason.code == "short epoch"
    assert verdict(simulation.recording, pre=(0, 125)).reason.code == "few events"


def test_events_become_neo_and_pynapple_intervals(found):
    chosen = found.events[(found.events.p_value <= 0.05) & (found.events.epoch == "post")]
    epoch = found.to_neo(epoch="post")
    assert epoch.labels.tolist() == chosen.direction.tolist()
    np.testing.assert_allclose(si.Intervals(epoch), chosen[["start", "stop"]])
    np.testing.assert_allclose(
        nap.IntervalSet(np.asarray(found.intervals(epoch="post"))).end, chosen.stop
    )
    with pytest.raises(si.InputError, match="no direction 'back'"):
        found.intervals(direction="back")
    with pytest.raises(si.InputError, match="from 0 to 1"):
        found.replays(5)


def test_the_rasters_show_the_task_and_the_best_events_in_order(simulation, found):
    task, best, *_ = si.plot.sequences(simulation.recording, found, n_events=3)

    def rows(ax):
        times, heights = np.mean(ax.collections[0].get_segments(), axis=1).T
        return [times[heights.round() == k] for k in range(len(found.order))]

    times = pd.Series([np.median(each) if len(each) else np.nan for each in rows(task)])
    errors = times - found.order.time.to_numpy()
    assert np.median(np.abs(errors - errors.median())) < 0.3
    post = found.replays(epoch="post")
    event = post[post.p_value == post.p_value.min()].nlargest(1, "score").iloc[0]
    assert event.direction in best.get_title()
    for unit, row in zip(found.order.unit, rows(best), strict=True):
        delays = simulation.recording.spike_times(unit) - event.start
        expected = delays[(delays >= 0) & (delays < event.stop - event.start)]
        np.testing.assert_allclose(row, 1000 * expected)


def test_the_report_the_methods_and_the_file(simulation, found, tmp_path, unrendered):
    si.save(found, tmp_path / "sequences.nc")
    loaded = si.load(tmp_path / "sequences.nc")
    pd.testing.assert_frame_equal(loaded.events, found.events)
    assert str(loaded) == str(found)
    result = si.detect_replay(simulation.recording, method="mean_field", rng=0)
    si.write_report(simulation.recording, result, tmp_path / "report.html", controls=0)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert found.headline in page
    assert "The best events for task" in page
    assert page.count("We found population bursts") == 1
    assert f"(n = {len(found.order)})" in si.methods_paragraph(found)
    assert "Biometrika" in si.methods_paragraph(found)
