"""Reading the columns of a text file, a spreadsheet or a DataFrame."""

import csv
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from spikeising._arrays import Floats, Ints
from spikeising.errors import InputError, listing
from spikeising.io.files import parsing
from spikeising.io.tables.layout import Layout, Schema, find_layout, header_layout
from spikeising.io.tables.rows import ENCODING, GROUPED, read_rows

_MISSING = r"|nan?|#?n/a|null|#\w+[!?]"
_SUMMARY = r"(grand )?total:?|sum|mean|average"
_HEAD_LINES = 100


@dataclass(frozen=True, eq=False)
class Table:
    """A table's non-empty rows, indexed by line number, with columns numbered from 0."""

    name: str
    layout: Layout
    rows: pd.DataFrame
    row_word: str = "line"

    def codes(self, column: int) -> tuple[Ints, "pd.Index[Any]"]:
        """A column's distinct values, and each cell's place among them: -1 if it is empty."""
        cells = self.rows[column].astype("category").cat
        return cells.codes.to_numpy(), cells.categories

    def text(self, column: int, what: str) -> "pd.Series[Any]":
        """A column as categories of text. Empty cells are an error."""
        codes, spellings = self.codes(column)
        names = spellings.astype(str).str.replace("\0", "").str.strip()
        is_missing = np.r_[names.str.fullmatch(_MISSING, case=False), True].astype(bool)
        if (is_missing[:-1].any() or codes.min() < 0) and is_missing[codes].any():
            self.refuse(is_missing[codes], column, f"the {what} is missing")
        if re.fullmatch(_SUMMARY, names[codes[-1]], re.IGNORECASE):
            self.refuse(np.arange(len(codes)) == len(codes) - 1, column, "this sums up the others")
        merged, categories = pd.factorize(names)
        if len(categories) < len(names):
            codes = merged[codes]
        return pd.Series(
            pd.Categorical.from_codes(codes, categories, validate=False), self.rows.index
        )

    def numbers(self, column: int, what: str) -> Floats:
        """A column as finite numbers, written with a decimal point or comma."""
        cells = self.rows[column]
        if cells.dtype.kind in "mM":
            raise InputError(
                f"{self.name}: give the {what} as numbers, as .dt.total_seconds() does."
            )
        if cells.dtype.kind not in "iuf":
            with_points = self._with_decimal_points(cells.astype(str).str.strip(), column)
            cells = pd.to_numeric(with_points, errors="coerce")
        # float32 stays so, for the recording to check its precision.
        values: Floats = cells.to_numpy(np.float32 if cells.dtype == np.float32 else np.float64)
        if not np.isfinite(values).all():
            self.refuse(
                ~np.isfinite(values),
                column,
                f"the {what} is NaN, missing or not a number like 1234.5",
            )
        return values

    def _with_decimal_points(self, cells: "pd.Series[str]", column: int) -> "pd.Series[str]":
        has_comma = cells.str.contains(",", regex=False, na=False)
        has_point = cells.str.contains(".", regex=False, na=False)
        if not has_comma.any():
            # Spreadsheets that separate by semicolons often group digits by points.
            if self.layout.separator == ";" and has_point.any():
                is_grouped = cells[has_point].str.fullmatch(GROUPED % (r"\.", ",")).all()
                if is_grouped and not cells.str.fullmatch(r"\d{4,}", na=False).any():
                    self.refuse(has_point, column, "the point could mark decimals or thousands")
            return cells
        if cells[has_comma].str.fullmatch(GROUPED % (",", r"\.")).all():
            if not has_point.any():
                self.refuse(has_comma, column, "the comma could mark decimals or thousands")
            return cells.str.replace(",", "")
        stray_point = has_point & ~cells.str.fullmatch(GROUPED % (r"\.", ","), na=False)
        if stray_point.any():
            self.refuse(stray_point, column, "the column mixes decimal points and commas")
        return cells.str.replace(".", "").str.replace(",", ".")

    def is_scalar(self, column: int) -> bool:
        """Whether a column holds single values, where a frame's cells may hold lists."""
        cells = self.rows[column]
        return cells.dtype != object or not any(map(np.ndim, cells.dropna().iloc[:100]))

    def require_one_clock(self, column: int, starts: Floats, stops: Floats) -> None:
        """Refuse trials or sessions, as a column labels them, that overlap in time."""
        ends = pd.DataFrame({"start": starts, "stop": stops}, self.rows.index)
        spans = ends.groupby(self.rows[column], observed=True).agg({"start": "min", "stop": "max"})
        first, last = spans.sort_values("start").to_numpy().T
        if np.any(first[1:] < last[:-1]):
            raise InputError(
                f"{self.name}: rows that differ in {self.layout.names[column]!r} overlap in time, "
                "so their clocks probably restart. Add each one's start to its times, or split "
                "the table."
            )

    def refuse(self, is_bad: Any, column: int, problem: str) -> NoReturn:
        """Raise an error about the first bad cell."""
        line = self.rows.index[int(np.argmax(np.asarray(is_bad)))]
        cell = self.rows[column].loc[line]
        found = "" if pd.isna(cell) else f" ({str(cell)!r})"
        raise InputError(
            f"{self.name}, {self.row_word} {line}: {problem}{found}. Correct or remove it."
        )


