"""The table that lists a study's recordings."""

import difflib
import hashlib
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from spikeising._numbers import is_number, read_number
from spikeising.batch.names import full_path, listed_paths, shareable_names
from spikeising.errors import InputError, listing
from spikeising.inference.epoch_couplings import method_with_couplings
from spikeising.io.reading_options import parsed_options
from spikeising.io.tables.columns import checked_columns, columns_from_text
from spikeising.io.tables.layout import Schema
from spikeising.io.tables.table import Table, plain_text, read_table
from spikeising.io.tables.time_words import is_unit, name_and_unit
from spikeising.replay.assemblies.finders import require_finder
from spikeising.replay.cohort.rows import require_distinct_animals
from spikeising.replay.design import as_bin_widths, baseline_from_text
from spikeising.spikes.intervals import intervals_from_text
from spikeising.spikes.times import number_and_unit, rate_in_hertz

_YES_OR_NO = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


def _count(cell: str) -> int:
    number = read_number(cell, doubt_points=True)
    if not number.is_integer():
        raise ValueError(cell)
    return int(number)


def _distance(cell: str) -> float:
    number = read_number(re.sub(r"\s*[uµμ]m$", "", cell), doubt_points=True)
    if not number >= 0:
        raise ValueError(cell)
    return number


def _duration(cell: str) -> str:
    """The cell with a plain number, which `bin_width_in_seconds` then reads."""
    number, unit = number_and_unit(cell)
    return f"{read_number(number):.15g}{unit}" if is_number(number) else cell


def _epochs(cell: str) -> str | list[str]:
    """One epoch, or several that are parted by semicolons. The signs & and | combine epochs."""
    listed = [each.strip() for each in cell.split(";") if each.strip()]
    return listed if len(listed) > 1 else cell


# Each setting, and how to read it from a cell.
READING: dict[str, Callable[[str], Any]] = {
    "epochs": str,
    "position": str,
    "length_unit": str,
    "frame_rate": str,
    "time_unit": str,
    "sampling_rate": rate_in_hertz,
    "format": str,
    "variable": str,
    "columns": columns_from_text,
    "quality": str,
    "select": lambda cell: cell.split("&"),
    "observed": intervals_from_text,
    "axes": str,
}
ANALYSIS: dict[str, Callable[[str], Any]] = {
    "pre": baseline_from_text,
    "task": _epochs,
    "post": _epochs,
    "events": str,
    "sleep_state": str,
    "method": str,
    "candidates": str.lower,
    "bin_width": _duration,
    "min_spikes": _count,
    "mask_electrodes": lambda cell: _YES_OR_NO[cell.lower()],
    "mask_distance": _distance,
}
_SETTINGS = READING | ANALYSIS
_NAMES = {name: name.replace("_", "") for name in _SETTINGS} | {
    "path": "path paths folder file directory recording",
    "name": "name session",
    "animal": "animal animalid subject subjectid rat mouse",
    "sampling_rate": "sampl(e|ing)(rate|freq|frequency)(k?hz)?",
    "bin_width": "binwidth binsize bin bins",
    "epochs": "epochs epochfile epochsfile",
    "position": "position positionfile tracking",
}
_SCHEMA = Schema(_NAMES, [{"path"}], set(_NAMES), bare_widths={}, example="path,animal")


@dataclass(frozen=True, eq=False)
class Job:
    """One row of a manifest. Relative paths start at `base`, and `cells` may hold conditions.

    `listed_as` is the name as the manifest has it. In `name`, `animal` and `cells`, which pages
    and tables show, no path leads out of the study.
    """

    name: str
    animal: str
    paths: tuple[Path, ...]
    base: Path
    settings: Mapping[str, Any]
    cells: Mapping[str, Any]
    listed_as: str

    @property
    def folder_name(self) -> str:
        """The name, if any file system takes it as it is; else its letters, and a hash of it."""
        is_device = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)", self.name, re.IGNORECASE)
        if re.fullmatch(r"\w[\w-]{0,59}", self.name) and not is_device:
            return self.name
        letters = "_".join(re.findall(r"\w+", self.name))[-50:] or "recording"
        return f"{letters}-{hashlib.sha256(self.name.encode()).hexdigest()[:8]}"


