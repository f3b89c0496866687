"""Finding the columns of a table as people save it."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from spikeising._numbers import is_number
from spikeising.errors import InputError, listing
from spikeising.io.tables.columns import Choices, advice, places, require_chosen
from spikeising.io.tables.time_words import is_unit, name_and_unit
from spikeising.spikes.columns import bare_name

WHITESPACE = r"\s+"
SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)


@dataclass(frozen=True)
class Schema:
    """What a kind of table holds.

    `names` has patterns for the names of each role's column, space-separated, the preferred first.
    A header fills one of the `required` sets of roles. Cells of `text_roles` keep their spelling,
    so that "01" is not "1". `bare_widths` has the numbers of columns that a table without a header
    can have, and how many of them may be text. `example` is a header to show in messages.
    `measures` are the required roles whose numbers are not times.
    """

    names: Mapping[str, str]
    required: Sequence[set[str]]
    text_roles: set[str]
    bare_widths: Mapping[int, int]
    example: str
    measures: Collection[str] = ()

    @property
    def time_roles(self) -> set[str]:
        """The required roles that hold times."""
        return set().union(*self.required) - self.text_roles - set(self.measures)

    def matches(self, role: str, names: Sequence[str]) -> list[int]:
        """The columns that are named as the role's, in the best way that any is."""
        spellings = [(k, name_and_unit(name)[0]) for k, name in enumerate(names)]
        if role in self.time_roles:  # "start.1" is a second start
            spellings += [(k, name.rstrip("0123456789")) for k, name in spellings]
        else:  # "tetrode_id" is a tetrode
            spellings += enumerate(map(bare_name, names))
        for pattern in self.names[role].split():
            if found := sorted({k for k, name in spellings if re.fullmatch(pattern, name)}):
                return found
        return []


@dataclass(frozen=True)
class Layout:
    """Where a table's data start, its names (empty without a header), and each role's columns."""

    names: Sequence[str]
    roles: Mapping[str, list[int]] = field(default_factory=dict)
    separator: str = ","
    n_lines_above: int = 0
    remarks: Sequence[Sequence[str]] = ()  # the cells of titles, and of further header rows

    def title(self, column: int) -> str:
        """What messages and ``columns=`` call a column."""
        return self.names[column] or f"column {column + 1}"


def find_layout(name: str, lines: Sequence[str], schema: Schema, chosen: Choices) -> Layout:
    """Work out the layout from a file's first lines, passing over titles and empty rows."""
    # A title such as "Spike time of each unit" can pass for a header, but ranks lower.
    if headers := list(_headers(lines, schema, chosen)):
        layout = max(headers, key=lambda each: each[0])[1]
        times = [k[0] for role, k in layout.roles.items() if role in schema.time_roles]
        full = [row for row in layout.remarks if len(row) == len(layout.names) and times]
        data = [row for row in full if all(is_number(row[k]) for k in times)]
        numbers = [cell for row in data for cell in row if is_number(cell)]
        if len(numbers) > 1 or not all(map(str.isdigit, numbers)):  # "Rat 5" is a title
            raise InputError(
                f"{name} has rows above its header, line {layout.n_lines_above}. Move it up."
            )
        return layout
    for number, line in enumerate(lines):
        # A comma comes last because it may also be a decimal mark.
        for separator in sorted(SEPARATORS, key=lambda each: each == ","):
            cells = trimmed(split(line, separator))
            n_text = len(cells) - sum(map(is_number, cells))
            is_data = n_text <= schema.bare_widths.get(len(cells), -1)
            if is_data and not any(cell.endswith(",") for cell in cells):
                above = [split(each, separator) for each in lines[:number]]
                # Reading by position under unknown names could take a duration for a stop.
                for row in reversed(above):
                    if sum(map(bool, row)) == len(cells) or (row[1:] and is_number(row[0])):
                        raise _unrecognised(name, row, schema, chosen)
                roles = _roles([""] * len(cells), [], schema, chosen)
                return Layout([""] * len(cells), roles, separator, number, above)
    rows = [split(line[:200], each) for line in lines[:10] for each in SEPARATORS[:-1]]
    if not any(map(any, rows)):
        raise InputError(f"{name} is empty. Expected a header such as {schema.example!r}.")
    raise _unrecognised(name, max(rows, key=lambda row: sum(map(bool, row))), schema, chosen)


