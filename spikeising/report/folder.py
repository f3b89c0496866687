"""The output folders of the commands."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from spikeising._csv import as_csv
from spikeising._kinds import COMPARISON_REPORT, FIT_REPORT, REPLAY_REPORT
from spikeising._ownership import (
    require_replaceable,
    require_same_kinds,
    write_listed,
)
from spikeising.comparison.couplings import Comparison
from spikeising.errors import InputError
from spikeising.inference.result import Fit
from spikeising.io.results.storage import as_netcdf
from spikeising.plot.replay import replay_summary
from spikeising.replay.result import ReplayResult
from spikeising.replay.sequences.result import Sequences
from spikeising.report.fit_page import comparison_page, fit_page
from spikeising.report.methods import methods_paragraph
from spikeising.report.page import report_page
from spikeising.report.tables import fit_tables, replay_tables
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
FIT_FILES = (
    "fit.nc",
    "fields.csv",
    "couplings.csv",
    "potential.csv",
    "fit.html",
    "fit-methods.txt",
)
COMPARISON_FILES = (
    "comparison.nc",
    "similarity.csv",
    "changes.csv",
    "comparison.html",
    "comparison-methods.txt",
)
# The other files are tables, pictures and text.
KINDS = {
    "report.html": REPLAY_REPORT,
    "result.nc": "ReplayResult",
    "sequences.nc": "Sequences",
    "fit.nc": "Fit",
    "fit.html": FIT_REPORT,
    "comparison.nc": "Comparison",
    "comparison.html": COMPARISON_REPORT,
}


def require_free(folder: Path, names: Iterable[str], kind: str | None = None) -> None:
    """Refuse a folder in which someone else's files, or other kinds of result, have these names.

    `kind` is that of the new files, if their names are the user's choice.
    """
    kinds = {folder / name: kind or KINDS.get(name) for name in names}
    require_replaceable(kinds)
    require_same_kinds(kinds)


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
        "sequences.csv": as_csv(sequences.events, index=False),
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
    write_listed(folder, replay_files(recording, result, sequences, controls))


def write_fit(fit: Fit[Any], folder: Path) -> None:
    """Write the `FIT_FILES`."""
    files = {
        "fit.nc": as_netcdf(fit),
        **fit_tables(fit),
        "fit.html": fit_page(fit),
        "fit-methods.txt": f"{methods_paragraph(fit)}\n".encode(),
    }
    write_listed(folder, files)


def write_comparison(comparison: Comparison, folder: Path) -> None:
    """Write the `COMPARISON_FILES`."""
    try:
        similarity = comparison.similarity
    except InputError as refusal:  # of a lasso
        similarity = pd.DataFrame({"reason": [str(refusal)]})
    files = {
        "comparison.nc": as_netcdf(comparison),
        "similarity.csv": as_csv(similarity, index=False),
        "changes.csv": as_csv(comparison.table, index=False),
        "comparison.html": comparison_page(comparison),
        "comparison-methods.txt": f"{methods_paragraph(comparison)}\n".encode(),
    }
    write_listed(folder, files)
