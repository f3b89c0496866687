import io
import os
import subprocess
import sys
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import spikeising as si
from spikeising.batch.job import _read
from spikeising.batch.manifest import read_manifest
from spikeising.cli import main
from spikeising.cli.held_warnings import held_warnings
from tests.io.test_probes import sorted_probe
from tests.recordings import SAMPLE, folder


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["spikeising", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


def listed(output, heading):
    return [line.split(":")[1].strip() for line in output.splitlines() if line.startswith(heading)]


def test_the_demo_recovers_its_planted_assembly(run, unrendered):
    code, out, err = run("demo")
    assert (code, err) == (0, "")
    assert listed(out, "Recovered") == listed(out, "Planted")
    assert "The task's network is reactivated" in out
    assert "The task is replayed in order" in out


def test_the_demo_without_replay_reports_none(run, unrendered):
    code, out, _ = run("demo", "--no-replay")
    assert (code, listed(out, "Recovered")) == (0, ["none"])
    assert "No reactivation of the network" in out
    assert "No increase in ordered replay" in out
    assert pd.read_csv("spikeising-demo/assemblies.csv").empty


def test_replay_writes_its_files(run, tmp_path):
    code, out, _ = run(
        "replay", SAMPLE / "spikes.csv", "--epochs", SAMPLE / "epochs.csv", "--out", "o"
    )
    assert code == 0
    assert "<h1>data/spikes.csv</h1>" in (tmp_path / "o/report.html").read_text(encoding="utf-8")
    assert out.index("network is reactivated") < out.index("1 assembly is reactivated")
    network = si.load("o/result.nc").network
    assert pd.read_csv("o/network.csv").effect[0] == pytest.approx(network.effect, rel=1e-5)
    assert len(pd.read_csv("o/time_course.csv")) == 20
    assert si.load("o/result.nc").assemblies[0].units == (2, 5, 11, 14, 17)
    assert pd.read_csv("o/assemblies.csv").units.tolist() == ["2 | 5 | 11 | 14 | 17"]
    assert "an assembly in 0 of 10" in (tmp_path / "o/report.html").read_text(encoding="utf-8")
    assert (tmp_path / "o/replay.pdf").read_bytes().startswith(b"%PDF")


def test_replay_says_little_and_warns_once(run, unrendered):
    spikes = pd.read_csv(SAMPLE / "spikes.csv")
    time = spikes.columns[1]
    twins = spikes[spikes.unit == 3].assign(unit=99)
    pd.concat([spikes, twins]).query(f"not 350 < `{time}` < 450").to_csv("paused.csv", index=False)
    Path("epochs.csv").write_text("pre,100,300\ntask,300,600\npost,600,900\n")
    code, out, err = run(
        "replay", "paused.csv", "--epochs", "epochs.csv", "--out", "o", "--controls", 0
    )
    assert (code, err) == (0, "")
    assert len(out.split()) <= 200
    assert out.count("was left out") == 1
    assert "Caution: 33% of task was left out" in out
    assert len(si.load("o/result.nc").advice) == 4
    assert f"Read the {4 - out.count('Caution:')} further caution" in out
    assert out.endswith(f"The report is {Path('o/report.html')}\n")


def test_a_warning_that_no_result_keeps_is_still_shown_once():
    with pytest.warns(UserWarning, match="its own") as shown, held_warnings() as dealt_with:  # noqa: PT031
        for message in ("kept as a caution", "its own", "its own"):
            warnings.warn(message, stacklevel=1)
        dealt_with.add("kept as a caution")
    assert [str(each.message) for each in shown] == ["its own"]


def test_an_untestable_network_still_writes_tables_that_can_be_read(run, unrendered):
    _, out, _ = run(
        "replay", SAMPLE, "--select", "unit<7", "--min-spikes", 1, "--out", "o", "--controls", 0
    )
    assert "The network is untestable" in out
    assert pd.read_csv("o/network.csv").effect.empty
    assert pd.read_csv("o/time_course.csv").reactivation.empty


def test_unit_names_cannot_become_formulas(run, unrendered):
    spikes = pd.read_csv(SAMPLE / "spikes.csv")
    spikes.assign(unit="=" + spikes.unit.astype(str)).to_csv("formulas.csv", index=False)
    run("replay", "formulas.csv", "--epochs", SAMPLE / "epochs.csv", "--out", "o", "--controls", 0)
    assert pd.read_csv("o/assemblies.csv").units[0].startswith("'=2 | =5")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([SAMPLE, "--post", "nap"], "no epoch 'nap'"),
        ([SAMPLE, "--post", "task"], "overlap"),
        ([SAMPLE, "--bin-width", "25"], "'25ms'"),
        ([SAMPLE, "--method", "magic"], "Unknown method"),
        ([SAMPLE, "--epochs", "none.csv"], "does not exist"),
        (["bare.csv"], "give --time-unit or --sampling-rate."),
        (["bare.csv", "--time-unit", "s"], "with --epochs."),
        (["nowhere"], "does not exist"),
    ],
)
def test_bad_input_gives_one_message_and_no_files(run, tmp_path, arguments, cause):
    (tmp_path / "bare.csv").write_text("unit,time\n1,0.5\n")
    code, _, err = run("replay", *arguments, "--out", "o")
    assert code == 1
    assert err.startswith("Error: ")
    assert cause in err
    assert not (tmp_path / "o").exists()


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["replay", SAMPLE, "--out", "."], "report.html"),
        (["demo", "--out", "."], "replay.pdf"),
        (["fit", SAMPLE, "--out", "."], "couplings.csv"),
        (["fit", SAMPLE, "--out", "lfp.nc"], "lfp.nc"),
    ],
)
def test_someone_elses_file_is_refused_before_any_work(run, tmp_path, arguments, name):
    (tmp_path / name).write_text("mine")
    code, out, err = run(*arguments)
    assert (code, out) == (1, "")
    assert f"Will not replace {name}" in err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_fit_is_refused_before_any_work_if_it_would_replace_a_comparison(run):
    for _ in range(2):
        assert run("fit", SAMPLE, "--epoch", "pre", "--epoch", "task", "--out", "a.nc")[0] == 0
    code, out, err = run("fit", SAMPLE, "--out", "a.nc")
    assert (code, out) == (1, "")
    assert "a.nc: it is of the kind 'Comparison', and the new file is of the kind 'Fit'" in err


