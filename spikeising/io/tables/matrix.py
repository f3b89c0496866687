"""Text files that hold one binary matrix."""

from pathlib import Path

import pandas as pd

from spikeising.errors import InputError
from spikeising.io.files import parsing
from spikeising.io.tables.layout import WHITESPACE, is_number, split
from spikeising.io.tables.rows import ENCODING
from spikeising.io.tables.table import first_lines

_TRUTH = {"false": "0", "true": "1"}


def read_matrix(path: Path) -> pd.DataFrame:
    """Read rows of numbers. Names along the top or down the left side label them."""
    with parsing(path, "a table of numbers"):
        lines = first_lines(path, max_length=None)
        last = next((line for line in reversed(lines) if line.strip()), "")
        separator = next((each for each in "\t;," if each in last), WHITESPACE)
        rows = [split(line, separator) for line in lines]
        top = next((k for k, row in enumerate(rows) if _is_data(row)), None)
        if top is None:
            raise InputError(f"{path} has no rows of zeros and ones.")
        header = next((row for row in reversed(rows[:top]) if any(row)), [])
        has_header = len(header) == len(rows[top]) and any(header[1:])
        has_index = not (is_number(rows[top][0]) or rows[top][0].lower() in _TRUTH) or (
            has_header and not header[0]
        )
        table = pd.read_csv(
            path,
            sep=separator,
            encoding=ENCODING,
            skiprows=top,
            header=None,
            dtype={0: str} if has_index else None,
            decimal="." if separator == "," or "," not in last else ",",
        ).dropna(how="all")
    if has_header:
        table.columns = pd.Index(header)  # pandas would have renamed any repeats
    if has_index:
        table = table.iloc[:, 1:].set_axis(table.iloc[:, 0])
    table = table.dropna(axis="columns", how="all")
    if table.isna().any(axis=None):
        raise InputError(f"{path} has empty cells or rows of unequal length. It may be cut short.")
    if not has_header:
        table.columns = pd.RangeIndex(table.shape[1])
    return table if has_index else table.reset_index(drop=True)


def _is_data(row: list[str]) -> bool:
    """Numbers that are states, or that repeat as names cannot. The first cell may be a name."""
    cells = [_TRUTH.get(cell.lower(), cell).replace(",", ".") for cell in row[1:] if cell]
    if not cells or not all(map(is_number, cells)):
        return False
    return set(map(float, cells)) <= {-1, 0, 1} or len({row[0], *cells}) <= len(cells)
