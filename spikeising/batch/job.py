"""One recording of a batch: analysed, or found to have been already."""

import hashlib
import json
import warnings
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from spikeising._compute import hidden_progress
from spikeising._paths import without_folders
from spikeising.batch.manifest import ANALYSIS, READING, Job
from spikeising.batch.output import is_finished, receipt, write_recording
from spikeising.errors import InputError, Interface, SpikeisingWarning, using_interface
from spikeising.inference.registry import method_name
from spikeising.inference.settings import method_settings, plain_data
from spikeising.io.reading_options import read_selection
from spikeising.replay.analysis import detect_replay
from spikeising.replay.cohort.rows import row_of
from spikeising.replay.design import ROLES, ReplayDesign
from spikeising.replay.measures.explained import DEFAULT_WINDOW, explained_variance_of
from spikeising.replay.result import ReplayResult
from spikeising.replay.sequences.analysis import sequences_beside
from spikeising.replay.sequences.result import Sequences
from spikeising.report.folder import replay_files
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.quality import counted

Row = dict[str, Any]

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
            key = f"{_fingerprint(recording, settings, seed)}-{controls}"
            reading_warnings, status = _drained(caught, job), "reused"
            if not is_finished(folder, key):
                result = detect_replay(recording, **settings, rng=seed)
                sequences = sequences_beside(recording, result)
                row = _row(recording, result) | _sequence_row(sequences)
                row["cohort"] = {"network": row_of(result), "sequences": row_of(sequences)}
                files = replay_files(recording, result, sequences, controls)
                row["warnings"], status = _drained(caught, job), "analysed"
                write_recording(folder, files, key, row)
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
    events = job.settings.get("events")
    recording = read_selection(job.paths, events=events, base=job.base, **options).recording
    return recording.with_name(job.name)


def _row(recording: Recording, result: ReplayResult) -> Row:
    used, network = result.quality_filter, result.network
    assert network is not None
    return {
        "network_verdict": network.verdict,
        **_with_interval("network_effect", network.effect, network.interval),
        "network_units": len(network.unit_ids),
        "network_reason": network.reason or "",
        "network_p_value": network.p_value,
        "behaviour": network.behaviour or "",
        **dict(
            zip(
                ("event_rate_pre", "event_rate_post"),
                network.event_rates.get("rate", ()),
                strict=False,
            )
        ),
        **dict(zip(("similarity_pre", "similarity_post"), network.similarity, strict=True)),
        **_explained_variance(recording, result),
        "verdict": result.verdict,
        "p_value": result.candidates[0].p_value if result.candidates else np.nan,
        "n_assemblies": len(result.assemblies),
        "n_units": len(result.unit_ids),
        "quality_filter": used.rule if used else "",
        "kept": counted(used.kept) if used else "",
        "left_out": counted(used.left_out) if used else "",
        "masked_pairs": counted({rule: n for rule, n in result.mask.counts.items() if n}),
        "cautions": " | ".join(dict.fromkeys(each.check for each in result.cautions)),
        "bin_width": result.bin_width,
        "method": method_name(result.fits["task"].requested),
        "per": result.event_kind or "second",
        "sleep_state": result.sleep_state or "",
    }


def _sequence_row(found: Sequences) -> Row:
    effect = _with_interval("sequence_effect", found.effect, found.interval)
    return {"sequence_verdict": found.verdict, **effect, "sequence_p_value": found.p_value}


def _explained_variance(recording: Recording, result: ReplayResult) -> Row:
    analysed = result.analysed_part(recording)
    try:
        found = explained_variance_of(
            analysed, result.states, result.mask, result.min_spikes, DEFAULT_WINDOW
        )
    except InputError:  # its bins do not fit the intervals, as the report says
        return {}
    reverse = _with_interval("reverse_explained_variance", found.reverse, found.reverse_interval)
    return _with_interval("explained_variance", found.value, found.interval) | reverse


def _with_interval(name: str, value: float, interval: tuple[float, float]) -> Row:
    return {name: value, f"{name}_low": interval[0], f"{name}_high": interval[1]}


def _fingerprint(recording: Recording, given: Mapping[str, Any], seed: int) -> str:
    """A hash of all that decides the result.

    It is of the spikes as read rather than of their files, whose dates prove nothing and whose
    folder may hold hundreds of gigabytes of raw signal.
    """
    epochs = {role: given.get(role, role) for role in ROLES}
    design = ReplayDesign(
        epochs,
        bin_widths=given.get("bin_width"),
        **{
            k: v
            for k, v in given.items()
            if k not in (*ROLES, "bin_width", "events", "sleep_state")
        },
        seed=seed,
    )
    events = given.get("events")
    spelt_out = vars(design) | {
        "method": (method_name(design.method), method_settings(design.method)),
        "epochs": [e if isinstance(e, str) else list(Intervals(e)) for e in epochs.values()],
        "events": events if isinstance(events, str | None) else list(Intervals(events)),
        "sleep_state": given.get("sleep_state", "auto"),
        "shared": None,  # it changes no result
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
    digest = hashlib.sha256(json.dumps(plain_data(facts), sort_keys=True).encode())
    for train in recording.trains:
        digest.update(train.data)
    if tracking := recording.tracking:
        digest.update(str(tracking.unit).encode())
        for array in (tracking.times, tracking.position, tracking.speed):
            digest.update(array.tobytes())
    return digest.hexdigest()


@cache
def _code_hash() -> str:
    digest = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()
