"""Reading the columns of a delimited text file."""

import csv
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.io.layout import Layout, Schema, find_layout, split

_ENCODING = "utf-8-sig"
_MISSING = r"|nan?|#?n/a|null|#\w+[!?]"
_HEAD_LINES = 100
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:%s\d{3})+(?:%s\d*)?"


@dataclass(frozen=True, eq=False)
class Table:
    """A file's non-empty rows, indexed by line number, with columns numbered from 0."""

    path: Path
    layout: Layout
    rows: pd.DataFrame

    def text(self, column: int, what: str) -> "pd.Series[Any]":
        """A column as categories of text. Empty cells are an error."""
        codes, spellings = pd.factorize(self.rows[column])
        names = pd.Series([str(each).strip() for each in spellings], dtype=object)
        is_missing = np.r_[names.str.fullmatch(_MISSING, case=False).to_numpy(bool), True][codes]
        if is_missing.any():
            self.refuse(is_missing, column, f"the {what} is missing")
        merged, categories = pd.factorize(names)
        return pd.Series(pd.Categorical.from_codes(merged[codes], categories), self.rows.index)

    def numbers(self, column: int, what: str) -> Floats:
        """A column as finite numbers, written with a decimal point or comma."""
        cells = self.rows[column]
        if cells.dtype.kind not in "iuf":
            with_points = self._with_decimal_points(cells.astype(str).str.strip(), column)
            cells = pd.to_numeric(with_points, errors="coerce")
        values = cells.to_numpy(np.float64)
        if not np.isfinite(values).all():
            self.refuse(~np.isfinite(values), column, f"the {what} is NaN, missing or not a number")
        return values

    def _with_decimal_points(self, cells: "pd.Series[str]", column: int) -> "pd.Series[str]":
        has_comma = cells.str.contains(",", regex=False, na=False)
        has_point = cells.str.contains(".", regex=False, na=False)
        if not has_comma.any():
            # Spreadsheets that separate by semicolons often group digits by points.
            if self.layout.separator == ";" and has_point.any():
                is_grouped = cells[has_point].str.fullmatch(_GROUPED % (r"\.", ",")).all()
                if is_grouped and not cells.str.fullmatch(r"\d{4,}", na=False).any():
                    self.refuse(has_point, column, "the point could mark decimals or thousands")
            return cells
        if cells[has_comma].str.fullmatch(_GROUPED % (",", r"\.")).all():
            if not has_point.any():
                self.refuse(has_comma, column, "the comma could mark decimals or thousands")
            return cells.str.replace(",", "")
        stray_point = has_point & ~cells.str.fullmatch(_GROUPED % (r"\.", ","), na=False)
        if stray_point.any():
            self.refuse(stray_point, column, "the column mixes decimal points and commas")
        return cells.str.replace(".", "").str.replace(",", ".")

    def refuse(self, is_bad: Any, column: int, problem: str) -> NoReturn:
        """Raise an error about the first bad cell."""
        line = self.rows.index[int(np.argmax(np.asarray(is_bad)))]
        cell = self.rows[column].loc[line]
        found = "" if pd.isna(cell) else f" ({str(cell)!r})"
        raise InputError(
            f"{self.path}, line {line}: {problem}{found}. Correct or remove the line; "
            "times are plain numbers such as 1234.5."
        )


def read_table(path: Path, schema: Schema, text_roles: set[str]) -> Table:
    """Read a table. Columns in `text_roles` keep their spelling, so "01" is not "1"."""
    try:
        with path.open(encoding=_ENCODING) as file:
            head = [line[:10_000].rstrip("\n") for line in islice(file, _HEAD_LINES)]
        layout = find_layout(path, head, schema)
        rows = _read_rows(path, head[layout.n_lines_above :], layout, text_roles)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(f"{path} is not a regular table: {str(error).strip()}.") from None
    if rows.empty:
        raise InputError(f"{path} has a header but no rows.")
    table = Table(path, layout, rows)
    for column in range(layout.width, rows.shape[1]):
        if rows[column].notna().any():
            problem = "there are more cells than columns, perhaps from a decimal comma"
            table.refuse(rows[column].notna(), column, problem)
    return table


def _read_rows(path: Path, head: list[str], layout: Layout, text_roles: set[str]) -> pd.DataFrame:
    width = max([layout.width, *(len(split(line, layout.separator)) for line in head)])
    text = [k for role, k in layout.columns.items() if role in text_roles]
    rows = pd.read_csv(
        path,
        sep=layout.separator,
        encoding=_ENCODING,
        skiprows=layout.n_lines_above,
        names=range(width),
        dtype=dict.fromkeys(text, str) if layout.columns and layout.separator != ";" else str,
        keep_default_na=False,
        na_values=[""],
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    rows.index += layout.n_lines_above + 1
    return rows.dropna(how="all")
