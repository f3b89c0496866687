"""The tables of clusters that Kilosort and Phy leave in a folder, not all of them current."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spikeising._numbers import is_number, read_number, shown_marks
from spikeising.errors import InputError, warn
from spikeising.io.files import files_like, parsing

_LABEL_COLUMNS = ["group", "KSLabel"]
# In the order in which Phy loads them. A later table's column replaces an earlier one's whole.
_LABEL_FILES = ("cluster_groups.csv", "cluster_kslabel.tsv", "cluster_group.tsv")
_SUMMARY = "cluster_info.tsv"


def cluster_properties(folder: Path, n_spikes: Mapping[int, int]) -> pd.DataFrame:
    """The columns of every table, for these clusters."""
    files = {file.name.lower(): file for file in files_like(folder, r"cluster_\w+\.[ct]sv")}
    summary_file = files.pop(_SUMMARY, None)
    labelled = {
        name: _table(files.pop(name), has_the_labels=True) for name in _LABEL_FILES if name in files
    }
    tables = [*map(_other_table, files.values()), *labelled.values()]
    columns = {name: c for t in tables for name, c in t.items() if c.notna().any()}
    properties = pd.DataFrame(columns).reindex(list(n_spikes))
    if summary_file is None:
        return properties

    # Phy writes its summary and never reads it, and Kilosort leaves it when it sorts again.
    groups = labelled.get("cluster_group.tsv")
    summary = _table(summary_file, has_the_labels=groups is None)
    if why := _why_stale(summary, n_spikes, groups):
        message = f"{summary_file.name} is from another sorting: {why}."
        if summary.filter(_LABEL_COLUMNS).notna().any(axis=None) and not labelled:
            raise InputError(f"In {folder}, {message} Save in Phy again, or delete that file.")
        warn(f"{message} It was not used.")
        return properties
    if groups is not None or "group" in properties:
        summary = summary.drop(columns="group", errors="ignore")
    summary = summary.reindex(properties.index).dropna(axis="columns", how="all")
    return properties.combine_first(summary).reindex(properties.index)


def _why_stale(
    summary: pd.DataFrame, n_spikes: Mapping[int, int], groups: pd.DataFrame | None
) -> str | None:
    counted: Any = summary.get("n_spikes", pd.Series(np.nan, summary.index))
    for cluster, count in counted.items():
        if cluster not in n_spikes and count != 0:
            return f"it lists cluster {cluster}, which has no spikes"
        if pd.notna(count) and count != n_spikes.get(cluster, 0):
            return f"it gives cluster {cluster} {count:g} spikes, not {n_spikes[cluster]}"
    is_kilosorts = groups is not None and list(groups) == ["KSLabel"]
    if is_kilosorts and summary.filter(["group"]).notna().any(axis=None):
        return "Kilosort has since written cluster_group.tsv anew"
    return None


def _other_table(file: Path) -> pd.DataFrame:
    """Another program's table, or a backup, which must not decide what is read."""
    try:
        return _table(file).drop(columns=_LABEL_COLUMNS, errors="ignore")
    except InputError:
        return pd.DataFrame()


def _table(file: Path, has_the_labels: bool = False) -> pd.DataFrame:
    with parsing(file, "a table of clusters"):
        header = file.read_text(encoding="utf-8-sig").strip().partition("\n")[0]
        if not header:
            return pd.DataFrame()
        separator = next((each for each in "\t;," if each in header), r"\s+")
        table = pd.read_csv(file, sep=separator, encoding="utf-8-sig", skipinitialspace=True)
        table = table.dropna(how="all")
        spelling = {name.lower(): name for name in ("cluster_id", *_LABEL_COLUMNS)}
        spelling["id"] = "cluster_id"
        table.columns = pd.Index([spelling.get(c.strip().lower(), c) for c in table.columns])
        # After a merge, Phy can write a row without an id.
        if has_the_labels and table["cluster_id"].hasnans:
            warn(
                f"{file.name} has a row without a cluster's id, so that cluster counts as "
                "unsorted. Label it in Phy, and save again."
            )
        table = table.dropna(subset="cluster_id")
        ids = table.pop("cluster_id").astype(np.int64)
    if ids.duplicated().any():
        raise InputError(f"{file} lists cluster {ids[ids.duplicated()].iloc[0]} twice. Keep one.")
    return table.apply(_as_numbers).set_index(ids)


def _as_numbers(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """A column that a spreadsheet saved with decimal commas, as numbers."""
    texts = [cell for cell in column if isinstance(cell, str)]
    if shown_marks(texts) != {","} or not all(map(is_number, texts)):
        return column
    return column.map(lambda cell: read_number(cell, ","), na_action="ignore").astype(float)
