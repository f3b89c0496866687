"""Reading the columns of a text file, a spreadsheet or a DataFrame."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from spikeising._arrays import Floats
from spikeising._numbers import is_missing, is_number, read_number, shown_marks
from spikeising.errors import InputError, listing
from spikeising.io.files import parsing
from spikeising.io.tables.columns import Choices
from spikeising.io.tables.layout import (
    Layout,
    Schema,
    checked_layout,
    find_layout,
    named_layout,
    split,
)
from spikeising.io.tables.time_words import units_in_prose

_ENCODING = "utf-8-sig"
_HEAD_LINES = 100
_NO_MARK, _NO_MARK_EITHER = "\a", "\b"  # no number has these
_SUMMARY = r"(grand )?total:?|sum|mean|average"


@dataclass(frozen=True, eq=False)
class Table:
    """A table's non-empty rows, indexed by line number, with columns numbered from 0."""

    name: str
    layout: Layout
    rows: pd.DataFrame
    row_word: str = "line"
    doubts_points: bool = False  # whether 1.234 could be a thousand and more

    def others(self) -> list[int]:
        """The columns of single values that have no role. A frame's cells may hold lists."""
        taken = set[int]().union(*self.layout.roles.values())
        free = [k for k in range(len(self.layout.names)) if k not in taken]
        return [k for k in free if not any(map(is_list_like, self.rows[k].iloc[:_HEAD_LINES]))]

    def text(self, column: int, what: str) -> "pd.Categorical[str]":
        """A column as categories of text. Empty cells are an error."""
        labels = self._labels(column)
        if labels.codes.min() < 0:
            self.refuse(labels.codes < 0, column, f"the {what} is missing")
        if re.fullmatch(_SUMMARY, str(labels[-1]), re.IGNORECASE):
            self.refuse(self.rows.index == self.rows.index[-1], column, "this sums up the others")
        return labels

    def numbers(self, column: int, what: str) -> Floats:
        """A column as finite numbers."""
        cells = self.rows[column]
        if cells.dtype.kind in "mM":
            raise InputError(
                f"{self.name}: give the {what} as numbers, as .dt.total_seconds() does."
            )
        if cells.dtype.kind not in "iuf":
            cells = self._read_numbers(column)
        # float32 stays so, for the recording to check its precision.
        values: Floats = cells.to_numpy(np.float32 if cells.dtype == np.float32 else np.float64)
        if not np.isfinite(values).all():
            problem = f"the {what} is NaN, missing or not a number like 1234.5"
            self.refuse(~np.isfinite(values), column, problem)
        return values

    def with_gaps(self, column: int, what: str) -> Floats:
        """A column as numbers, which are NaN where a cell is empty or a dash."""
        cells = self.values(column)
        is_gap = cells.isna() | (cells == "-")
        values = np.full(len(is_gap), np.nan)
        values[~is_gap] = replace(self, rows=self.rows[~is_gap]).numbers(column, what)
        return values

    def values(self, column: int) -> "pd.Series[Any]":
        """A column as numbers if it clearly holds only those, and else as text. Gaps are NaN."""
        cells = self.rows[column]
        if cells.dtype.kind != "O":
            return cells
        labels = self._labels(column)
        if all(map(is_number, labels.categories)):
            with suppress(InputError):
                return self._read_numbers(column)
        texts = pd.Series(labels, cells.index)
        if {each.lower() for each in labels.categories} <= {"true", "false"} and not texts.hasnans:
            return texts.str.lower() == "true"
        return texts

    def place(self, is_bad: Any) -> str:
        """Where the first bad row is."""
        return f"{self.name}, {self.row_word} {self.rows.index[np.asarray(is_bad)][0]}"

    def refuse(self, is_bad: Any, column: int, problem: str) -> NoReturn:
        """Raise an error about the first bad cell."""
        cell = self.rows[column][np.asarray(is_bad)].iloc[0]
        found = "" if pd.isna(cell) else f" ({str(cell)!r})"
        remedy, row = "Correct or remove it", self.rows[np.asarray(is_bad)].iloc[0].dropna()
        if any(units_in_prose(" ".join(map(str, row)))):
            remedy = "If that line states the time unit, move it above the header"
        elif re.fullmatch(r"\d+(:\d\d)+([.,]\d+)?", str(cell)):
            remedy = "Convert times on a clock to seconds"
        raise InputError(f"{self.place(is_bad)}: {problem}{found}. {remedy}.")

    def _labels(self, column: int) -> "pd.Categorical[str]":
        cells = self.rows[column].astype("category").array
        texts = [plain_text(each) for each in cells.categories]
        merged, names = pd.factorize(np.array([None if is_missing(t) else t for t in texts]))
        codes = np.r_[merged, -1][cells.codes] if len(names) < len(texts) else cells.codes
        return pd.Categorical.from_codes(codes, pd.Index(names), validate=False)

    def _read_numbers(self, column: int) -> "pd.Series[Any]":
        """Read the cells that pandas left as text, by the decimal mark that their column shows."""
        cells = self.rows[column].astype(object)
        texts = [cell for cell in cells.unique() if isinstance(cell, str)]
        mark = next((min(m) for text in texts if (m := shown_marks([text]))), None)
        numbers = {}
        for text in texts:
            try:
                numbers[text] = read_number(text, mark, doubt_points=self.doubts_points)
            except InputError as error:
                raise InputError(f"{self.place(cells == text)}: {error}") from None
            if np.isnan(numbers[text]) and is_number(text):
                self.refuse(cells == text, column, "the column mixes decimal points and commas")
        return pd.to_numeric(cells.map(lambda cell: numbers.get(cell, cell)), errors="coerce")


