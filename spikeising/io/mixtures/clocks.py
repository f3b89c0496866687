"""Columns whose names say that they number trials or sessions."""

import re
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.spikes.columns import bare_name

_SESSIONS = "trials?|sweep|segment|block|session|day|date|recording"


def names_sessions(name: str) -> bool:
    """Whether a column's name says that each of its values has a stretch of time to itself."""
    return re.fullmatch(_SESSIONS, bare_name(name)) is not None


def spans_overlap(groups: Any, starts: Floats, stops: Floats) -> bool:
    """Whether a group of rows begins before another has ended."""
    rows = pd.DataFrame({"start": starts, "stop": stops}).groupby(np.asarray(groups))
    spans = rows.agg({"start": "min", "stop": "max"}).sort_values(["start", "stop"])
    first, last = spans.to_numpy().T
    return bool(np.any(first[1:] < last[:-1]))