def test_a_rerun_replaces_its_own_files_until_one_is_edited(unrendered, run, tmp_path):
    for epoch in ("pre", "task"):
        assert run("fit", SAMPLE, "--epoch", epoch, "--out", ".")[0] == 0
    assert si.load("fit.nc").states.epoch == "task"
    with (tmp_path / "fields.csv").open("a") as file:
        file.write("my note\n")
    assert "Will not replace fields.csv" in run("fit", SAMPLE, "--out", ".")[2]


def test_replay_needs_only_the_folder_of_a_pfc_session(unrendered, run):
    code, out, _ = run("replay", folder("pfc-200206"), "--out", "o", "--controls", 1)
    assert code == 0
    assert "Read 21 units and 197,495 spikes" in out
    assert len(si.load("o/result.nc").epochs["pre"]) == 3


def test_info_shows_epochs_and_rates(run, sample):
    code, out, _ = run("info", SAMPLE)
    assert code == 0
    rates = si.epoch_statistics(sample).rate.sel(unit=2).values
    row = next(line.split() for line in out.splitlines() if line.startswith("   2 "))
    assert row[-3:] == [f"{rate:.2f}" for rate in rates]
    assert ["task", "300.000", "600.000", "1", "300.000"] in [
        x.split()[:5] for x in out.splitlines()
    ]


@pytest.mark.parametrize(
    ("change", "epochs", "finding"),
    [
        (lambda t: t.assign(time=t.time * 30_000), "", "Check the time unit"),
        (lambda t: t.assign(time=t.time / 1000), "", "Check the time unit"),
        (lambda t: pd.concat([t, t[t.unit == 2].assign(unit=99)]), "", "appear in units 2, 99"),
        (lambda t: t[(t.time < 100) | (t.time > 200)], "", "100 s in which no unit fires"),
        (lambda t: t, "pre,0,400\ntask,300,600\npost,600,900", "overlap for 100 s"),
        (lambda t: t, "pre,0,300\nnap,5000,6000", "'nap' is empty"),
    ],
)
def test_info_points_out_what_is_suspicious(run, tmp_path, change, epochs, finding):
    spikes = pd.read_csv(SAMPLE / "spikes.csv").set_axis(["unit", "time"], axis=1)
    change(spikes).to_csv("spikes.csv", index=False)
    if epochs:
        (tmp_path / "epochs.csv").write_text(epochs)
    code, out, _ = run("info", "spikes.csv", "--time-unit", "s")
    assert code == 0
    assert finding in " ".join(out.partition("To check:")[2].split())


