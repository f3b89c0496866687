"""The sentences of a test for replay in order."""

from collections.abc import Collection, Iterator

import pandas as pd

from spikeising.replay import text
from spikeising.replay.finding import Finding
from spikeising.replay.notes import Note, coded

WORDS = text.Words(
    name="sequences",
    finding="replay in order",
    found="The task is replayed in order",
    missed="No replay in order detected",
    quantity="excess order (nats)",
    column="order",
    question="In what order?",
    unguarded="larger or longer events, or a dip before, could explain it",
    unit=" nats",
    decimals=3,
)


@coded("few ordered units")
def few_ordered(task: str, n_ordered: int, least: int) -> str:
    return (
        f"{n_ordered} units fire in a reliable order in {task}, and it needs {least}, with fields "
        "that last 300 ms or more"
    )


@coded("few events")
def few_tested(task: str, rest: str, n_events: int, min_cells: int, least: int) -> str:
    return (
        f"{n_events} events of {rest} have {min_cells} of the ordered cells of {task}, and each "
        f"rest needs {least}"
    )


def headline(found: Finding) -> str:
    """Return the verdict in one sentence."""
    if found.reason:
        return f"Replay in order is untestable: {found.reason}."
    opening = WORDS.found if found.detected else WORDS.missed
    if len(tested := found.table.dropna()) > 1:
        opening += " on average"
    elif len(found.table) > 1:
        task, rest = tested[["task", "post"]].iloc[0]
        opening += f" for {task} in {rest}, which alone could be tested"
    per_event = WORDS._replace(unit=f"{WORDS.unit} per {found.event_kind}")
    return f"{opening}: {text.outcome(per_event, found.effect, found.interval, found.p_value)}."


def explanation(
    found: Finding, order: pd.DataFrame, rests: pd.DataFrame, undirected: Collection[str]
) -> Iterator[Note]:
    """Yield what the headline rests on."""
    yield from text.row_lines(WORDS, found.table)
    for task in dict.fromkeys(order.get("task", ())):
        both = ", both ways; forward is the way of the first run" if task in undirected else ""
        n_ordered = (order["task"] == task).sum()
        yield Note(f"In {task}, {n_ordered} units fire in a reliable order{both}.", "order")
        for row in rests.dropna().to_dict("records"):
            if row["task"] == task:
                yield Note(
                    f"Of {row['n_tested']:,} tested {found.event_kind}s in {row['epoch']}, "
                    f"{row['forward']:.1%} pass as forward and {row['reverse']:.1%} as reverse; "
                    f"with the cells relabelled, {row['relabelled']:.1%} pass either way.",
                    "single events",
                )
    if found.sleep_state:
        yield Note(f"The rests are cut down to one state: {found.sleep_state}.", "one state")
