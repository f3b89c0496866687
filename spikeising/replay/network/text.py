"""Sentences about the behaviour, the sleep state and the events of a network result."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

_NAMES = {"running": "running", "still": "still periods"}
_ALONE = {"running": "Running carries it", "still": "Still periods carry it"}
# Of the task's time.
_NEARLY_ALL = 0.95
NOTABLY_STRONGER = 1.25


def behaviour_clause(behaviour: str | None, table: pd.DataFrame, is_detected: bool) -> str:
    """What the verdict belongs to, in a sentence or none."""
    if only := _only_behaviour(table):
        return f"The animal {'runs' if only == 'running' else 'is still'} throughout the task."
    if behaviour is None:
        return "This covers the whole task, running or not."
    if not is_detected:
        return ""
    tested = set(table["behaviour"][table["p_value"].notna()])
    if len(tested) == 1:
        [one], [other] = tested, _NAMES.keys() - tested
        outcome = "found" if behaviour == one else "not detected"
        return f"It is {outcome} for {_NAMES[one]}; {_NAMES[other]} could not be tested."
    if behaviour in _ALONE:
        [other] = _NAMES.keys() - {behaviour}
        return f"{_ALONE[behaviour]}; for {_NAMES[other]} it is not detected."
    if behaviour == "both":
        return "Running and still periods both carry it."
    return "It is detected for neither running nor still periods alone."


def behaviour_lines(table: pd.DataFrame) -> Iterator[str]:
    """The result of each behaviour, unless the task has only one."""
    rows: Any = [] if _only_behaviour(table) else table.to_dict("records")
    for row in rows:
        of_row = f" of {row['task']}, in {row['post']}" if len(rows) > len(_NAMES) else ""
        amount = f"{row['seconds']:,.0f} s, {row['fraction']:.0%} of the task"
        opening = f"{_NAMES[row['behaviour']].capitalize()}{of_row} ({amount})"
        if row["reason"]:
            yield f"{opening}: untestable, since {row['reason']}."
        else:
            yield (
                f"{opening}: {row['verdict']}, effect {row['effect']:+.2f} ({row['low']:.2f} to "
                f"{row['high']:.2f}), p = {row['p_value']:.2g}."
            )


def _only_behaviour(table: pd.DataFrame) -> str | None:
    """The one that takes up nearly all of every task, if the other is too brief to test."""
    for behaviour in _NAMES if len(table) else ():
        own, other = (
            table[is_own]
            for is_own in (table["behaviour"] == behaviour, table["behaviour"] != behaviour)
        )
        if own["fraction"].min() >= _NEARLY_ALL and other["p_value"].isna().all():
            return behaviour
    return None


def state_line(sleep_state: str | None, rates: pd.DataFrame) -> Iterator[str]:
    """In which state the rests were compared."""
    if sleep_state:
        where = sleep_state if sleep_state.startswith("outside") else f"within {sleep_state}"
        seconds = rates["seconds"].items() if len(rates) else ()
        amounts = " and ".join(f"{each:,.0f} s of {name}" for name, each in seconds)
        yield f"The rests are compared {where}{amounts and ': '}{amounts}."
    else:
        yield "The whole rests are compared, whatever the state of sleep."


def rate_line(rates: pd.DataFrame, kind: str | None) -> Iterator[str]:
    """How often each rest has events, or else population bursts."""
    if not len(rates) or not rates["n_events"].any():
        return
    parts, stronger = [], []
    for name, row in rates.to_dict("index").items():
        parts.append(f"{row['rate']:.2g} Hz in {name}")
        if not np.isnan(row["ratio"]):
            parts[-1] += (
                f" ({row['ratio']:.2f} times as often, 95% interval {row['ratio_low']:.2f} to "
                f"{row['ratio_high']:.2f})"
            )
        if row["strength"] > NOTABLY_STRONGER:
            stronger.append(f" In {name} they are {row['strength']:.1f} times as strong.")
    subject = "The events" if kind == "event" else "Population bursts"
    yield f"{subject} come at {' and '.join(parts)}.{''.join(stronger)}"