def test_fit_writes_what_python_computes_for_the_selected_units(run):
    spikes = pd.read_csv(SAMPLE / "spikes.csv")
    named = spikes.assign(unit="=" + spikes.unit.astype(str), depth=10 * spikes.unit, area="CA1")
    named[["unit", spikes.columns[1], "depth", "area"]].to_csv("a.csv", index=False)
    options = ["--select", "depth<40", "--select", "area=ca1", "--method", "bethe"]
    reading = ["a.csv", "--epochs", SAMPLE / "epochs.csv", "--epoch", "task"]
    assert run("fit", *reading, *options, "--out", "o")[0] == 0
    expected = si.fit(si.binarize(si.read(SAMPLE).select(range(4)), epoch="task"), "bethe")
    np.testing.assert_allclose(si.load("o/fit.nc").model.J, expected.model.J)
    first = pd.read_csv("o/couplings.csv").iloc[0]
    assert (first.unit_i, first.unit_j) == ("'=0", "'=1")
    assert (first.J, first.J_error) == pytest.approx(
        (expected.model.J[0, 1], expected.J_error[0, 1]), rel=1e-4
    )


def test_binned_matrices_can_be_fitted_without_a_clock(run, sample):
    states = si.binarize(sample, epoch="pre")
    np.save("x.npy", states.to_array(bool).T)
    assert "--axes" in run("info", "x.npy")[2]
    assert "12,000 bins of 20 units" in run("info", "x.npy", "--axes", "units,bins")[1]
    assert run("fit", "x.npy", "--axes", "units,bins", "--method", "tap", "--out", "f.nc")[0] == 0
    assert si.load("f.nc").n_bins == 12_000
    assert "--bin-width 50ms" in run("replay", "x.npy", "--axes", "units,bins", "--out", "o")[2]


def test_importing_the_package_loads_nothing_heavy():
    check = "import spikeising, sys; print({'numba', 'numpy', 'xarray'} & set(sys.modules))"
    result = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    assert result.stdout.strip() == "set()"


def test_the_advice_on_true_silence_can_be_followed_here_and_in_a_batch(run, tmp_path):
    (tmp_path / "e.csv").write_text("long,600,1000\n")
    command = "fit", SAMPLE, "--epochs", "e.csv", "--epoch", "long", "--out", "fit.nc"
    assert "--observed START:STOP" in run(*command)[2]
    assert "like 0:900" in run(*command, "--observed", "0-1000")[2]
    assert run(*command, "--observed", "0:1000")[0] == 0
    assert si.load("fit.nc").n_bins == 16_000
    rows = pd.DataFrame({"path": SAMPLE, "name": ["a", "b"], "observed": ["0:1000", None]})
    jobs, _ = read_manifest(rows, {"observed": "0:2000"})
    assert [_read(job).span.duration for job in jobs] == [1000, 2000]


@pytest.mark.parametrize(
    "name", ["format=x", "counts=True", "columns={1}", "mask_electrodes=False to si.read_states"]
)
def test_the_users_own_text_is_quoted_unchanged(run, tmp_path, name):
    assert run("info", name)[2] == f"Error: {name} does not exist. Check the path.\n"
    (tmp_path / "a.csv").write_text(f"{name},when\n1,0.5\n")
    err = run("info", "a.csv")[2]
    assert f"has the columns {name!r}, 'when'" in err
    assert "with --columns 'unit=NAME&time=NAME'." in err


@pytest.mark.filterwarnings("always::spikeising.SpikeisingWarning")
def test_warnings_and_findings_name_the_commands_options(run, tmp_path):
    rows = "".join(f"{k % 2},{k}\n" for k in range(1, 500))
    (tmp_path / "whole.csv").write_text(f"unit,time_s\n{rows}")
    _, out, err = run("info", "whole.csv")
    for text in (out, err):
        assert "give --time-unit ms or --sampling-rate." in " ".join(text.split())


@pytest.mark.parametrize("command", ["replay", "batch"])
def test_analysis_options_reach_the_analysis(run, monkeypatch, command):
    analyse = mock.Mock(side_effect=si.InputError("Far enough."))
    monkeypatch.setattr(si, "detect_replay" if command == "replay" else "run_batch", analyse)
    options = "--pre a --task b --post c --bin-width 10ms --method tap --min-spikes 7"
    options += " --no-mask-electrodes --mask-distance 40"
    assert "Far enough" in run(command, SAMPLE, "--out", "o", *options.split())[2]
    expected = {"pre": "a", "task": "b", "post": "c", "bin_width": "10ms", "method": "tap"}
    expected |= {"min_spikes": 7, "mask_electrodes": False, "mask_distance": 40}
    assert analyse.call_args.kwargs.items() >= expected.items()


