import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import spikeising as si
from spikeising.io.results.serialiser import decode, encode
from spikeising.io.results.tagged_json import tagged
from spikeising.replay.notes import Caution
from spikeising.spikes.sorting.quality import QualityFilter
from tests.replay.codes import codes
from tests.replay.cohort.planted import result, table

SAVED = Path(__file__).parents[2] / "io/saved"
RESTS = "pre", "post"
CONTROL = {"a": 0.05, "b": 0.4, "c": 0.2, "d": -0.1}
LEARNING = {"a": 0.3, "b": 0.6, "c": 0.55, "d": 0.1}


def test_each_animal_counts_once_however_many_recordings_it_has():
    days = {"mon": result(0.6), "tue": result(0.4), "wed": result(0.5, 0.1)}
    cohort = si.cohort_test({"a": days, "b": [result(0.3, name="own")], "c": result(0.4)})
    expected = stats.ttest_1samp([0.5, 0.3, 0.4], 0)
    assert cohort.effect == pytest.approx(0.4)
    assert cohort.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert cohort.p_value == pytest.approx(expected.pvalue)
    assert (cohort.verdict, cohort.scope) == ("reactivation", "animals in general")
    assert cohort.animals.to_dict() == pytest.approx({"a": 0.5, "b": 0.3, "c": 0.4})
    assert cohort.by_animal.recordings.tolist() == ["mon | tue | wed", "own", "recording"]
    first = cohort.by_animal.iloc[0]
    assert (first.before, first.after) == pytest.approx((0.1, 0.6))
    assert first.high - 0.5 == pytest.approx(1.96 * np.sqrt(0.0108) / 3, rel=1e-3)
    assert cohort.table.these_high.item() - 0.4 == pytest.approx(1.96 * 0.002**0.5 / 3, rel=1e-3)
    assert "animals in general" in codes(cohort)


def test_two_animals_speak_only_for_themselves():
    cohort = si.cohort_test({"a": result(0.1), "b": result(0.5)})
    assert (cohort.verdict, cohort.scope) == (
        "reactivation in these recordings",
        "these recordings",
    )
    assert cohort.interval == pytest.approx((0.3 - 0.0277, 0.3 + 0.0277), abs=1e-4)
    assert "these recordings" in codes(cohort)
    assert "apply only to those recordings" in si.methods_paragraph(cohort)


def test_the_days_of_one_animal_are_its_sample():
    days = {"control": [0.1, 0.3, 0.2], "learning": [0.35, 0.2, 0.5, 0.3]}
    rows = [{"animal": 1, "day": k, "result": result(e)} for k in days for e in days[k]]
    cohort = si.cohort_test(rows, by="day")
    alone = stats.ttest_1samp(days["learning"], 0).confidence_interval()
    assert cohort.table[["low", "high"]].values[1] == pytest.approx(tuple(alone))
    expected = stats.ttest_ind(*days.values(), equal_var=False)
    assert cohort.differences.p_value[0] == pytest.approx(expected.pvalue)
    assert cohort.comparisons[0].endswith("within 1 animal, which alone it describes.")
    fewer = si.cohort_test(rows[1:], by="day")
    assert "in these recordings. It may come from" in fewer.comparisons[0]


def test_the_recordings_doubts_reach_the_cohort():
    results = {k: result(0.3) for k in "ab"}
    assert "more per second" not in codes(si.cohort_test(results))
    results["b"] = result(0.3, are_bursts_balanced=False)
    cohort = si.cohort_test(results | {"c": result(0.3, depends_on=(1,), name="drifty")})
    assert "silent units" in codes(cohort)
    assert "more per second" in codes(cohort)


def test_the_methods_say_what_was_left_out(sample_result):
    gaps = (Caution("binning", "A pause."),)
    used = QualityFilter("good", {"good": 20}, {"mua": 3, "noise": 1})
    cut = replace(sample_result, cautions=gaps, quality_filter=used)
    for each, is_cut in ((cut, True), (sample_result, False)):
        for text in map(si.methods_paragraph, (each, si.cohort_test({"a": each}))):
            assert ("pauses in which no unit fired" in text) == ("“noise”" in text) == is_cut


def test_columns_are_taken_by_their_own_names_and_bare_values_get_them():
    rows = table("lesion", {"Yes": CONTROL, "no": LEARNING, "yes": {"e": 0.1}})
    rows = [row | {"lesion_id": k, "animal_id": k} for k, row in enumerate(rows)]
    assert si.cohort_test(rows, by="Lesion").table.index.tolist() == ["lesion yes", "lesion no"]


