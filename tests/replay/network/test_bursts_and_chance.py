"""The default verdict allows for more bursts, and needs no rest before the task."""

import numpy as np
import pandas as pd
import pytest

import spikeising as si
from benchmarks import scenarios
from spikeising.replay.assemblies.bursts import BurstAllowance
from spikeising.replay.assemblies.group_couplings import GroupCouplings
from spikeising.replay.burst_balance import BurstBalance
from spikeising.replay.couplings import FittedEpochs
from spikeising.replay.design import ReplayDesign
from spikeising.replay.network.analysis import NETWORK
from spikeising.replay.network.text import WORDS
from spikeising.replay.pieces import Pieces
from spikeising.replay.prepare import Prepared
from spikeising.replay.text import row_result
from spikeising.stats.contrast import Contrast
from tests import recordings
from tests.replay.codes import codes


def hippocampus(replay, pre=None, post=None, seed=0, **cells):
    epochs = {
        "pre": si.SimulatedEpoch(900, **pre or {}),
        "task": si.SimulatedEpoch(400, asleep=False),
        "post": si.SimulatedEpoch(900, **post or {}),
    }
    place_cells = si.PlaceCells(replay, **cells)
    return si.simulate(50, epochs=epochs, place_cells=place_cells, rng=seed).recording


@pytest.fixture(scope="module")
def multiplied():
    return hippocampus(
        {"pre": 0.6, "post": 0.6}, {"ripple_rate": 0.15}, {"ripple_rate": 1.2}, old_replay=0
    )


def with_parameters(recording, **changes):
    return NETWORK.run(Prepared(recording, ReplayDesign.of()), NETWORK.parameters.varied(**changes))


def test_more_ripples_of_an_old_pattern_are_described_but_are_no_reactivation(multiplied):
    found = si.network_reactivation(multiplied)
    assert (found.detected, found.are_bursts_balanced) == (False, True)
    assert found.per_second.after[0] > 3 * found.per_second.before[0] > 0
    unbalanced = with_parameters(multiplied, min_bursts=10**6)
    assert unbalanced.detected
    assert ("more per second" in codes(unbalanced), "per second" in unbalanced.headline) == (
        True,
        True,
    )


def test_bursts_make_up_the_same_fraction_of_each_rests_bins(multiplied):
    data = Prepared(multiplied, ReplayDesign.of())
    fits = FittedEpochs(data, data.rests, NETWORK.parameters)
    for rest in data.rests:
        pieces = fits._pieces[rest]
        piece = pieces.patterns(multiplied, 0.025, [0])
        repeats = np.concatenate([piece(k).counts for k in range(len(pieces.starts))])
        in_bursts = pieces.bursts.contains(rest.states.bin_times + 0.0125)
        assert np.average(in_bursts, weights=repeats) == pytest.approx(0.2, abs=0.005)


def test_pieces_hold_every_bin_once_on_each_grid_and_skip_gaps(sample):
    time = si.Intervals([(0, 100), (200, 250)])
    pieces = Pieces.of_time(time, 50)
    np.testing.assert_allclose(pieces.starts, [0, 50, 200])
    last = pieces.patterns(sample, 0.05, (0, 0.5))(2).states(sample.unit_ids, 0.05).to_array()
    grids = (si.binarize(sample, 0.05, si.Intervals((start, 250))) for start in (200, 200.025))
    np.testing.assert_array_equal(last, np.vstack([each.to_array() for each in grids]))


def test_stronger_ripples_of_an_old_pattern_fail_the_guard(monkeypatch):
    grown = hippocampus({"pre": 0.4, "post": 0.4}, post={"ripple_gain": 2}, old_replay=0)
    guarded = si.network_reactivation(grown)
    assert (
        guarded.guards["cofiring"] < with_parameters(grown, strength_exponent=1).guards["cofiring"]
    )
    monkeypatch.setattr(BurstBalance, "allowance", lambda *_: 1.0)
    assert guarded.guards["cofiring"] < min(
        0, si.network_reactivation(grown).guards["cofiring"] - 2
    )


def test_an_old_pattern_is_no_assembly_when_waking_turns_to_sleep(monkeypatch):
    [name] = (each for each in scenarios.GROWN if "only this track" in each and "waking" in each)
    recording = scenarios.simulate(name, 1)[0]
    assert not si.detect_replay(recording, rng=0).assemblies
    certain_rise = Contrast(0.0, {}), Contrast.of_p_value(1e-9, "rise")
    monkeypatch.setattr(GroupCouplings, "cofiring", lambda *_: certain_rise)
    assert si.detect_replay(recording, rng=0).assemblies


