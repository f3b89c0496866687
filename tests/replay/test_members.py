"""What a result says of each member, and groups that the user names."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import spikeising as si
from tests.replay.test_candidates import EPOCHS

MEMBERS = (2, 5, 11, 14, 17)


def test_members_come_with_their_rates_labels_and_parts_of_the_rise(sample):
    recording = sample.select(sample.unit_ids)
    recording.units["quality"] = ["mua" if unit == 5 else "good" for unit in range(20)]
    result = si.detect_replay(recording, rng=0)
    members, best = result.members.loc[1].set_index("unit"), result.assemblies[0]
    assert tuple(members.index) == MEMBERS
    assert members.quality.tolist() == ["good", "mua", "good", "good", "good"]
    assert members.rate_post[5] == pytest.approx(np.sum(sample.trains[5] >= 600) / 300)
    assert members.contribution.sum() == pytest.approx(best.cofiring_post - best.cofiring_pre)
    assert (members[["weight", "stability"]] == 1).all(axis=None)


def test_a_task_of_many_hours_adds_no_members():
    epochs = {role: si.SimulatedEpoch(1800, asleep=True) for role in ("pre", "task", "post")}
    simulation = si.simulate(40, epochs=epochs | {"task": si.SimulatedEpoch(18_000)}, rng=1)
    [found] = (result := si.detect_replay(simulation.recording, rng=0)).assemblies
    assert "those of a task of 3,600 s" in si.methods_paragraph(result)
    assert len(set(found.units) ^ set(simulation.assemblies[0])) <= 1


def test_weight_and_stability_fall_as_a_unit_joins_fewer_events():
    planted = [si.PlantedAssembly({"task": 0.8, "post": 0.8}, range(6), 0.8)]
    recording, rng = (
        si.simulate(20, epochs=EPOCHS, assemblies=planted, rng=0).recording,
        np.random.default_rng(0),
    )
    events = si.activation(recording, range(6), min_units=4).event_times
    chance, rows = rng.random(len(events)), []
    for fraction in np.linspace(0, 0.4, 11):
        trains = list(recording.trains)
        trains[10] = np.sort(np.r_[trains[10], events[chance < fraction] + 0.003])
        result = si.detect_replay(
            replace(recording, trains=tuple(trains)), method="mean_field", rng=0
        )
        members = result.members.loc[1].set_index("unit")[["weight", "stability"]]
        rows.append(members.reindex([10], fill_value=0).loc[10])
    weight, stability = np.transpose(rows)
    assert (weight[0], weight[-1], stability[-1]) == (0, 1, 1)
    assert np.all(np.diff(weight) >= 0)
    is_doubtful = (weight > 0) & (weight < 0.9)
    assert 0.1 <= weight[is_doubtful].min() < 0.9
    assert 0.2 < stability[is_doubtful].min() < 1


@pytest.mark.parametrize("method", ["pseudolikelihood", "bethe"])
def test_a_unit_that_is_silent_before_the_task_can_be_a_member(
    sample, method, tmp_path, unrendered
):
    trains = [t[t >= 300] if unit == 5 else t for unit, t in enumerate(sample.trains)]
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    result = si.detect_replay(recording, method=method, rng=0)
    assert result.assemblies[0].units == MEMBERS
    member = result.members.loc[1].set_index("unit").loc[5]
    assert member.rate_pre == 0 < member.contribution
    pre, others = result.fits["pre"], [unit for unit in range(20) if unit != 5]
    alone = si.fit(pre.states.select(others), pre.method).model.J
    np.testing.assert_allclose(pre.model.J[np.ix_(others, others)], alone)
    assert not pre.model.J[5].any()
    assert np.isfinite(pre.J_error).all()
    si.write_report(recording, result, tmp_path / "report.html", controls=0)
    without = si.explained_variance(recording.select(others)).value
    assert si.classical_measures(recording, result).explained_variance == pytest.approx(without)


def test_named_groups_are_tested_in_place_of_the_tasks(sample):
    result = si.detect_replay(sample, groups=[[0, 1, 3], [11, 2, 5], [2, 5, 11]], rng=0)
    assert [(each.units, each.verdict, each.weight) for each in result.candidates] == [
        ((2, 5, 11), "reactivated assembly", 0.5),
        ((0, 1, 3), "not detected", 0.5),
    ]
    assert "among 2 named groups" in str(result)
    assert "Units 0, 1, 3: not detected" in str(result)
    assert "specified beforehand" in si.methods_paragraph(result)
    assert result.checksum != si.detect_replay(sample, groups=[[2, 5, 11]]).checksum


def test_part_of_an_assembly_has_its_effect_in_each_short_rest(sample):
    later = {"early": si.Intervals([(600, 750)]), "late": si.Intervals([(750, 900)])}
    result = si.detect_replay(sample, groups=[[2, 5, 11]], post=later)
    np.testing.assert_allclose(result.by_epoch.effect, result.candidates[0].effect, rtol=0.2)


def test_a_named_bystander_gets_no_effect_from_an_assembly_beside_it(sample):
    [found] = si.detect_replay(sample, groups=[[0, 1, 3]]).candidates
    assert found.effect_low < 0 < found.effect_high


def test_groups_keep_their_names_and_take_ids_as_they_are_printed(sample):
    trains = {f"rat1-day2-u{unit}": train for unit, train in enumerate(sample.trains)}
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    groups = {"left": ["u4", "u6", "u7"], "right": ["u2", "u5", "rat1-day2-u11"]}
    result = si.detect_replay(recording, groups=groups)
    assert result.table["name"].tolist() == ["right", "left"]
    assert "1. right. Units u2, u5, u11" in str(result)
    assert "Candidate 2" in si.plot.cofiring(result, "left", ax=Figure().subplots()).get_ylabel()


def test_the_controls_of_named_groups_test_named_groups(sample):
    result = si.detect_replay(sample, groups=[[2, 5, 11]], rng=0)
    runs = si.replay_controls(sample, result, n_repeats=1, planted_rates=[1.5], rng=0).table
    runs = runs.drop_duplicates("control").set_index("control")
    assert runs.assemblies["bins moved"] == runs.assemblies["units left out"] == ((2, 5, 11),)
    assert (runs.found["planted"], runs.found["task relabelled"]) == (True, False)


def test_what_could_not_be_tested_of_a_named_group_is_said(sample):
    trains = [t[::100] if unit == 14 else t for unit, t in enumerate(sample.trains)]
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    result = si.detect_replay(recording, groups=[MEMBERS, [2, 5, 11, 17], [0, 1, 14]])
    assert [each.units for each in result.candidates] == [(2, 5, 11, 17)]
    assert "2, 5, 11, 14, 17 was tested without unit 14" in str(result)
    assert "0, 1, 14 was not tested" in str(result)
    assert si.detect_replay(recording, groups=[[0, 1, 14]]).assembly_verdict == "untestable"


def test_an_assembly_that_is_silent_before_the_task_is_untestable_rather_than_unchanged(sample):
    trains = [t[t >= 300] if unit in MEMBERS else t for unit, t in enumerate(sample.trains)]
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    assert si.detect_replay(recording).assembly_reason.code == "no testable group"
    result = si.detect_replay(recording, groups=[MEMBERS, [0, 1, 3]])
    assert result.table.verdict.tolist() == ["not detected", "untestable"]
    assert np.isnan(result.candidates[1].effect)
    assert "Caution: The group of units 2, 5, 11, 14, 17 is untestable" in str(result)
    assert np.isfinite(si.cohort_test({"rat": result}).animals["rat"])


def test_a_group_whose_outsiders_are_all_masked_is_untestable(sample):
    recording = sample.select([2, 0, 1, 3, 4, 6, 7, 8, 5, 11])
    recording.units["electrode"] = [0] * 8 + [1, 2]
    assert "too few units lie outside" in si.detect_replay(recording, groups=[[2, 5, 11]]).headline


def test_naming_one_group_leaves_anothers_effect_alone(sample):
    recording = sample.select([*MEMBERS, 1, 3, 4])
    alone, together = (
        {each.units: each.effect for each in si.detect_replay(recording, groups=groups).candidates}
        for groups in ([[1, 3, 4]], [MEMBERS, [1, 3, 4]])
    )
    assert alone[1, 3, 4] == together[1, 3, 4]


def test_a_short_part_of_post_leaves_the_joined_test_alone(sample):
    parts = {"long": si.Intervals([(600, 870)]), "short": si.Intervals([(898, 900)])}
    result = si.detect_replay(sample, post=parts)
    assert result.candidates == si.detect_replay(sample, post=result.epochs["post"]).candidates
    assert result.by_epoch.verdict.tolist() == ["reactivated assembly", "untestable"]


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ([2, 5, 11], "For one group"),
        (7, "For one group"),
        ([], "is empty"),
        ([[2, 5]], "needs 3 units"),
        ([[2, 5, 99]], "Unknown unit 99"),
    ],
)
def test_bad_groups_name_their_cause(sample, groups, cause):
    with pytest.raises(si.InputError, match=cause):
        si.detect_replay(sample, groups=groups)


@pytest.fixture(scope="module")
def fading():
    epochs = EPOCHS | {"late": si.SimulatedEpoch(600), "nap": si.SimulatedEpoch(100)}
    planted = [si.PlantedAssembly({"task": 0.8, "post": 0.8}, range(5))]
    recording = si.simulate(20, epochs=epochs, assemblies=planted, rng=0).recording
    return recording, si.detect_replay(recording, post=["post", "late", "nap"], groups=[range(5)])


def test_a_group_is_tested_in_each_later_epoch(fading, tmp_path):
    recording, result = fading
    rows = result.by_epoch.loc[1]
    assert rows.verdict.tolist() == ["reactivated assembly", "not detected", "untestable"]
    alone = si.detect_replay(recording, groups=[range(5)]).candidates[0]
    assert rows.effect.iloc[0] == pytest.approx(alone.effect, rel=0.01)
    assert rows.p_value.iloc[0] >= 2 * alone.p_change
    assert result.epochs["post"] == si.Intervals([(1200, 2500)])
    assert "in late, not detected" in str(result)
    si.save(result, tmp_path / "result.nc")
    assert str(si.load(tmp_path / "result.nc")) == str(result)
    with pytest.raises(si.InputError, match="overlap"):
        si.detect_replay(recording, post=["post", si.Intervals([(1500, 2000)])])


def test_the_time_course_follows_a_group_through_the_rests(fading):
    _, result = fading
    course = result.time_course.loc[1]
    means = course.groupby("epoch", sort=False).cofiring.mean()
    np.testing.assert_allclose(means[1:], result.by_epoch.cofiring_post.dropna(), atol=1e-3)
    assert means["post"] > 5 * max(abs(means["pre"]), abs(means["late"]))
    assert course[course.epoch == "late"].time.between(1800, 2400).all()
    ax = si.plot.cofiring(result, ax=Figure().subplots())
    dots = np.concatenate([line.get_ydata() for line in ax.lines if line.get_marker() == "."])
    np.testing.assert_allclose(dots, course.cofiring)
