"""A whole study: every recording of a manifest, and then the cohort."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from spikeising._compute import progress_bar
from spikeising._csv import as_csv
from spikeising._display import Summarised, plural
from spikeising.batch.cluster import run_on_cluster
from spikeising.batch.job import failure, run_job, shareable
from spikeising.batch.manifest import Job, read_manifest
from spikeising.batch.output import PAGE, SUMMARY, claimed, is_finished, name_animal, write_study
from spikeising.batch.summary import Row, prefix_of, summary_columns
from spikeising.batch.workers import run_locally
from spikeising.errors import InputError, current_interface, listing, option
from spikeising.inference.method import require_in_range
from spikeising.io.files import existing_path
from spikeising.io.results.storage import load
from spikeising.replay.analyses import ANALYSES, HEADLINE
from spikeising.replay.cohort.analysis import cohort_of
from spikeising.replay.cohort.conditions import conditions_of, is_among, with_regions
from spikeising.replay.cohort.result import Cohort
from spikeising.replay.cohort.routes import ROUTE, as_names
from spikeising.replay.result import ReplayResult
from spikeising.report.study_page import study_page


@dataclass(frozen=True, eq=False)
class Batch(Summarised):
    """What `run_batch` did. Printing it gives the summary in words.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per recording, by name, as in ``summary.csv``. Its ``status`` is ``"analysed"``,
        ``"reused"`` from an earlier run, or ``"failed"`` with an ``error``.
    failed : dict
        The error of each recording that gave no result. Unlike `table`, it gives paths in full.
    cohorts : mapping of str to Cohort
        Each analysis across animals, from the recordings that did not fail.
    no_cohort : str or None
        Why a cohort is missing, if one is.
    folder : Path
    """

    table: pd.DataFrame
    failed: dict[str, str]
    cohorts: Mapping[str, Cohort]
    no_cohort: str | None
    folder: Path
    _keys: Mapping[str, str]
    _short_names: Mapping[str, str]
    _notes: Sequence[str]
    _summary_name: str

    @property
    def cohort(self) -> Cohort | None:
        """The network across animals."""
        return self.cohorts.get(HEADLINE)

    @property
    def sequences(self) -> Cohort | None:
        """The sequences across animals."""
        return self.cohorts.get("sequences")

    def result(self, name: str) -> ReplayResult:
        """Load one recording's result, by its name in `table` or as the manifest lists it."""
        name = self._short_names.get(name, name)
        if name not in self.table.index:
            raise InputError(f"No recording is called {name!r}. Use {listing(self.table.index)}.")
        if name in self.failed:
            raise InputError(f"{name!r} failed: {self.failed[name]}")
        folder = self.folder / self.table["folder"][name]
        if not is_finished(folder, self._keys[name]):
            raise InputError(f"{folder} has changed since this run. Run the batch again.")
        result: ReplayResult = load(folder / "result.nc")
        return result

    @property
    def _verdicts(self) -> pd.DataFrame:
        """The main columns of the recordings that did not fail."""
        printed = {"animal": "animal", "verdict": HEADLINE, "network_effect": "effect"}
        printed |= {"p_value": "p", "n_assemblies": "assemblies"}
        printed |= {f"{prefix_of(name)}_verdict": name for name in ANALYSES if name != HEADLINE}
        printed |= {"network_units": "units", "quality_filter": "quality"}
        done = self.table[self.table["status"] != "failed"]
        table = done[[*printed]].rename(columns=printed).reset_index()
        return table.loc[:, (table != "").any()]

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        table = self._verdicts
        lines = [f"{len(table)} of {len(self.table)} recordings gave a result."]
        lines += [self.cohort.headline, *self.cohort.comparisons] if self.cohort else []
        return "\n".join(lines), table

    def __str__(self) -> str:
        table = self._verdicts
        parts = [table.to_string(index=False, float_format="{:.2g}".format)] if len(table) else []
        if self.failed:
            parts.append("\n".join(f"{name} failed: {why}" for name, why in self.failed.items()))
        counts = ", ".join(f"{n} {word}" for word, n in self.table["status"].value_counts().items())
        n_advised = (self.table["advice"] != "").sum()
        noted = (
            f" A caution calls for action in {plural(n_advised, 'report')}." if n_advised else ""
        )
        if n_warned := (self.table["warnings"] != "").sum():
            noted += f" {self._summary_name} lists warnings for {plural(n_warned, 'recording')}."
        parts.append(f"Recordings: {counts}.{noted}")
        if self.cohort:
            parts[-1] += " Failed ones are not counted." if self.failed else ""
            parts += [str(self.cohort), *self._further_cohorts()]
        if self.no_cohort:
            parts.append(f"There is no cohort test: {self.no_cohort}.")
        if self.cohort and (unused := [n for n in self._notes if not is_among(n, self.cohort.by)]):
            parts.append(
                f"The manifest's columns {listing(unused)} were not used. To compare conditions, "
                f"name their column, as in {option('by', unused[0])}."
            )
        if self._summary_name != SUMMARY:
            parts.append(
                f"{SUMMARY} and {PAGE} are still those of an earlier run, which had results "
                f"that this one lacks. This run's table is in {self._summary_name}. Mend what "
                "failed, or take it out of the manifest, and run again."
            )
        else:
            parts.append(f"The study's page is {self.folder / PAGE}")
        return "\n\n".join(parts)

    def _further_cohorts(self) -> list[str]:
        return [
            "\n  ".join([each.words.question, *each.headline.splitlines(), *each.comparisons])
            for name, each in self.cohorts.items()
            if name != HEADLINE
        ]

    def __repr__(self) -> str:
        return f"<Batch: {len(self.table)} recordings, {len(self.failed)} failed, in {self.folder}>"