def test_position_expressions_events_and_rates(batch_in_this_process, run, unrendered, tmp_path):
    rest, task = si.SimulatedEpoch(400), si.SimulatedEpoch(300, asleep=False, still_share=0.4)
    cells, epochs = si.PlaceCells({"post": 0.6}), {"pre": rest, "task": task, "post": rest}
    simulation = si.simulate(30, epochs=epochs, place_cells=cells, rng=0)
    rec = simulation.recording.with_epochs({"NREM": [(0, 350), (750, 1100)]})
    (day := tmp_path / "day").mkdir()
    pd.Series(rec.trains, name="time_s").explode().rename_axis("unit").to_csv(day / "spikes.csv")
    (day / "epochs.csv").write_text("pre,0,400\ntask,400,700\npost,700,1100")
    (day / "states.csv").write_text("NREM,0,350\nNREM,750,1100")
    pd.DataFrame(np.asarray(simulation.ripples), columns=["start", "stop"]).to_csv(day / "swr.csv")
    rec.position[:, 0].to_pandas().rename("x (cm)").to_csv(day / "xy.csv")
    options = {
        "position": "xy.csv",
        "task": "task & running",
        "post": "post & NREM",
        "events": "swr.csv",
        "select": "rate<5",
    }
    typed = [word for name, value in options.items() for word in (f"--{name}", value)]
    files = "--epochs", "epochs.csv", "--epochs", "states.csv"
    code, out, err = run("replay", day, *files, *typed, "--controls", 0, "--out", "o")
    assert (code, err) == (0, "")
    assert "compared within NREM" in out
    expected = si.network_reactivation(
        rec.select(rec.rates() < 5), task="task & running", events=simulation.ripples
    )
    assert expected.detected
    assert len(expected.unit_ids) < 30
    assert pd.read_csv("o/network.csv").effect[0] == pytest.approx(expected.effect, abs=1e-4)
    assert pd.read_csv("o/behaviour.csv").verdict.tolist() == ["reactivation", "untestable"]
    np.testing.assert_allclose(pd.read_csv("o/events.csv").start, expected.events.start, atol=1e-4)

    sequences = si.load("o/sequences.nc")
    assert len(sequences.events) > 20
    assert f"Are paths replayed? {sequences.headline}" in " ".join(out.split())
    np.testing.assert_allclose(pd.read_csv("o/sequences.csv").p_value, sequences.events.p_value)

    manifest = pd.DataFrame([{"path": "day", "epochs": "epochs.csv & states.csv", **options}])
    manifest.to_csv("manifest.csv", index=False)
    row = si.run_batch("manifest.csv", "b", workers=1).table.iloc[0]
    assert row[["per", "behaviour", "sleep_state"]].tolist() == ["event", "running", "NREM"]
    assert row.network_effect == pytest.approx(expected.effect, abs=1e-4)
    assert row.sequence_verdict == sequences.verdict
    (rec.position[:, 0].to_pandas().rename("x (cm)") / 10).to_csv(day / "xy.csv")
    assert si.run_batch("manifest.csv", "b", workers=1).table.status.tolist() == ["failed"]


def test_a_kinetic_fit_writes_both_directions(run):
    assert run("fit", SAMPLE, "--epoch", "task", "--method", "kinetic", "--out", "o")[0] == 0
    table, fit = pd.read_csv("o/couplings.csv"), si.load("o/fit.nc")
    np.testing.assert_allclose(table.J, fit.model.J.ravel(), rtol=1e-5)


def test_fit_compares_several_epochs(run):
    code, printed, _ = run("fit", SAMPLE, "--epoch", "task", "--epoch", "post", "--out", "o")
    saved = si.load("o/comparison.nc")
    assert (code, saved.contrasts, saved.masked is None) == (0, [("task", "post")], False)
    assert str(saved).splitlines()[1] in printed
    assert pd.read_csv("o/similarity.csv").n_pairs[0] == saved.similarity.n_pairs[0]
    assert Path("o/comparison-methods.txt").read_text("utf-8").strip() == si.methods_paragraph(
        saved
    )
    assert "Which couplings changed?" in Path("o/comparison.html").read_text("utf-8")