def named_layout(
    names: Sequence[str], first_row: Sequence[str], schema: Schema, chosen: Choices
) -> Layout:
    """The layout of a frame."""
    roles = _roles(names, first_row, schema, chosen)
    if not any(each <= roles.keys() for each in schema.required):
        raise _unrecognised("The table", names, schema, chosen)
    return Layout(names, roles)


def checked_layout(name: str, layout: Layout, schema: Schema, chosen: Choices) -> Layout:
    """Check that each chosen name is one column's, and that each other role has only one."""
    titles = [layout.title(k) for k in range(len(layout.names))]
    require_chosen(name, titles, chosen)
    found = {role: columns for role, columns in layout.roles.items() if role not in chosen}
    for role, columns in found.items():
        units = [name_and_unit(titles[k])[1] for k in columns]  # times may be given in two units
        is_repeat = role in schema.time_roles and units[0] in units[1:]
        if is_repeat or titles.count(titles[columns[0]]) > 1:
            raise InputError(
                f"{name} has the columns {listing(titles[k] for k in columns)}, but a row has "
                f"only one {role}. Move the others to rows of their own, or remove them."
            )
    return replace(layout, roles={**layout.roles, **{r: k[:1] for r, k in found.items()}})


def _roles(
    names: Sequence[str], first_row: Sequence[str], schema: Schema, chosen: Choices
) -> dict[str, list[int]]:
    """The columns that were chosen for each role, or else that are named for it."""
    titles = [name or f"column {k + 1}" for k, name in enumerate(names)]
    roles = {
        role: [k for name in each for k in places(titles, name)] for role, each in chosen.items()
    }
    # A column "unit" that holds "ms" is no neuron's.
    taken = {k for k, c in enumerate(first_row[: len(names)]) if is_unit(c) and len(c) > 1}
    taken = {k for k in taken if "unit" in names[k].lower() and schema.time_roles}.union(
        *roles.values()
    )
    free = ["" if k in taken else name for k, name in enumerate(names)]
    roles |= {role: schema.matches(role, free) for role in schema.names if role not in chosen}
    return {role: columns for role, columns in roles.items() if columns}


def _unrecognised(name: str, header: Sequence[str], schema: Schema, chosen: Choices) -> InputError:
    """The error for names that do not fill the roles."""
    remedy = f"Give it a header such as {schema.example!r}"
    if schema.time_roles:
        roles = {role: ["NAME"] for role in schema.names if role in schema.required[0]}
        remedy += f", with the true unit, or say which is which with {advice(None, **roles)}"
    asked = f" You named {listing(n for each in chosen.values() for n in each)}." if chosen else ""
    return InputError(
        f"{name} has the columns {listing(filter(None, header), 20)}, which are not all "
        f"recognised.{asked} {remedy}."
    )


def split(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    if separator == WHITESPACE:
        # "time (ms)" is one cell.
        line, separator = re.sub(r" (?=[(\[])", "", " ".join(line.split())), " "
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def trimmed(cells: list[str]) -> list[str]:
    """A row without the empty cells at its end."""
    return cells[: max((k + 1 for k, cell in enumerate(cells) if cell), default=0)]


def _headers(
    lines: Sequence[str], schema: Schema, chosen: Choices
) -> Iterator[tuple[tuple[float, ...], Layout]]:
    """Each way to take a line for the header, with a rank."""
    for separator in SEPARATORS:
        rows = [split(line.lstrip("#%"), separator) for line in lines]
        filled = [k for k, row in enumerate(rows) if any(row)]
        for place, k in enumerate(filled):
            if len(rows[k]) < len(schema.required[0]) + sum(map(is_number, rows[k])):
                continue
            below = [rows[each] for each in filled[place + 1 : place + 3]] or [[]]
            roles = _roles(rows[k], below[-1], schema, chosen)
            if not any(each <= roles.keys() for each in schema.required):
                continue
            times = [each[0] for role, each in roles.items() if role in schema.time_roles]
            last, remarks = k, rows[:k]
            if times and any(map(is_unit, below[0])) and not any(map(is_number, below[0])):
                last, remarks = filled[place + 1], [*remarks, below.pop(0)]
            fits = not below or all(t < len(below[0]) and is_number(below[0][t]) for t in times)
            rank = fits, separator != WHITESPACE, len(roles), -k
            yield rank, Layout(rows[k], roles, separator, last + 1, remarks)
