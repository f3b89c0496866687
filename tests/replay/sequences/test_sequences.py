from dataclasses import replace

import numpy as np
import pandas as pd
import pynapple as nap
import pytest

import spikeising as si
from spikeising.replay.design import ReplayDesign
from spikeising.replay.prepare import Prepared
from spikeising.replay.sequences.analysis import SEQUENCES, _scored
from spikeising.replay.sequences.models import EventModels
from spikeising.replay.sequences.parameters import SequenceParameters
from tests.replay.sequences.simulated import slowed, with_groups
from tests.test_report import Page


def hippocampus(replay, post=None, **cells):
    epochs = {
        "pre": si.SimulatedEpoch(600),
        "task": si.SimulatedEpoch(400, asleep=False),
        "post": si.SimulatedEpoch(600, **post or {}),
    }
    cells = si.PlaceCells(replay, **{"one_way": True, **cells})
    return si.simulate(50, epochs=epochs, place_cells=cells, rng=1)


def verdict(recording, events=None, parameters=None, **epochs):
    design = ReplayDesign.of(**epochs, events=events, event_kind="burst")
    return SEQUENCES.repeat(recording, design, parameters, is_quick=True)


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
        assert wrong < right / 4
    places = simulation.recording.units.place_field[found.order.unit]
    assert np.std(found.order.time.to_numpy() - 8 * places.to_numpy()) < 0.5


def test_the_share_is_about_that_which_was_planted():
    epochs = {"task": si.SimulatedEpoch(300, asleep=False), "post": si.SimulatedEpoch(900)}
    simulation = si.simulate(100, epochs=epochs, place_cells=si.PlaceCells({"post": 0.3}), rng=0)
    found = verdict(simulation.recording, simulation.ripples, pre=None)
    assert 0.12 < found.interval[0] < 0.3 < found.interval[1] < 0.6
    assert found.effect == pytest.approx(0.3, rel=0.3)
    assert found.interval[1] - found.interval[0] > 5 * found.standard_error
    assert "no baseline" in [note.code for note in found.explanation]


def test_paths_have_the_planted_speeds_and_their_own_posteriors(simulation, found):
    paths = found.replays(0.01, epoch="post")
    # A replay covers 60 to 120 cm in 60 to 200 ms, and the animal runs at 25 cm/s.
    assert 450 < paths.speed.median() < 1000
    assert (paths.speed / paths.compression).median() == pytest.approx(25, rel=0.3)
    is_outward = paths.end_x > paths.start_x
    assert (is_outward == (paths.direction == "forward")).mean() > 0.9
    assert set(paths.kind) == {"path"}
    assert paths.distance.isna().all()
    for label, row in paths.head(3).iterrows():
        position = found.posterior(row).position.values[:, 0]
        assert (position[0], position[-1]) == (row.start_x, row.end_x)
        assert found.posterior(label).time[0] == pytest.approx(row.start, abs=0.08)
    with pytest.raises(si.InputError, match="Give one of the"):
        found.posterior(-1)


@pytest.mark.parametrize("motion", ["varying", "jumping"])
def test_replay_that_the_model_does_not_assume_is_found_without_a_position(motion):
    recording = replace(hippocampus({"post": 0.6}, motion=motion).recording, tracking=None)
    assert verdict(recording, pre=None).detected


def test_awake_replay_is_found_in_the_pauses_with_its_distance_from_the_animal():
    epochs = {"task": si.SimulatedEpoch(900, asleep=False, still_share=0.6)}
    simulation = si.simulate(60, epochs=epochs, place_cells=si.PlaceCells({"task": 0.5}), rng=0)
    assert simulation.recording.running().contains(simulation.ripples.centres).mean() < 0.05
    scored = simulation.recording.with_epochs({"NREM": (880, 900)})
    found = si.detect_sequences(scored, None, "task & running", "task & still", rng=0)
    assert found.detected
    assert "order" not in [each.check for each in found.cautions]
    np.testing.assert_allclose(found.events.distance, found.events.start_x, atol=1)
    assert (found.undirected, set(found.events.direction)) == (("task",), {"unknown"})


def test_events_are_selected_by_their_cells(simulation, found):
    for wanted, column, least in (
        ("min_cells", "n_units", 9),
        ("min_participation", "participation", 0.4),
    ):
        chosen = si.detect_sequences(simulation.recording, **{wanted: least}, rng=0)
        assert len(chosen.events) == (found.events[column] >= least).sum() > 20