@pytest.mark.parametrize(("model", "largest"), [("ising", 1), ("Potts", 2), ("gaussian", None)])
def test_fit_reads_counts_for_any_model_and_rebins_them(run, model, largest):
    np.save("x.npy", x := np.random.default_rng(0).poisson(0.4, (2000, 4)))
    options = [
        "--axes",
        "bins,units",
        "--counts",
        "--bin-width",
        "10ms",
        "--rebin",
        "20ms",
        "--out",
        "o",
    ]
    assert run("fit", "x.npy", "--model", model, *options)[0] == 0
    fit = si.load("o/fit.nc")
    np.testing.assert_array_equal(fit.data.to_array(), (x[::2] + x[1::2]).clip(0, largest))
    assert len(pd.read_csv("o/couplings.csv")) == len(fit.couplings)
    assert "20 ms bins" in Path("o/fit-methods.txt").read_text("utf-8")
    assert "20 ms bins" in Path("o/fit.html").read_text("utf-8")


def test_fit_writes_the_potential_and_a_comparison_of_lassos(run, unrendered):
    np.save("x.npy", np.random.default_rng(0).random((2000, 4)) < 0.2)
    assert (
        run("fit", "x.npy", "--axes", "bins,units", "--method", "k_pairwise", "--out", "o")[0] == 0
    )
    np.testing.assert_allclose(pd.read_csv("o/potential.csv").V, si.load("o/fit.nc").model.V, 1e-5)
    options = [
        "--epoch",
        "pre",
        "--epoch",
        "post",
        "--model",
        "gaussian",
        "--method",
        "graphical_lasso",
    ]
    assert run("fit", SAMPLE, *options, "--no-mask-electrodes", "--out", "o")[0] == 0
    assert "lasso" in pd.read_csv("o/similarity.csv").reason[0]
    assert si.load("o/comparison.nc").masked is None


@pytest.mark.parametrize(
    ("encoding", "at_most", "name"),
    [("cp1252", "<=", r"\u0e01"), ("cp437", "≤", r"\u0e01"), ("cp874", "<=", "ก")],
)
def test_output_in_a_code_page_spells_out_what_that_lacks(
    run, monkeypatch, tmp_path, encoding, at_most, name
):
    (tmp_path / "e.csv").write_text("label,start,stop\nrest,0,300\nก,300,600\n", encoding="utf-8")
    arguments = "fit", SAMPLE, "--epochs", "e.csv", "--epoch", "rest", "--epoch", "ก"
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), encoding))
    assert run(*arguments, "--out", "a.nc")[0] == 0
    assert [*si.load("a.nc").fits] == ["rest", "ก"]
    assert f"q {at_most} 0.05" in output.getvalue().decode(encoding)
    assert f"rest and {name}" in output.getvalue().decode(encoding)


def test_several_paths_are_the_probes_of_one_recording(run, tmp_path):
    for probe in (0, 1):
        sorted_probe(tmp_path / f"probe{probe}", probe)
    code, out, _ = run("info", "probe0", "probe1", "--select", "probe=probe1")
    assert code == 0
    assert "Read 3 units and 4,500 spikes from probe0 and probe1, as phy." in out
    code, _, err = run("batch", "a.csv", "b.csv", "--out", "o")
    assert (code, "Give one manifest" in err) == (1, True)


@pytest.mark.parametrize(
    "repeated",
    [
        ["--min-spikes", "5", "--min-spikes=9"],
        ["--position", "a.csv", "--position", "b.csv"],
        ["--no-mask-electrodes", "--mask-electrodes"],
    ],
)
def test_an_option_of_one_value_is_not_repeated(run, repeated):
    code, _, err = run("replay", SAMPLE, "--out", "o", *repeated)
    assert code == 1
    assert f"{repeated[0]} is given 2 times" in err


@pytest.mark.parametrize(
    ("name", "options", "read"),
    [
        (
            "wmaze",
            "--time-unit s --position trajectory.videoPositionTracking",
            "25 units and 518,352 spikes",
        ),
        (
            "track-gor01",
            "--sampling-rate 32552 --position 2006-6-13_14-42-6.whl --frame-rate 60",
            "50 units and 158,223 spikes",
        ),
    ],
)
def test_real_trackers_files_are_read_beside_their_spikes(run, name, options, read):
    code, out, _ = run("info", folder(name), *options.split())
    assert code == 0
    assert f"Read {read}" in out
    assert "Position" in out