def plain_text(cell: object) -> str:
    """A cell without padding, and with accents encoded as on any system."""
    return unicodedata.normalize("NFC", str(cell)).replace("\0", "").strip()


def read_table(source: Path | pd.DataFrame, schema: Schema, chosen: Choices | None = None) -> Table:
    """Find a schema's columns in a file or a frame, apart from those that the user has `chosen`."""
    chosen = chosen or {}
    if isinstance(source, pd.DataFrame):
        table = _frame_table(source, schema, chosen)
    elif source.suffix.lower() == ".xlsx":
        table = _workbook_table(source, schema, chosen)
    else:
        table = _text_table(str(source), source, schema, chosen)
    if table.rows.empty:
        raise InputError(f"{table.name} has a header but no rows.")
    return replace(table, layout=checked_layout(table.name, table.layout, schema, chosen))


@contextmanager
def first_lines(name: str, text: Path | str, max_length: int | None = None) -> Iterator[list[str]]:
    """Enough of a file or a string to tell its layout. Errors in parsing it get its name."""
    try:
        with text.open(encoding=_ENCODING) if isinstance(text, Path) else io.StringIO(text) as file:
            yield [line[:max_length].rstrip("\n") for line in islice(file, _HEAD_LINES)]
    except UnicodeDecodeError:
        raise InputError(f"{name} is not a table of UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(f"{name} is not a regular table: {str(error).strip()}.") from None


def parse(
    name: str, text: Path | str, head: list[str], layout: Layout, labels: Collection[int]
) -> Table:
    """Parse the rows. The columns of `labels` stay text, as does any number that is in doubt."""
    sample = [split(line, layout.separator) for line in head[layout.n_lines_above :]]
    marks = shown_marks({cell for row in sample for k, cell in enumerate(row) if k not in labels})
    decimal = marks.pop() if len(marks) == 1 else None
    times = [k[0] for role, k in layout.roles.items() if role.endswith(("time", "start", "stop"))]
    cells = [row[k] for row in sample for k in times if k < len(row)]
    doubts_points = layout.separator == ";" or _look_grouped(cells)
    if sample:
        labels = {*labels, *(k for k, cell in enumerate(sample[0]) if cell[:1].isalpha())}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        rows = pd.read_csv(
            text if isinstance(text, Path) else io.StringIO(text),
            sep=layout.separator,
            encoding=_ENCODING,
            skiprows=layout.n_lines_above,
            names=range(max([len(layout.names), *map(len, sample)])),
            dtype=dict.fromkeys(labels, "category"),
            decimal=decimal or (_NO_MARK if doubts_points else "."),
            thousands=_NO_MARK_EITHER,  # with one, pandas keeps the categories "01" and "1" apart
            skipinitialspace=any(' "' in line for line in head),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
        )
    rows.index += layout.n_lines_above + 1
    empty = rows
    for k in np.argsort([dtype.kind == "O" for dtype in rows.dtypes]):  # numbers are quick to check
        if not empty.empty:
            column = empty[k]
            empty = empty[_is_blank(column) if column.dtype.kind == "O" else column.isna()]
    table = Table(
        name, layout, rows.drop(empty.index) if len(empty) else rows, "line", doubts_points
    )
    for k in range(len(layout.names), rows.shape[1]):
        if not (is_blank := _is_blank(table.rows[k])).all():
            problem = "there are more cells than columns, perhaps from a decimal comma"
            table.refuse(~is_blank, k, problem)
    return table


def _look_grouped(times: list[str]) -> bool:
    """Whether points begin only where whole numbers would pass 999, as in 994, 1.092."""
    whole = [int(cell) for cell in times if re.fullmatch(r"[1-9]\d\d", cell)]
    pointed = [float(cell) for cell in times if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell)]
    return bool(whole and pointed) and min(pointed) < max(whole) and not shown_marks(times)


