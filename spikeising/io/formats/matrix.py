"""Text files that hold one binned matrix."""

import re
from pathlib import Path

import pandas as pd

from spikeising._numbers import is_missing, is_number, read_number
from spikeising.errors import InputError
from spikeising.io.tables.layout import WHITESPACE, Layout, split, trimmed
from spikeising.io.tables.table import first_lines, parse


def read_matrix(path: Path, counts: bool = False) -> pd.DataFrame:
    """Read rows of numbers. Names along the top or down the left side label them."""
    with first_lines(str(path), path) as lines:
        # A low row tells the shape, so that an odd first row cannot.
        low = [line for line in lines if line.strip(",; \t")][-2:] or ["0"]
        separator = next((each for each in "\t;," if each in low[-1]), WHITESPACE)
        last = max((split(line, separator) for line in reversed(low)), key=len)
        layout, has_index = _layout(path, lines, separator, last)
        table = parse(str(path), path, lines, layout, [0] if has_index else [])
    matrix = table.rows.iloc[:, int(has_index) : len(layout.names)]
    if (is_short := matrix.isna().any(axis="columns")).any():
        raise InputError(f"{table.place(is_short)} lacks a value. The file may be cut short.")
    for k in matrix.select_dtypes(exclude=["number", "bool"]).columns.tolist():
        matrix[k] = table.numbers(int(k), "value")
    index = pd.Index(list(table.text(0, "name"))) if has_index else pd.RangeIndex(len(matrix))
    if has_index and not index.is_unique and any(_is_value(str(name)) for name in index):
        raise InputError(f"The first column of {path} is neither names nor values. Correct it.")
    _require_clear_names(path, layout, counts, None if has_index else matrix[0])
    first = matrix.iloc[:, 0].astype(float)
    if len(first) > 4 and (first.diff().iloc[1:] > 0).all() and any(layout.names):
        raise InputError(
            f"In {path}, the column {layout.title(int(has_index))!r} only rises, as times or the "
            "numbers of rows do. Remove it."
        )
    names = list(layout.names[int(has_index) :]) if any(layout.names) else range(matrix.shape[1])
    return pd.DataFrame(matrix.to_numpy(float), index, names)


def _layout(path: Path, lines: list[str], separator: str, last: list[str]) -> tuple[Layout, bool]:
    """Only titles and one row of names stand above the data. Also, whether rows have names."""
    width, has_index = len(trimmed(last)), _is_word(last[0]) and any(last[1:])
    header: list[str] = []
    for top, line in enumerate(lines):
        if not (row := trimmed(split(line, separator))):
            continue
        # R gives the names of the rows no heading.
        names = ["", *row] if has_index and len(row) == width - 1 > 1 else row
        is_title = _is_word(row[0]) and len(row) != width and not re.match(r"[\d.]+[;,\s]+\d", line)
        if not header and width <= len(names) <= len(last) and _are_names(names, has_index):
            header = names
        elif header or not is_title or (has_index and any(map(_is_value, row))):
            above = trimmed(split(lines[top - 1], separator)) if top and not header else []
            if abs(len(above) - width) == 1 < len(above) and " " not in lines[top - 1]:
                raise InputError(
                    f"{path} has {len(above)} names for {width} columns. Correct them."
                )
            has_index = has_index or header[:1] == [""]
            return Layout(header or [""] * width, {}, separator, top), has_index
    raise InputError(f"{path} has no rows of zeros and ones.")


def _require_clear_names(
    path: Path, layout: Layout, counts: bool, first_column: "pd.Series[float] | None"
) -> None:
    """Refuse numbers along the top or the side that could be names as well as values."""
    at_left = (
        counts and first_column is not None and 4 < len(first_column) == first_column.nunique()
    )
    ids = [read_number(name, ".") for name in layout.names if is_number(name)]
    is_odd = ids != sorted(ids) and min(ids) <= 1
    if at_left or (len(ids) == len(layout.names) and (counts or is_odd)):
        raise InputError(
            f"The first {'column' if at_left else 'row'} of {path} could be names or counts. "
            "Remove it if it is names, and otherwise add names with letters before it."
        )


def _are_names(row: list[str], has_index: bool) -> bool:
    """Words, or different numbers that one wrong cell in a row of states cannot explain."""
    cells = row[1:] if has_index or not row[0] else row
    n_states = sum(read_number(cell.replace(",", "."), ".") in (-1, 0, 1) for cell in cells)
    if not all(map(is_number, cells)):
        return not n_states and all(_is_word(cell) or is_number(cell) for cell in cells)
    is_numbering = len(row) > 2 and cells == [str(k) for k in range(len(cells))]
    return is_numbering or (len(set(cells)) == len(cells) > n_states + 1)


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.lower() in ("true", "false")


def _is_word(cell: str) -> bool:
    return not (_is_value(cell) or is_missing(cell))
