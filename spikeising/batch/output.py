"""A batch's output folder: who may write in it, and what a new run may replace."""

import csv
import hashlib
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from spikeising._kinds import STUDY_REPORT
from spikeising._locks import has_locks
from spikeising._ownership import (
    checksum,
    is_replaceable,
    require_replaceable,
    require_same_kinds,
    write_listed,
)
from spikeising.errors import InputError
from spikeising.inference.settings import plain_data
from spikeising.io.results.storage import as_netcdf
from spikeising.replay.analyses import ANALYSES, HEADLINE
from spikeising.replay.cohort.result import Cohort
from spikeising.report.folder import kind_called, replay_file_names
from spikeising.report.page import in_study
from spikeising.report.tables import COHORT_TABLES, cohort_tables

SUMMARY, FAILED_SUMMARY = "summary.csv", "failed-run.csv"
PAGE = "index.html"
_EARLIER, _REPORT = "earlier-", "report.html"
_RECEIPT, _RESULT, _LOCK = "done.json", "result.nc", ".spikeising-lock"


@contextmanager
def claimed(out: Path, folders: Sequence[Path]) -> Iterator[None]:
    """Hold `out` for one batch, unless that would put someone else's files at risk."""
    damaged = [folder / _RESULT for folder in folders if _has_damaged_result(folder)]
    kinds: dict[Path, str | None] = {out / PAGE: STUDY_REPORT}
    kinds |= {out / name: None for name in (SUMMARY, FAILED_SUMMARY, *COHORT_TABLES)}
    kinds |= {
        out / (age + _cohort_file(name)): "Cohort" for name in ANALYSES for age in ("", _EARLIER)
    }
    names = [*replay_file_names(), _RECEIPT]
    kinds |= {folder / name: kind_called(name) for folder in folders for name in names}
    kinds = {path: kind for path, kind in kinds.items() if path not in damaged}
    require_replaceable(kinds)
    require_same_kinds(kinds)
    out.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(out / _LOCK)
    try:
        # Without a lock, files are still written whole, and receipts expose another batch's.
        if has_locks(out):
            lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another batch is writing to {out}. Wait for it to end, or write somewhere else."
        ) from None
    try:
        for path in damaged:
            path.replace(path.with_name(f"damaged-{checksum(path)[:8]}-{path.name}"))
        yield
    finally:
        lock.release()


def write_recording(
    folder: Path, files: Mapping[str, bytes], key: str, row: Mapping[str, Any], animal: str
) -> None:
    """Write one recording's files, and last the receipt that lets a later run reuse them."""
    files = {**files, _REPORT: in_study(files[_REPORT], animal, f"../../{PAGE}")}
    row = {**row, "animal": animal}
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    text = json.dumps({"key": key, "files": checksums, "row": plain_data(row)}, indent=1)
    write_listed(folder, {**files, _RECEIPT: text.encode()})


def name_animal(folder: Path, animal: str) -> None:
    """Correct the animal's name in a finished recording's report, if the name has changed."""
    found = receipt(folder)
    if found["row"]["animal"] != animal:
        files = {name: (folder / name).read_bytes() for name in found["files"]}
        write_recording(folder, files, found["key"], found["row"], animal)


def receipt(folder: Path) -> dict[str, Any]:
    """The ``key``, ``files`` and ``row`` of the analysis in a folder; empty if there is none."""
    try:
        found = dict(json.loads((folder / _RECEIPT).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
    return found if found.keys() == {"key", "files", "row"} else {}


def is_finished(folder: Path, key: str) -> bool:
    """Whether a folder holds the intact files of the analysis that `key` stands for."""
    found = receipt(folder)
    return found.get("key") == key and all(
        (folder / name).is_file() and checksum(folder / name) == digest
        for name, digest in found["files"].items()
    )


def write_study(out: Path, summary: bytes, page: bytes, cohorts: Mapping[str, Cohort]) -> str:
    """Write the summary, the page and each measure's cohort. Return the summary's name.

    If failures would take the place of earlier results, only `FAILED_SUMMARY` is written.
    """
    if (out / SUMMARY).exists() and _loses_results((out / SUMMARY).read_bytes(), summary):
        write_listed(out, {FAILED_SUMMARY: summary})
        return FAILED_SUMMARY
    files = {SUMMARY: summary, PAGE: page, **cohort_tables([*cohorts.values()])}
    outdated = [out / FAILED_SUMMARY]
    for measure in ANALYSES:
        name = _cohort_file(measure)
        if measure in cohorts:
            files[name] = as_netcdf(cohorts[measure])
        elif (out / name).exists():  # it must neither be lost nor speak for this run
            files[_EARLIER + name] = (out / name).read_bytes()
            outdated.append(out / name)
    write_listed(out, files)
    for path in filter(is_replaceable, outdated):
        path.unlink(missing_ok=True)
    return SUMMARY


def _cohort_file(analysis: str) -> str:
    return "cohort.nc" if analysis == HEADLINE else f"cohort-{analysis}.nc"


def _loses_results(earlier: bytes, summary: bytes) -> bool:
    """Whether a result is missing by accident, rather than by a change of the manifest."""
    succeeded_before, failed_before = _outcomes(earlier)
    succeeded, failed = _outcomes(summary)
    return bool(succeeded_before - succeeded) and bool(failed - failed_before or not succeeded)


def _outcomes(summary: bytes) -> tuple[set[str], set[str]]:
    rows = _rows(summary)
    failed = {row["name"] for row in rows if row["status"] == "failed"}
    return {row["name"] for row in rows} - failed, failed


def _rows(summary: bytes) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(summary.decode(errors="replace"), newline="")))


def _has_damaged_result(folder: Path) -> bool:
    """Nobody can use such a file, so it is set aside and made again, rather than refused."""
    path = folder / _RESULT
    is_there = bool(receipt(folder)) and path.is_file()
    return is_there and not is_replaceable(path)