def run_batch(
    manifest: str | os.PathLike[str] | pd.DataFrame,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: Any = None,
    controls: int = 0,
    seed: int = 0,
    by: str | Sequence[str] = (),
    pool: str | Sequence[str] = (),
    **settings: Any,
) -> Batch:
    """Test every recording of a study for replay, and then the cohort.

    A recording that fails does not stop the others. Run again with the same `out`, a batch reuses
    each result whose spikes, epochs, settings and code are unchanged, and replaces the rest.
    It never replaces a file that it did not write, nor an earlier summary by one of failures.

    Parameters
    ----------
    manifest : path or DataFrame
        A table with the columns ``path`` and ``animal``, and optionally ``name``, conditions,
        and any of the `settings`. Paths are relative to the table's file.
    out : path
        The folder for ``index.html``, the study's tables, and a folder per recording.
    workers : int, optional
        Local processes; by default one per core. The results do not depend on it.
    scheduler : str, dask Client or cluster, optional
        Run there instead. Its workers must see the same files.
    controls : int
        Repeats of each control in each report. Five take about 40 times as long as none.
    seed : int
        The `rng` of every recording.
    by, pool : str or list of str
        The manifest's columns that give conditions, as in `cohort_test`.
    **settings
        For the rows that do not give their own: the keywords of `read` and `detect_replay`;
        ``select``, a list of conditions such as ``"area=CA1"``, and ``observed``, for
        `Recording.with_observed`.
    """
    require_in_range("seed", seed, 0)
    require_in_range("controls", controls, 0)
    if workers is not None:
        require_in_range("workers", workers, 1)
        if scheduler is not None:
            raise InputError(
                "Give workers or a scheduler, not both. A cluster has its own workers."
            )
    source = manifest if isinstance(manifest, pd.DataFrame) else existing_path(manifest)
    # None leaves a setting at its default, except that pre=None means no rest before the task.
    given = {name: each for name, each in settings.items() if each is not None or name == "pre"}
    jobs, notes = read_manifest(source, given)
    described = with_regions(_described(jobs), [None] * len(jobs))
    conditions_of(described, _columns(by, described), pool)  # before the work
    out = Path(out).expanduser().absolute()
    folders = [out / _subfolder(job) for job in jobs]
    run = partial(run_job, seed=int(seed), controls=int(controls), interface=current_interface())
    with claimed(out, folders):
        rows = _run(jobs, folders, run, int(workers or joblib.cpu_count()), scheduler)
        finished = [(job, row) for job, row in zip(jobs, rows, strict=True) if "cohort" in row]
        cohorts, no_cohort = _cohorts(finished, by, pool)
        table = _summary(jobs, rows, cohorts.get(HEADLINE), out)
        name = source.name if isinstance(source, Path) else None
        page = study_page([*cohorts.values()], name, table, no_cohort)
        summary_name = write_study(out, as_csv(table.reset_index(), index=False), page, cohorts)
        if summary_name == SUMMARY:  # or else the reports still belong to the earlier page
            for job, _ in finished:
                name_animal(out / _subfolder(job), job.animal)
    keys = {job.name: row["key"] for job, row in finished}
    short_names = {job.listed_as: job.name for job in jobs}
    failed = {job.name: row["error"] for job, row in zip(jobs, rows, strict=True) if "error" in row}
    return Batch(table, failed, cohorts, no_cohort, out, keys, short_names, notes, summary_name)


