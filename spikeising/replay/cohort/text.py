"""A cohort's findings in sentences."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spikeising._display import plural
from spikeising.errors import InputError, listing, option
from spikeising.replay.cohort.assemblies import FEWEST_TO_FLIP
from spikeising.replay.cohort.cautions import Flagged
from spikeising.replay.cohort.pooling import IN_GENERAL, THESE_ANIMALS, THESE_RECORDINGS
from spikeising.replay.cohort.recordings import averaging, counted, n_recordings
from spikeising.replay.notes import Caution, Note
from spikeising.replay.parameters import LEVEL
from spikeising.replay.text import Words, fails_guard, outcome

_MOST_NAMED_RECORDINGS = 3


class CohortFacts(NamedTuple):
    """What the sentences are made from: a `Cohort`'s attributes, and its analysis's words."""

    table: pd.DataFrame
    recordings: pd.DataFrame
    by_animal: pd.DataFrame
    differences: pd.DataFrame
    by: tuple[str, ...]
    min_animals: int
    words: Words


def headline(cohort: CohortFacts, condition: str) -> str:
    """Return one condition's verdict, and the number of its recordings that could not be tested."""
    row, words = _row(cohort, condition), cohort.words
    label = f"{condition}: " if cohort.by else ""
    if not row["n_recordings"]:
        return f"{label}No recording could be tested."
    opening = words.found if row["p_value"] <= LEVEL else words.missed
    if (per := _tested(cohort, condition)["per"].iloc[0]) != "second" and not words.unit:
        opening += f" within {per}s"
    if row["scope"] == THESE_ANIMALS:
        opening += " in this animal" if row["n_animals"] == 1 else " in these animals"
    elif row["scope"] == THESE_RECORDINGS:
        opening += " in this recording" if row["n_recordings"] == 1 else " in these recordings"
    is_corrected = cohort.table["p_value"].count() > 1 and not fails_guard(cohort.table, condition)
    numbers = outcome(words, row["effect"], (row["low"], row["high"]), row["p_value"], is_corrected)
    levels = cohort.by_animal[cohort.by_animal["condition"] == condition][["before", "after"]]
    before, after = (f"{each:z.{words.decimals}f}" for each in levels.mean())
    has_baseline = _tested(cohort, condition)["has_baseline"].any()
    level = f"went from {before} to {after}" if has_baseline else f"is {after}"
    animals = plural(row["n_animals"], "animal")
    text = f"{label}{opening}. In {animals}, the mean {words.quantity} {level}: {numbers}."
    own = cohort.recordings[cohort.recordings["condition"] == condition]
    if n_untested := n_recordings(own) - row["n_recordings"]:
        text += f" Of {counted(own)}, {n_untested} could not be tested."
    return text


def explanation(cohort: CohortFacts, condition: str) -> Iterator[Note]:
    """Yield what one condition's headline rests on, and how far it generalises."""
    _row(cohort, condition)  # refuses an unknown name
    own = cohort.recordings[cohort.recordings["condition"] == condition]
    untested = own["name"][own["reason"] != ""]
    if len(untested) < len(own):
        yield from _scope(cohort, condition)
        yield from _meaning(cohort, condition)
        yield from _spread(cohort, condition)
    if len(regions := [*filter(None, own["region"].unique())]) > 1:
        yield Note(
            f"The regions {', '.join(regions)} are pooled, as you asked.",
            "pooled regions",
        )
    if len(drifting := own["name"][own["depends_on_silent_units"]]):
        yield Note(
            f"The verdict of {', '.join(drifting)} needs units that are nearly silent "
            "before the task, and may have drifted into reach.",
            "silent units",
        )
    if len(untested):
        yield Note(
            f"These could not be tested, and are not counted: {', '.join(untested)}.", "untested"
        )


def _scope(cohort: CohortFacts, condition: str) -> Iterator[Note]:
    """Yield what the estimate is from, and to which animals it applies."""
    row, n, tested = _row(cohort, condition), cohort.words.decimals, _tested(cohort, condition)
    source = (
        f"The estimate is from {plural(row['n_recordings'], 'recording')} of "
        f"{plural(row['n_animals'], 'animal')}"
    )
    if row["scope"] == IN_GENERAL:
        yield Note(
            f"{source}, and generalises to other animals. For these recordings alone, the interval "
            f"is {row['these_low']:.{n}f} to {row['these_high']:.{n}f}.",
            IN_GENERAL,
        )
    else:
        those = "that animal" if row["n_animals"] == 1 else "these animals"
        when = "as recorded" if row["scope"] == THESE_RECORDINGS else "on days like these"
        yield Note(
            f"{source}, and describes only {those}, {when}. At least {cohort.min_animals} animals "
            "are needed to generalise to others.",
            row["scope"],
        )
    for what, own in averaging(tested):
        yield Note(f"In {counted(own)}, the effect is the average over {what}.", "averaged epochs")
    if len(tested) > n_recordings(tested):
        yield Note(
            f"These are {len(tested)} results. The results of one recording were averaged first, "
            "so that it counts once.",
            "averaged results",
        )


