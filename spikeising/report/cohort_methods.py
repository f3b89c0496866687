"""The methods paragraph of a cohort."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from spikeising._display import plural
from spikeising._version import __version__
from spikeising.errors import listing
from spikeising.replay.analyses import HEADLINE
from spikeising.replay.cohort.cautions import flagged
from spikeising.replay.cohort.pooling import (
    IN_GENERAL,
    THESE_ANIMALS,
    THESE_RECORDINGS,
)
from spikeising.replay.cohort.recordings import averaging, counted, n_recordings
from spikeising.replay.cohort.result import Cohort
from spikeising.replay.cohort.routes import ROUTE
from spikeising.replay.parameters import Parameters
from spikeising.report import shared_methods
from spikeising.report.citations import Citations, method_in_words
from spikeising.report.sections.table import SECTIONS
from spikeising.report.shared_methods import Topic


def cohort_sentences(cohorts: Sequence[Cohort], cite: Citations, n_failed: int = 0) -> list[str]:
    """The methods of one study's cohorts, each of another measure.

    `n_failed` counts the study's further recordings, which gave no result at all.
    """
    recordings = cohorts[0].recordings
    versions = listing(recordings["version"].unique(), quote=False)
    pooled_with = "" if versions == __version__ else f", and pooled them with {__version__}"
    sentences = [
        f"We analysed {counted(recordings)} from "
        f"{plural(recordings['animal'].nunique(), 'animal')} with spikeising {versions}"
        f"{pooled_with}, by comparing rests with a task (after "
        f"{cite('Tavoni et al. 2017')})."
    ]
    if n_failed:
        sentences += [f"We left out {plural(n_failed, 'further recording')} whose analysis failed."]
    labels = {label for each in recordings["left_out"] for label in each.split(", ") if label}
    if labels:
        quoted = ", ".join(f"“{label}”" for label in sorted(labels))
        sentences += [f"We left out sorted units that were labelled {quoted}."]
    if len(with_gaps := recordings[recordings["has_gaps"]]):
        sentences += [_in_some(shared_methods.GAPS, with_gaps, recordings)]
    for cohort in cohorts:
        sentences += _measured(cohort, cite)
    sentences += [Topic("Data checks"), *_cautions(cohorts)]
    return [*sentences, Topic("Statistics across animals"), *_pooled(cohorts, cite)]


def _cautions(cohorts: Sequence[Cohort]) -> Iterator[str]:
    tested = pd.concat([each.tested for each in cohorts], ignore_index=True)
    if found := flagged(tested):
        kinds = "; ".join(f"{k.description} ({plural(k.n_recordings, 'recording')})" for k in found)
        yield f"We kept the recordings in which the data checks flagged the following: {kinds}."
    if len(drifting := tested[tested["depends_on_silent_units"]]):
        yield (
            f"In {counted(drifting)}, the finding depended on units that were nearly silent before "
            "the task."
        )


def _measured(cohort: Cohort, cite: Citations) -> Iterator[str]:
    tested, section = cohort.tested, SECTIONS[cohort.measure]
    yield Topic("")
    for state, own in tested[tested["sleep_state"] != ""].groupby("sleep_state", sort=False):
        yield _in_some(shared_methods.within_state(str(state)), own, tested)
    # Settings can differ between conditions, and parameters between releases.
    key: Any
    settings = ["per", "bin_widths", "parameters", "method", "has_baseline", "is_per_second"]
    for variant, (key, own) in enumerate(tested.groupby(settings, sort=False), 1):
        per, widths, number, method, *comparison = key
        if not isinstance(parameters := cohort.parameters[number], Parameters):
            versions = listing(own["version"].unique(), quote=False)
            yield _in_some(
                shared_methods.earlier_procedure(f"the {cohort.measure}", versions), own, tested
            )
            continue
        least, most = own["n_units"].min(), own["n_units"].max()
        n_units = f"{least}" if least == most else f"{least} to {most}"
        words = method_in_words(method, cite) if method else ""
        setting = shared_methods.Setting(parameters, n_units, widths, per, words, *comparison)
        if per == "burst" or (method and per == "second"):
            yield from (Topic(""), shared_methods.bursts(setting.parameters))
        sentences = section.described(setting)
        if len(own) < len(tested):  # one paragraph for each way of analysing
            text = " ".join(each for each in sentences if not isinstance(each, Topic))
            sentences = [Topic(f"{section.title}, variant {variant}"), _in_some(text, own, tested)]
        yield from sentences
    for what, own in averaging(tested):
        yield _in_some(f"The effect was averaged over {what} of the same recording.", own, tested)
    if ROUTE in cohort.by and cohort.measure != HEADLINE:
        yield (
            "Each task was a route of one map, and the fraction that replayed each route "
            "was a condition. Only paths that entered an arm counted."
        )
    yield from _untested(cohort)


def _untested(cohort: Cohort) -> Iterator[str]:
    every, tested = cohort.recordings, cohort.tested
    n_untested = n_recordings(every) - n_recordings(tested)
    if n_untested:
        yield (
            f"For the {cohort.measure}, {plural(n_untested, 'recording')} could not be tested, "
            f"which left {counted(tested)} from {plural(tested['animal'].nunique(), 'animal')}."
        )
    if n_partly := n_recordings(every[every["reason"] != ""]) - n_untested:
        yield (
            f"For the {cohort.measure}, only some of the analyses of "
            f"{plural(n_partly, 'recording')} could be tested."
        )


def _in_some(text: str, own: pd.DataFrame, every: pd.DataFrame) -> str:
    if len(own) == len(every):
        return text
    conditions = listing(own["condition"].unique(), quote=False)
    of_which = f" ({conditions})" if every["condition"].nunique() > 1 else ""
    return f"In {counted(own)}{of_which}, {text[0].lower()}{text[1:]}"


def _pooled(cohorts: Sequence[Cohort], cite: Citations) -> Iterator[str]:
    scopes = {
        scope for each in cohorts for scope in (*each.table["scope"], *each.differences["scope"])
    }
    recordings, pooling = cohorts[0].recordings, cohorts[0].pooling
    if by := cohorts[0].by:
        names = listing(cohorts[0].table.index, 30, quote=False)
        yield f"Recordings were divided into conditions by {' and '.join(by)} ({names})."
    in_conditions = (n_recordings(own) for _, own in recordings.groupby("condition"))
    if sum(in_conditions) > n_recordings(recordings):
        yield "Recordings could contribute to more than one condition."
    known = recordings.query("region != ''")
    if (known.groupby("condition")["region"].nunique() > 1).any():
        yield f"Recordings from {listing(known['region'].unique(), 30, quote=False)} were pooled."
    if any(len(each.tested) > each.table["n_recordings"].sum() for each in cohorts):
        yield (
            "Where a recording had several results in one condition, we first averaged their "
            "effects and their standard errors, so that the recording counted once."
        )
    yield (
        "We averaged the effects over each animal's recordings, and then over animals. The tests "
        "for confounds were averaged in the same way, as z-scores, and the conclusions were drawn "
        "from these averages."
    )
    if IN_GENERAL in scopes:
        yield (
            f"Animals were a random effect ({cite('Holmes and Friston 1998')}): intervals and "
            "tests used Student's t over the animals' means, with a standard error no smaller than "
            f"that from the recordings' own errors, and z-scores limited to ±{pooling.max_z:g}. "
            f"The SD between animals was estimated after {cite('Paule and Mandel 1982')}, and its "
            f"interval by the Q-profile ({cite('Viechtbauer 2007')})."
        )
    if THESE_ANIMALS in scopes:
        yield (
            f"With fewer than {pooling.min_animals} animals, intervals used Student's t with the "
            "variance between an animal's recordings, and apply only to the animals that were "
            "recorded."
        )
    if THESE_RECORDINGS in scopes:
        yield (
            f"With fewer than {pooling.min_animals} animals and few recordings of each, intervals "
            "came from the recordings' own errors, and apply only to those recordings."
        )
    designs = {design for each in cohorts for design in each.differences.dropna()["design"]}
    if "within animals" in designs:
        yield "Conditions that shared their animals were compared by paired tests."
    if "between animals" in designs:
        yield "Conditions of different animals were compared by Welch's test of the pooled effects."
    if len(cohorts[0].table) > 1:
        yield (
            "The p-values of the conditions, and those of their differences, were each corrected "
            f"by Holm's method ({cite('Holm 1979')})."
        )
