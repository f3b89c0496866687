"""The routes of a maze, as conditions that every recording has."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from spikeising.errors import InputError
from spikeising.replay.cohort.rows import Row

ROUTE = "route"
_UNTESTED = dict.fromkeys(("effect", "low", "high", "standard_error", "p_value"), np.nan)


def as_names(by: Any) -> list[Any]:
    """Return one column's name, or several, as a list."""
    return [by] if isinstance(by, str) else list(by or ())


def by_route(rows: Sequence[Row], described: pd.DataFrame) -> tuple[list[Row], pd.DataFrame]:
    """Return a row for each recording and route, and the table of conditions with a `ROUTE`."""
    routes = list(dict.fromkeys(route for row in rows for route in row["routes"]))
    if not routes:
        raise InputError(
            "No recording has routes that its units tell apart. Give the runs of each route as a "
            "task of its own, such as left trials and right trials."
        )
    expanded = []
    for row in rows:
        reason = row["reason"] or "it has no share for this route"
        untested = _UNTESTED | {"verdict": "untestable", "reason": reason}
        expanded += [
            row | row["routes"].get(route, untested) | {"name": f"{row['name']}, {route}"}
            for route in routes
        ]
    conditions = described.iloc[np.arange(len(rows)).repeat(len(routes))].reset_index(drop=True)
    return expanded, conditions.assign(**{ROUTE: routes * len(rows)})