def _meaning(cohort: CohortFacts, condition: str) -> Iterator[Note]:
    """Yield what the interval leaves out, and what a finding does not show."""
    row, tested = _row(cohort, condition), _tested(cohort, condition)
    if cohort.words.pooling_caveat:
        yield Note(cohort.words.pooling_caveat, "pooling caveat")
    if not row["p_value"] <= LEVEL:
        return
    if not tested["has_baseline"].any():
        yield Note(
            "Without a rest before the task, this does not show that the task created the pattern.",
            "no baseline",
        )
    if len(per_second := tested[tested["is_per_second"]]):
        yield Note(
            f"In {counted(per_second)}, the rests were not balanced for population bursts, so the "
            "effect can also come from more ripples that carry an old pattern.",
            "more per second",
        )


def _spread(cohort: CohortFacts, condition: str) -> Iterator[Note]:
    """Yield how much the animals and their recordings differ, and the test of their assemblies."""
    row, n = _row(cohort, condition), cohort.words.decimals
    if row["n_animals"] > 1:
        yield Note(
            f"The true effects of the animals differ with an SD of {row['animal_sd']:.{n}f} (95% "
            f"interval {row['animal_sd_low']:.{n}f} to {row['animal_sd_high']:.{n}f}). "
            f"That is {row['i_squared']:.0%} of their variance (I²), and the rest is noise.",
            "animal spread",
        )
    if not np.isnan(row["recording_sd"]):
        yield Note(
            f"The recordings of one animal differ with an SD of {row['recording_sd']:.{n}f}.",
            "recording spread",
        )
    if row["n_animals"] >= FEWEST_TO_FLIP and not np.isnan(row["p_assemblies"]):
        yield Note(
            "A separate test, of whether the task's candidate assemblies are stronger after it "
            f"than before it, gives p = {row['p_assemblies']:.2g}.",
            "assemblies",
        )


def caution(kind: Flagged) -> Caution:
    """Return the caution that says how many recordings have one kind of caution."""
    which = f" ({', '.join(kind.names)})" if len(kind.names) <= _MOST_NAMED_RECORDINGS else ""
    return Caution(
        kind.check,
        f"{kind.description.capitalize()}: {plural(kind.n_recordings, 'recording')}{which}.",
    )


def caution_heading(tested: pd.DataFrame) -> str:
    """Return the line above the cautions of some tested recordings."""
    return f"Cautions, among the {counted(tested)} tested:"


def regions_apart() -> str:
    """Return the line that says how to pool regions."""
    return f"Regions are kept apart. To pool them, give {option('pool', 'region')}."


def comparisons(cohort: CohortFacts) -> list[str]:
    """Return the `differences`, in sentences."""
    lines = []
    for row in cohort.differences.to_dict("records"):
        line = f"Difference ({row['b']} minus {row['a']})"
        if np.isnan(row["difference"]):
            lines += [f"{line}: not computed, since the two conditions {row['note']}."]
            continue
        size = cohort.words.estimate(row["difference"], row["low"], row["high"])
        if np.isnan(row["p_value"]):
            line += (
                f": {size} in {row['scope']}. It may come from the animals or the days rather than "
                f"the conditions. A test needs {cohort.min_animals} animals in each condition."
            )
        else:
            p_value = _p_value(row["p_value"], cohort.differences["p_value"].count())
            line += f": {size}, {p_value}, {_design(cohort, row)}."
        lines += [f"{line} The two conditions {row['note']}." if row["note"] else line]
    return lines


def _design(cohort: CohortFacts, difference: Mapping[Any, Any]) -> str:
    if difference["design"] == "between animals":
        n_b, n_a = cohort.table["n_animals"][[difference["b"], difference["a"]]]
        return f"between {n_b} and {n_a} animals"
    within = f"paired within {plural(difference['n_animals'], 'animal')}"
    return within if difference["scope"] == IN_GENERAL else f"{within}, which alone it describes"


def _row(cohort: CohortFacts, condition: str) -> Mapping[Any, Any]:
    if condition not in cohort.table.index:
        raise InputError(
            f"No condition is called {condition!r}. Use {listing(cohort.table.index)}."
        )
    return cohort.table.to_dict("index")[condition]


def _tested(cohort: CohortFacts, condition: str) -> pd.DataFrame:
    rows = cohort.recordings
    return rows[(rows["condition"] == condition) & (rows["reason"] == "")]


def _p_value(value: float, n_tests: int) -> str:
    return f"{'corrected ' if n_tests > 1 else ''}p = {value:.2g}"
