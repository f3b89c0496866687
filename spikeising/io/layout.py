"""Finding the columns of a table as people save it."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from spikeising.errors import InputError, listing
from spikeising.spikes.times import is_time_unit

WHITESPACE = r"\s+"
SAMPLES = "samples"
# A comma comes last because it may also be a decimal mark.
_SEPARATORS = ("\t", ";", "|", WHITESPACE, ",")
_NUMBER = re.compile(r"[-+]?(\d+|\d*[.,]\d+|\d+\.)(e[-+]?\d+)?|nan|inf", re.IGNORECASE)


@dataclass(frozen=True)
class Schema:
    """What a kind of table holds.

    Attributes
    ----------
    names : mapping of role to str
        The column names that can fill each role, space-separated, the preferred ones first.
    required : sequence of set of str
        A header must fill all the roles of one of these sets.
    n_columns : int
        Columns of a table that has no header. All but one of them are numbers.
    example : str
        A header to show in messages.
    """

    names: Mapping[str, str]
    required: Sequence[set[str]]
    n_columns: int
    example: str


@dataclass(frozen=True)
class Layout:
    """Where a table's data starts, and what its header says. Without a header, no columns."""

    separator: str
    n_lines_above: int
    width: int
    columns: Mapping[str, int]
    time_units: Mapping[str, str]


def find_layout(path: Path, lines: Sequence[str], schema: Schema) -> Layout:
    """Work out the layout from a file's first lines, passing over titles and empty rows."""
    for number, line in enumerate(lines):
        for separator in ("\t", ";", "|", ",", WHITESPACE):
            cells = split(line.lstrip("#%"), separator)
            columns, time_units = _match_header(cells, schema)
            if any(roles <= columns.keys() for roles in schema.required):
                if sum(_is_data(split(above, separator), schema) for above in lines[:number]) > 1:
                    raise InputError(
                        f"{path} has rows above its header, line {number + 1}. Move it up."
                    )
                return Layout(separator, number + 1, len(cells), columns, time_units)
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            if _is_data(split(line, separator), schema):
                _refuse_unknown_header(path, lines[:number], separator, schema)
                return Layout(separator, number, schema.n_columns, {}, {})
    first = next((line.strip()[:60] for line in lines if line.strip()), None)
    found = f"begins with {first!r}" if first else "is empty"
    raise InputError(f"{path} {found}. Expected a table with a header such as {schema.example!r}.")


def split(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    if separator == WHITESPACE:
        # "time (ms)" is one cell.
        line, separator = re.sub(r" (?=[(\[])", "", " ".join(line.split())), " "
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with a decimal point or comma."""
    return _NUMBER.fullmatch(cell) is not None


def _match_header(cells: Sequence[str], schema: Schema) -> tuple[dict[str, int], dict[str, str]]:
    parsed = [_name_and_unit(cell) for cell in cells]
    columns, time_units = {}, {}
    for role, synonyms in schema.names.items():
        matches = [
            k for name in synonyms.split() for k, (found, _) in enumerate(parsed) if found == name
        ]
        if matches:
            columns[role] = matches[0]
            if unit := parsed[matches[0]][1]:
                time_units[role] = unit
    return columns, time_units


def _name_and_unit(cell: str) -> tuple[str, str | None]:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", cell).lower())
    unit = None
    if words and (is_time_unit(words[-1]) or words[-1] in ("sample", SAMPLES)):
        unit = words.pop()
        words = [word for word in words if word != "in"] or ["time"]
    return "".join(words), SAMPLES if unit == "sample" else unit


def _is_data(cells: list[str], schema: Schema) -> bool:
    while cells and not cells[-1]:
        cells = cells[:-1]
    has_stray_comma = any(cell.endswith(",") for cell in cells)
    n_numbers = sum(map(is_number, cells))
    return len(cells) == schema.n_columns and n_numbers >= len(cells) - 1 and not has_stray_comma


def _refuse_unknown_header(
    path: Path, above: Sequence[str], separator: str, schema: Schema
) -> None:
    """Reading by position under unknown names could take, say, a duration for a stop."""
    rows = [[cell for cell in split(line, separator) if cell] for line in above]
    rows = [row for row in rows if row]
    if rows and len(rows[-1]) == schema.n_columns:
        raise InputError(
            f"{path} has the columns {listing(rows[-1])}, which are not all recognised. "
            f"Rename them like {schema.example!r}, with their true unit; for ticks of a clock, "
            "write 'time (samples)' and give sampling_rate=."
        )
