"""The rows of a table of events that the user has rejected."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Bools
from spikeising.errors import warn

_REJECTED = r"reject(ed)?|flag(ged)?|excluded?|discard(ed)?|bad|invalid|art[ie]fact|noise"
_ACCEPTED = r"accept(ed)?|keep|kept|included?|good|valid"
_NAME = r"(is|user|manual|manually)?({})(ripple|event|trial)?"
_ANSWERS = dict.fromkeys(("1", "1.0", "true", "yes", "y", "x"), True) | dict.fromkeys(
    ("0", "0.0", "false", "no", "n"), False
)


def rejected_by(name: str, column: Any) -> Bools | None:
    """Which rows a column rejects, or None if the column is not a record of curation.

    Such a column answers yes or no under a name like "rejected" or "keep". Or it holds nothing but
    words like "accepted" and "rejected". An empty cell rejects nothing.
    """
    cells = pd.Series(column).astype(object)
    codes, values = pd.factorize(cells.mask(cells == ""))
    words = [str(each).strip().lower() for each in values]
    letters = re.sub(r"[\W_]", "", name.lower())
    if words and all(re.fullmatch(f"{_REJECTED}|{_ACCEPTED}|ok", word) for word in words):
        # An epoch may be called "noise" or "artifact", and a trial's outcome good or bad.
        if not any(word.startswith(("reject", "accept")) for word in words):
            return None
        rejects = [re.fullmatch(_REJECTED, word) is not None for word in words]
    elif not set(words) <= _ANSWERS.keys():
        return None
    elif re.fullmatch(_NAME.format(_REJECTED), letters):
        rejects = [_ANSWERS[word] for word in words]
    elif re.fullmatch(_NAME.format(_ACCEPTED), letters):
        rejects = [not _ANSWERS[word] for word in words]
    else:
        return None
    return np.array([*rejects, False])[codes]


def kept_rows(table: str, n_rows: int, rejected: Mapping[str, Bools]) -> Bools:
    """The rows that no column has rejected. A warning counts the others."""
    is_kept = np.ones(n_rows, bool)
    for name, is_rejected in rejected.items():
        if is_rejected.any():
            warn(
                f"Left out {is_rejected.sum():,} of the {n_rows:,} rows of {table}, which its "
                f"column {name!r} rejects."
            )
        is_kept &= ~is_rejected
    return is_kept