def test_a_rise_without_more_cofiring_is_no_reactivation():
    cohort = si.cohort_test({k: result(0.2 + k / 100, cofiring=0.3) for k in range(8)})
    assert cohort.interval[0] > 0
    assert cohort.verdict == "not detected"
    assert cohort.words.unguarded in cohort.headline
    assert "p =" not in cohort.headline


def test_a_guard_is_pooled_with_the_sides_that_it_has_in_a_recording():
    one_sided, two_sided = (
        si.cohort_test({k: result(0.3, cofiring=1.0, two_sided_guards=names) for k in range(4)})
        for names in ((), ("cofiring",))
    )
    assert two_sided.p_value == pytest.approx(2 * one_sided.p_value)


def test_one_very_clear_recording_does_not_weaken_the_others():
    scores = {"a": 8.0, "b": 3.0, "c": 2.5}
    assert si.cohort_test({k: result(0.3, cofiring=z) for k, z in scores.items()}).detected


def test_untestable_recordings_are_named_and_not_counted():
    failed = si.NetworkReactivation(reason="too few units", name="bad day")
    cohort = si.cohort_test({"a": [result(0.3), failed], "b": replace(failed, name="worse day")})
    assert (cohort.effect, cohort.table.n_animals.item()) == (0.3, 1)
    assert "not counted: bad day, worse day" in str(cohort)
    nothing = si.cohort_test({"a": failed})
    assert (nothing.verdict, nothing.scope, nothing.detected) == ("untestable", None, False)
    assert "No recording could be tested" in str(nothing)
    with pytest.raises(si.InputError, match="nothing to show"):
        si.plot.forest(nothing)


def test_conditions_of_the_same_animals_are_compared_within_them():
    other_order = dict(reversed(LEARNING.items()))
    cohort = si.cohort_test(table("day", {"control": CONTROL, "learning": other_order}), by="day")
    expected, row = stats.ttest_rel([*LEARNING.values()], [*CONTROL.values()]), cohort.differences
    assert row[["low", "high"]].values[0] == pytest.approx(tuple(expected.confidence_interval()))
    assert row[["a", "b", "design"]].values.tolist() == [["control", "learning", "within animals"]]
    assert (cohort.verdict, np.isnan(cohort.effect)) == ("by condition", True)
    assert cohort.animals["learning", "c"] == 0.55
    alone = stats.ttest_1samp([*LEARNING.values()], 0).pvalue
    assert cohort.table.p_value["learning"] == pytest.approx(2 * alone)
    assert "paired tests" in si.methods_paragraph(cohort)


def test_conditions_of_other_animals_are_compared_between_them():
    mutants = {f"other {name}": effect for name, effect in LEARNING.items()}
    rows = pd.DataFrame(table("Condition", {"wild": CONTROL, "mutant": mutants}))
    row = si.cohort_test(rows).differences.iloc[0]
    expected = stats.ttest_ind([*mutants.values()], [*CONTROL.values()], equal_var=False)
    assert row.p_value == pytest.approx(expected.pvalue)
    assert (row.design, row.n_animals, row.scope) == ("between animals", 8, "animals in general")
    assert "between 4 and 4 animals" in str(si.cohort_test(rows))
    fewer = si.cohort_test(rows[2:])
    assert "rather than the conditions" in str(fewer)
    assert fewer.differences.p_value.isna().all()


def test_only_conditions_that_differ_in_one_column_are_compared_and_all_are_corrected():
    days = table("day", {1: CONTROL, 2: LEARNING})
    rows = [row | {"area": "CA1"} for row in days]
    rows += [row | {"area": "PFC"} for row in table("day", {1: LEARNING, 2: LEARNING})]
    found = si.cohort_test(rows, by="day").differences
    assert len(found) == 4
    assert found[["a", "b"]].values[0].tolist() == ["day 1, CA1", "day 2, CA1"]
    alone = si.cohort_test(days, by="day").differences.p_value[0]
    assert found.p_value[0] == pytest.approx(4 * alone)


def test_effects_on_other_scales_are_not_subtracted():
    rows = [
        {"animal": "a", "per": k or "second", "result": result(0.3, event_kind=k)}
        for k in (None, "burst")
    ]
    cohort = si.cohort_test(rows, by="per")
    assert cohort.table.index.tolist() == ["second", "burst"]
    assert cohort.differences.difference.isna().all()
    assert "not computed, since the two conditions are per second and per burst" in str(cohort)
    rows[1]["result"] = result(0.3, sleep_state="NREM")
    assert "conditions are of the states 'any' and 'NREM'" in str(si.cohort_test(rows, by="per"))
    assert "In 1 recording (burst), we used the" in si.methods_paragraph(cohort)