def test_stronger_bursts_do_not_hide_an_assembly_that_fires_apart_from_them(monkeypatch):
    recording = scenarios.simulate("new assembly at 0.2 Hz; post is more excitable", 2)[0]
    assert si.detect_replay(recording, rng=0).assemblies
    monkeypatch.setattr(BurstAllowance, "_fires_in_bursts", lambda *_: True)
    assert not si.detect_replay(recording, rng=0).assemblies


def test_new_replay_is_found_although_the_ripples_multiply():
    found = si.network_reactivation(
        hippocampus({"post": 0.4}, {"ripple_rate": 0.25}, {"ripple_rate": 0.75})
    )
    assert "beyond bursts" in codes(found)


def test_the_amount_per_second_is_half_if_an_assembly_fires_half_as_often_as_in_the_task():
    rng = np.random.default_rng(0)
    events = np.r_[rng.uniform(600, 1200, 600), rng.uniform(1200, 1800, 300)]
    trains = [
        np.sort(np.r_[rng.uniform(0, 1800, 1800), events[: 900 * (k < 4)]]) for k in range(40)
    ]
    epochs = {"pre": (0, 600), "task": (600, 1200), "post": (1200, 1800)}
    jittered = [np.sort(train + rng.normal(0, 0.002, len(train))) for train in trains]
    recording = si.Recording.from_spike_times(jittered, time_unit="s", epochs=epochs)
    row = si.network_reactivation(recording).per_second.iloc[0]
    assert (row.before, row.after) == pytest.approx((0, 0.5), abs=0.1)


def test_without_a_rest_before_the_task_the_pattern_is_tested_against_chance(unrendered, tmp_path):
    recording = hippocampus({"post": 0.4})
    result = si.detect_replay(recording, pre=None, rng=0)
    assert (result.verdict, result.assembly_verdict) == ("presence", "present assembly")
    assert ("relabelling" in codes(result.network), result.detected) == (True, True)
    assert "one electrode" not in codes(result.network)
    assert result.network.similarity == (0, result.effect)
    assert "does not show that the task created" in result.headline
    assert result.network.pair_contributions.contribution.sum() == pytest.approx(result.effect)
    assert not si.network_reactivation(recording, pre=None, post="pre").detected
    controls = si.replay_controls(recording, result, n_repeats=1, planted_rates=[], rng=0)
    assert controls.network[["control", "found"]].values.tolist() == [["task relabelled", False]]
    si.write_report(recording, result, tmp_path / "report.html", controls=controls)
    assert "There was no rest before the task" in (tmp_path / "report.html").read_text(
        encoding="utf-8"
    )
    assert "no baseline" in codes(si.cohort_test({"rat": result}))


def test_a_lasting_pattern_that_overlaps_the_tasks_by_chance_fails_the_relabelling():
    of_task = si.PlantedAssembly({"task": 1}, range(5))
    lasting = si.PlantedAssembly({"post": 2}, [3, 4, 5, 6, 7, 8])
    others = [si.PlantedAssembly({"task": 1}, [4, 5, 9, 10])]
    recording = si.simulate(14, assemblies=[of_task, lasting, *others], rng=0).recording
    found = si.network_reactivation(recording, pre=None)
    assert (found.verdict, found.failed_guards) == ("not detected", ("relabelling",))


def test_the_real_maze_is_present_in_the_rests_though_the_first_needs_one_tetrode():
    recordings.folder("wmaze")
    recording = si.datasets.load("wmaze")
    first, second = (si.network_reactivation(recording, None, f"run{k}", f"rest{k}") for k in "12")
    assert (first.detected, second.detected, "one electrode" in codes(first)) == (True, True, True)


def test_a_finding_says_if_one_unit_gives_most_of_it():
    pair = si.PlantedAssembly({"task": 2, "post": 2}, [3, 7], participation=1)
    epochs = {name: si.SimulatedEpoch(600) for name in ("pre", "task", "post")}
    found = si.network_reactivation(
        si.simulate(20, epochs=epochs, assemblies=[pair], rng=0).recording
    )
    assert (found.detected, "one electrode" in codes(found)) == (True, True)


def test_a_guard_that_fails_only_after_correction_is_named_in_place_of_its_p_value():
    table = pd.DataFrame({"p_effect": [2e-6, 2e-6, 0.04, 0.04], "p_value": [0.08] * 4})
    table = table.assign(effect=0.4, low=0.1, high=0.7, verdict="not detected")
    of_guard, of_effect = (row_result(WORDS, table, k) for k in (0, 2))
    assert ("p = " in of_guard, "corrected p = 0.08" in of_effect) == (False, True)


def test_an_assembly_that_makes_the_bursts_is_not_explained_away_by_them(sample):
    assert si.network_reactivation(sample).guards["cofiring"] > 3
    assert with_parameters(sample, group_made_strength=(np.inf, 1)).guards["cofiring"] < 2
