"""What all the analyses share: their arguments, their attributes, and their parameters."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import spikeising as si
from benchmarks.frozen import simulated
from spikeising.io.results.replay_migrations import migrated_replay_kind
from spikeising.io.results.tagged_json import tagged, untagged
from spikeising.replay.analyses import ANALYSES
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.cohort.parameters import PoolingParameters
from spikeising.replay.design import ReplayDesign
from spikeising.replay.prepare import Prepared
from tests.replay.codes import codes

SAVED = Path(__file__).parents[1] / "io/saved"
SEVERAL = {"task": ["first", "second"], "post": {"soon": "early", "late": "late"}}
EVERY = pytest.mark.parametrize(
    "analyse", [si.network_reactivation, si.detect_replay, si.detect_sequences]
)
RECORDS = [
    *(each.parameters for each in ANALYSES.values()),
    AssemblyParameters(),
    PoolingParameters(),
]


@pytest.fixture(scope="module")
def rec():
    return simulated(0)


@pytest.fixture(scope="module")
def several(rec):
    return si.detect_replay(rec, **SEVERAL, rng=0)


def test_the_verdict_of_a_replay_result_is_the_networks():
    rec = si.simulate(50, assemblies=[], place_cells=si.PlaceCells({"post": 0.1}), rng=3).recording
    result, alone = si.detect_replay(rec, rng=0), si.network_reactivation(rec)
    assert (result.verdict, result.assembly_verdict) == ("reactivation", "not detected")
    for name in ("verdict", "detected", "effect", "interval", "p_value", "cautions"):
        assert getattr(result, name) == getattr(alone, name)
    assert result.headline.startswith(alone.headline)


def test_a_cohort_has_the_attributes_of_a_finding(several):
    cohort = si.cohort_test({"rat": several})
    assert (cohort.detected, cohort.effect) == (True, pytest.approx(several.effect))
    assert {each.check for each in cohort.cautions} == {each.check for each in several.cautions}


def test_several_tasks_and_rests_give_the_same_rows_in_every_analysis(rec, several):
    pd.testing.assert_frame_equal(
        several.network.table, si.network_reactivation(rec, **SEVERAL).table
    )
    rows = [[task, rest] for task in ("first", "second") for rest in ("soon", "late")]
    for found in (several.network, si.detect_sequences(rec, **SEVERAL, rng=0)):
        assert found.table[["task", "post"]].values.tolist() == rows
    assert several.by_epoch.epoch.unique().tolist() == ["soon", "late"]
    joined = si.detect_replay(rec, rng=0)
    assert [each.units for each in several.assemblies] == [each.units for each in joined.assemblies]


def test_several_tasks_and_rests_reach_the_report_and_the_controls(
    unrendered, rec, several, tmp_path
):
    si.write_report(rec, several, tmp_path / "report.html", controls=0)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert 'alt="Reactivation in time, for second"' in page
    assert "averaged over 4 pairings" in page
    controls = si.replay_controls(rec, several, n_repeats=1, bin_widths=[], planted_rates=[], rng=0)
    assert controls.network.effect[0] == pytest.approx(-si.network_reactivation(rec).effect)


@EVERY
@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"post": si.Intervals((1200, 1220))}, "short epoch"),
        ({"task": si.Intervals((600, 620))}, "short epoch"),
        ({"min_spikes": 10**6}, "few units"),
    ],
)
def test_too_little_data_is_untestable_in_every_analysis(rec, analyse, settings, code):
    found = analyse(rec, **settings, rng=0)
    assert (found.verdict, found.detected, found.reason.code) == ("untestable", False, code)
    assert np.isnan([found.effect, *found.interval, found.p_value]).all()
    assert getattr(found, "assembly_reason", found.reason).code == code
    assert found.reason in str(found)


@pytest.mark.parametrize("settings", [{"pre": None, "min_spikes": 10**6}, {"post": (600, 620)}])
def test_an_untestable_result_still_has_a_report(unrendered, sample, settings, tmp_path):
    result = si.detect_replay(sample, **settings, rng=0)
    si.write_report(sample, result, tmp_path / "report.html")
    assert result.reason in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(si.InputError, match="needs the units"):
        si.plot.epoch_couplings(result)


def test_too_few_units_for_assemblies_leave_the_network_its_verdict(unrendered, tmp_path):
    rng = np.random.default_rng(0)
    # Six groups of four cells. Each fires together 30 times in the task, and as often after it.
    events = np.c_[rng.uniform(300, 600, (6, 30)), rng.uniform(600, 900, (6, 30))]
    trains = [np.r_[rng.uniform(0, 300, 15), rng.normal(events[k // 4], 0.005)] for k in range(24)]
    epochs = {"pre": (0, 300), "task": (300, 600), "post": (600, 900)}
    sparse = si.Recording.from_spike_times([*map(np.sort, trains)], time_unit="s", epochs=epochs)
    result = si.detect_replay(sparse := sparse.with_observed((0, 900)), rng=0)
    assert (result.verdict, result.assembly_reason.code, result.fits) == (
        "reactivation",
        "few units",
        {},
    )
    si.write_report(sparse, result, tmp_path / "report.html", controls=1)


@EVERY
def test_min_spikes_leaves_out_the_same_units_in_every_analysis(rec, analyse):
    in_task = rec.rates("task") * 600
    least = int(in_task.quantile(0.3))
    found = analyse(rec, min_spikes=least, rng=0)
    for part in (found, getattr(found, "network", found)):
        assert part.unit_ids
        assert in_task[list(part.unit_ids)].min() >= least - 1
        assert part.parameters.min_spikes == least


@EVERY
def test_every_analysis_has_the_cautions_about_its_data(rec, analyse):
    found = analyse(replace(rec, notes=("Some spikes are repeats.",)), "post", "task", "pre", rng=0)
    assert {"reading", "order"} <= {each.check for each in found.cautions}
    assert {"reading", "order"} <= codes(found)


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: type(record).__name__)
def test_every_parameter_says_where_it_comes_from(record):
    table = record.table
    assert table.value.to_dict() == asdict(record)
    assert set(table.source) <= {"convention", "argument", "development"}
    assert table.meaning.str.endswith(".").all()


def test_a_result_is_described_by_the_parameters_that_made_it(rec, tmp_path):
    network = ANALYSES["network"]
    usual = si.network_reactivation(rec)
    other = network.run(
        Prepared(rec, ReplayDesign.of()), network.parameters.varied(burst_share=0.3)
    )
    assert other.effect != pytest.approx(usual.effect)
    si.save(other, tmp_path / "other.nc")
    assert "30%" in si.methods_paragraph(si.load(tmp_path / "other.nc"))
    both = si.methods_paragraph(
        si.cohort_test({"a": other, "b": si.network_reactivation(simulated(1))})
    )
    assert ("30%" in both, "20%" in both) == (True, True)
    with pytest.raises(ValueError, match="only recorded"):
        network.parameters.varied(burst_peak=2)


@pytest.mark.parametrize("name", ["version-6-replayresult.nc", "version-10-replayresult.nc"])
def test_an_earlier_procedure_keeps_its_parameters_and_is_not_described_as_todays(name):
    result = si.load(SAVED / name)
    assert result.network.parameters.table.value[["shrinkage", "max_rescaling"]].tolist() == [
        0.5,
        3,
    ]
    assert (result.is_repeatable, result.effect_unit) == (False, "times chance")
    assert "pieces" not in si.methods_paragraph(result)
    assert "pieces" not in si.methods_paragraph(si.load(SAVED / "version-9-cohort.nc"))
    assert f"procedure of spikeising {result.version}" in si.methods_paragraph(result)
    with pytest.raises(si.InputError, match="Run detect_replay again"):
        si.replay_controls(None, result)


def test_a_note_keeps_its_code_when_saved(sample, tmp_path):
    found = si.network_reactivation(sample, post={"brief": (600, 650), "long": (650, 900)})
    si.save(found, tmp_path / "found.nc")
    assert "short epoch" in codes(si.load(tmp_path / "found.nc"))


def test_a_rest_before_the_task_is_no_evidence_of_an_assembly():
    names = "pre", "before", "task", "after"
    epochs = {name: si.SimulatedEpoch(300, asleep=name != "task") for name in names}
    planted = [si.PlantedAssembly({"task": 0.5, "before": 0.6})]
    rec = si.simulate(30, epochs=epochs, assemblies=planted, rng=0).recording
    result = si.detect_replay(rec, post=["before", "after"], rng=0)
    assert result.assembly_verdict == "not detected"
    assert result.by_epoch.loc[1, "verdict"].tolist() == ["untestable", "not detected"]
    controls = si.replay_controls(rec, result, n_repeats=1, bin_widths=[], planted_rates=[], rng=0)
    assert controls.network.effect[0] == pytest.approx(-result.effect, abs=0.05)


def test_every_analysis_checks_the_units_that_are_too_sparse_for_assemblies(rec):
    twin = np.sort(np.random.default_rng(0).uniform(0, 1800, 100))
    trains = [*rec.trains, twin, twin + 1e-4]
    twins = si.Recording.from_spike_times(trains, time_unit="s", epochs=rec.epochs)
    result = si.detect_replay(twins, rng=0)
    for found in (result, result.network, si.detect_sequences(twins, rng=0)):
        assert [each.units for each in found.cautions if each.check == "duplicates"] == [(50, 51)]
        assert "Caution" in str(found)
    assert "In the network test, we masked 1 of" in si.methods_paragraph(result)


def test_a_cohort_of_format_9_gets_the_new_name_of_its_column(several):
    cohort = si.cohort_test({"rat": several})
    rows = cohort.recordings.rename(columns={"assembly_reason": "obstacle"})
    _, stored = migrated_replay_kind("Cohort", {"measure": "network", "recordings": tagged(rows)})
    assert [*untagged(stored["recordings"])] == [*cohort.recordings]
