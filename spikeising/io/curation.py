"""The rows of a table of events that the user has rejected."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Bools
from spikeising.errors import InputError, listing, warn

# Only a curator uses these words, whereas "noise" or "good" may as well head a measurement.
_VERDICT = r"reject(ed)?|excluded?|discard(ed)?|deleted?|accept(ed)?|keep|kept"
_REJECTED = (
    r"reject(ed)?|flag(ged)?|excluded?|discard(ed)?|deleted?|falsepositive|bad|invalid|art[ie]fact"
    r"|noise"
)
_ACCEPTED = r"accept(ed)?|keep|kept|included?|good|valid"
_NAME = r"(is|user|manual|manually)?(ripple|event|trial)?({})(ripple|event|trial)?(by\w+)?"
_ANSWERS = dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "x"), True) | dict.fromkeys(
    ("0", "0.0", "false", "f", "no", "n"), False
)


def rejected_by(name: str, column: Any) -> Bools | None:
    """Which rows a column rejects, or None if the column is not a record of curation.

    Such a column answers yes or no under a name like "rejected" or "keep". Or it holds nothing but
    words like "accepted" and "rejected". An empty cell rejects nothing. A record of curation that
    leaves a row in doubt is refused.
    """
    cells = pd.Series(column).astype(object)
    codes, values = pd.factorize(cells.mask(cells == ""))
    words = [str(each).strip().lower() for each in values]
    letters = re.sub(r"\(.*\)|[\W_]", "", name.lower())
    is_verdict = re.fullmatch(_NAME.format(_VERDICT), letters) is not None
    others = [word for word in words if not re.fullmatch(f"{_REJECTED}|{_ACCEPTED}|ok", word)]
    if words and not others:
        # An epoch may be called "noise" or "artifact", and a trial's outcome good or bad.
        if not (is_verdict or any(word.startswith(("reject", "accept")) for word in words)):
            return None
        rejects = [re.fullmatch(_REJECTED, word) is not None for word in words]
    elif unclear := [word for word in words if word not in _ANSWERS]:
        if is_verdict or {"accepted", "rejected"} <= set(words):
            raise _in_doubt(
                name, f"holds {listing([word for word in unclear if word in others] or others)}"
            )
        return None
    elif re.fullmatch(_NAME.format(_REJECTED), letters):
        rejects = [_ANSWERS[word] for word in words]
    elif re.fullmatch(_NAME.format(_ACCEPTED), letters):
        rejects = [not _ANSWERS[word] for word in words]
        if words and not any(rejects) and (codes < 0).any():
            raise _in_doubt(name, "marks some rows and leaves the others empty")
    else:
        return None
    return np.array([*rejects, False])[codes]


def _in_doubt(name: str, problem: str) -> InputError:
    return InputError(
        f"The column {name!r} {problem}, so it is not clear which rows are rejected. Replace it by "
        "a column 'rejected' with yes or no in every row."
    )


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