def test_several_tasks_and_rests_keep_their_names(batch_in_this_process, run, unrendered, tmp_path):
    rows = "pre,0,300", "left,300,450", "right,450,600", "early,600,750", "late,750,900"
    Path("parts.csv").write_text("\n".join(["label,start,stop", *rows]))
    epochs = "--task", "left", "--task", "right", "--post", "early", "--post", "late"
    code, _, _ = run(
        "replay", SAMPLE, "--epochs", "parts.csv", *epochs, "--controls", 0, "--out", "o"
    )
    table = pd.read_csv("o/network.csv").query("bin_width == 'pooled'")
    assert code == 0
    assert (table.task + " " + table.post).tolist() == [
        "left early",
        "left late",
        "right early",
        "right late",
    ]
    Path("study.csv").write_text(
        f"path,epochs,task,post\n{SAMPLE},parts.csv,left; right,early; late"
    )
    row = si.run_batch("study.csv", "study", workers=1).table.iloc[0]
    result = si.load("o/result.nc")
    assert (row.verdict, row.p_value) == (result.verdict, result.p_value)
    assert (row.assembly_verdict, row.assembly_p_value) == (
        "reactivated assembly",
        result.table.p_value[1],
    )


def test_a_matrix_of_counts_is_a_recording(run, sample, unrendered, batch_in_this_process):
    counts = si.bin_counts(sample, 0.05, (0, 900)).to_array()
    np.save("counts.npy", counts.T)
    options = "--axes", "units,bins", "--bin-width", "50ms", "--epochs", SAMPLE / "epochs.csv"
    code, out, _ = run("replay", "counts.npy", *options, "--counts", "--controls", 1, "--out", "o")
    expected = si.detect_replay(si.Recording.from_counts(counts, 0.05, epochs=sample.epochs), rng=0)
    assert (code, si.load("o/result.nc").interval) == (0, expected.interval)
    assert "could not be checked for errors of spike sorting" in out
    assert "several neurons" not in run("info", "counts.npy", *options)[1]
    assert run("fit", "counts.npy", *options, "--epoch", "task", "--out", "f.nc")[0] == 0
    assert si.load("f.nc").n_bins == 6000
    Path("study.csv").write_text("path,method\ncounts.npy,mean_field")
    assert run("batch", "study.csv", *options, "--out", "b")[0] == 0
    assert pd.read_csv("b/summary.csv").network_effect[0] == pytest.approx(expected.effect)


def test_no_rest_before_the_task_is_spelt_none(run, unrendered, batch_in_this_process):
    code, out, _ = run(
        "replay", SAMPLE, "--pre", "none", "--method", "bethe", "--controls", 1, "--out", "o"
    )
    result = si.load("o/result.nc")
    assert (code, result.network.has_baseline, result.network.method) == (0, False, "bethe")
    assert "does not show that the task created" in out
    Path("study.csv").write_text(f"path,animal,pre,method\n{SAMPLE},rat,None,bethe")
    assert si.run_batch("study.csv", "b").cohort.effect == pytest.approx(result.effect)
    Path("plain.csv").write_text(f"path,animal\n{SAMPLE},rat")
    assert run("batch", "plain.csv", "--pre", "none", "--method", "bethe", "--out", "c")[0] == 0
    cohort = si.load("c/cohort.nc")
    assert (cohort.effect, cohort.recordings.verdict[0]) == (
        pytest.approx(result.effect),
        "presence",
    )
    assert "--pre None" in run("replay", SAMPLE, "--pre", "sleep", "--out", "d")[2]


@pytest.mark.processes
def test_a_first_run_has_a_second_process_compile_pseudolikelihood(tmp_path):
    (folder := tmp_path / "lab").mkdir()
    (folder / "numpy.py").write_text("raise SystemExit(1)")  # which must not be imported
    (script := tmp_path / "first.py").write_text(
        "import spikeising as si\n"
        "from spikeising.cli.compiling import compiling_ahead\n"
        "with compiling_ahead() as helpers:\n"
        "    si.States.from_array([[1]]).active_bins\n"
        "print([each.returncode for each in helpers])"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_NUM_THREADS": "2"}
    for expected in ("[0]", "[]"):
        printed = subprocess.check_output([sys.executable, script], env=environment, cwd=folder)
        assert printed.decode().strip() == expected
    assert any(tmp_path.rglob("hessians._add_patterns*.nbc"))
