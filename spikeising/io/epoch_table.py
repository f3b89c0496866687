"""Tables with one row per interval of an epoch."""

from collections import defaultdict
from pathlib import Path

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.io.layout import SAMPLES, Schema, is_number
from spikeising.io.options import ReadOptions
from spikeising.io.tables import Table, read_table
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.times import ticks_per_second

_SCHEMA = Schema(
    names={
        "label": "label labels epoch epochs epochname name phase state condition tag tags",
        "start": "start starts starttime tstart begin onset from",
        "stop": "stop stops stoptime tstop end ends endtime tend offset to",
        "duration": "duration durations length",
    },
    required=[{"label", "start", "stop"}, {"label", "start", "duration"}],
    n_columns=3,
    example="label,start (s),stop (s)",
)


def with_epoch_table(recording: Recording, path: Path, options: ReadOptions) -> Recording:
    """Add the epochs of a table. Rows with the same label, in any letter case, form one epoch."""
    table = read_table(path, _SCHEMA, {"label"})
    columns = table.layout.columns or _columns_by_content(table)
    end = "stop" if "stop" in columns else "duration"
    stated = table.layout.time_units
    shared_unit = stated.get("start") or stated.get(end)

    def times(role: str) -> Floats:
        return table.numbers(columns[role], role) / _ticks(stated.get(role, shared_unit), options)

    starts = times("start")
    stops = times(end) + (starts if end == "duration" else 0)
    if (stops < starts).any():
        table.refuse(stops < starts, columns[end], "the interval stops before it starts")
    spellings: dict[str, str] = {}
    pairs = defaultdict(list)
    for label, start, stop in zip(
        table.text(columns["label"], "label"), starts, stops, strict=True
    ):
        pairs[spellings.setdefault(label.casefold(), label)].append((start, stop))
    if shared_unit:
        return recording.with_epochs({label: Intervals(each) for label, each in pairs.items()})
    return recording.with_epochs(pairs, options.time_unit)


def _ticks(stated_unit: str | None, options: ReadOptions) -> float:
    if stated_unit != SAMPLES:
        return ticks_per_second(stated_unit) or 1.0
    if (rate := ticks_per_second(sampling_rate=options.sampling_rate)) is None:
        raise InputError("The epochs are in sample numbers. Give sampling_rate= in Hz.")
    return rate


def _columns_by_content(table: Table) -> dict[str, int]:
    is_text = [not is_number(str(cell).strip()) for cell in table.rows.iloc[0, :3]]
    if sum(is_text) != 1:
        raise InputError(
            f"{table.path} has no header, and no column of epoch names. "
            f"Add a first line such as {_SCHEMA.example!r}."
        )
    start, stop = (k for k in range(3) if not is_text[k])
    return {"label": is_text.index(True), "start": start, "stop": stop}
