"""The finders, near-duplicates, the share of the network, and assemblies without a baseline."""

from dataclasses import replace

import numpy as np
import pytest

import spikeising as si
from spikeising.replay.assemblies.assembly import overlap_table
from spikeising.replay.assemblies.finders import FINDERS
from spikeising.replay.assemblies.significance import distinct
from spikeising.replay.design import ROLES
from spikeising.spikes.units import mostly_shared

PLANTED = (2, 5, 11, 14, 17)
EPOCHS = {role: si.SimulatedEpoch(600, asleep=role != "task") for role in ROLES}


@pytest.fixture(scope="module")
def overlapping():
    planted = [si.PlantedAssembly({"task": 0.8, "post": 0.8}, u) for u in (range(6), range(4, 10))]
    recording = si.simulate(30, epochs=EPOCHS, assemblies=planted, rng=0).recording
    return recording, si.detect_replay(recording, rng=0)


@pytest.mark.parametrize("finder", FINDERS)
def test_every_finder_gives_the_planted_assembly_in_true_order_only(sample, finder, tmp_path):
    result = si.detect_replay(sample, candidates=finder, rng=0)
    [found] = result.assemblies
    assert set(PLANTED[:2]) < set(found.units) <= set(PLANTED)
    assert result.table.weight.sum() == pytest.approx(1)
    assert not si.detect_replay(sample, "post", "task", "pre", candidates=finder, rng=0).assemblies
    assert result.assembly_headline.endswith(" the task.") == (finder != "ica")
    assert ("drive scan" in result.assembly_headline) == (finder == "drive")
    si.save(result, tmp_path / "result.nc")
    assert si.load(tmp_path / "result.nc").design.candidates == finder
    words = {"drive": "rising drive", "ica": "independent components"}.get(finder, "partial corr")
    assert words in " ".join(si.methods_paragraph(result).split())


def test_the_drive_finder_tests_the_groups_of_the_scan(overlapping):
    recording, _ = overlapping
    result = si.detect_replay(recording, candidates="drive", rng=0)
    scan = si.drive_scan(si.fit(result.states["task"]), recording=recording)
    assert {each.units for each in result.candidates} == set(scan.groups)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"candidates": "pca"}, "is one of 'coincidences', 'drive'"),
        ({"candidates": "drive", "groups": [PLANTED]}, "Give only one of them"),
    ],
)
def test_a_wrong_finder_is_refused(sample, settings, message):
    with pytest.raises(si.InputError, match=message):
        si.detect_replay(sample, **settings)


def test_the_clearer_of_two_near_duplicates_is_reported(sample_result):
    groups = {(1, 2, 3): 10, (1, 2, 3, 4, 5, 6): 9, (4, 5, 6, 7, 8, 9): 4, (7, 8, 10): 3}
    found = distinct(
        [
            replace(sample_result.assemblies[0], units=units, specificity_score=score)
            for units, score in groups.items()
        ]
    )
    assert [each.verdict == "near-duplicate" for each in found] == [True, False, False, True]
    rows = overlap_table(found).to_numpy().tolist()
    assert rows == [[2, 1, (1, 2, 3), True], [2, 3, (4, 5, 6), False], [3, 4, (7, 8), True]]


def test_replayed_place_cells_give_distinct_assemblies_of_neighbouring_fields():
    recording = si.simulate(50, place_cells=si.PlaceCells({"post": 0.4}), rng=0).recording
    result = si.detect_replay(recording, post={"a": (3000, 3750), "b": (3750, 4500)}, rng=0)
    groups = [each.units for each in result.assemblies]
    assert len(groups) >= 2
    assert not any(mostly_shared(a, b) for k, a in enumerate(groups) for b in groups[:k])
    assert all(recording.units.place_field[list(each)].std() < 0.15 for each in groups)
    assert "near-duplicate" in set(result.table.verdict) & set(result.by_epoch.verdict)
    assert "nearly duplicates one of these" in str(result)
    # Cells that fire in turn on the track are in one group only in the task's wide bins.
    passed = result.table.units[result.table.p_value <= 0.05]
    assert max(np.ptp(recording.units.place_field[list(each)].dropna()) for each in passed) > 0.15


def test_named_groups_are_never_merged(sample):
    result = si.detect_replay(sample, groups=[PLANTED, PLANTED[:4]], rng=0)
    assert len(result.assemblies) == 2


def test_shared_members_are_stated_in_text_and_figures(overlapping, unrendered, tmp_path):
    recording, result = overlapping
    assert result.overlaps.to_numpy().tolist()[0] == [1, 2, (4, 5), False]
    assert "Assemblies 1 and 2 share units 4, 5." in str(result)
    ax = si.plot.members(result)
    assert [len(each.get_offsets()) for each in ax.collections] == [6, 6]
    assert "2 are shared" in ax.get_xlabel()
    labels = [
        each.get_text() for each in si.plot.raster(recording, groups=result).get_yticklabels()
    ]
    assert (labels[:12].count("4"), len(labels)) == (2, 32)
    si.write_report(recording, result, tmp_path / "report.html", controls=0)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("share units 4, 5" in page, "The members of the assemblies" in page) == (True, True)


def test_the_share_of_the_network_is_the_sum_over_the_assemblies_pairs(overlapping):
    recording, result = overlapping
    pairs, groups = result.network.pair_contributions, [set(a.units) for a in result.assemblies]
    within = [
        any({i, j} <= g for g in groups) for i, j in zip(pairs.unit_i, pairs.unit_j, strict=True)
    ]
    assert result.assembly_share == pytest.approx(pairs.contribution[within].sum() / result.effect)
    assert result.assembly_share > 0.7
    assert f"are {29 / 435:.0%} of all pairs, and give {result.assembly_share:.0%}" in str(result)
    assert np.isnan(si.detect_replay(recording, "post", "task", "pre", rng=0).assembly_share)


def test_assemblies_are_tested_against_chance_without_an_earlier_rest(sample, unrendered, tmp_path):
    result = si.detect_replay(sample, pre=None, rng=0)
    [found] = result.assemblies
    assert (found.units, found.verdict, np.isnan(found.cofiring_pre)) == (
        PLANTED,
        "present assembly",
        True,
    )
    assert "present beyond chance" in result.assembly_headline
    assert (result.members.rate_pre.isna().all(), [*result.fits]) == (True, ["task", "post"])
    assert not si.detect_replay(sample, pre=None, post="pre", rng=0).assemblies
    assert si.cohort_test({"rat": result}).recordings.contrast.isna().all()
    controls = si.replay_controls(sample, result, n_repeats=1, planted_rates=[0.4], rng=0)
    found = controls.table.groupby("control").found.all()
    assert (found["planted"], found["bins moved"], found["task relabelled"]) == (True, True, False)
    si.write_report(sample, result, tmp_path / "report.html", controls=controls)
    assert "more than chance in the rest" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(si.plot.replay_summary(result).axes) > 5
    for needs_pre in (si.plot.changes, lambda each: si.classical_measures(sample, each)):
        with pytest.raises(si.InputError, match="None"):
            needs_pre(result)
