"""A cohort, or a whole study, as one web page."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from spikeising import plot
from spikeising.plot.cohorts import forest_size, paired_size
from spikeising.replay.analyses import HEADLINE
from spikeising.replay.cohort.cautions import flagged
from spikeising.replay.cohort.result import Cohort
from spikeising.replay.parameters import LEVEL
from spikeising.report.citations import Citations
from spikeising.report.cohort_methods import cohort_sentences
from spikeising.report.rendering import Panel, panel, rendered
from spikeising.report.sections.table import SECTIONS
from spikeising.report.shared_methods import paragraph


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
    methods = paragraph(cohort_sentences(cohorts, cite, n_failed)) if is_tested else ""
    return rendered(
        "study.html",
        name=name,
        level=LEVEL,
        flagged=flagged,
        sections=[(each, SECTIONS[each.measure].title, _figures(each)) for each in cohorts],
        summary=summary,
        further_verdicts={
            section.title: f"{section.summary_prefix or measure}_verdict"
            for measure, section in SECTIONS.items()
            if measure != HEADLINE
        },
        no_cohort=no_cohort,
        paragraph=methods,
        references=cite.references,
    )


def _figures(cohort: Cohort) -> dict[str, list[Panel]]:
    if cohort.by_animal.empty:
        return {}
    of = f"of the {cohort.measure}"
    forest, paired = (partial(draw, cohort) for draw in (plot.forest, plot.paired))
    return {
        "forest": [panel(f"Forest plot {of}", *forest_size(cohort), forest)],
        "paired": [panel(f"Each animal before and after, {of}", *paired_size(cohort), paired)],
    }
