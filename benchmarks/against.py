"""The main jobs, timed in turn with this code and with that of an earlier commit.

    python -m benchmarks.against e69e64f
    python -m benchmarks.against HEAD --jobs demo report --repeats 3

Every run has a fresh process, and each side's best time counts. The job "replay" needs
SPIKEISING_DATA.
"""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

from benchmarks.scale import in_fresh_process, simulate, timed, verdict

_FOLDER = tempfile.TemporaryDirectory()


def source_of(commit):
    archive = subprocess.run(["git", "archive", commit], check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder := Path(_FOLDER.name, "source"), filter="data")
    return str(folder)


@cache
def trains(n_units):
    in_fresh_process(simulate, path := str(Path(_FOLDER.name, f"{n_units}.npz")), n_units, 60)
    return path


def detect(n_units, source):
    seconds, gigabytes, _ = in_fresh_process(verdict, trains(n_units), 60, source)
    return seconds, f"{gigabytes:.2f} GB"


def command(words, source, is_first=False):
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPATH": source}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        if is_first:
            environment["NUMBA_CACHE_DIR"] = folder
        call = [sys.executable, "-m", "spikeising", *map(os.path.expandvars, words), "--out", "out"]
        options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
        return timed(subprocess.run, call, **options)[0], ""


def report(source):
    """Of 150 place cells, after a small report that loads the code."""
    sys.path.insert(0, source)
    import spikeising as si

    warnings.simplefilter("ignore")
    for n_units in (30, 150):
        recording = si.simulate(n_units, place_cells=si.PlaceCells(), rng=0).recording
        result = si.detect_replay(recording, rng=0)
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "report.html")
            seconds = timed(si.write_report, recording, result, page, controls=0)[0]
            megabytes = page.stat().st_size / 1e6
    return seconds, f"{megabytes:.1f} MB"


JOBS = {
    "1000": partial(detect, 1000),
    "2000": partial(detect, 2000),
    "first-demo": partial(command, ["demo"], is_first=True),
    "demo": partial(command, ["demo"]),
    "replay": partial(command, ["replay", "$SPIKEISING_DATA/ca1-R050"]),
    "report": partial(in_fresh_process, report),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=[*JOBS])
    parser.add_argument("--repeats", type=int, default=2)
    given = parser.parse_args()
    sources = str(Path(__file__).parents[1]), source_of(given.commit)
    for source in sources:
        command(["demo"], source)  # compiles
    for name in given.jobs:
        runs = [[*map(JOBS[name], sources)] for _ in range(given.repeats)]
        (ours, size), (theirs, their_size) = map(min, zip(*runs, strict=True))
        print(
            f"{name}: {ours:.1f} s {size}; {given.commit}: {theirs:.1f} s {their_size}; "
            f"{theirs / ours:.2f}× as fast",
            flush=True,
        )


if __name__ == "__main__":
    main()
