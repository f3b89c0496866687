"""The table that lists a study's recordings."""

import difflib
import hashlib
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from spikeising.errors import InputError, listing
from spikeising.inference.catalogue import METHODS, as_method, method_name
from spikeising.io.tables.layout import Schema
from spikeising.io.tables.table import Table, read_table
from spikeising.spikes.times import bin_width_in_seconds

_YES_OR_NO = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)

# Each setting, and how to read it from a cell.
READING: dict[str, Callable[[str], Any]] = {
    "epochs": str,
    "time_unit": str,
    "sampling_rate": lambda cell: float(cell.replace(",", ".")),
    "format": str,
    "variable": str,
    "quality": str,
    "select": lambda cell: cell.split("&"),
}
ANALYSIS: dict[str, Callable[[str], Any]] = {
    "pre": str,
    "task": str,
    "post": str,
    "method": str,
    "bin_width": lambda cell: cell.replace(",", "."),
    "min_spikes": lambda cell: int(float(cell)),
    "mask_electrodes": lambda cell: _YES_OR_NO[cell.lower()],
}
_SETTINGS = READING | ANALYSIS
_NAMES = {name: name.replace("_", "") for name in _SETTINGS} | {
    "path": "path paths folder file directory recording",
    "name": "name session",
    "animal": "animal animalid subject subjectid rat mouse",
    "sampling_rate": "samplingrate samplingratehz samplerate",
    "bin_width": "binwidth binsize bin bins",
    "epochs": "epochs epochfile epochsfile",
}
_SCHEMA = Schema(_NAMES, [{"path"}], set(_NAMES), bare_widths={}, example="path,animal")


@dataclass(frozen=True, eq=False)
class Job:
    """One row of a manifest. Relative paths start at `base`."""

    name: str
    animal: str
    path: Path
    base: Path
    settings: Mapping[str, Any]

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
    """A job for each row, whose settings outrank the defaults; and the columns not used."""
    if unknown := defaults.keys() - _SETTINGS.keys():
        raise InputError(f"Unknown setting {listing(unknown)}. Use {listing(_SETTINGS, 20)}.")
    _check(defaults)
    table = read_table(source, _SCHEMA)
    notes = _unused_columns(table)
    base = (source.parent if isinstance(source, Path) else Path()).absolute()
    jobs = []
    for line, row in table.rows.iterrows():
        try:
            jobs.append(_job(_cells(table, row), base, defaults, "animal" in table.layout.columns))
        except InputError as error:
            raise InputError(f"{table.name}, {table.row_word} {line}: {error}") from None
    counts = Counter(job.folder_name.casefold() for job in jobs)
    if repeated := {job.name for job in jobs if counts[job.folder_name.casefold()] > 1}:
        raise InputError(
            f"{table.name} lists {listing(sorted(repeated))} more than once. Remove the repeats, "
            "or tell them apart in a column 'name'."
        )
    spellings: dict[str, str] = {}
    for animal in (job.animal for job in jobs):
        bare = re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", animal.casefold())
        if spellings.setdefault(bare, animal) != animal:
            raise InputError(
                f"{table.name} has the animals {spellings[bare]!r} and {animal!r}. Spell them "
                "alike if they are one, and less alike if not."
            )
    return jobs, notes


def _cells(table: Table, row: "pd.Series[Any]") -> dict[str, str]:
    cells = {}
    for role, column in table.layout.columns.items():
        cell = row[column]
        if isinstance(cell, float) and cell.is_integer():  # a frame's integers, beside gaps
            cell = int(cell)
        if pd.notna(cell) and (text := str(cell).strip()):
            cells[role] = text + table.layout.time_units.get(role, "") * (role == "bin_width")
    return cells


def _job(cells: dict[str, str], base: Path, defaults: Mapping[str, Any], has_animals: bool) -> Job:
    for role in ("path", "animal") if has_animals else ("path",):
        if role not in cells:
            raise InputError(f"the {role} is missing.")
    own = {}
    for role in cells.keys() & _SETTINGS.keys():
        try:
            own[role] = _SETTINGS[role](cells[role])
        except (KeyError, ValueError, OverflowError):
            raise InputError(f"{cells[role]!r} is not a value of {role}.") from None
    _check(own)
    path = base / Path(cells["path"]).expanduser()
    name = cells.get("name", cells["path"])
    return Job(name, cells.get("animal", ""), path, base, {**defaults, **own})


def _check(settings: Mapping[str, Any]) -> None:
    """Catch now what would otherwise fail once for every recording."""
    if "bin_width" in settings:
        bin_width_in_seconds(settings["bin_width"])
    if "method" in settings and method_name(as_method(settings["method"])) not in METHODS:
        raise InputError("A batch takes only built-in methods, whose changes it can detect.")


def _unused_columns(table: Table) -> list[str]:
    """The user's own notes. A misspelt setting must not pass for one."""
    used = table.layout.columns.values()
    notes = [name for column, name in enumerate(table.layout.names) if name and column not in used]
    for name in notes:
        if name.lower() in ("seed", "controls", "workers"):
            raise InputError(f"{table.name} has a column {name!r}. Give that for the whole batch.")
        if alike := difflib.get_close_matches(name.lower(), [*_SETTINGS, "animal"], 1, cutoff=0.8):
            raise InputError(
                f"{table.name} has a column {name!r}. Call it {alike[0]!r} if you mean that "
                "setting, and something less like it if not."
            )
    return notes
