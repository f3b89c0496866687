import dataclasses
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, get_worker

import spikeising as si
from spikeising._seal import sealed
from spikeising.batch import study
from spikeising.batch.cluster import run_on_cluster
from spikeising.batch.job import _fingerprint, run_job
from spikeising.batch.manifest import read_manifest
from spikeising.batch.workers import run_locally
from spikeising.cli import main
from spikeising.replay.cohort.rows import row_of
from tests.replay.cohort import planted
from tests.test_report import Page

EPOCHS = {
    "pre": si.SimulatedEpoch(200),
    "task": si.SimulatedEpoch(300, asleep=False),
    "post": si.SimulatedEpoch(250),
}
N = 5


def write_session(folder, seed):
    assemblies = [si.PlantedAssembly({"task": 1.0, "post": 1.0}, participation=0.9)]
    recording = si.simulate(20, epochs=EPOCHS, assemblies=assemblies, rng=seed).recording
    folder.mkdir(exist_ok=True)
    spikes = pd.Series(recording.trains, name="time_s").explode().rename_axis("unit")
    spikes.to_csv(folder / "spikes.csv")
    (folder / "epochs.csv").write_text("pre,0,200\ntask,200,500\npost,500,750\n")


@pytest.fixture(scope="module", autouse=True)
def quick_workers():
    """Drawing takes nine tenths of a job, and only the command's test needs it."""

    def run_without_figures(*arguments, **options):
        blank = {
            "report_page": lambda *_: sealed(b"page"),
            "replay_summary": lambda _, figure: figure,
        }
        with mock.patch.multiple("spikeising.report.folder", **blank):
            return run_job(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(study, "run_job", run_without_figures)
        # Workers are kept from batch to batch only if their threads stay the same.
        patch.setattr("spikeising.batch.workers.thread_count", lambda: 1)
        yield


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    for k in range(N):
        write_session(root / f"day{k}", k)
    rows = "".join(f"day{k},rat {k}\n" for k in range(N))
    (root / "manifest.csv").write_text(f"path,animal\nnowhere,rat 0\n{rows}")
    return root / "manifest.csv"


@pytest.fixture(scope="module")
def batch(manifest, tmp_path_factory):
    return si.run_batch(manifest, tmp_path_factory.mktemp("out"), workers=2)


@pytest.fixture(scope="module")
def short_manifest(manifest):
    """The bad recording and two good ones."""
    path = manifest.with_name("short.csv")
    path.write_text("\n".join(manifest.read_text().splitlines()[:4]))
    return path


@pytest.fixture
def out(batch, tmp_path):
    """A copy of the batch's results, to run into again."""
    return shutil.copytree(batch.folder, tmp_path / "out")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def assert_same_findings(part, whole):
    a, b = part.table, whole.table.iloc[:3]
    pd.testing.assert_frame_equal(
        a.drop(columns="status"), b.drop(columns="status"), check_exact=True
    )
    first, second = (each.result("day1").fits["post"].model.J for each in (part, whole))
    assert (first == second).all()


def test_a_batch_is_the_single_analyses_and_survives_a_bad_recording(batch, manifest):
    single = {
        f"rat {k}": si.detect_replay(si.read(manifest.parent / f"day{k}"), rng=0) for k in range(N)
    }
    assert batch.result("day3").table.equals(single["rat 3"].table)
    pd.testing.assert_frame_equal(batch.cohort.recordings, si.cohort_test(single).recordings)
    assert batch.cohort.recordings.name.tolist() == [f"day{k}" for k in range(N)]
    assert si.load(batch.folder / "cohort-sequences.nc").measure == "sequences"
    assert si.load(batch.folder / "cohort.nc").verdict == "reactivation"
    row, network = pd.read_csv(batch.folder / "summary.csv").iloc[4], single["rat 3"].network
    explained = si.explained_variance(si.read(manifest.parent / "day3"))
    assert (row.network_verdict, row.network_units) == (network.verdict, len(network.unit_ids))
    for name, value, interval in [
        ("network_effect", network.effect, network.interval),
        ("explained_variance", explained.value, explained.interval),
        ("reverse_explained_variance", explained.reverse, explained.reverse_interval),
    ]:
        found = row[[name, f"{name}_low", f"{name}_high"]].tolist()
        assert found == pytest.approx([value, *interval], rel=1e-5)
    assert list(batch.failed) == ["nowhere"]
    assert "nowhere does not exist" in str(batch)
    assert pd.read_csv(batch.folder / "summary.csv").status.tolist() == ["failed"] + N * [
        "analysed"
    ]


def test_the_summary_gives_each_recordings_quality_rule_and_counts(tmp_path):
    write_session(tmp_path / "day", 0)
    spikes = pd.read_csv(tmp_path / "day/spikes.csv")
    labels = spikes.unit.map({0: "noise", 1: "mua"}).fillna("good")
    spikes.assign(group=labels, tetrode=spikes.unit // 2).to_csv(
        tmp_path / "day/spikes.csv", index=False
    )
    rows = pd.DataFrame({"name": ["a", "b"], "path": tmp_path / "day", "quality": [None, "good"]})
    assert "all but noise" in str(si.run_batch(rows, tmp_path / "out", workers=2, min_spikes=1))
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    assert summary[["quality_filter", "kept", "left_out", "masked_pairs"]].values.tolist() == [
        ["all but noise", "1 mua, 18 good", "1 noise", "9 electrode"],
        ["good", "18 good", "1 noise, 1 mua", "9 electrode"],
    ]


def test_advice_is_spelt_for_whoever_started_the_batch(tmp_path, monkeypatch, capsys):
    manifest, out = tmp_path / "study.csv", tmp_path / "out"
    manifest.write_text("path,animal\nbare.csv,rat\n")
    (tmp_path / "bare.csv").write_text("unit,time\n1,0.5\n")
    monkeypatch.setattr(sys, "argv", ["spikeising", "batch", str(manifest), "--out", str(out)])
    with pytest.raises(SystemExit, match="1"):
        main()
    assert "give --time-unit or --sampling-rate." in capsys.readouterr().out
    assert "give time_unit= or sampling_rate=." in si.run_batch(manifest, out).failed["bare.csv"]


def local_cluster(folder, **options):
    return LocalCluster(host="127.0.0.1", dashboard_address=None, local_directory=folder, **options)


@pytest.mark.processes
def test_a_dask_cluster_gives_the_same_results(batch, short_manifest, tmp_path):
    run = partial(si.run_batch, short_manifest, tmp_path / "out")
    with local_cluster(tmp_path, n_workers=1, threads_per_worker=2) as cluster:
        by_address = run(scheduler=cluster.scheduler_address)
        with Client(cluster) as client:
            again = run(scheduler=client)
    assert_same_findings(by_address, batch)
    assert set(again.table.status) == {"failed", "reused"}


@pytest.mark.processes
def test_a_cluster_blames_only_the_task_that_kills_its_worker(tmp_path):
    def healthy(mark):
        mark.mkdir()  # fails if the task is ever started twice
        time.sleep(0.3)
        return {"status": "fine"}

    tasks = {0: partial(os._exit, 1)} | {k: partial(healthy, tmp_path / str(k)) for k in (1, 2)}
    with local_cluster(tmp_path, n_workers=1, threads_per_worker=4) as cluster:
        rows = dict(run_on_cluster(tasks, cluster))
    assert [rows[k]["status"] for k in tasks] == ["failed", "fine", "fine"]
    assert "worker died" in rows[0]["error"]


@pytest.mark.processes
def test_an_adaptive_cluster_grows_and_its_late_workers_get_work(tmp_path):
    def meet(number):
        (tmp_path / f"{number}.started").touch()
        wait_until(lambda: len(list(tmp_path.glob("*.started"))) == 2)
        return {"worker": get_worker().address}

    options = {"n_workers": 0, "threads_per_worker": 4, "processes": False, "protocol": "tcp://"}
    with local_cluster(tmp_path, **options) as cluster, ThreadPoolExecutor() as pool:
        adaptive = cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1000)
        rows = pool.submit(dict, run_on_cluster({k: partial(meet, k) for k in (0, 1)}, cluster))
        wait_until(lambda: list(tmp_path.glob("*.started")))
        adaptive.stop()
        cluster.scale(2)
        assert len({row["worker"] for row in rows.result().values()}) == 2


