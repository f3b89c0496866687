"""Writing the report of any result."""

import os
from pathlib import Path
from typing import Any

from spikeising._kinds import REPLAY_REPORT
from spikeising._ownership import require_replaceable, require_same_kinds, write_sealed
from spikeising.comparison.couplings import Comparison
from spikeising.errors import InputError
from spikeising.inference.result import Fit
from spikeising.replay.cohort.result import Cohort, require_cohort
from spikeising.replay.controls.result import Controls
from spikeising.replay.result import require_result
from spikeising.replay.sequences.result import Sequences
from spikeising.report.contents import gather
from spikeising.report.fit_page import comparison_page, fit_page
from spikeising.report.page import report_page
from spikeising.report.study_page import study_page
from spikeising.spikes.recording import Recording


def write_report(
    recording: Recording | Cohort | Fit[Any] | Comparison,
    result: Any = None,
    path: str | os.PathLike[str] | None = None,
    *,
    controls: Controls | int | None = None,
    sequences: Sequences | None = None,
) -> None:
    """Write an HTML page with the findings, checks, figures and a methods paragraph.

    Call it as ``write_report(recording, result, path)`` for a replay analysis, and as
    ``write_report(result, path)`` for a cohort, a fit or a comparison. The page needs no other file
    and no network. Each figure in it can be saved as SVG, and as CSV.

    Parameters
    ----------
    recording : Recording, Cohort, Fit or Comparison
    result : ReplayResult
        From `detect_replay` on this recording.
    path : path
    controls : Controls or int, optional
        Those from `replay_controls`, or how many repeats of them to run now. By default five,
        or none if the recording is so large that they would take more than a few minutes.
    sequences : Sequences, optional
        From `detect_sequences`. By default that is run with the result's epochs and events.
    """
    if isinstance(recording, Cohort | Fit | Comparison):
        if (result is None) == (path is None) or controls is not None or sequences is not None:
            raise InputError(
                f"The report of a {type(recording).__name__} takes only that, and a path."
            )
        target = _free_path(path or result)
        page = _page_of(recording)
    elif not isinstance(recording, Recording):
        raise InputError(
            "write_report takes a cohort, a fit, a comparison, or a recording and its result of "
            f"detect_replay; not {type(recording).__name__}."
        )
    else:
        require_result(result, "write_report")
        target = _free_path(path)
        require_same_kinds({target: REPLAY_REPORT})  # before the controls, which take minutes
        given = {} if sequences is None else {"sequences": sequences}
        page = report_page(gather(recording, result, controls, **given))
    write_sealed(target, page)


def _page_of(result: Cohort | Fit[Any] | Comparison) -> bytes:
    if isinstance(result, Cohort):
        require_cohort(result, "write_report")
        return study_page([result])
    return fit_page(result) if isinstance(result, Fit) else comparison_page(result)


def _free_path(path: Any) -> Path:
    """Checked before the work, which can take minutes."""
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (
        ".html",
        ".htm",
    ):
        raise InputError(f"The report is a web page, so end its name in .html, unlike {path}.")
    require_replaceable([target := Path(path).expanduser()])
    return target