def test_regions_are_not_pooled_unasked(sample):
    recording = replace(sample, units=sample.units.assign(area=["CA1"] * 10 + ["PFC"] * 10))
    results = [si.network_reactivation(recording, within=area) for area in ("CA1", "PFC")]
    across = si.network_reactivation(recording, between=("PFC", "CA1"))
    cohort = si.cohort_test({"rat": [*results, across, si.network_reactivation(recording)]})
    assert cohort.table.index.tolist() == ["CA1", "PFC", "CA1 with PFC", "CA1 + PFC"]
    assert cohort.recordings.name.tolist() == [f"rat: data {k}" for k in (1, 2, 3, 4)]
    regions = {"a": result(0.2, region="CA1"), "b": result(0.4, region="PFC")}
    assert "pool='region'" in str(si.cohort_test(regions))
    rows = [{"animal": k, "result": r, "Area": " ", "location": "B"} for k, r in regions.items()]
    assert si.cohort_test(rows).table.index.tolist() == ["CA1", "PFC"]
    pooled = si.cohort_test(regions, pool="region")
    assert pooled.effect == pytest.approx(0.3)
    assert "Recordings from CA1, PFC were pooled" in si.methods_paragraph(pooled)


@pytest.mark.parametrize(
    ("animal", "change", "reason"),
    [
        ("b", {}, "under two animals"),
        ("a", {}, "share units and time"),
        ("a", {"region": "CA3"}, "the same analysis, in two conditions"),
        ("b", {"source": 0, "bin_widths": (0.05,)}, "differ in bin width"),
        ("b", {"source": 0, "event_kind": "burst"}, "per second and per burst"),
        ("b", {"source": 0, "sleep_state": "REM"}, "of the states"),
        ("b", {"source": 0, "sleep_state": None}, "restricted to one state"),
        ("a", {"epochs": {"pre": si.Intervals((-20, -10)), "post": si.Intervals((10, 20))}}, None),
    ],
)
def test_a_cohort_pools_only_what_is_distinct_and_alike(animal, change, reason):
    first = result(0.3, sleep_state="NREM")
    rows = [
        {"animal": "a", "result": first},
        {"animal": animal, "result": replace(first, **change)},
    ]
    if reason is None:
        assert si.cohort_test(rows).table.n_recordings.item() == len({"a", animal})
    else:
        with pytest.raises(si.InputError, match=reason):
            si.cohort_test(rows)


@pytest.mark.parametrize(
    ("results", "options", "cause"),
    [
        ([result(0.3)], {}, "by animal"),
        ({}, {}, "by animal"),
        ({"a": "result.nc"}, {}, "not str"),
        ({"a": result(0.3), "b": si.Sequences(reason="few")}, {}, "network and of the sequences"),
        ([{"animal": None, "result": result(0.3)}], {}, "has no animal"),
        ({"rat1": result(0.3), "Rat 01": result(0.3)}, {}, "use one spelling"),
        ({" ": result(0.3)}, {}, "has no animal"),
        ({"a": result(0.3)}, {"by": "day"}, "taken from 'day'"),
        ({"a": result(0.3)}, {"pool": True}, "taken from True"),
        ({"1": result(0.3), "1.0": result(0.3)}, {}, "use one spelling"),
        (table("drug", {"CNO": CONTROL, " ": {"a": 0.1}}), {"by": "drug"}, "empty for 1 recording"),
        ({"a": result(0.3)}, {"by": "area", "pool": "region"}, "in both"),
        (table("type", {"Aa": CONTROL, "aa": LEARNING}), {"by": "type"}, "use one spelling"),
        (table("day", dict.fromkeys(range(31), CONTROL)), {"by": "day"}, "31 conditions"),
    ],
)
def test_mistakes_name_their_cause(results, options, cause):
    with pytest.raises(si.InputError, match=cause):
        si.cohort_test(results, **options)


@pytest.fixture(scope="module")
def rats():
    rest, task = si.SimulatedEpoch(900), si.SimulatedEpoch(600, asleep=False)
    epochs, cells = {"pre": rest, "task": task, "post": rest}, si.PlaceCells({"post": 0.4})
    return [si.simulate(50, epochs=epochs, place_cells=cells, rng=k).recording for k in range(4)]


