"""How a cohort counts its recordings, and what it says about them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import spikeising as si
from spikeising.replay.notes import Caution
from spikeising.report.study_page import study_page
from tests.replay.cohort.planted import result


def later_rest(first, effect, error=0.02, number=1, **changes):
    """Another result of the same recording."""
    post = si.Intervals([(10 * number, 10 * number + 10)])
    return result(effect, error, source=first.source, epochs={"post": post}, **changes)


def two_arms():
    rows = []
    for animal in "abc":
        left = result(0.3)
        arms = {"left": left, "right": result(0.4, source=left.source)}
        rows += [{"animal": animal, "arm": arm, "result": each} for arm, each in arms.items()]
    return rows


def test_a_recording_in_two_conditions_is_one_recording():
    cohort = si.cohort_test(two_arms(), by="arm")
    assert cohort.recordings.recording.tolist() == [1, 1, 2, 2, 3, 3]
    paragraph = si.methods_paragraph(cohort)
    assert "We analysed 3 recordings from 3 animals" in paragraph
    assert "contribute to more than one condition" in paragraph
    with pytest.raises(si.InputError, match="give that column as by="):
        si.cohort_test(two_arms())


def test_the_rests_of_one_recording_are_not_days():
    first = result(0.2, 0.01, cofiring=1.0)
    rests = [first, later_rest(first, 0.3, 0.02), later_rest(first, 0.7, 0.06, number=2)]
    cohort = si.cohort_test({"a": rests})
    assert (cohort.scope, cohort.table.n_recordings.item()) == ("these recordings", 1)
    assert cohort.interval == pytest.approx((0.4 - 1.96 * 0.03, 0.4 + 1.96 * 0.03), abs=1e-4)
    assert cohort.table.p_guards.item() == pytest.approx(1.229e-4, rel=1e-3)  # z = 11 / 3
    assert "These are 3 results" in str(cohort)
    assert "so that the recording counted once" in si.methods_paragraph(cohort)
    assert si.cohort_test({"a": [*rests, result(0.0)]}).effect == pytest.approx(0.2)


def test_units_in_another_order_are_the_same_recording():
    recording = si.simulate(30, place_cells=si.PlaceCells({"post": 0.3}), rng=0).recording
    renamed = {f"cell {k}": train for k, train in enumerate(recording.trains[::-1])}
    turned = si.Recording.from_spike_times(renamed, time_unit="s", epochs=recording.epochs)
    first, second = map(si.network_reactivation, (recording, turned))
    with pytest.raises(si.InputError, match="under two animals"):
        si.cohort_test({"a": first, "b": second})
    with pytest.raises(si.InputError, match="share units and time"):
        si.cohort_test({"a": [first, second]})
    with pytest.raises(si.InputError, match="the same analysis, in two conditions"):
        si.cohort_test({"a": [first, replace(second, region="CA3")]})


def test_an_old_checksum_joins_every_order_that_a_new_result_links_it_to():
    sources = [7, (5 << 32) + 8, (5 << 32) + 7, 9]
    results = [
        result(k / 10, source=source, couplings=xr.Dataset(coords={"unit": [k]}))
        for k, source in enumerate(sources)
    ]
    assert si.cohort_test({"a": results}).recordings.recording.tolist() == [1, 1, 1, 2]


def test_scored_rests_are_pooled_with_unscored_ones_only_as_whole_rests():
    unscored, other = (
        si.simulate(30, place_cells=si.PlaceCells(), rng=k).recording for k in (0, 1)
    )
    asleep = [(start, start + 200) for start, _ in other.epochs["pre"] | other.epochs["post"]]
    rats = {"a": unscored, "b": other.with_epochs({**other.epochs, "NREM": asleep})}
    with pytest.raises(si.InputError, match=r"\(NREM\).*sleep_state='any'"):
        si.cohort_test({k: si.network_reactivation(rat) for k, rat in rats.items()})
    whole = {k: si.network_reactivation(rat, sleep_state="any") for k, rat in rats.items()}
    assert si.cohort_test(whole).table.n_recordings.item() == 2


def test_an_average_over_tasks_is_called_that(sample):
    halves = {"left": (300, 450), "right": (450, 600)}
    both = si.network_reactivation(sample, task=halves | {"too short": (0, 10)}, pre=(10, 300))
    cohort = si.cohort_test({"a": both, "b": result(0.3, bin_widths=both.bin_widths)})
    assert cohort.recordings[["n_tasks", "n_rests"]].values.tolist() == [[2, 1], [1, 1]]
    assert "In 1 recording, the effect is the average over 2 tasks." in str(cohort)
    assert "In 1 recording, the effect was averaged over 2 tasks" in si.methods_paragraph(cohort)
    rests = si.network_reactivation(sample, post={"early": (600, 750), "late": (750, 900)})
    assert "average over 2 later rests" in str(si.cohort_test({"a": rests}))


def test_the_recordings_that_could_not_be_tested_are_counted():
    rows = two_arms()
    for k in (0, 1, 3):
        failed = si.NetworkReactivation(reason="few units", source=rows[k]["result"].source)
        rows[k]["result"] = failed
    cohort = si.cohort_test(rows, by="arm")
    assert cohort.headline_of("left").endswith("Of 3 recordings, 1 could not be tested.")
    assert cohort.headline_of("right").endswith("Of 3 recordings, 2 could not be tested.")
    paragraph = si.methods_paragraph(cohort)
    assert "1 recording could not be tested, which left 2 recordings from 2 animals" in paragraph
    assert "only some of the analyses of 1 recording could be tested" in paragraph


def test_a_studys_methods_count_the_recordings_that_failed():
    summary = pd.DataFrame(
        {"status": ["failed", "failed"], "animal": "b", "error": "No file.", "advice": ""}
    )
    page = study_page([si.cohort_test({"a": result(0.3)})], summary=summary).decode()
    assert "We left out 2 further recordings whose analysis failed." in page


def test_cautions_are_grouped_by_kind_and_counted_by_recording(tmp_path):
    drift = Caution("drift", "Unit 3 drifts.")
    first = result(0.3, cautions=(drift, drift._replace(message="Unit 4 drifts.")))
    results = {
        "a": {"early": first, "late": later_rest(first, 0.2, cautions=(drift,))},
        "b": {"odd": result(0.3, cautions=(drift, Caution("new", "Something new.")))},
        "c": {
            "clean": result(0.3),
            "unused": si.NetworkReactivation(reason="few", cautions=(drift,)),
        },
    }
    si.save(si.cohort_test(results), tmp_path / "cohort.nc")
    cohort = si.load(tmp_path / "cohort.nc")
    assert cohort.tested.cautions.tolist() == ["drift", "drift", "drift | other", ""]
    assert str(cohort).splitlines()[-3:-1] == [
        "Cautions, among the 3 recordings tested:",
        "  Units whose rates drift within a rest: 2 recordings (early, late, odd).",
    ]
    assert "drift within a rest (2 recordings); other" in si.methods_paragraph(cohort)
    assert '>2<td class="name">early | late | odd<' in study_page([cohort]).decode()
    assert "aution" not in str(clean := si.cohort_test({"a": result(0.3)}))
    assert "flagged" not in si.methods_paragraph(clean)


def test_every_data_check_has_a_kind_of_its_own_in_a_cohort(sample):
    trains = dict(zip(sample.unit_ids, sample.trains, strict=True))
    trains["twin"] = trains[0]
    trains["fading"] = np.sort(np.random.default_rng(0).uniform(0, 100, 2000))
    trains["fading"] = np.r_[trains["fading"], np.arange(300.5, 600, 2)]
    trains = {str(unit): t[(t < 600) | (t % 2 < 0.8)] for unit, t in trains.items()}
    recording = si.Recording.from_spike_times(trains, time_unit="s")
    epochs = si.Intervals((600, 850)), si.Intervals((300, 600)), si.Intervals((0, 300))
    coded, worded = (
        si.cohort_test({"a": analyse(recording, *epochs)}).recordings.cautions.item()
        for analyse in (si.detect_replay, si.network_reactivation)
    )
    assert worded == "order | rates | silence | unit rates | drift | duplicates | few blocks"
    assert coded.startswith(worded)
    assert "other" not in coded


def test_the_methods_say_that_a_finding_needs_units_that_were_silent():
    paragraph = si.methods_paragraph(si.cohort_test({"a": result(0.3, depends_on=(1,))}))
    assert "In 1 recording, the finding depended on units" in paragraph
