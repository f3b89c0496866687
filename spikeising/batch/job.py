"""One recording of a batch: analysed, or found to have been already."""

import hashlib
import json
import warnings
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

from spikeising._compute import hidden_progress
from spikeising._paths import without_folders
from spikeising.batch.manifest import ANALYSIS, READING, Job
from spikeising.batch.output import is_finished, receipt, write_recording
from spikeising.batch.summary import Row, summary_row
from spikeising.errors import InputError, Interface, SpikeisingWarning, using_interface
from spikeising.inference.ising.family import ISING
from spikeising.inference.registry import method_name
from spikeising.inference.settings import method_settings, plain_data
from spikeising.io.reading_options import read_selection
from spikeising.replay.analyses import HEADLINE
from spikeising.replay.cohort.rows import row_of
from spikeising.replay.design import ReplayDesign
from spikeising.replay.detect import detect_replay
from spikeising.report.contents import gather
from spikeising.report.folder import replay_files
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

# Warning filters and BLAS's threads belong to the process, which dask may share among jobs.
_ONE_AT_A_TIME = Lock()


def run_job(job: Job, folder: Path, seed: int, controls: int, interface: Interface) -> Row:
    """The job's row of the summary. Whatever goes wrong is reported there, not raised.

    Advice is worded for `interface`, that of whoever started the batch.
    """
    with (
        _ONE_AT_A_TIME,
        using_interface(interface),
        hidden_progress(),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", SpikeisingWarning)
        try:
            recording = _read(job)
            settings = {name: job.settings[name] for name in ANALYSIS if name in job.settings}
            if "axes" in job.settings:  # the width is then that of the matrix
                del settings["bin_width"]
            key = f"{_fingerprint(recording, settings, seed)}-{controls}"
            reading_warnings, status = _drained(caught, job), "reused"
            if not is_finished(folder, key):
                result = detect_replay(recording, **settings, rng=seed)
                contents = gather(recording, result, controls)
                row, files = summary_row(contents), replay_files(contents)
                findings = {**contents.findings, HEADLINE: result}  # which also has the assemblies
                row["cohort"] = {name: row_of(each) for name, each in findings.items()}
                row["warnings"], status = _drained(caught, job), "analysed"
                write_recording(folder, files, key, row, job.animal)
            row = receipt(folder)["row"]
            told = " ".join([*reading_warnings, *row["warnings"]])
            return {**row, "warnings": told, "status": status, "key": key}
        except Exception as error:
            return failure(error)


def failure(error: BaseException | str) -> Row:
    """The row of a job that gave no result."""
    is_worded = isinstance(error, InputError | OSError | str)
    return {"status": "failed", "error": str(error) if is_worded else repr(error)}


def shareable(message: str, job: Job, *paths: Path) -> str:
    """Return a message about a job, or about other `paths`, without the user's folders."""
    files = [job.settings.get(name) for name in ("epochs", "position", "events")]
    return without_folders(message, job.paths, job.base, files, paths)


def _drained(caught: list[warnings.WarningMessage], job: Job) -> list[str]:
    ours = [str(each.message) for each in caught if each.category is SpikeisingWarning]
    caught.clear()
    return list(dict.fromkeys(shareable(message, job) for message in ours))


def _read(job: Job) -> Recording:
    options = {name: job.settings[name] for name in READING if name in job.settings}
    if "axes" in options:
        options["bin_width"] = job.settings.get("bin_width")
    events = job.settings.get("events")
    recording = read_selection(job.paths, events=events, base=job.base, **options).recording
    return recording.with_name(job.name)


def _fingerprint(recording: Recording, given: Mapping[str, Any], seed: int) -> str:
    """A hash of all that decides the result.

    It is of the spikes as read rather than of their files, whose dates prove nothing and whose
    folder may hold hundreds of gigabytes of raw signal.
    """
    renamed = {"bin_widths" if name == "bin_width" else name: each for name, each in given.items()}
    events, sleep_state = renamed.pop("events", None), renamed.pop("sleep_state", "auto")
    design = ReplayDesign.of(**renamed, seed=seed)
    # With every default written out, so that typing a default changes nothing.
    spelt_out = vars(design) | {
        "baseline": _spelt_out(design.baseline),
        "tasks": [(name, _spelt_out(each)) for name, each in design.tasks.items()],
        "later": [(name, _spelt_out(each)) for name, each in design.later.items()],
        "method": (method_name(design.method), method_settings(design.method)),
        "events": _spelt_out(events),
        "sleep_state": sleep_state,
    }
    facts = {
        "code": _code_hash(),
        "settings": spelt_out,
        "source": [recording.source, recording.name],
        "units": [recording.unit_ids, [len(train) for train in recording.trains]],
        "properties": recording.units.to_csv(),
        "reading": [recording.notes, recording.quality_filter, list(recording.known_to_run)],
        "epochs": {name: list(each) for name, each in recording.epochs.items()},
        "scoring": recording.scoring,
        "observed": [list(each) for each in recording.observed or ()],
    }
    if method_name(design.method) not in ISING.methods:
        facts["run"] = uuid4().hex  # a change in a laboratory's own code could not be detected
    digest = hashlib.sha256(json.dumps(plain_data(facts), sort_keys=True).encode())
    for train in recording.trains:
        digest.update(train.data)
    if tracking := recording.tracking:
        digest.update(str(tracking.unit).encode())
        for array in (tracking.times, tracking.position, tracking.speed):
            digest.update(array.tobytes())
    return digest.hexdigest()


def _spelt_out(times: Any) -> Any:
    return times if isinstance(times, str | None) else list(Intervals(times))


@cache
def _code_hash() -> str:
    digest = hashlib.sha256()
    package = Path(__file__).parents[1]
    for file in sorted([*package.rglob("*.py"), *package.glob("report/templates/**/*.*")]):
        digest.update(file.read_bytes())
    return digest.hexdigest()
