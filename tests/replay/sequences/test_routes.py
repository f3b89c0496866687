"""Several tasks as the routes of one map."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import spikeising as si
from tests.replay.sequences.simulated import with_fields_exchanged, with_stem_alone

ROUTES = {"pre": None, "task": ["left", "right"], "rng": 0}


@cache
def analysed(fork, seed=0):
    epochs = {"task": si.SimulatedEpoch(480, asleep=False), "post": si.SimulatedEpoch(700)}
    cells = si.PlaceCells({"post": 0.6}, one_way=True, fork=fork)
    simulation = si.simulate(110, epochs=epochs, place_cells=cells, rng=seed)
    return simulation, si.detect_sequences(
        simulation.recording, events=simulation.ripples, **ROUTES
    )


def test_each_path_gets_its_route_and_the_stem_gets_none():
    simulation, found = analysed(si.Fork(left_replays=0.95))
    paths = found.replays(0.01)
    paths = paths[paths.route != "shared"]
    assert len(paths) > 15
    assert (simulation.left.contains(paths.time) == (paths.route == "left")).mean() > 0.85
    paths = found.replays(0.01)
    on_stem = paths[(paths[["start_y", "end_y"]] < 70).all(axis=1)]
    assert len(on_stem) > 5
    assert (on_stem.route == "shared").mean() > 0.9
    [bias] = found.routes.itertuples()
    assert (bias.a, bias.b) == ("left", "right")
    assert 0 < bias.low < bias.bias < 0.6
    assert bias.n_a > 3 * bias.n_b
    assert found.table.effect[0] > found.table.effect[1]


def test_more_fields_and_runs_on_one_arm_are_no_bias():
    found = analysed(si.Fork(left_fields=0.75, left_runs=0.75))[1]
    [bias] = found.routes.itertuples()
    assert bias.n_a > 2 * bias.n_b
    assert bias.p_value > 0.05


def test_replay_of_the_stem_alone_is_no_bias():
    simulation = analysed(si.Fork(left_replays=0.95))[0]
    rec = with_stem_alone(simulation.recording, simulation.ripples, np.random.default_rng(0))
    found = si.detect_sequences(rec, events=simulation.ripples, **ROUTES)
    [bias] = found.routes.itertuples()
    assert found.detected
    assert bias.p_value > 0.05
    assert max(abs(bias.share_a), abs(bias.share_b)) < found.effect / 2


def test_each_track_of_a_remapped_pair_has_its_own_verdict_and_order():
    epochs = {"task": si.SimulatedEpoch(640, asleep=False), "post": si.SimulatedEpoch(600)}
    cells = si.PlaceCells({"post": 0.5}, one_way=True)
    rec = si.simulate(60, epochs=epochs, place_cells=cells, rng=0).recording
    rec = with_fields_exchanged(rec, (320, 640), np.random.default_rng(0))
    found = si.detect_sequences(rec, None, {"this": (0, 320), "other": (320, 640)}, rng=0)
    assert found.table.verdict.tolist() == ["replay in order", "not detected"]
    assert found.routes.low[0] > 0
    order = found.order[found.order.task == "this"]
    places = rec.units.place_field[order.unit].to_numpy()
    assert order.place.corr(pd.Series(places, order.index)) > 0.95
    assert len(order) > 0.9 * rec.units.place_field.count()


def test_two_tasks_on_one_route_have_no_bias_and_a_brief_task_is_left_out():
    simulation = analysed(si.Fork(left_replays=0.95))[0]
    tasks = {"early": "left & 0:220", "late": "left & 220:440", "brief": (460, 475)}
    found = si.detect_sequences(simulation.recording, None, tasks, rng=0)
    assert found.detected
    assert found.routes.empty
    assert "no arm" in [note.code for note in found.notes]
    assert found.table.verdict.tolist() == ["replay in order"] * 2 + ["untestable"]
    with pytest.raises(si.InputError, match="No recording has routes"):
        si.cohort_test({"rat": found}, by="route")


def test_a_cohort_compares_the_routes_within_its_recordings():
    results = {f"rat {k}": analysed(si.Fork(left_replays=0.95), k)[1] for k in range(3)}
    cohort = si.cohort_test(results, by="route")
    [difference] = cohort.differences.itertuples()
    biases = [each.routes.bias[0] for each in results.values()]
    assert (difference.a, difference.b, difference.design) == ("left", "right", "within animals")
    assert difference.difference == pytest.approx(-np.mean(biases))
    assert "each route was a condition" in si.methods_paragraph(cohort)
    assert "average over" not in str(si.cohort_test(results))
