import dataclasses
import os
import signal
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import spikeising as si
from spikeising.batch.job import _fingerprint
from spikeising.batch.manifest import read_manifest
from spikeising.batch.study import _why_no_cohort
from spikeising.batch.workers import run_locally

EPOCHS = {
    "pre": si.SimulatedEpoch(200),
    "task": si.SimulatedEpoch(300, asleep=False),
    "post": si.SimulatedEpoch(250),
}
N = 5


def write_session(folder, seed):
    planted = [si.PlantedAssembly({"task": 1.0, "post": 1.0}, participation=0.9)]
    recording = si.simulate(20, epochs=EPOCHS, assemblies=planted, rng=seed).recording
    folder.mkdir(exist_ok=True)
    spikes = pd.Series(recording.trains, name="time_s").explode().rename_axis("unit")
    spikes.to_csv(folder / "spikes.csv")
    (folder / "epochs.csv").write_text("pre,0,200\ntask,200,500\npost,500,750\n")


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    study = tmp_path_factory.mktemp("study")
    for k in range(N):
        write_session(study / f"day{k}", k)
    rows = "".join(f"day{k},rat {k}\n" for k in range(N))
    (study / "manifest.csv").write_text(f"path,animal\nnowhere,rat 0\n{rows}")
    return study / "manifest.csv"


@pytest.fixture(scope="module")
def batch(manifest, tmp_path_factory):
    return si.run_batch(manifest, tmp_path_factory.mktemp("out"), workers=2)


def assert_same_findings(a, b):
    pd.testing.assert_frame_equal(
        a.table.drop(columns="status"), b.table.drop(columns="status"), check_exact=True
    )
    assert (a.result("day1").fits["post"].model.J == b.result("day1").fits["post"].model.J).all()


def test_a_batch_is_the_single_analyses_and_survives_a_bad_recording(batch, manifest):
    single = {
        f"rat {k}": si.detect_replay(si.read(manifest.parent / f"day{k}"), rng=0) for k in range(N)
    }
    assert batch.result("day3").table.equals(single["rat 3"].table)
    pd.testing.assert_frame_equal(batch.cohort.recordings, si.cohort_test(single).recordings)
    assert si.load(batch.folder / "cohort.nc").verdict == "reactivation"
    assert list(batch.failed) == ["nowhere"]
    assert "nowhere does not exist" in str(batch)
    assert pd.read_csv(batch.folder / "summary.csv").status.tolist() == ["failed"] + N * [
        "analysed"
    ]


def test_a_dask_cluster_gives_the_same_results(batch, manifest, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        by_address = si.run_batch(manifest, tmp_path / "out", scheduler=cluster.scheduler_address)
        with Client(cluster) as client:
            again = si.run_batch(manifest, tmp_path / "out", scheduler=client)
    assert_same_findings(by_address, batch)
    assert set(again.table.status) == {"failed", "reused"}


@pytest.mark.skipif(os.name != "posix", reason="kills a process group")
def test_a_killed_run_resumes_without_redoing_or_losing_work(batch, manifest, tmp_path):
    command = [sys.executable, "-m", "spikeising", "batch", manifest, "--out", tmp_path]
    with subprocess.Popen([*command, "--workers", "1"], start_new_session=True) as process:
        while process.poll() is None and not list(tmp_path.glob("*/*/done.json")):
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    finished = {
        file.parent.name: file.stat().st_mtime_ns for file in tmp_path.glob("*/*/done.json")
    }
    assert 0 < len(finished) < N

    resumed = si.run_batch(manifest, tmp_path)
    assert set(resumed.table.index[resumed.table.status == "reused"]) == set(finished)
    assert_same_findings(resumed, batch)


def test_changes_are_never_answered_from_old_results(tmp_path):
    session, result = tmp_path / "day", tmp_path / "out/recordings/a/result.nc"
    write_session(session, 0)
    table = pd.DataFrame({"name": ["a"], "path": [session]})

    def status(**settings):
        return si.run_batch(table, tmp_path / "out", **settings).table.status["a"]

    first = si.run_batch(table, tmp_path / "out")
    assert (first.cohort, status(bin_width="25ms")) == (None, "reused")
    stamp = (session / "epochs.csv").stat()
    (session / "epochs.csv").write_text("pre,0,190\ntask,200,500\npost,500,750\n")
    os.utime(session / "epochs.csv", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert status() == "analysed"
    with pytest.raises(si.InputError, match="has changed since this run"):
        first.result("a")
    assert [status(post="typo"), status()] == ["failed", "reused"]
    result.write_bytes(b"damaged")
    assert status() == "analysed"


def test_whatever_decides_a_result_changes_its_fingerprint(sample):
    moved = {unit: sample.spike_times(unit) + 1e-6 * (unit == 3) for unit in sample.unit_ids}
    variants = [
        (sample, {}, 0),
        (sample, {}, 1),
        (sample, {"min_spikes": 60}, 0),
        (sample, {"method": si.Pseudolikelihood(l2=0.2)}, 0),
        (sample, {"method": si.Pseudolikelihood(l2=0.3)}, 0),
        (sample.select(range(19)), {}, 0),
        (dataclasses.replace(sample, units=sample.units.assign(electrode=range(20))), {}, 0),
        (si.Recording.from_spike_times(moved, time_unit="s", epochs=sample.epochs), {}, 0),
    ]
    assert len({_fingerprint(*each) for each in variants}) == len(variants)


@pytest.mark.parametrize(
    ("animal", "change", "reason"),
    [
        ("b", {}, "under two animals"),
        ("a", {}, "share units and time"),
        ("b", {"source": 2, "bin_width": 0.05}, "differ in bin width"),
        ("a", {"units": [3]}, None),
    ],
)
def test_a_cohort_pools_only_what_is_distinct_and_alike(tmp_path, animal, change, reason):
    jobs = jobs_of(tmp_path, f"path,animal\nx,a\ny,{animal}\n")
    row = dict.fromkeys(["bin_width", "method", "method_settings", "source"], 1)
    row |= {"units": [1, 2], "post": [(0, 10)]}
    found = _why_no_cohort(list(zip(jobs, [row, row | change], strict=True)))
    assert reason in found if reason else found is None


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
    assert (first.path, first.animal) == (tmp_path / "my recording 1", "007")
    assert [job.settings["bin_width"] for job in (first, second)] == ["12.5ms", 0.05]
    assert second.folder_name.startswith("é-")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,animal\na,1\nb,\n", "line 3: the animal is missing"),
        ("path\na\nA\n", "more than once"),
        ("path,animal\na,Rat 01\nb,rat1\n", "Spell them alike"),
        ("path,epoch\na,e.csv\n", "Call it 'epochs'"),
        ("path,method\na,magic\n", "line 2: Unknown method"),
        ("path,sampling_rate\na,fast\n", "'fast' is not a value of sampling_rate"),
        ("a,1\nb,2\n", "header such as 'path,animal'"),
    ],
)
def test_a_doubtful_manifest_is_refused_before_any_work(tmp_path, text, cause):
    with pytest.raises(si.InputError, match=cause):
        jobs_of(tmp_path, text)
