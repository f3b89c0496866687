"""The output folders of the commands."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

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
from spikeising.plot.style import EditableFigure
from spikeising.plot.summary import replay_summary
from spikeising.replay.analyses import ANALYSES, HEADLINE
from spikeising.report.contents import Contents
from spikeising.report.fit_page import comparison_page, fit_page
from spikeising.report.methods import methods_paragraph
from spikeising.report.page import report_page
from spikeising.report.sections import assemblies
from spikeising.report.sections.table import SECTIONS
from spikeising.report.tables import fit_tables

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


def replay_file_names() -> list[str]:
    """Return the names of the files in the folder of a replay analysis."""
    saved = [f"{name}.nc" for name in ANALYSES if name != HEADLINE]
    tables = [name for section in SECTIONS.values() for name in section.tables]
    return ["report.html", "result.nc", *saved, *tables, *assemblies.TABLES, "replay.pdf"]


def kind_called(name: str) -> str | None:
    """Return the kind of result in a file of the commands; None for a table, picture or text."""
    kinds = {
        "report.html": REPLAY_REPORT,
        "result.nc": "ReplayResult",
        "fit.nc": "Fit",
        "fit.html": FIT_REPORT,
        "comparison.nc": "Comparison",
        "comparison.html": COMPARISON_REPORT,
    }
    return (kinds | {f"{k}.nc": each.result.__name__ for k, each in ANALYSES.items()}).get(name)


def require_free(folder: Path, names: Iterable[str], kind: str | None = None) -> None:
    """Refuse a folder in which someone else's files, or other kinds of result, have these names.

    `kind` is that of the new files, if their names are the user's choice.
    """
    kinds = {folder / name: kind or kind_called(name) for name in names}
    require_replaceable(kinds)
    require_same_kinds(kinds)


def replay_files(contents: Contents) -> dict[str, bytes]:
    """Return the content of each file of a replay analysis. The result holds the first finding."""
    result = contents.result
    files = {"report.html": report_page(contents), "result.nc": as_netcdf(result)}
    for name, finding in contents.findings.items():
        if name != HEADLINE:
            files[f"{name}.nc"] = as_netcdf(finding)
        files |= {
            k: as_csv(table(finding), index=False) for k, table in SECTIONS[name].tables.items()
        }
    files |= {name: as_csv(table(result)) for name, table in assemblies.TABLES.items()}
    replay_summary(result, figure=(figure := EditableFigure()))
    figure.fix_layout()
    figure.savefig(pdf := io.BytesIO(), format="pdf", dpi=300, metadata={"CreationDate": None})
    return files | {"replay.pdf": pdf.getvalue()}


def write_replay(contents: Contents, folder: Path) -> None:
    """Write the files of a replay analysis."""
    write_listed(folder, replay_files(contents))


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
        similarity = comparison.correlation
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