def read_table(source: Path | pd.DataFrame, schema: Schema) -> Table:
    """Find a schema's columns in a file or a frame."""
    if isinstance(source, pd.DataFrame):
        table = _frame_table(source, schema)
    elif source.suffix.lower() == ".xlsx":
        table = _workbook_table(source, schema)
    else:
        try:
            table = _text_table(str(source), source, first_lines(source), schema)
        except UnicodeDecodeError:
            raise InputError(
                f"{source} is not a table of UTF-8 text. Save it as 'CSV UTF-8'."
            ) from None
    if table.rows.empty:
        raise InputError(f"{table.name} has a header but no rows.")
    return table


def first_lines(path: Path, max_length: int | None = 10_000) -> list[str]:
    """Enough of a text file to tell its layout."""
    with path.open(encoding=ENCODING) as file:
        return [line[:max_length].rstrip("\n") for line in islice(file, _HEAD_LINES)]


def _frame_table(frame: pd.DataFrame, schema: Schema) -> Table:
    if any(frame.index.names) or frame.index.inferred_type == "string":
        # The index goes last, so that a column of the same meaning outranks it.
        index = frame.index.to_frame(index=False)
        frame = pd.concat([frame.reset_index(drop=True), index], axis="columns")
    layout = header_layout([str(name) for name in frame.columns], schema)
    if (
        layout is None
        and schema.bare_widths.get(frame.shape[1]) == 0
        and frame.columns.inferred_type == "integer"
    ):
        layout = Layout(",", 0, frame.shape[1], (), {}, {})
    if layout is None:
        raise InputError(
            f"The table has the columns {listing(frame.columns)}. Rename them like "
            f"{schema.example!r}."
        )
    rows = frame.set_axis(range(layout.width), axis="columns").reset_index(drop=True)
    if "label" in layout.columns:  # NWB's tags are lists
        rows = rows.explode([layout.columns["label"]], ignore_index=True)
    return Table("The table", layout, rows, "row")


def _workbook_table(path: Path, schema: Schema) -> Table:
    """Each sheet goes the way of a text file, and exactly one must hold a table."""
    with parsing(path, "an Excel workbook"):
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    tables, errors = {}, []
    for name, sheet in sheets.items():
        text = sheet.to_csv(sep="\t", header=False, index=False)
        head = text.splitlines()[:_HEAD_LINES]
        try:
            tables[name] = _text_table(f"{path}, sheet {name!r}", text, head, schema)
        except InputError as error:
            errors.append(error)
    if len(tables) > 1:
        raise InputError(f"{path} has tables on the sheets {listing(tables)}. Save the one alone.")
    if not tables:
        raise errors[0]
    return tables.popitem()[1]


def _text_table(name: str, text: Path | str, head: list[str], schema: Schema) -> Table:
    try:
        layout = find_layout(name, head, schema)
        rows = read_rows(text, head, layout, schema)
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(f"{name} is not a regular table: {str(error).strip()}.") from None
    table = Table(name, layout, rows)
    for column in range(layout.width, rows.shape[1]):
        if table.rows[column].notna().any():
            problem = "there are more cells than columns, perhaps from a decimal comma"
            table.refuse(table.rows[column].notna(), column, problem)
    return table