def _is_blank(cells: "pd.Series[Any]") -> "pd.Series[bool]":
    return cells.isna() | cells.isin([c for c in cells.unique() if not str(c).strip()])


def _text_table(name: str, text: Path | str, schema: Schema, chosen: Choices) -> Table:
    with first_lines(name, text, 10_000) as head:
        layout = find_layout(name, head, schema, chosen)
        labels = [k for role in schema.text_roles for k in layout.roles.get(role, ())]
        if not layout.roles:  # without a header, ids such as "01" show by their spelling
            rows = [split(line, layout.separator) for line in head[layout.n_lines_above :]]
            columns = enumerate(zip(*filter(any, rows), strict=False))
            labels = [k for k, cells in columns if _spell_ids(cells)]
        return parse(name, text, head, layout, labels)


def _spell_ids(cells: Collection[str]) -> bool:
    """Whether a column holds whole numbers that are small, or padded with zeros."""
    is_padded = any(re.match(r"0\d", cell) for cell in cells)
    return all(re.fullmatch(r"\d+" if is_padded else r"\d{1,3}", cell) for cell in cells)


def _frame_table(frame: pd.DataFrame, schema: Schema, chosen: Choices) -> Table:
    if any(frame.index.names) or frame.index.inferred_type == "string":
        index = frame.index.to_frame(index=False).drop(columns=frame.columns, errors="ignore")
        frame = pd.concat([frame.reset_index(drop=True), index], axis="columns")
    names = [" ".join(map(str, n)).strip() if isinstance(n, tuple) else str(n) for n in frame]
    first_row = [cell if isinstance(cell, str) else "" for cell in frame.head(1).to_numpy().flat]
    is_bare = frame.columns.inferred_type == "integer" and not chosen
    if is_bare and schema.bare_widths.get(len(names)) == 0:
        layout = Layout([""] * len(names))
    else:
        layout = named_layout(names, first_row, schema, chosen)
    rows = frame.set_axis(range(len(names)), axis="columns").reset_index(drop=True)
    if "label" in layout.roles:  # NWB's tags are lists
        rows = rows.explode([layout.roles["label"][0]], ignore_index=True)
    return Table("The table", layout, rows, "row")


def _workbook_table(path: Path, schema: Schema, chosen: Choices) -> Table:
    """Each sheet goes the way of a text file, and exactly one must hold a table."""
    with parsing(path, "an Excel workbook"):
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    tables, errors = {}, []
    for name, sheet in sheets.items():
        text = sheet.replace("\n", " ", regex=True).to_csv(sep="\t", header=False, index=False)
        try:
            tables[name] = _text_table(f"{path}, sheet {name!r}", text, schema, chosen)
        except InputError as error:
            errors.append(error)
    if len(tables) > 1:
        raise InputError(
            f"{path} has tables on the sheets {listing(tables)}. Save the sheet that you need as a "
            "file of its own."
        )
    if not tables:
        raise errors[0]
    return tables.popitem()[1]
