"""The reading options of commands and manifests: those of `read`, with observed and select."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from spikeising.io.contents import ReadOptions
from spikeising.io.epoch_files import given_epochs, locate_table
from spikeising.io.position_files import is_series_name
from spikeising.io.probes import given_paths, side_file_place
from spikeising.io.reading import Reading, read_in_full
from spikeising.io.tables.columns import columns_from_text
from spikeising.spikes.conditions import select_where
from spikeising.spikes.intervals import intervals_from_text
from spikeising.spikes.times import rate_in_hertz

_EVENT_FILES = (".csv", ".tsv", ".txt", ".xlsx", ".mat", ".evt", ".nwb")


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
    paths: Sequence[Path],
    *,
    epochs: Any = None,
    position: Any = None,
    events: Any = None,
    base: Path = Path(),
    format: str | None = None,
    quality: str | Collection[str] | None = None,
    observed: Any = None,
    select: str | Sequence[str] = (),
    **options: Any,
) -> Reading:
    """Read a recording, state when it was `observed`, and keep the units that meet `select`.

    If `events` names a file, that becomes an epoch of the same name. Paths may start at `base`.
    """
    settings, probes = ReadOptions(**options), given_paths(paths)
    epochs = _located(epochs, probes, base, "epochs")
    position = _located(position, probes, base, "position")
    path = side_file_place(probes, events) or base
    recording, format = read_in_full(paths, epochs, position, format, quality, settings)
    is_unknown = isinstance(events, str) and events not in recording.epochs
    if is_unknown and (_is_file(events, path, base) or Path(events).suffix in _EVENT_FILES):
        given = given_epochs(
            {events: locate_table(Path(events), path, base, "events")}, path, settings
        )
        recording = recording.with_epochs(given.named, settings.time_unit)
    if observed is not None:
        recording = recording.with_observed(observed)
    for condition in [select] if isinstance(select, str) else select:
        recording = select_where(recording, condition)
    return Reading(recording, format)


def _is_file(name: str, spikes: Path, base: Path) -> bool:
    folders = base, spikes if spikes.is_dir() else spikes.parent
    return any((folder / Path(name).expanduser()).is_file() for folder in folders)


def _located(given: Any, probes: Sequence[Path], base: Path, what: str) -> Any:
    """Any files that an option names. A cell of a manifest parts several by " & "."""
    if isinstance(given, list):
        return [_located(each, probes, base, what) for each in given]
    if not isinstance(given, str | Path):
        return given
    spikes = side_file_place(probes, given) or base
    if what == "epochs" and " & " in str(given) and not _is_file(str(given), spikes, base):
        return _located([each.strip() for each in str(given).split(" & ")], probes, base, what)
    if what == "position" and is_series_name(given, spikes, base):
        return given
    return locate_table(Path(given), spikes, base, what).absolute()
