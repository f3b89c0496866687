"""Quality labels: which property holds them, and which units they keep."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any
from unicodedata import normalize

import pandas as pd

from spikeising.errors import InputError, listing, option, warn
from spikeising.spikes.columns import bare_name, column_named, columns_named
from spikeising.spikes.sorting.quality import QualityFilter

_NOISE = {"noise", "reject", "rejected", "artifact", "artefact", "bad"}
_NEURAL = {"good", "mua", "sua", "accept", "accepted", "questionable"}
_UNSORTED = "unsorted"
_UNLABELLED = "unlabelled"
# In falling order of authority: what a curator writes, then any other, then what a sorter does.
_CURATED = "quality group curationlabel curationlabels label labels"
_AUTOMATIC = re.compile(r"(ks|kilosort)\d*label")
_LIKE_A_LABEL = re.compile(r"label|quality|curat|class|type|tag|status|sort")
_FILLER = re.compile(r"[ _](cluster|unit)$")
_FLAGS = " ".join(f"{word} is{word}" for word in _NOISE)


def with_quality(units: pd.DataFrame) -> pd.DataFrame:
    """The table with ``quality``, if any column holds labels. Blanks defer to the next column."""
    labels = None
    for column in _label_columns(units):
        labels = column if labels is None else labels.where(_is_labelled(labels), column)
        # Only a curator's word outranks a sorter's "noise", and nothing outranks a curator's.
        is_open = _has_any(labels, {_UNSORTED}) | (bare_name(column.name) in _CURATED.split())
        labels = labels.mask(is_open & _has_any(column, _NOISE) & ~_has_any(labels, _NOISE), column)
    for flag in columns_named(units, _FLAGS):
        if flag.dropna().isin([0, 1]).all():
            labels = pd.Series(None, units.index, object) if labels is None else labels
            labels = labels.mask(flag.isin([1]), "noise")
    if labels is None:
        return units
    stated = column_named(units, "quality")
    if stated is not None and not _has_any(stated, _NOISE | _NEURAL).any():
        # A rating on the laboratory's own scale stands, except for noise.
        labels = stated.astype(str).where(stated.notna()).mask(_has_any(labels, _NOISE), "noise")
    return units.assign(quality=labels)


def _label_columns(units: pd.DataFrame) -> list["pd.Series[Any]"]:
    curated = columns_named(units, _CURATED)
    others = [column for name, column in units.items() if bare_name(name) not in _CURATED.split()]
    others.sort(key=lambda column: bool(_AUTOMATIC.fullmatch(bare_name(column.name))))

    def holds_labels(column: "pd.Series[Any]") -> bool:
        if pd.api.types.is_numeric_dtype(column):
            return False
        words, name = set().union(*_words(column)), bare_name(column.name)
        if name in _CURATED.split() or _AUTOMATIC.fullmatch(name):
            return bool(words & (_NOISE | _NEURAL | {_UNSORTED}))
        # Anything can be good or bad, such as a place field.
        if _LIKE_A_LABEL.search(name):
            return bool(words & (_NOISE | _NEURAL) - {"good", "bad"})
        # Alone, "noise" could be the stimulus that a unit prefers.
        return "noise" in words and bool(words & _NEURAL)

    return [column.astype(object) for column in (*curated, *others) if holds_labels(column)]


def _words(labels: "pd.Series[Any]") -> list[set[str]]:
    """Each unit's labels, of which a cell may hold several."""
    cells = ("" if pd.isna(cell) else normalize("NFKC", str(cell)).lower() for cell in labels)
    words = ({word.strip(" \t\n\0.[]'\"") for word in re.split("[,;/]", cell)} for cell in cells)
    return [{_FILLER.sub("", word) for word in each} - {"", "nan", "none"} for each in words]


def _has_any(labels: "pd.Series[Any]", wanted: set[str]) -> "pd.Series[bool]":
    return pd.Series([bool(words & wanted) for words in _words(labels)], labels.index)


def _is_labelled(labels: "pd.Series[Any]") -> "pd.Series[bool]":
    return pd.Series([bool(words) for words in _words(labels)], labels.index)


def filter_by_quality(
    units: pd.DataFrame, quality: str | Collection[str] | None
) -> "tuple[pd.Series[bool], QualityFilter]":
    """Which units have one of these labels; without any, which are not noise."""
    labels = units.get("quality", pd.Series(None, units.index, object))
    names = pd.Series([",".join(sorted(w)) or _UNLABELLED for w in _words(labels)], units.index)
    is_noise = _has_any(labels, _NOISE)
    given = [quality] if isinstance(quality, str) else quality or ()
    wanted = {name.strip() for each in given for name in str(each).lower().split(",")}
    if not wanted:
        keep, rule = ~is_noise, "all but noise"
    elif "all" in wanted:
        keep, rule = pd.Series(True, units.index), "all"
    elif "quality" not in units:
        raise InputError(f"The units have no quality labels. Leave {option('quality')} out.")
    else:
        # A unit that is labelled both "mua" and "noise" is noise.
        keep = _has_any(names, wanted & _NOISE) | (_has_any(names, wanted) & ~is_noise)
        keep, rule = keep | (is_noise & ("noise" in wanted)), ", ".join(sorted(wanted))
        known = set().union(*_words(names), _NOISE, _NEURAL, {_UNSORTED})
        if keep.any() and (unknown := wanted - known):
            warn(f"No unit has quality {listing(unknown)}, only {listing(names.unique())}.")
    if not keep.any():
        raise InputError(
            f"No unit passes the quality filter ({rule}); the labels are "
            f"{listing(names.unique())}. Choose among them with {option('quality')}, "
            "or give 'all'."
        )
    return keep, QualityFilter(rule, dict(Counter(names[keep])), dict(Counter(names[~keep])))