def test_groups_in_turn_beat_their_shuffles_but_are_no_replay():
    simulation = hippocampus({})
    rec = simulation.recording.with_epochs({"ripples": simulation.ripples})
    rec = with_groups(rec, 2, 1.0, np.random.default_rng(0))
    found = si.detect_sequences(rec, None, events="ripples", rng=0)
    assert found.rests.p_shuffles[0] < 0.001
    assert found.verdict == "not detected"
    assert "groups" in [note.code for note in found.explanation]
    unleaked = verdict(rec, simulation.ripples, SequenceParameters(group_leak=0), pre=None)
    assert found.effect < unleaked.effect


def test_an_event_that_stays_at_one_place_is_classed_so():
    simulation, rng = hippocampus({}), np.random.default_rng(0)
    rec, ripples = simulation.recording, np.asarray(simulation.ripples)[-40:]
    centres, trains = rng.uniform(0.1, 0.9, len(ripples)), []
    for train, place in zip(rec.trains, rec.units.place_field, strict=True):
        own = ripples[np.abs(place - centres) < 0.09]
        trains.append(
            np.sort(np.r_[(si.Intervals(rec.span) - ripples).select(train), rng.uniform(*own.T)])
        )
    found = si.detect_sequences(replace(rec, trains=tuple(trains)), None, events=simulation.ripples)
    is_planted = found.events.start >= ripples[0, 0]
    assert (found.events.kind[is_planted] == "place").mean() > 0.5
    assert (found.events.kind[~is_planted] == "place").mean() < 0.02


def test_a_pattern_that_recurs_widens_the_error():
    simulation = hippocampus({})
    rec, rng = simulation.recording, np.random.default_rng(0)
    delays, starts = rng.uniform(0, 0.12, (2, rec.n_units)), simulation.ripples.starts
    is_member = rng.random((2, rec.n_units)) < 0.4
    trains = [
        np.sort(
            np.concatenate(
                [train, *(starts[j::2] + delays[j, k] for j in (0, 1) if is_member[j, k])]
            )
        )
        for k, train in enumerate(rec.trains)
    ]
    design = ReplayDesign.of(None, events=simulation.ripples, event_kind="event")
    data = Prepared(replace(rec, trains=tuple(trains)), design)
    [scored] = _scored(data, EventModels(si.learn_map(rec), SequenceParameters())).values()
    order = scored.order
    of_blocks = order.mean(order._beyond_groups).standard_error
    assert order.beyond_groups.standard_error > 1.3 * of_blocks


def test_the_controls_find_nothing(simulation, found):
    controls = si.replay_controls(simulation.recording, found, n_repeats=1, rng=0)
    runs = controls.runs["sequences"]
    assert set(runs.control) == {
        "rests swapped",
        "one rest split",
        "halves of pre",
        "task relabelled",
    }
    assert set(runs.verdict) == {"not detected"}
    assert runs.effect[0] == pytest.approx(-found.effect)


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


def test_fixed_latencies_are_subtracted():
    simulation = hippocampus({}, latency_sd=0.04)
    padded = si.Intervals(np.asarray(simulation.ripples) + np.array([-0.1, 0.1]))
    found = si.detect_sequences(simulation.recording, None, events=padded, rng=0)
    assert found.verdict == "not detected"
    assert pd.Series(found.event_times).groupby(found.event_cells).mean().std() < 0.015


def test_many_replays_of_the_whole_track_in_one_direction_are_no_latencies():
    simulation, rng = hippocampus({}), np.random.default_rng(0)
    rec, ripples = simulation.recording, np.asarray(simulation.ripples)
    start, stop = ripples[rng.random(len(ripples)) < 0.7].T
    trains = []
    for train, place in zip(rec.trains, rec.units.place_field, strict=True):
        added = rng.normal(start + np.nan_to_num(place) * (stop - start), 0.008)
        trains.append(np.sort(np.r_[train, added[rng.random(len(added)) < 0.4 * (place >= 0)]]))
    rec = replace(rec, trains=tuple(trains))
    kept = verdict(rec, simulation.ripples, pre=None)
    erased = verdict(rec, simulation.ripples, SequenceParameters(latency_level=0), pre=None)
    assert kept.detected
    assert kept.effect > 3 * erased.effect


