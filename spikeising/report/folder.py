"""The output folders of the commands."""

import io
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from spikeising.errors import InputError
from spikeising.inference.result import Fit
from spikeising.io.results.ownership import predates_seals, require_replaceable, write_listed
from spikeising.io.results.storage import as_netcdf, load
from spikeising.plot.replay import replay_summary
from spikeising.replay.result import ReplayResult
from spikeising.replay.sequences.result import Sequences
from spikeising.report.page import report_page
from spikeising.report.tables import DIGITS_OF_TIMES, as_csv, fit_tables, replay_tables
from spikeising.spikes.recording import Recording

REPLAY_FILES = (
    "report.html",
    "result.nc",
    "network.csv",
    "time_course.csv",
    "behaviour.csv",
    "events.csv",
    "assemblies.csv",
    "candidates.csv",
    "members.csv",
    "sequences.nc",
    "sequences.csv",
    "replay.png",
)
FIT_FILES = ("fit.nc", "fields.csv", "couplings.csv")


def require_free(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder in which someone else's files have these names."""
    require_replaceable([folder / name for name in names], _is_from_earlier_release)


def replay_files(
    recording: Recording, result: ReplayResult, sequences: Sequences, controls: int | None
) -> dict[str, bytes]:
    """The content of the `REPLAY_FILES`. `controls` is as for the report."""
    replay_summary(result, figure=Figure()).savefig(png := io.BytesIO(), format="png", dpi=150)
    return {
        "report.html": report_page(recording, result, controls, sequences),
        "result.nc": as_netcdf(result),
        **replay_tables(result),
        "sequences.nc": as_netcdf(sequences),
        "sequences.csv": as_csv(sequences.events, index=False, digits=DIGITS_OF_TIMES),
        "replay.png": png.getvalue(),
    }


def write_replay(
    recording: Recording,
    result: ReplayResult,
    sequences: Sequences,
    folder: Path,
    controls: int | None,
) -> None:
    """Write the `REPLAY_FILES`."""
    write_listed(
        folder, replay_files(recording, result, sequences, controls), _is_from_earlier_release
    )


def write_fit(fit: Fit, folder: Path) -> None:
    """Write the `FIT_FILES`."""
    write_listed(folder, {"fit.nc": as_netcdf(fit), **fit_tables(fit)}, _is_from_earlier_release)


def _is_from_earlier_release(path: Path) -> bool:
    """Release 0.2.0 listed no checksums, so its tables are compared with the result beside them."""
    if path.suffix in (".nc", ".html"):
        return predates_seals(path)
    saved = path.with_name("fit.nc" if path.name in FIT_FILES else "result.nc")
    if not saved.is_file():
        return False
    if path.suffix == ".png":
        return predates_seals(saved) and b"Software\0Matplotlib" in path.read_bytes()
    try:
        match load(saved):
            case Fit() as fit:
                tables = fit_tables(fit)
            case ReplayResult() as result:
                tables = replay_tables(result)
            case _:
                return False
    except InputError:
        return False
    return tables.get(path.name, b"").splitlines() == path.read_bytes().splitlines()