def _described(jobs: Sequence[Job]) -> pd.DataFrame:
    return pd.DataFrame([job.cells for job in jobs], range(len(jobs)))


def _columns(by: Any, described: pd.DataFrame) -> list[Any]:
    """Return the names in `by` that stand for columns. Routes come from the results instead."""
    return [name for name in as_names(by) if name != ROUTE or ROUTE in described]


def _cohorts(
    finished: Sequence[tuple[Job, Row]], by: Any, pool: Any
) -> tuple[dict[str, Cohort], str | None]:
    """Return each analysis's cohort, and why any is missing."""
    if not finished:
        return {}, "every recording failed"
    if not finished[0][0].animal:
        return {}, "the manifest has no column 'animal'"
    described, cohorts = _described([job for job, _ in finished]), {}
    for measure in ANALYSES:
        rows = [
            row["cohort"][measure] | {"name": job.name, "animal": job.animal}
            for job, row in finished
        ]
        try:
            cohorts[measure] = cohort_of(
                rows, described, by if "routes" in rows[0] else _columns(by, described), pool
            )
        except InputError as refusal:
            of_which = f"for the {measure}, " if cohorts else ""
            return cohorts, of_which + str(refusal).removesuffix(".")
    return cohorts, None


def _subfolder(job: Job) -> str:
    return f"recordings/{job.folder_name}"


def _run(
    jobs: list[Job], folders: list[Path], run: Callable[..., Row], n_workers: int, scheduler: Any
) -> list[Row]:
    tasks = {k: partial(run, job, folders[k]) for k, job in enumerate(jobs)}
    results = (
        run_locally(tasks, n_workers) if scheduler is None else run_on_cluster(tasks, scheduler)
    )
    rows = {}
    with progress_bar("Batch", len(jobs), "recording") as bar:
        for number, row in results:
            folder = folders[number]
            is_lost = row["status"] != "failed" and not is_finished(folder, row["key"])
            rows[number] = failure(f"Its worker does not share {folder}.") if is_lost else row
            bar.update()
    return [rows[number] for number in tasks]


def _summary(jobs: list[Job], rows: list[Row], cohort: Cohort | None, out: Path) -> pd.DataFrame:
    columns = summary_columns()
    blank = {name: "" for name, kind in columns.items() if kind is str}
    labels = cohort.recordings.set_index("name")["condition"].to_dict() if cohort else {}
    records = []
    for job, row in zip(jobs, rows, strict=True):
        record = blank | row | {"animal": job.animal, "condition": labels.get(job.name, "")}
        record["error"] = shareable(record["error"], job, out)
        if "cohort" in row:
            record |= {"folder": _subfolder(job), "contrast": row["cohort"][HEADLINE]["contrast"]}
        records.append(record)
    names = pd.Index([job.name for job in jobs], name="name")
    return pd.DataFrame(records, names, list(columns)).astype(columns)