def read_manifest(
    source: Path | pd.DataFrame, defaults: Mapping[str, Any]
) -> tuple[list[Job], list[str]]:
    """A job for each row, whose settings outrank the defaults; and the user's own columns."""
    if unknown := defaults.keys() - _SETTINGS.keys():
        raise InputError(f"Unknown setting {listing(unknown)}. Use {listing(_SETTINGS, 20)}.")
    defaults = parsed_options(defaults)
    _check(defaults)
    table = read_table(source, _SCHEMA)
    notes = _own_columns(table)
    base = (source.parent if isinstance(source, Path) else Path()).absolute()
    jobs = []
    for line, row in table.rows.iterrows():
        try:
            jobs.append(_job(table, row, base, defaults))
        except InputError as error:
            raise InputError(f"{table.name}, {table.row_word} {line}: {error}") from None
    jobs = _with_shareable_names(jobs, base)
    counts = Counter(job.folder_name.casefold() for job in jobs)
    if repeated := {job.name for job in jobs if counts[job.folder_name.casefold()] > 1}:
        raise InputError(
            f"{table.name} lists {listing(sorted(repeated))} more than once. Remove the repeats, "
            "or tell them apart in a column 'name'."
        )
    require_distinct_animals(job.animal for job in jobs)
    return jobs, notes


def _with_shareable_names(jobs: list[Job], base: Path) -> list[Job]:
    animals = shareable_names([job.animal for job in jobs], base)
    names = shareable_names([job.name for job in jobs], base, animals)
    texts = [str(c) for job in jobs for c in job.cells.values() if isinstance(c, str | Path)]
    shown = dict(zip(texts, shareable_names(texts, base), strict=True))
    cells = [{k: shown.get(str(cell), cell) for k, cell in job.cells.items()} for job in jobs]
    return [
        replace(job, name=name, animal=animal, cells=own)
        for job, name, animal, own in zip(jobs, names, animals, cells, strict=True)
    ]


def _cells(table: Table, row: "pd.Series[Any]") -> dict[str, str]:
    cells = {}
    for role, (column,) in table.layout.roles.items():
        cell = row[column]
        if isinstance(cell, float) and cell.is_integer():  # a frame's integers, beside gaps
            cell = int(cell)
        if pd.notna(cell) and (text := str(cell).strip()):
            if role == "bin_width" and table.layout.separator == ";":
                read_number(number_and_unit(text)[0], doubt_points=True)  # refuses 1.000
            if role in ("bin_width", "sampling_rate") and is_number(text):
                text += _heading_unit(table, role)
            cells[role] = text
    return cells


def _heading_unit(table: Table, role: str) -> str:
    """The unit in a column's name, or in a header row above it."""
    names, (column,) = table.layout.names, table.layout.roles[role]
    above = [row[column] for row in table.layout.remarks if len(row) == len(names)]
    if role == "sampling_rate":
        return "kHz" if "khz" in " ".join([names[column], *above]).lower() else ""
    units = (name_and_unit(cell)[1] for cell in [names[column], *filter(is_unit, above)])
    return next(filter(None, units), "")


def _job(table: Table, row: "pd.Series[Any]", base: Path, defaults: Mapping[str, Any]) -> Job:
    cells = _cells(table, row)
    for role in ("path", "animal") if "animal" in table.layout.roles else ("path",):
        if role not in cells:
            raise InputError(f"the {role} is missing.")
    own = {}
    for role in cells.keys() & _SETTINGS.keys():
        try:
            own[role] = _SETTINGS[role](cells[role])
        except InputError:
            raise
        except (KeyError, ValueError, OverflowError):
            raise InputError(f"{cells[role]!r} is not a value of {role}.") from None
    _check(own)
    paths = tuple(full_path(each, base) for each in listed_paths(cells["path"], base))
    name = cells.get("name", cells["path"])
    described: dict[str, Any] = {
        role: cells.get(role, f"default {role}") for role in table.layout.roles if role in _SETTINGS
    }
    for column, heading in _notes(table).items():
        described[heading] = plain_text(cell) if isinstance(cell := row[column], str) else cell
    animal = plain_text(cells.get("animal", ""))
    return Job(name, animal, paths, base, {**defaults, **own}, described, listed_as=name)


def _check(settings: Mapping[str, Any]) -> None:
    """Catch now what would otherwise fail once for every recording."""
    checked_columns(settings.get("columns"))
    if "bin_width" in settings:
        as_bin_widths(settings["bin_width"])
    if "method" in settings:
        method_with_couplings(settings["method"])
    if "candidates" in settings:
        require_finder(settings["candidates"])


def _notes(table: Table) -> dict[int, str]:
    used = [columns[0] for columns in table.layout.roles.values()]
    return {k: name for k, name in enumerate(table.layout.names) if name and k not in used}


def _own_columns(table: Table) -> list[str]:
    """The user's conditions and notes. A misspelt setting must not pass for one."""
    notes = [*_notes(table).values()]
    for name in notes:
        if name.lower() in ("seed", "controls", "workers"):
            raise InputError(f"{table.name} has a column {name!r}. Give that for the whole batch.")
        if alike := difflib.get_close_matches(name.lower(), [*_SETTINGS, "animal"], 1, cutoff=0.8):
            raise InputError(
                f"{table.name} has a column {name!r}. Call it {alike[0]!r} if you mean that "
                "setting, and something less like it if not."
            )
    return notes
