"""The reading options of commands and manifests: those of `read`, with observed and select."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from spikeising.io.contents import ReadOptions
from spikeising.io.reading import Reading, read_in_full
from spikeising.io.tables.columns import columns_from_text
from spikeising.spikes.conditions import select_where
from spikeising.spikes.intervals import intervals_from_text
from spikeising.spikes.times import rate_in_hertz


def parsed_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with those that were typed as text turned into values."""
    options = dict(given)
    if isinstance(options.get("sampling_rate"), str):
        options["sampling_rate"] = rate_in_hertz(options["sampling_rate"])
    if isinstance(options.get("columns"), list):
        options["columns"] = columns_from_text("&".join(options["columns"]))
    if isinstance(options.get("observed"), str):
        options["observed"] = intervals_from_text(options["observed"])
    return options


def read_selection(
    path: Path,
    *,
    epochs: Any = None,
    format: str | None = None,
    quality: str | Collection[str] | None = None,
    observed: Any = None,
    select: str | Sequence[str] = (),
    **options: Any,
) -> Reading:
    """Read a recording, state when it was `observed`, and keep the units that meet `select`."""
    recording, format = read_in_full(path, epochs, format, quality, ReadOptions(**options))
    if observed is not None:
        recording = recording.with_observed(observed)
    for condition in [select] if isinstance(select, str) else select:
        recording = select_where(recording, condition)
    return Reading(recording, format)