def wait_until(condition):
    for _ in range(12_000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("waited in vain")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.processes
def test_a_run_holds_its_folder_until_killed_and_then_resumes(batch, short_manifest, tmp_path):
    command = [sys.executable, "-m", "spikeising", "batch", short_manifest, "--out", tmp_path]
    with subprocess.Popen([*command, "--workers", "1"]) as process:
        try:
            wait_until(lambda: list(tmp_path.glob("recordings/*/done.json")))
            workers = psutil.Process(process.pid).children(recursive=True)
            with pytest.raises(si.InputError, match="Another batch is writing"):
                si.run_batch(short_manifest, tmp_path)
        finally:
            process.kill()
    assert workers
    wait_until(lambda: all(map(has_ended, workers)))
    assert [file.parent.name for file in tmp_path.glob("*/*/done.json")] == ["day0"]

    resumed = si.run_batch(short_manifest, tmp_path, workers=2)
    assert resumed.table.status.tolist() == ["failed", "reused", "analysed"]
    assert_same_findings(resumed, batch)


@pytest.mark.parametrize(
    "name",
    [
        "summary.csv",
        "index.html",
        "cohort.nc",
        "recordings/day1/candidates.csv",
        "recordings/day1/done.json",
    ],
)
def test_a_file_of_the_users_stops_a_batch_before_it_starts(manifest, out, name, monkeypatch):
    with (out / name).open("ab") as file:
        file.write(b"my own note")
    before = contents(out)
    monkeypatch.setattr(study, "_run", None)
    with pytest.raises(si.InputError, match=f"Will not replace .*{Path(name).name}"):
        si.run_batch(manifest, out)
    assert contents(out) == before


@pytest.mark.parametrize("name", ["cohort.nc", "earlier-cohort.nc", "recordings/day1/result.nc"])
def test_a_result_of_another_kind_stops_a_batch_before_it_starts(manifest, out, name, monkeypatch):
    (out / name).unlink(missing_ok=True)
    si.save(si.IsingModel([0.5], [[0]]), out / name)
    monkeypatch.setattr(study, "_run", None)
    with pytest.raises(si.InputError, match=f"{Path(name).name}: it is of the kind 'IsingModel'"):
        si.run_batch(manifest, out)


def test_failures_never_take_the_place_of_results(manifest, out):
    before = contents(out)
    paths = [manifest.parent / name for name in ("nowhere", "day0", "dya1")]
    one_typo = pd.DataFrame({"path": paths, "name": [path.name for path in paths]})
    for table in (one_typo, one_typo[:1]):
        assert "still those of an earlier run" in str(si.run_batch(table, out, workers=2))
        assert contents(out).items() > before.items()
    assert pd.read_csv(out / "failed-run.csv").status.tolist() == ["failed"]

    # Fewer recordings, no animals and no new failure: meant, so the summary is replaced.
    si.run_batch(one_typo[:2], out, workers=2)
    assert pd.read_csv(out / "summary.csv").status.tolist() == ["failed", "reused"]
    assert sorted(path.name for path in out.glob("*.nc")) == [
        "earlier-cohort-sequences.nc",
        "earlier-cohort.nc",
    ]
    assert pd.read_csv(out / "cohort.csv").empty
    assert not (out / "failed-run.csv").exists()
    assert "There is no cohort test" in (out / "index.html").read_text()
    assert (out / "earlier-cohort.nc").read_bytes() == before[out / "cohort.nc"]


def test_changes_are_never_answered_from_old_results(tmp_path):
    session, result = tmp_path / "day", tmp_path / "out/recordings/a/result.nc"
    write_session(session, 0)
    table = pd.DataFrame({"name": ["a"], "path": [session]})

    def status(**settings):
        return si.run_batch(table, tmp_path / "out", **settings).table.status["a"]

    first = si.run_batch(table, tmp_path / "out")
    assert (first.cohort, status(bin_width=["25ms", 0.05, 0.1])) == (None, "reused")
    stamp = (session / "epochs.csv").stat()
    (session / "epochs.csv").write_text("pre,0,190\ntask,200,500\npost,500,750\n")
    os.utime(session / "epochs.csv", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert status() == "analysed"
    with pytest.raises(si.InputError, match="has changed since this run"):
        first.result("a")
    assert [status(post="typo"), status()] == ["failed", "reused"]
    result.write_bytes(b"damaged")
    assert status() == "analysed"
    assert [file.read_bytes() for file in result.parent.glob("damaged-*")] == [b"damaged"]


def test_whatever_decides_a_result_changes_its_fingerprint(sample):
    moved = {unit: sample.spike_times(unit) + 1e-6 * (unit == 3) for unit in sample.unit_ids}
    variants = [
        (sample, {}, 0),
        (sample, {}, 1),
        (sample, {"min_spikes": 60}, 0),
        (sample, {"method": si.Pseudolikelihood(l2=0.2)}, 0),
        (sample, {"method": si.Pseudolikelihood(l2=0.3)}, 0),
        (sample.select(range(19)), {}, 0),
        (sample.with_name("The report repeats this too"), {}, 0),
        (dataclasses.replace(sample, units=sample.units.assign(electrode=range(20))), {}, 0),
        (dataclasses.replace(sample, units=sample.units.assign(y_um=range(20))), {}, 0),
        (dataclasses.replace(sample, notes=("The report repeats this.",)), {}, 0),
        (si.Recording.from_spike_times(moved, time_unit="s", epochs=sample.epochs), {}, 0),
    ]
    assert len({_fingerprint(*each) for each in variants}) == len(variants)


def test_a_manifests_columns_give_the_conditions(manifest, out):
    rows = [
        f"day{k};rat {k};{'ca1 ' if k else 'CA1'};{'=wt' if k < 3 else '-/-'}" for k in range(N)
    ]
    rows[-1] = rows[-1].replace("ca1", "PFC")
    path = manifest.with_name("conditions.csv")
    path.write_text("\n".join(["Our study", "Path;Animal;Brain region;Genotype", *rows]))

    batch = si.run_batch(path, out, workers=2)
    assert set(batch.table.status) == {"reused"}
    assert batch.cohort.table.n_animals.to_dict() == {"CA1": 4, "PFC": 1}
    assert batch.table.condition.tolist() == 4 * ["CA1"] + ["PFC"]
    assert "columns 'Genotype' were not used" in str(batch)
    links = [tag["href"] for _, tag in Page((out / "index.html").read_text()).tags if "href" in tag]
    assert sum((out / link).is_file() for link in set(links) if link.endswith("report.html")) == N

    batch = si.run_batch(path, out, workers=2, by="genotype", pool="region")
    assert "The regions CA1, PFC are pooled" in str(batch)
    table = pd.read_csv(out / "cohort.csv").query("measure == 'network'")
    assert table.condition.tolist() == ["'=wt", "'-/-"]
    assert table.effect.tolist() == pytest.approx(batch.cohort.table.effect.tolist(), rel=1e-5)
    assert pd.read_csv(out / "cohort-animals.csv").recordings[:2].tolist() == ["day0", "day1"]


def test_a_refusal_of_the_sequences_leaves_the_networks_cohort():
    def finished(width):
        job = SimpleNamespace(name=width, animal="rat", cells={"bin_width": width})
        network = planted.result(float(width), source=1, bin_widths=(float(width),))
        rows = {"network": network, "sequences": si.Sequences(effect=0.1, reason="same", source=1)}
        return job, {"cohort": {k: row_of(each) for k, each in rows.items()}}

    cohorts, reason = study._cohorts([finished("0.025"), finished("0.05")], "bin_width", ())
    assert list(cohorts) == ["network"]
    assert reason.startswith("for the sequences, '0.025' and '0.05' are the same analysis")


def test_a_report_is_not_named_by_a_whole_path(manifest, tmp_path):
    path = str(manifest.parent / "day0")
    batch = si.run_batch(pd.DataFrame({"path": [path], "animal": "rat"}), tmp_path, workers=2)
    assert batch.result(path).network.name == "day0"
    assert batch.table.condition.to_dict() == {"day0": "all"}
    assert batch.table.folder.tolist() == ["recordings/day0"]


def test_nothing_that_a_batch_writes_shows_a_folder_above_the_study(tmp_path):
    (root := tmp_path / "Ann's secret plan" / "study").mkdir(parents=True)
    write_session(root / "day 1", 0)
    (root / "day 1/position.csv").write_text("colour\nred\n")
    paths = [root / "day 1", root / "lost", r"D:\my secret plan\day3", root / "day 1/spikes.csv"]
    epochs = [None, None, None, "~/other secret plan/epochs.csv"]
    rows = pd.DataFrame({"path": paths, "animal": "rat", "epochs": epochs})
    rows.to_csv(root / "manifest.csv", index=False)
    batch = si.run_batch(root / "manifest.csv", root / "out", workers=2)
    assert batch.table.error.to_dict() == {
        "day 1": "",
        "lost": "lost does not exist. Check the path.",
        "day3": "day3 does not exist. Check the path.",
        "day 1/spikes.csv": "The epochs file epochs.csv does not exist. Check the path.",
    }
    assert batch.table.warnings["day 1"].startswith("The position was left out. position.csv")
    assert batch.failed["lost"].startswith(f"{root / 'lost'} does not exist")
    for path, content in contents(batch.folder).items():
        assert b"secret" not in content + bytes(path.relative_to(root)), path


def test_an_unknown_condition_is_refused_before_any_work(manifest, tmp_path):
    with pytest.raises(si.InputError, match="taken from 'genotype'"):
        si.run_batch(manifest, tmp_path / "out", by="genotype")
    assert not (tmp_path / "out").exists()


@pytest.mark.processes
def test_a_worker_that_dies_fails_only_its_own_recording():
    tasks = {
        0: partial(dict, status="fine"),
        1: partial(os._exit, 1),
        2: partial(dict, status="fine"),
    }
    rows = dict(run_locally(tasks, 2))
    assert [rows[k]["status"] for k in tasks] == ["fine", "failed", "fine"]


def jobs_of(tmp_path, text, **defaults):
    (tmp_path / "m.csv").write_text(text, encoding="utf-8")
    return read_manifest(tmp_path / "m.csv", defaults)[0]


def test_rows_outrank_defaults_and_names_stay_text(tmp_path):
    text = "Our study\n\nPath;Rat;Bin width (ms);Notes\nmy recording 1;007;12,5;x\n../=é;8;;\n"
    first, second = jobs_of(tmp_path, text, bin_width=0.05)
    assert (*first.paths, first.animal) == (tmp_path / "my recording 1", "007")
    assert [job.settings["bin_width"] for job in (first, second)] == ["12.5ms", 0.05]
    assert second.folder_name.startswith("é-")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,animal\na,1\nb,\n", "line 3: the animal is missing"),
        ("path\na\nA\n", "more than once"),
        ("path\n/nas/a\n/nas/b/../a\n", "lists 'a' more than once"),
        ("path,animal\na,Rat 01\nb,rat1\n", "use one spelling"),
        ("path,epoch\na,e.csv\n", "Call it 'epochs'"),
        ("path,method\na,magic\n", "line 2: Unknown method"),
        ("path,sampling_rate\na,fast\n", "'fast' is not a value of sampling_rate"),
        ("a,1\nb,2\n", "header such as 'path,animal'"),
    ],
)
def test_a_doubtful_manifest_is_refused_before_any_work(tmp_path, text, cause):
    with pytest.raises(si.InputError, match=cause):
        jobs_of(tmp_path, text)


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ("rat1/day1,a;{root}/study/rat1/day2,a;/nas/ann/day3/,a", "rat1/day1;day2;day3"),
        ("~/ann/day1,a;~nobody/ann/day2,a;$DATA/ann/day3,a", "day1;day2;day3"),
        (r"C:\Users\Ann B\day1,a;\\nas\ann\day2,a;..\ann\day3,a", "day1;day2;day3"),
        ("../../ann/day1,a;x/../../ann/day2,a", "day1;day2"),
        (
            "/nas/day1/kilosort4,a;../spikes.csv,a;~/spikes.mat,a",
            "day1/kilosort4;spikes.csv;spikes.mat",
        ),
        ("/nas/ann/day1,a;/nas/bob/day1,b", "a/day1;b/day1"),
        ("/nas/ann/day1/probe,a;/nas/ann/day2/probe,a", "day1/probe;day2/probe"),
        ("..,a;{root}/study,a", "recording;study"),
        ("day1,a;/nas/old/day1,a", "day1;old/day1"),
        ("{root}/study/day1,a;{root}/day1,a", "day1 (1);day1 (2)"),
    ],
)
def test_recordings_get_short_names_that_differ(tmp_path, rows, names):
    (study := tmp_path / "study").mkdir()
    text = "path,animal\n" + rows.format(root=tmp_path).replace(";", "\n")
    assert [job.name for job in jobs_of(study, text)] == names.split(";")


def test_paths_as_animals_or_conditions_are_short_and_stay_apart(tmp_path):
    text = "path,animal,events,genotype\na,/nas/rat1,/nas/x/swr.csv,-/-\nb,7,/nas/y/swr.csv,n/a 1"
    assert [(job.animal, *job.cells.values()) for job in jobs_of(tmp_path, text)] == [
        ("rat1", "x/swr.csv", "-/-"),
        ("7", "y/swr.csv", "n/a 1"),
    ]


def test_a_manifest_sets_the_masks_distance(tmp_path):
    jobs = jobs_of(tmp_path, "path;mask_distance\na;62,5 µm\nb;\n", mask_distance=80)
    assert [job.settings["mask_distance"] for job in jobs] == [62.5, 80]
