"""Finding the columns of a table as people save it."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from spikeising.errors import InputError, listing
from spikeising.spikes.columns import bare_name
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
    text_roles : set of str
        Roles whose cells keep their spelling, so that "01" is not "1".
    bare_widths : mapping of int to int
        The numbers of columns that a table without a header can have, and how many may be text.
    example : str
        A header to show in messages.
    """

    names: Mapping[str, str]
    required: Sequence[set[str]]
    text_roles: set[str]
    bare_widths: Mapping[int, int]
    example: str

    @property
    def number_roles(self) -> set[str]:
        """The required roles that are not text."""
        return set().union(*self.required) - self.text_roles


@dataclass(frozen=True)
class Layout:
    """Where a table's data starts, and what its header says. Without a header, no columns."""

    separator: str
    n_lines_above: int
    width: int
    names: Sequence[str]
    columns: Mapping[str, int]
    time_units: Mapping[str, str]


def find_layout(name: str, lines: Sequence[str], schema: Schema) -> Layout:
    """Work out the layout from a file's first lines, passing over titles and empty rows."""
    if headers := list(_headers(lines, schema)):
        # A title such as "Spike time of each unit" can pass for a header.
        shares = [len(each.columns) / each.width for each in headers[:2]]
        is_title = shares[0] < shares[-1] and not _has_rows_above(headers[1], lines, schema)
        layout = headers[is_title]
        if _has_rows_above(layout, lines, schema):
            raise InputError(
                f"{name} has rows above its header, line {layout.n_lines_above}. Move it up."
            )
        return layout
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            if _is_data(cells := _trimmed(split(line, separator)), schema):
                _refuse_unknown_header(name, lines[:number], separator, len(cells), schema)
                return Layout(separator, number, len(cells), (), {}, {})
    first = next((line.strip()[:60] for line in lines if line.strip()), None)
    found = f"begins with {first!r}" if first else "is empty"
    raise InputError(f"{name} {found}. Expected a table with a header such as {schema.example!r}.")


def header_layout(
    cells: Sequence[str], schema: Schema, separator: str = ",", n_lines_above: int = 0
) -> Layout | None:
    """The layout under these column names, if they are a header of this schema."""
    columns, time_units = _match_header(cells, schema)
    if not any(roles <= columns.keys() for roles in schema.required):
        return None
    return Layout(separator, n_lines_above, len(cells), cells, columns, time_units)


def _headers(lines: Sequence[str], schema: Schema) -> Iterator[Layout]:
    for number, line in enumerate(lines, 1):
        for separator in ("\t", ";", "|", ",", WHITESPACE):
            cells = split(line.lstrip("#%"), separator)
            if layout := header_layout(cells, schema, separator, number):
                yield layout
                break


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
        if not matches and role not in schema.number_roles:
            matches = [k for k, cell in enumerate(cells) if bare_name(cell) in synonyms.split()]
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


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells = cells[:-1]
    return cells


def _is_data(cells: list[str], schema: Schema) -> bool:
    cells = _trimmed(cells)
    has_stray_comma = any(cell.endswith(",") for cell in cells)
    n_text = len(cells) - sum(map(is_number, cells))
    return n_text <= schema.bare_widths.get(len(cells), -1) and not has_stray_comma


def _has_rows_above(header: Layout, lines: Sequence[str], schema: Schema) -> bool:
    """One line with one whole number, such as "Rat 5", is a title. More is data."""
    times = [column for role, column in header.columns.items() if role in schema.number_roles]
    numbers: list[str] = []
    for line in lines[: header.n_lines_above - 1]:
        row = split(line, header.separator)
        if len(row) == header.width and all(is_number(row[column]) for column in times):
            numbers += filter(is_number, row)
    return len(numbers) > 1 or not all(map(str.isdigit, numbers))


def _refuse_unknown_header(
    name: str, above: Sequence[str], separator: str, width: int, schema: Schema
) -> None:
    """Reading by position under unknown names could take, say, a duration for a stop."""
    rows = [[cell for cell in split(line, separator) if cell] for line in above]
    rows = [row for row in rows if row]
    if rows and len(rows[-1]) == width:
        raise InputError(
            f"{name} has the columns {listing(rows[-1])}, which are not all recognised. "
            f"Rename them like {schema.example!r}, with their true unit; for ticks of a clock, "
            "write 'time (samples)' and give sampling_rate=."
        )