@pytest.mark.parametrize(
    ("analyse", "options", "finding"),
    [
        (si.network_reactivation, {}, "reactivation"),
        (si.network_reactivation, {"events": "bursts"}, "reactivation"),
        (si.detect_sequences, {"rng": 0}, "replay in order"),
    ],
)
def test_four_replaying_animals_are_enough_in_true_order_only(rats, analyse, options, finding):
    true, swapped = (
        si.cohort_test({k: analyse(rat, *epochs, **options) for k, rat in enumerate(rats)})
        for epochs in (("pre", "task", "post"), ("post", "task", "pre"))
    )
    assert (true.verdict, swapped.verdict) == (finding, "not detected")
    assert swapped.by_animal.before.tolist() == pytest.approx(
        true.by_animal.after.tolist(), abs=0.02
    )
    assert "Holmes and Friston 1998. Gen" in si.methods_paragraph(true)


@pytest.mark.parametrize("analyse", [si.network_reactivation, si.detect_sequences])
@pytest.mark.parametrize("events", [None, "bursts"])
def test_a_cohort_of_one_recording_says_what_that_does(rats, analyse, events):
    alone = analyse(rats[0], events=events)
    cohort = si.cohort_test({"rat": alone})
    assert [cohort.effect, cohort.p_value] == pytest.approx([alone.effect, alone.p_value])
    is_widened = analyse is si.detect_sequences
    assert (cohort.interval != pytest.approx(alone.interval)) == is_widened
    assert ("calibrated on simulated replays" in str(cohort)) == is_widened


def test_guards_are_the_scores_of_the_tests_that_a_result_reports(rats):
    for events in (None, "bursts"):
        found = si.network_reactivation(rats[0], events=events)
        assert stats.norm.sf(found.guards["cofiring"]) == pytest.approx(found.table.p_cofiring[0])


@pytest.mark.parametrize("events", [None, "bursts"])
def test_a_network_of_an_earlier_format_gets_its_guards_back(rats, events):
    def as_earlier(network):
        tree = encode(network)
        facts = json.loads(tree.attrs["facts"])
        del facts["guards"], facts["degrees_of_freedom"]
        if events:  # the guard on co-firing was two-sided then, and there was a second guard
            p_value = network.table.p_cofiring
            rows = network.table.assign(p_cofiring=(2 * p_value).clip(0, 1), p_similarity=0.5)
            facts["table"] = tagged(rows)
        tree.attrs["facts"] = json.dumps(facts | {"notes": []})
        return decode(tree, version=7)

    network = si.network_reactivation(rats[0], events=events)
    assert as_earlier(network).guards["cofiring"] == pytest.approx(network.guards["cofiring"])
    assert as_earlier(network).degrees_of_freedom == pytest.approx(network.degrees_of_freedom)
    swapped = as_earlier(si.network_reactivation(rats[0], "post", "task", "pre", events=events))
    assert np.isnan(swapped.guards["cofiring"]) == (events is not None)
    assert as_earlier(network).two_sided_guards == (("cofiring",) if events else ())


def test_results_of_earlier_releases_join_a_cohort_if_they_hold_enough():
    earlier = si.load(SAVED / "version-5-replayresult.nc")
    assert si.cohort_test({"rat": earlier}).p_value == pytest.approx(earlier.network.p_value)
    with pytest.raises(si.InputError, match="Analyse that recording again"):
        si.cohort_test({"rat": si.load(SAVED / "version-6-sequences.nc")})


def test_a_cohort_of_an_earlier_release_keeps_its_verdict():
    cohort = si.load(SAVED / "version-2-cohort.nc")
    assert cohort.verdict == "too few animals"
    assert cohort.animals.tolist() == cohort.recordings.contrast.tolist()
    assert cohort.tested.animal.tolist() == ["rat é"]
    with pytest.raises(si.InputError, match="not ArchivedCohort"):
        si.methods_paragraph(cohort)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"method": "bethe"}, "by mean_field .* and by bethe"),
        ({"method": "", "method_settings": {}, "version": "0.10.0"}, "and by release 0.10.0"),
        ({"epochs": {"post": si.Intervals([(0, 10)])}}, "rest before the task"),
    ],
)
def test_effects_of_other_methods_or_against_chance_are_not_pooled(other, cause):
    with pytest.raises(si.InputError, match=cause):
        si.cohort_test({"a": result(0.3), "b": replace(result(0.4), **other)})


def test_an_effect_that_only_the_correction_rejects_says_so():
    effects = {"a": {"rat": 0.042}, "b": {"rat": 0.0}}
    cohort = si.cohort_test(table("day", effects), by="day")
    assert cohort.table.low["a"] > 0
    assert "not significant after the correction" in cohort.headline_of("a")
    assert "not significant after" not in cohort.headline_of("b")