@pytest.mark.parametrize("change", ["stronger", "longer"])
def test_stronger_or_longer_events_do_not_make_old_replay_new(change):
    post = {"ripple_gain": 2.5} if change == "stronger" else {}
    simulation = hippocampus({"pre": 0.7, "post": 0.7}, post)
    rec = simulation.recording.with_epochs({"ripples": simulation.ripples})
    if change == "longer":
        rec = slowed(slowed(rec, "post", 1.2), "pre", 0.6)
    found = verdict(rec, rec.epochs["ripples"])
    assert found.table.order_post[0] > 1.4 * found.table.order_pre[0]
    assert "beyond_size" in found.failed_guards
    assert found.verdict == "not detected"


def test_the_guards_count_in_the_verdict(found):
    assert [*found.guards] == ["beyond_size", "order", "shuffles"]
    assert found.p_value == found.table.p_effect[0]
    assert replace(found, guards={"order": 1.8, "shuffles": 1.8}).failed_guards == ("order",)
    assert found.two_sided_guards == ("beyond_size", "order")
    assert found.words.unguarded in replace(found, p_value=0.3).headline


def test_what_cannot_be_tested_says_why(simulation, sample):
    assert si.detect_sequences(sample).reason.code == "no map"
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


def test_the_gallery_shows_a_real_run_and_the_best_events(simulation, found):
    rec = simulation.recording
    run, best, *_ = si.plot.sequences(rec, found, n_events=3)
    times = si.plot.numbers(run)["time (s)"]
    assert rec.running().contains(times).all()
    assert np.ptp(rec.tracking.at(times.to_numpy())) > 120
    post = found.replays(epoch="post")
    event = post[post.p_value == post.p_value.min()].nlargest(1, "score").iloc[0]
    assert f"Event {event.name}" in best.get_title()
    assert event.direction in best.get_title()


def test_an_event_is_drawn_with_its_spikes_in_the_order_of_the_fields(simulation, found):
    rec, event = simulation.recording, found.replays(0.002, direction="forward").iloc[0]
    spikes, posterior = si.plot.replay_event(rec, found, event)
    times, rows = np.mean(spikes.collections[0].get_segments(), axis=1).T
    for row, unit in enumerate(found.order.sort_values(["place", "unit"]).unit):
        expected = si.Intervals((event.start, event.stop)).select(rec.spike_times(unit))
        np.testing.assert_allclose(times[rows.round() == row], 1000 * (expected - event.start))
    own = found.posterior(event).posterior.groupby("place").sum().transpose("place", "time")
    np.testing.assert_allclose(posterior.images[0].get_array(), own, atol=1e-6)
    alone = si.plot.replay_event(rec, found, event, movement=False)[1]
    assert alone.images[0].get_array().shape[1] == int((event.stop - event.start) / 0.02)


def test_the_shares_places_and_fields_are_drawn(found):
    drawn = si.plot.numbers(si.plot.replay_share(found))
    np.testing.assert_allclose(drawn[["share (%)", "low (%)"]], 100 * found.rests[["share", "low"]])
    places = si.plot.numbers(si.plot.replay_places(found))
    assert places["share (%)"].sum() == pytest.approx(100, abs=0.01)
    peaks = si.plot.place_fields(found).images[0].get_array().argmax(axis=1)
    assert peaks.tolist() == sorted(found.order.place)


def test_the_posteriors_of_all_events_are_those_of_each_one(found):
    every = found.posteriors_by_place()
    assert len(every) == len(found.events)
    for label in found.events.index[:: len(every) // 10]:
        (first_time, posterior), alone = every[label], found.posterior(label)
        assert found.events.start[label] + first_time == pytest.approx(alone.time[0].item())
        expected = alone.posterior.groupby("place").sum().transpose("time", "place")
        np.testing.assert_allclose(posterior, expected, atol=1e-5)


def test_the_report_the_methods_and_the_file(simulation, found, tmp_path, unrendered):
    si.save(found, tmp_path / "sequences.nc")
    loaded = si.load(tmp_path / "sequences.nc")
    pd.testing.assert_frame_equal(loaded.events, found.events)
    assert str(loaded) == str(found)
    assert loaded.posterior(5).identical(found.posterior(5))
    assert loaded.design.later == found.design.later
    result = si.detect_replay(simulation.recording, method="mean_field", rng=0)
    si.write_report(simulation.recording, result, tmp_path / "report.html", controls=0)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert found.headline in Page(page).text
    assert "Browse the events" in page
    assert page.count("To detect population bursts") == 1
    assert f"(n = {len(found.order)})" in si.methods_paragraph(found)
    assert "Biometrika" in si.methods_paragraph(found)
