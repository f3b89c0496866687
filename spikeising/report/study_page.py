"""A cohort, or a whole study, as one web page."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from spikeising import plot
from spikeising.plot.cohorts import differences_size, forest_size, paired_size
from spikeising.replay.analyses import HEADLINE
from spikeising.replay.cohort.cautions import described, flagged
from spikeising.replay.cohort.result import Cohort
from spikeising.replay.parameters import LEVEL
from spikeising.report.citations import Citations
from spikeising.report.cohort_methods import cohort_sentences
from spikeising.report.rendering import Panel, panel, rendered
from spikeising.report.sections.table import SECTIONS
from spikeising.report.shared_methods import paragraphs

# The codes of the sentences that change how a condition's result must be read.
_CAVEATS = ("no baseline", "more per second", "silent units", "pooling caveat")


def study_page(
    cohorts: Sequence[Cohort],
    name: str | None = None,
    summary: pd.DataFrame | None = None,
    no_cohort: str | None = None,
) -> bytes:
    """The page of some cohorts, each of another measure.

    With a batch's `summary`, it lists every recording and links its report.
    """
    cite = Citations()
    is_tested = any(len(each.by_animal) for each in cohorts)
    n_failed = 0 if summary is None else int((summary["status"] == "failed").sum())
    methods = paragraphs(cohort_sentences(cohorts, cite, n_failed)) if is_tested else []
    return rendered(
        "study.html",
        about=name,
        name=name,
        level=LEVEL,
        described=described,
        caveat_codes=_CAVEATS,
        remarks=flagged(cohorts[0].tested) if cohorts else [],
        sections=[
            (each, SECTIONS[each.measure], _figures(each), _caveats(each)) for each in cohorts
        ],
        summary=summary,
        further_verdicts={
            section.title: f"{section.summary_prefix or measure}_verdict"
            for measure, section in SECTIONS.items()
            if measure != HEADLINE
        },
        no_cohort=no_cohort,
        methods=methods,
        references=cite.references,
    )


def _caveats(cohort: Cohort) -> list[str]:
    """Return each caveat once, with the conditions that it concerns unless it concerns them all."""
    concerned: dict[str, list[str]] = {}
    for condition in cohort.table.index:
        for note in cohort.explanation_of(condition):
            if note.code in _CAVEATS:
                concerned.setdefault(note, []).append(condition)
    return [
        note if len(own) == len(cohort.table) else f"{', '.join(own)}: {note}"
        for note, own in concerned.items()
    ]


def _figures(cohort: Cohort) -> dict[str, list[Panel]]:
    if cohort.by_animal.empty:
        return {}
    of = f"of the {cohort.measure}"
    forest, paired = (partial(draw, cohort) for draw in (plot.forest, plot.paired))
    figures = {
        "forest": [panel(f"Forest plot {of}", *forest_size(cohort), forest)],
        "paired": [panel(f"Each animal before and after, {of}", *paired_size(cohort), paired)],
    }
    if cohort.differences["difference"].notna().any():
        draw = partial(plot.differences, cohort)
        figures["differences"] = [panel(f"Differences {of}", *differences_size(cohort), draw)]
    return figures
