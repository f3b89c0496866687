"""Parsing the rows of a text table: quickly if they are regular, and otherwise as text."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from spikeising.io.tables.layout import Layout, Schema, is_number, split

ENCODING = "utf-8-sig"
# Digits in groups of three, given the marks for thousands and for decimals.
GROUPED = r"[-+]?[1-9]\d{0,2}(?:%s\d{3})+(?:%s\d*)?"
_SMALL_INTEGERS = pd.CategoricalDtype([str(k) for k in range(10_000)])


class _Irregular(Exception):
    """The quick way of parsing could lose something."""


def read_rows(text: Path | str, head: list[str], layout: Layout, schema: Schema) -> pd.DataFrame:
    """The non-empty rows of a file or a string, indexed by line number."""
    lines = head[layout.n_lines_above :]
    first_rows = [split(line, layout.separator) for line in lines]
    width = max([layout.width, *map(len, first_rows)])
    samples = [[row[k] for row in first_rows if k < len(row) and row[k]] for k in range(width)]

    def parse(**options: Any) -> Any:
        return pd.read_csv(
            text if isinstance(text, Path) else io.StringIO(text),
            sep=layout.separator,
            encoding=ENCODING,
            skiprows=layout.n_lines_above,
            names=range(width),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            **options,
        )

    try:
        parse_quickly = partial(parse, skipinitialspace=any(' "' in line for line in lines))
        rows = _regular_rows(parse_quickly, samples, layout, schema)
    except (_Irregular, Warning, ValueError):
        rows = parse(dtype=object, skipinitialspace=True)
    rows.index += layout.n_lines_above + 1
    # A full column of numbers shows quickly that no row is empty.
    is_full = any(cells.dtype.kind in "iuf" and not cells.hasnans for _, cells in rows.items())
    return rows if is_full else rows.dropna(how="all")


def _regular_rows(
    parse: Callable[..., pd.DataFrame], samples: list[list[str]], layout: Layout, schema: Schema
) -> pd.DataFrame:
    """Labels as categories and numbers as numbers, if the first rows speak for the rest."""
    labels = _label_columns(samples, layout, schema)
    numbers = [
        k for k, cells in enumerate(samples) if k not in labels and all(map(is_number, cells))
    ]
    decimal = _decimal_mark([cell for k in numbers for cell in samples[k]], layout.separator)
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # of mixed types, or of labels outside the categories
        rows = parse(dtype={k: _label_type(samples[k]) for k in labels}, decimal=decimal)
    if any(rows[k].dtype.kind not in "iuf" for k in numbers):
        raise _Irregular
    for k in labels:
        rows[k] = cells = rows[k].astype("category")
        is_lost = cells.hasnans and rows[numbers][cells.isna()].notna().any(axis=None)
        if is_lost or not all(map(str.strip, cells.cat.categories.astype(str))):
            raise _Irregular
    return rows


def _label_columns(samples: list[list[str]], layout: Layout, schema: Schema) -> list[int]:
    if layout.columns:
        return [k for role, k in layout.columns.items() if role in schema.text_roles]
    words = [k for k, cells in enumerate(samples) if not all(map(is_number, cells))]
    return words or [k for k, cells in enumerate(samples) if all(map(str.isdigit, cells))]


def _decimal_mark(cells: list[str], separator: str) -> str:
    def is_shown(mark: str) -> bool:
        plain, grouped = rf"[-+]?\d*{mark}\d+", GROUPED % (mark, mark)
        return any(re.fullmatch(plain, c) and not re.fullmatch(grouped, c) for c in cells)

    if is_shown(r"\."):
        return "."
    if separator != "," and is_shown(","):
        return ","
    if separator == ";":
        raise _Irregular  # 1.234 could be either, which only the whole column can tell
    return "."


def _label_type(sample: list[str]) -> Any:
    """Left to itself, pandas turns categories that all look like numbers into numbers."""
    if not all(map(is_number, sample)):
        return "category"
    return _SMALL_INTEGERS if all(cell in _SMALL_INTEGERS.categories for cell in sample) else object
