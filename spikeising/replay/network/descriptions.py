"""Sentences about the behaviour, the sleep state and the events of a network result."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

_CARRIERS = {
    "running": "Running carries it",
    "still": "Still periods carry it",
    "both": "Running and still periods both carry it",
    "neither": "Neither running nor still periods show it alone",
}
_NAMES = {"running": "running", "still": "still periods"}


def behaviour_clause(behaviour: str | None, table: pd.DataFrame, is_detected: bool) -> str:
    """What the verdict belongs to, in a sentence or none."""
    if behaviour is None:
        return "This covers the whole task, running or not."
    if not is_detected:
        shown = _NAMES.get(behaviour, "running and still periods")
        return "" if behaviour == "neither" else f"It is found for {shown} alone, though."
    others = table[(table["behaviour"] != behaviour) & (table["seconds"] > 0)]
    if behaviour in _NAMES and len(others):
        other = others["behaviour"].iloc[0]
        outcome = "not detected" if others["p_value"].notna().any() else "untestable"
        return f"{_CARRIERS[behaviour]}; for {_NAMES[other]} it is {outcome}."
    return f"{_CARRIERS[behaviour]}."


def behaviour_lines(table: pd.DataFrame) -> Iterator[str]:
    """The result of each behaviour, unless the task has only one."""
    rows: Any = table[table["seconds"] > 0].to_dict("records") if len(table) else []
    if len({row["behaviour"] for row in rows}) == 1 and not any(row["reason"] for row in rows):
        return
    has_several = len({(row["task"], row["post"]) for row in rows}) > 1
    for row in rows:
        of_row = f" of {row['task']}, in {row['post']}" if has_several else ""
        opening = f"{_NAMES[row['behaviour']].capitalize()}{of_row} ({row['seconds']:,.0f} s)"
        if row["reason"]:
            yield f"{opening}: untestable, since {row['reason']}."
        else:
            yield (
                f"{opening}: {row['verdict']}, effect {row['effect']:+.2f} ({row['low']:.2f} to "
                f"{row['high']:.2f}), p = {row['p_value']:.2g}."
            )


def state_line(sleep_state: str | None, rates: pd.DataFrame) -> Iterator[str]:
    """In which state the rests were compared, if in one."""
    if sleep_state and len(rates):
        where = sleep_state if sleep_state.startswith("outside") else f"within {sleep_state}"
        amounts = " and ".join(
            f"{each:,.0f} s of {name}" for name, each in rates["seconds"].items()
        )
        yield f"The rests are compared {where}: {amounts}."


def rate_line(rates: pd.DataFrame, kind: str | None) -> Iterator[str]:
    """How often each rest has events, or else population bursts."""
    if not len(rates) or not rates["n_events"].any():
        return
    parts = []
    for name, row in rates.to_dict("index").items():
        parts.append(f"{row['rate']:.2g} Hz in {name}")
        if not np.isnan(row["ratio"]):
            parts[-1] += (
                f" ({row['ratio']:.2f} times as often, 95% interval {row['ratio_low']:.2f} to "
                f"{row['ratio_high']:.2f})"
            )
    subject = "The events" if kind == "event" else "Population bursts"
    yield f"{subject} come at {' and '.join(parts)}."
