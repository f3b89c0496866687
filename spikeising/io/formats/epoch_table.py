"""Tables with one row per interval of an epoch."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising._numbers import is_number
from spikeising.errors import InputError, listing, option
from spikeising.io.contents import ReadOptions
from spikeising.io.curation import kept_rows, rejected_by
from spikeising.io.mixtures.clocks import names_sessions
from spikeising.io.mixtures.epochs import NOTES, require_one_clock
from spikeising.io.tables.columns import (
    EPOCH_ROLES,
    IGNORE_IN_EPOCHS,
    Choices,
    advice,
    checked_columns,
)
from spikeising.io.tables.layout import Schema
from spikeising.io.tables.stated_units import stated_ticks, unit_columns
from spikeising.io.tables.table import Table, read_table
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.times import ticks_per_second

LABEL_NAMES = [
    *("label", "labels", "epoch", "epochs", "epochname", "name", "phase", "state", "stage"),
    *("condition", "tag", "tags", "trialtype", "sessiontype"),
]
# These may as well hold a number that is measured, so they count only if they hold text.
TEXT_LABELS = "label|epoch|state|stage|phase|descr|behav|event|type|period|task"
_STAGE = "(sleep|brain|behaviou?r(al)?|vigilance)?(state|stage)(label|code)? sleepscore"
_OF = "(t|time|epoch|interval|period|state|stage|phase|bout|event|trial|ripple|swr|sleep|segment)"
_BOUND = "({0})s?(t|ts|times?|timestamps?|at)? " + _OF + "({0})s?(times?)?"
_SCORING_HEADING = re.compile(r"(?i)^(?!.*(behav|task|trial)).*(state|stage|sleep|hypno)")
_SCORING_FILE = re.compile(r"sleep|hypno|scor(e|ing)", re.IGNORECASE)
_UNLABELLED_SCORING = re.compile(
    r"(?i)(.*[\W_])?(n?rem|sws|sleep[\W_]?((stat|stag|scor)(es?|ing))?|hypnogram|scoring)"
)
_PART_OF_SESSION = re.compile(r"(?i)pre|post|task|maze|track|trial|run|sleep\W*\d|rest\W*\d")
_SCHEMA = Schema(
    names={
        "label": f"labels? epoch(label|type) {' '.join(LABEL_NAMES)} {_STAGE} (epoch)?code",
        "start": _BOUND.format("start|begin|beginning") + " " + _BOUND.format("onset|from|on|t0"),
        "stop": _BOUND.format("stop|end|finish") + " " + _BOUND.format("offset|to|until|off|t1"),
        "duration": f"{_OF}?(durations?|dur) {_OF}?length",
    },
    required=[{"start", "stop"}, {"start", "duration"}],
    text_roles={"label"},
    bare_widths={3: 1, 2: 0},
    example="label,start (s),stop (s)",
)


class TableEpochs(NamedTuple):
    """A table's epochs by name, and whether the table is a scoring of sleep states.

    An epoch is an `Intervals` if the table states its time unit, and otherwise bare pairs.
    """

    named: dict[str, Any]
    is_scoring: bool


def table_epochs(source: Path | pd.DataFrame, options: ReadOptions) -> TableEpochs:
    """Rows with the same label, in any letter case, form one epoch. Bare rows count from "1"."""
    table, labels, bounds, has_unit = _read(source, options)
    spellings: dict[str, str] = {}
    pairs = defaultdict(list)
    for row, pair in enumerate(bounds.tolist()):
        label = labels[row] if labels else str(row + 1)
        pairs[spellings.setdefault(label.casefold(), label)].append(pair)
    named = {label: Intervals(each) if has_unit else each for label, each in pairs.items()}
    headings = " ".join(table.layout.names[k] for k in table.layout.roles.get("label", ()))
    return TableEpochs(named, _is_scoring(source, headings, labels))


def table_intervals(source: Path | pd.DataFrame, options: ReadOptions, name: str) -> Any:
    """One epoch, as in `table_epochs`: the rows labelled `name`, or all if labels do not differ."""
    table, labels, bounds, has_unit = _read(source, options)
    labels = [label.casefold() for label in labels]
    if len(set(labels)) > 1:
        if name.casefold() not in labels:
            titles = [table.layout.title(k) for k in table.layout.roles["label"]]
            raise InputError(
                f"{table.name} has the labels {listing(sorted(set(labels)))}, so its rows "
                f"are not all {name!r}. Give it as epochs= itself, or name the epoch by a label. "
                f"To take every row, give {advice(options.columns, ignore_in_epochs=titles)}."
            )
        bounds = bounds[np.array(labels) == name.casefold()]
    return Intervals(bounds) if has_unit else bounds.tolist()


def _read(
    source: Path | pd.DataFrame, options: ReadOptions
) -> tuple[Table, list[str], Floats, bool]:
    """Each row's label, start and stop, and whether the table's own unit has made them seconds."""
    chosen = checked_columns(options.columns, EPOCH_ROLES)
    if {"stop", "duration"} <= chosen.keys():
        raise InputError(f"In {option('columns')}, give either 'stop' or 'duration'.")
    table = read_table(source, _SCHEMA, chosen)
    table = _without_rejected(table, chosen)
    roles = dict(table.layout.roles) if any(table.layout.names) else _roles_by_content(table)
    table = replace(table, layout=replace(table.layout, roles=roles))
    if "label" not in chosen and (label := _label_column(table, options)):
        roles["label"] = label
    parts = [table.text(k, "label") for k in roles.get("label", ())]
    labels = ["_".join(each) for each in zip(*parts, strict=True)]

    end = "stop" if "stop" in roles and "duration" not in chosen else "duration"
    start_ticks, end_ticks = (stated_ticks(table, r, options.sampling_rate) for r in ("start", end))
    stated = start_ticks or (end_ticks if end == "stop" else None)
    ticks = stated or ticks_per_second(options.time_unit) or 1.0
    # Times without a unit stay as they are, for the recording to check the one that was given.
    per_second = 1.0 if stated else ticks
    starts = table.numbers(roles["start"][0], "start").astype(float) / (ticks / per_second)
    ends = table.numbers(roles[end][0], end).astype(float) / ((end_ticks or ticks) / per_second)
    stops = starts + ends if end == "duration" else ends
    if (stops < starts).any():
        table.refuse(stops < starts, roles[end][0], "the interval stops before it starts")
    if end == "stop" and "duration" in roles and not stated:
        _require_same_durations(table, (stops - starts) / per_second, options)
    bounds = np.column_stack([starts, stops])
    require_one_clock(table, labels, bounds / per_second, options.columns)
    return table, labels, bounds, stated is not None


def _without_rejected(table: Table, chosen: Choices) -> Table:
    """The table without the rows that the user has rejected, and the columns that say so."""
    roles, names = dict(table.layout.roles), table.layout.names
    found = {}
    for k in table.others():
        try:
            found[k] = rejected_by(names[k], table.values(k))
        except InputError as error:
            ignoring = advice(chosen, ignore_in_epochs=[table.layout.title(k)])
            raise InputError(f"{table.name}: {error} To take every row, give {ignoring}.") from None
    rejected = {k: each for k, each in found.items() if each is not None}
    if not rejected:
        return table
    is_kept = kept_rows(
        Path(table.name).name, len(table.rows), {names[k]: e for k, e in rejected.items()}
    )
    if not is_kept.any():
        titles = [table.layout.title(k) for k in rejected]
        raise InputError(
            f"Every row of {table.name} is marked as rejected. To take them all the same, give "
            f"{advice(chosen, ignore_in_epochs=titles)}."
        )
    roles[IGNORE_IN_EPOCHS] = [*roles.get(IGNORE_IN_EPOCHS, ()), *rejected]
    return replace(table, rows=table.rows[is_kept], layout=replace(table.layout, roles=roles))


def _is_scoring(source: Any, heading: str, labels: Collection[str]) -> bool:
    """Whether labels are sleep states, by their column's heading or by their file's name.

    A session's own parts may be headed "stage" too, so their usual names tell against it.
    """
    if not labels:  # the states may be numbers in a column that was not taken for labels
        return isinstance(source, Path) and bool(_UNLABELLED_SCORING.fullmatch(source.stem))
    if any(_PART_OF_SESSION.match(label) for label in set(labels)):
        return False
    names_sleep = isinstance(source, Path) and _SCORING_FILE.search(source.stem)
    return bool(_SCORING_HEADING.search(heading) or (names_sleep and len(set(labels)) > 1))


def _require_same_durations(table: Table, seconds: Floats, options: ReadOptions) -> None:
    """A duration with a unit shows whether the start and the stop were read in the right one."""
    column = table.layout.roles["duration"][0]
    ticks = stated_ticks(table, "duration", options.sampling_rate)
    if ticks and (listed := table.values(column)).dtype.kind in "iuf":
        own, read = listed.sum() / ticks, seconds[listed.notna()].sum()
        if max(own, read) > 10 * min(own, read):
            raise InputError(
                f"{table.name}: by {table.layout.title(column)!r} the rows last {own:g} s, but "
                f"from start to stop {read:g} s. Give their unit too, as in 'start (min)'."
            )


def _label_column(table: Table, options: ReadOptions) -> list[int]:
    """The column that is headed as labels, or else the one of text that is not notes."""
    names, units = table.layout.names, unit_columns(table)
    texts = [k for k in table.others() if k not in units and table.values(k).dtype.kind == "O"]
    if headed := table.layout.roles.get("label"):
        # Sleep scoring numbers its epochs, and names their stage in another column.
        is_count = table.values(headed[0]).dtype.kind != "O" and names[headed[0]].lower() == "epoch"
        stages = _SCHEMA.matches("label", [n if k in texts else "" for k, n in enumerate(names)])
        stages += [
            k
            for k in table.others()
            if (k in texts or re.search("stage|state|score", names[k], re.IGNORECASE))
            and 1 < table.values(k).nunique() <= min(10, len(table.rows) / 3)
            and not table.values(k).hasnans
        ]
        return stages[:1] if is_count and stages else headed
    if len(texts) > 1 or any(table.values(k).hasnans for k in texts):
        likely = [k for k in texts if re.search(TEXT_LABELS, names[k], re.IGNORECASE)]
        texts = [k for k in texts if not (NOTES.search(names[k]) or names_sessions(names[k]))]
        texts = likely or [k for k in texts if names[k]]
    if len(texts) > 1:
        example = advice(options.columns, label=[names[texts[0]]])
        raise InputError(
            f"{table.name} has the columns {listing(names[k] for k in texts)}, which are not all "
            f"recognised. Say which names the epochs, as in {example}."
        )
    return texts


def _roles_by_content(table: Table) -> dict[str, list[int]]:
    """Without a header, the start and the stop are the only two columns of numbers."""
    roles = dict(table.layout.roles)
    numbers = [[k] for k in table.others() if is_number(str(table.rows[k].iloc[0]))]
    ends = [] if "duration" in roles else ["stop"]
    missing = [role for role in ("start", *ends) if role not in roles]
    if missing and len(numbers) != len(missing):
        raise InputError(
            f"{table.name} has no header, and no column of epoch names. "
            f"Add a first line such as {_SCHEMA.example!r}."
        )
    return roles | dict(zip(missing, numbers, strict=False))
