"""The network test as a user meets it: planted truth, confounds, several epochs and areas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import spikeising as si
from benchmarks import network as benchmark
from benchmarks import scenarios
from spikeising.replay.controls.altered import split_at_random
from tests import recordings
from tests.replay.codes import codes

REST, TASK = si.SimulatedEpoch(600), si.SimulatedEpoch(400, asleep=False)


def place_cells(seed=0, n_units=40, pre=REST, post=REST, **settings):
    epochs = {"pre": pre, "task": TASK, "post": post}
    cells = si.PlaceCells(**{"replay": {"post": 0.5}} | settings)
    return si.simulate(n_units, epochs=epochs, place_cells=cells, rng=seed).recording


@pytest.fixture(scope="module")
def recording():
    return place_cells()


@pytest.fixture(scope="module")
def net(recording):
    return si.network_reactivation(recording, rng=0)


def test_replay_is_found_in_true_order_only(recording, net):
    swapped = si.network_reactivation(recording, pre="post", post="pre")
    assert (net.verdict, swapped.verdict) == ("reactivation", "not detected")
    assert swapped.effect == pytest.approx(-net.effect)
    assert "fall" in codes(swapped)
    assert "beyond bursts" in codes(net)


def test_the_numbers_agree_with_each_other(net):
    row, widths = net.table.iloc[0], net.by_width
    assert widths.bin_width.tolist() == [0.025, 0.05, 0.1]
    assert net.effect == pytest.approx(np.average(widths.effect, weights=[4, 2, 1]))
    assert net.effect == pytest.approx(row.similarity_post - row.similarity_pre)
    assert net.p_value == pytest.approx(max(row.p_effect, row.p_cofiring))
    # There are 20 blocks in each rest and 13 in the task.
    t = (net.interval[1] - net.effect) / row.standard_error
    assert stats.t.ppf(0.975, 50) <= t <= stats.t.ppf(0.975, 12)
    z = net.effect / row.standard_error
    assert 2 * stats.t.sf(z, 50) <= row.p_effect <= 2 * stats.t.sf(z, 12)
    assert net.pair_contributions.contribution.sum() == pytest.approx(net.effect)
    assert net.unit_contributions.sum() == pytest.approx(net.effect)
    means = net.time_course.groupby("epoch", sort=False).reactivation.mean()
    np.testing.assert_allclose(means, net.similarity, atol=1e-3)


def test_the_order_of_the_units_does_not_matter(recording, net):
    other = si.network_reactivation(recording.select(recording.unit_ids[::-1]))
    assert other.interval == pytest.approx(net.interval, abs=1e-5)


def test_place_cells_carry_the_effect(recording, net):
    has_field = recording.units.place_field.notna()
    assert net.unit_contributions[has_field].sum() > 0.85 * net.effect


def test_leaving_out_an_electrode_is_close_to_analysing_without_it(recording):
    wired = recording.select(recording.unit_ids)
    wired.units["electrode"] = np.arange(40) // 8
    bursts = si.find_bursts(wired)  # which would otherwise change with the units
    table = si.network_reactivation(wired, events=bursts).without_electrode
    expected = [
        si.network_reactivation(wired.select(wired.units.electrode != k), events=bursts).effect
        for k in range(5)
    ]
    assert table.electrode.tolist() == [*"01234"]
    np.testing.assert_allclose(table.effect, expected, atol=0.08)
    assert np.corrcoef(table.effect, expected)[0, 1] > 0.7


def test_units_that_the_task_recruits_count_though_silent_before(recording):
    has_field = recording.units.place_field.notna()
    recruited = has_field[has_field].index[::2]
    trains = [
        t[t > 600] if u in recruited else t
        for u, t in zip(recording.unit_ids, recording.trains, strict=True)
    ]
    found = si.network_reactivation(replace(recording, trains=tuple(trains)))
    assert found.detected
    assert found.unit_contributions[recruited].sum() > 0.25 * found.effect


def test_a_verdict_that_needs_units_which_may_have_drifted_in_says_so():
    always = place_cells(replay={"pre": 0.6, "post": 0.6}, old_replay=0.2)
    late = always.units.place_field.dropna().index[::2]
    trains = [t[t > 600] if unit in late else t for unit, t in enumerate(always.trains)]
    found = si.network_reactivation(replace(always, trains=tuple(trains)))
    assert found.depends_on == tuple(late)
    assert "unless some units only drifted" in found.headline


def test_the_data_checks_and_the_analysed_time_come_with_the_result(recording):
    swapped = si.network_reactivation(recording, pre="post", post="pre")
    assert "order" in codes(swapped)
    assert (swapped.epochs["pre"], swapped.source) == (recording.epochs["post"], recording.source)


def test_a_short_later_epoch_costs_only_its_own_row(recording):
    long, short, shorter = ([(1000, 1370)], [(1370, 1495)], [(1500, 1600)])
    alone = si.network_reactivation(recording, post=long)
    found = si.network_reactivation(recording, post={"a": long, "b": short, "c": shorter})
    assert found.table.effect[0] == pytest.approx(alone.effect, rel=0.1)
    assert found.table.verdict[2] == "untestable"
    assert "short epoch" in codes(found)


def test_similarities_that_a_short_pre_shrinks_are_flagged(recording, net):
    weak = si.network_reactivation(place_cells(replay={}, old_replay=0), pre=(0, 125))
    assert "shrunk" in codes(weak)
    assert "shrunk" not in codes(net)


def test_a_unit_without_spikes_in_the_task_is_left_out_with_its_reason(recording):
    first, *others = recording.trains
    trains = (first[~recording.epochs["task"].contains(first)], *others)
    found = si.network_reactivation(replace(recording, trains=trains))
    assert found.excluded == {0: "only 0 spikes in the task"}


def test_a_quieter_background_raises_the_similarity_but_is_no_reactivation():
    always = si.PlantedAssembly({"pre": 0.25, "task": 1, "post": 0.25}, range(6))
    # A second group, which the task lacks, stops firing together.
    fading = si.PlantedAssembly({"pre": 1}, range(6, 12))
    epochs = {"pre": REST, "task": TASK, "post": replace(REST, gain=0.6)}
    recording = si.simulate(30, epochs=epochs, assemblies=[always, fading], rng=0).recording
    found = si.network_reactivation(recording)
    assert found.interval[0] > 0
    assert not found.detected
    assert found.failed_guards == ("cofiring",)
    assert found.words.unguarded in found.headline
    assert "p =" not in found.headline


def test_lost_spikes_rescale_all_coincidences_and_are_no_rise():
    lasting = [si.PlantedAssembly({"pre": 1, "task": task, "post": 1}, 6) for task in (1, 0, 0)]
    epochs = {"pre": replace(REST, lost_share=0.3), "task": TASK, "post": REST}
    recording = si.simulate(30, epochs=epochs, assemblies=lasting, rng=0).recording
    assert si.network_reactivation(recording).table.p_cofiring[0] > 0.05


def test_sorting_errors_that_begin_with_the_task_are_masked(recording):
    null, rng = place_cells(replay={}), np.random.default_rng(0)
    trains = list(null.trains)
    for k in range(0, 40, 2):
        moved = trains[k][(trains[k] > 600) & (rng.random(len(trains[k])) < 0.25)]
        trains[k + 1] = np.sort(np.r_[trains[k + 1], moved + 0.004])
    units = {"electrode": np.arange(40) // 2}
    split = si.Recording.from_spike_times(trains, time_unit="s", epochs=null.epochs, units=units)
    assert si.network_reactivation(split, mask_electrodes=False).detected
    assert not si.network_reactivation(split).detected


def test_confounds_seldom_give_a_verdict():
    """A quick slice of benchmarks/network.py, on a seed of its own."""
    rows = [benchmark.outcome(name, 500, 24, (5, 7)) for name in scenarios.PLACE_NULLS]
    assert sum(row["found"] for row in rows) <= 1
    assert not any(row["untestable"] for row in rows)


@pytest.fixture(scope="module")
def two_tasks():
    """The left task's group is replayed strongly and then weakly, and the right one's never."""
    late = si.SimulatedEpoch(1200)
    epochs = {"pre": REST, "left": TASK, "right": TASK, "early": REST, "late": late}
    planted = [
        si.PlantedAssembly({"left": 1, "early": 1, "late": 0.3}, range(6)),
        si.PlantedAssembly({"right": 1}, range(6, 12)),
        si.PlantedAssembly(dict.fromkeys(("pre", "early", "late"), 0.5), range(12, 18)),
    ]
    recording = si.simulate(30, epochs=epochs, assemblies=planted, rng=0).recording
    return recording, si.network_reactivation(
        recording, task=["left", "right"], post=["early", "late"]
    )


def test_each_task_and_later_epoch_has_a_row(two_tasks):
    _, found = two_tasks
    table = found.table.set_index(["task", "post"])
    assert (table.verdict == "reactivation").tolist() == [True, True, False, False]
    assert found.effect == pytest.approx(table.effect.mean())
    assert table.p_value.min() == pytest.approx(4 * table.p_effect.min())
    differences = found.differences.set_index(["task_a", "post_a", "task_b", "post_b"])
    fading = differences.loc["left", "early", "left", "late"]
    assert fading.difference == pytest.approx(table.effect["left"].diff().iloc[1])
    assert fading.high < 0
    assert fading.p_value < 0.05 < differences.p_value["right", "early", "right", "late"]
    assert "left, in early: reactivation" in str(found)
    assert "Tested separately, 2 of the 4 pairings" in found.headline


def test_differences_are_corrected_for_their_number(two_tasks, monkeypatch):
    recording, found = two_tasks
    monkeypatch.setattr("spikeising.replay.network.pooling.holm", lambda p: p)
    raw = si.network_reactivation(recording, task=["left", "right"], post=["early", "late"])
    table = raw.differences
    assert found.differences.p_value.min() / table.p_value.min() == pytest.approx(6)
    assert ((table.p_value <= 0.05) == (table.low * table.high > 0)).all()


def test_a_rest_is_not_scored_against_a_task_that_follows_it(two_tasks):
    recording, _ = two_tasks
    posts = {"between": (1000, 1200), "early": "early"}
    found = si.network_reactivation(recording, task={"a": "left", "b": (1200, 1400)}, post=posts)
    assert (found.table.verdict == "untestable").tolist() == [False, False, True, False]
    assert "early rest" in codes(found)
    drawn = si.plot.numbers(si.plot.time_course(found, task="b", ax=Figure().subplots()))
    assert drawn["epoch"].nunique() == 2
    assert "few blocks" in codes(found)


def test_epochs_may_be_named_in_a_mapping_or_given_as_bare_intervals(two_tasks):
    recording, _ = two_tasks
    left, right = recording.epochs["left"], recording.epochs["right"]
    named = si.network_reactivation(recording, task={"a": left, "pre": right}, post=[(1400, 2000)])
    listed = si.network_reactivation(recording, task=[left, np.asarray(right)], post="early")
    assert (named.table.task.tolist(), listed.table.task.tolist()) == (
        ["a", "pre (task)"],
        ["task 1", "task 2"],
    )
    assert named.table.effect.tolist() == listed.table.effect.tolist()


@pytest.fixture(scope="module")
def two_areas():
    """One group spans the areas, with PFC 150 ms behind. CA1 has another, which is not replayed."""
    planted = [
        si.PlantedAssembly({"task": 1, "post": 1}, range(8, 16)),
        si.PlantedAssembly({"task": 1}, range(4)),
    ]
    epochs = {"pre": REST, "task": TASK, "post": REST}
    simulated = si.simulate(24, epochs=epochs, assemblies=planted, rng=0).recording
    trains = [train + 0.15 * (k >= 12) for k, train in enumerate(simulated.trains)]
    units = {"Brain area": ["CA1"] * 12 + ["PFC"] * 12}
    return si.Recording.from_spike_times(
        trains, time_unit="s", epochs=simulated.epochs, units=units
    )


def test_only_pairs_between_two_areas_count_and_the_second_may_lag(two_areas):
    def between(*areas, **options):
        return si.network_reactivation(two_areas, between=areas, bin_width="25ms", **options)

    found = between("ca1", "PFC", lag="150ms")
    pairs = found.pair_contributions
    assert len(pairs) == 144
    assert ((pairs.unit_i < 12) & (pairs.unit_j >= 12)).all()
    assert found.detected
    assert "with PFC taken 150 ms later" in str(found)
    drawn = si.plot.patterns(found, axes=Figure().subplots(1, 3))[1].images[0].get_array()
    assert not drawn.mask[:12, 12:].any()
    assert between("PFC", "CA1", lag=-0.15).effect == pytest.approx(found.effect, abs=0.05)
    assert not between("CA1", "PFC").detected
    assert not between("CA1", "PFC", lag="-150ms").detected


def test_within_an_area_is_the_analysis_of_its_units(two_areas):
    alone = si.network_reactivation(two_areas.select(range(12, 24)))
    assert si.network_reactivation(two_areas, within="PFC").interval == alone.interval


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"between": "CA1"}, "two areas"),
        ({"between": ("CA1", "V1")}, "No unit lies in 'V1'. The areas are 'CA1', 'PFC'"),
        ({"between": ("CA1", ["CA1", "PFC"])}, "share units"),
        ({"between": ("CA1", "PFC"), "within": "CA1"}, "not both"),
        ({"between": ("CA1", "PFC"), "lag": 50}, "at most 1 s"),
        ({"lag": 0.05}, "Give between="),
        ({"post": ["post", "post"]}, "overlap"),
        ({"pre": ["pre", "post"]}, "Give one pre"),
        ({"task": []}, "task is empty"),
        ({"bin_width": []}, "at least one"),
    ],
)
def test_bad_requests_name_the_cause(two_areas, arguments, cause):
    with pytest.raises(si.InputError, match=cause):
        si.network_reactivation(two_areas, **arguments)


def independent(seconds=900, n_units=20):
    rng = np.random.default_rng(0)
    trains = [np.sort(rng.uniform(0, seconds, 3 * seconds)) for _ in range(n_units)]
    epochs = {"pre": (0, 300), "task": (300, 600), "post": (600, 900)}
    return si.Recording.from_spike_times(trains, time_unit="s", epochs=epochs)


def on_one_electrode(recording):
    wired = recording.select(recording.unit_ids)
    wired.units["electrode"] = np.arange(wired.n_units) // (wired.n_units - 1)
    return wired


def silent_before(recording):
    trains = (t if k < 5 else t[t > 600] for k, t in enumerate(recording.trains))
    return replace(recording, trains=tuple(trains))


@pytest.mark.parametrize(
    ("change", "arguments", "reason"),
    [
        (lambda rec: rec.select(range(7)), {}, "only 7 of 7 have"),
        (lambda rec: rec, {"pre": (0, 100)}, "pre lasts 100 s"),
        (lambda rec: rec, {"task": (600, 620)}, "task lasts 20 s"),
        (lambda rec: rec, {"bin_width": "5s"}, "too wide"),
        (lambda rec: independent(), {}, "no reliable pattern"),
        (on_one_electrode, {}, "only 39 pairs"),
        (silent_before, {}, "only 5 of its 40 units fire at all in pre"),
    ],
)
def test_without_enough_data_there_is_a_reason_and_no_number(
    recording, change, arguments, reason, tmp_path
):
    si.save(si.network_reactivation(change(recording), **arguments), tmp_path / "net.nc")
    found = si.load(tmp_path / "net.nc")
    assert (found.verdict, found.detected) == ("untestable", False)
    assert reason in str(found)
    assert np.isnan([found.effect, *found.interval, found.p_value, *found.similarity]).all()
    assert found.table.empty
    assert found.unit_contributions.empty
    assert found.pair_contributions.empty
    with pytest.raises(si.InputError, match=reason):
        si.plot.similarity(found)


def test_a_width_that_the_intervals_cannot_hold_is_left_out_and_named(recording):
    starts = np.arange(1400, 1600, 0.15)
    post = si.Intervals(np.c_[starts, starts + 0.125]) | (1000, 1399)
    found = si.network_reactivation(recording, post=post)
    assert found.by_width.bin_width.tolist() == [0.025, 0.05]
    assert "wide bins" in codes(found)


def test_the_decay_of_replay_is_recovered():
    long = si.SimulatedEpoch(1500)
    trend = si.network_reactivation(
        place_cells(1, 60, long, long, replay={"post": 0.7}, decay=300)
    ).trend
    before, after = trend.iloc[0], trend.iloc[1]
    assert after.high < 0 < before.high
    assert after.decay_low < 300 < after.decay_high < 1000
    assert np.isnan(before.decay_time)


def test_steady_replay_has_no_decay_time(net):
    assert net.trend.decay_time.isna().all()


def test_detect_replay_holds_the_same_result_and_leads_with_it(recording, net, tmp_path):
    si.save(si.detect_replay(recording, rng=0), tmp_path / "result.nc")
    result = si.load(tmp_path / "result.nc")
    assert len(result.network.unit_ids) > len(result.unit_ids) or not result.excluded
    pd.testing.assert_frame_equal(result.network.table, net.table)
    assert str(result).startswith(net.headline)
    assert "Network reactivation." in si.methods_paragraph(result).partition("assemblies")[0]
    narrow = si.detect_replay(recording, bin_width=0.025, rng=0)
    assert narrow.network.bin_widths == (0.025,)
    assert narrow.checksum != result.checksum  # so their controls cannot be mixed up


def test_the_figures_show_the_results_numbers(net):
    def drawn(function):
        return function(net, ax=Figure().subplots())

    before, after = drawn(si.plot.similarity).containers
    assert after.lines[0].get_ydata()[0] - before.lines[0].get_ydata()[0] == pytest.approx(
        net.effect
    )
    lines = {line.get_label(): line for line in drawn(si.plot.rest_against_task).lines}
    assert lines["post"].get_ydata()[-1] > 2 * abs(lines["pre"].get_ydata()[-1])
    post = net.time_course[net.time_course.epoch == "post"]
    np.testing.assert_allclose(drawn(si.plot.time_course).lines[2].get_ydata(), post.smoothed)


def test_matrices_are_ordered_so_that_the_tasks_pattern_shows(net):
    panels = si.plot.patterns(net, axes=Figure().subplots(1, 3))
    beside_diagonal = [np.diag(ax.images[0].get_array(), 1).mean() for ax in panels]
    unordered = np.diag(net.couplings.coupling.sel(epoch="task"), 1).mean()
    assert beside_diagonal[1] > 5 * abs(unordered)
    assert beside_diagonal[2] > 2 * beside_diagonal[0]


def test_a_time_course_has_a_gap_between_bouts_and_names_any_epoch(recording):
    found = si.network_reactivation(recording, post={"_sleep": [(1000, 1200), (1400, 1600)]})
    ax = si.plot.time_course(found, ax=Figure().subplots())
    assert max(np.diff(line.get_xdata()).max() for line in ax.lines[:-1]) < 1
    assert [text.get_text().strip() for text in ax.get_legend().texts] == ["pre", "_sleep", "task"]


def test_several_rows_are_drawn(two_tasks):
    _, found = two_tasks
    assert len(si.plot.similarity(found, ax=Figure().subplots()).get_xticks()) == 4
    assert len(si.plot.patterns(found, task="right", axes=Figure().subplots(1, 4))) == 4
    with pytest.raises(si.InputError, match="'left', 'right'"):
        si.plot.time_course(found, task="up")


@pytest.mark.filterwarnings("ignore:.*pauses of the recording")
@pytest.mark.parametrize("name", ["r050", "r042_good", "pfc"])
def test_real_recordings_show_it_in_true_order_wherever_the_bins_start(name):
    recording = getattr(recordings, name)()
    found = si.network_reactivation(recording)
    moved = {
        role: si.Intervals(np.asarray(each) + 0.007) for role, each in recording.epochs.items()
    }
    assert found.detected
    assert si.network_reactivation(recording, **moved).effect == pytest.approx(
        found.effect, abs=found.table.standard_error[0] / 2
    )
    first, second = split_at_random(recording.epochs["post"], np.random.default_rng(0))
    assert not si.network_reactivation(recording, first, "task", second).detected
