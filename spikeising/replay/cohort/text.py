"""A cohort's findings in sentences."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from spikeising._display import plural
from spikeising.errors import InputError, listing, option
from spikeising.replay.cohort.assemblies import FEWEST_TO_FLIP
from spikeising.replay.cohort.cautions import flagged
from spikeising.replay.cohort.pooling import (
    FEWEST_ANIMALS,
    IN_GENERAL,
    THESE_ANIMALS,
    THESE_RECORDINGS,
)
from spikeising.replay.cohort.recordings import averaging, counted, n_recordings
from spikeising.replay.design import LEVEL
from spikeising.replay.network import result as network
from spikeising.replay.sequences import result as sequences

if TYPE_CHECKING:
    from spikeising.replay.cohort.result import Cohort

_MOST_NAMED_RECORDINGS = 3


class Measure(NamedTuple):
    """The words for what a cohort pools, and the decimals that show it."""

    finding: str
    found: str
    missed: str
    unguarded: str
    quantity: str
    unit: str
    decimals: int

    def estimate(self, value: float, low: float, high: float) -> str:
        """A value with its interval."""
        n = self.decimals
        return f"{value:+.{n}f}{self.unit} (95% interval {low:.{n}f} to {high:.{n}f})"


MEASURES = {
    "network": Measure(
        network.FINDING,
        "The task's network is reactivated",
        "No reactivation of the network detected",
        "the task's pairs were not shown to fire together more. A quieter background, or "
        "stronger ripples, can do the same",
        "similarity to the task",
        "",
        2,
    ),
    "sequences": Measure(
        sequences.FINDING,
        "The task is replayed in order",
        "No replay in order detected",
        "larger or longer events, or a dip before, could explain it",
        "excess order (nats)",
        " nats",
        3,
    ),
}


def headline(cohort: "Cohort", condition: str) -> str:
    """One condition's verdict, and the number of its recordings that could not be tested."""
    row, words = _row(cohort, condition), MEASURES[cohort.measure]
    label = f"{condition}: " if cohort.by else ""
    if not row["n_recordings"]:
        return f"{label}No recording could be tested."
    opening = words.found if row["p_value"] <= LEVEL else words.missed
    if (per := _tested(cohort, condition)["per"].iloc[0]) != "second" and not words.unit:
        opening += f" per {per}"
    if row["scope"] == THESE_ANIMALS:
        opening += " in this animal" if row["n_animals"] == 1 else " in these animals"
    elif row["scope"] == THESE_RECORDINGS:
        opening += " in this recording" if row["n_recordings"] == 1 else " in these recordings"
    effect = words.estimate(row["effect"], row["low"], row["high"])
    p_value = _p_value(row["p_value"], cohort.table["p_value"].count())
    text = f"{label}{opening}: effect {effect}, {p_value}."
    own = cohort.recordings[cohort.recordings["condition"] == condition]
    if n_untested := n_recordings(own) - row["n_recordings"]:
        text += f" Of {counted(own)}, {n_untested} could not be tested."
    return text


def explanation(cohort: "Cohort", condition: str) -> list[str]:
    """What one condition's headline rests on, and how far it reaches, in sentences."""
    own = cohort.recordings[cohort.recordings["condition"] == condition]
    untested = own["name"][own["reason"] != ""]
    lines = [*_reach(cohort, condition)] if len(untested) < len(own) else []
    if len(regions := [*filter(None, own["region"].unique())]) > 1:
        lines += [f"The regions {listing(regions, quote=False)} are pooled, as you asked."]
    if len(drifting := own["name"][own["depends_on_silent_units"]]):
        lines += [
            f"The verdict of {listing(drifting, quote=False)} needs units that are nearly "
            "silent before the task, and may have drifted into reach."
        ]
    if len(untested):
        lines += [f"Untestable, and so not counted: {listing(untested, quote=False)}."]
    return lines


def _reach(cohort: "Cohort", condition: str) -> Iterator[str]:
    row, words = _row(cohort, condition), MEASURES[cohort.measure]
    n = words.decimals
    animals = plural(row["n_animals"], "animal")
    source = f"It is from {plural(row['n_recordings'], 'recording')} of {animals}"
    if row["scope"] != IN_GENERAL:
        those = "that animal" if row["n_animals"] == 1 else "these animals"
        when = ", as recorded" if row["scope"] == THESE_RECORDINGS else ", on days like these"
        yield (
            f"{source}, and speaks only of {those}{when}. It takes {FEWEST_ANIMALS} to speak "
            "of animals in general."
        )
    else:
        yield (
            f"{source}, and speaks of animals in general. For these recordings alone, the "
            f"interval is {row['these_low']:.{n}f} to {row['these_high']:.{n}f}."
        )
    tested = _tested(cohort, condition)
    for what, own in averaging(tested):
        yield f"In {counted(own)}, the effect is the average over {what}."
    if len(tested) > n_recordings(tested):
        yield (
            f"These are {len(tested)} results. The results of one recording were averaged first, "
            "so that it counts once."
        )
    if row["p_effect"] <= LEVEL < row["p_guards"]:
        yield f"That is a rise, but {words.unguarded}."
    elif row["p_effect"] <= LEVEL < row["p_value"]:
        yield "That is a rise, but its p-value is corrected for the number of conditions."
    elif row["p_value"] <= LEVEL and tested["per"].iloc[0] == "second":
        yield (
            "That is per second of rest, so it can also come from more ripples that carry an "
            f"old pattern. {option('events', 'bursts')} tells them apart."
        )
        if not np.isnan(ratio := tested["event_ratio"].median()):
            yield f"In the median recording, bursts are {ratio:.1f} times as frequent after."
    if row["n_animals"] > 1:
        yield (
            f"Beyond noise, the animals differ with an SD of {row['animal_sd']:.{n}f} (95% "
            f"interval {row['animal_sd_low']:.{n}f} to {row['animal_sd_high']:.{n}f}; "
            f"I² = {row['i_squared']:.0%})."
        )
    if not np.isnan(row["recording_sd"]):
        yield f"One animal's recordings differ with an SD of {row['recording_sd']:.{n}f}."
    if row["n_animals"] >= FEWEST_TO_FLIP and not np.isnan(row["p_assemblies"]):
        yield f"For the candidate assemblies, p = {row['p_assemblies']:.2g}."


def cautions(cohort: "Cohort") -> list[str]:
    """A heading and a line for each kind of caution of the tested recordings, if they have any."""
    lines = []
    for description, n, names in flagged(cohort.tested):
        which = f" ({', '.join(names)})" if len(names) <= _MOST_NAMED_RECORDINGS else ""
        lines += [f"{description.capitalize()}: {plural(n, 'recording')}{which}."]
    return [f"Cautions, among the {counted(cohort.tested)} tested:", *lines] if lines else []


def comparisons(cohort: "Cohort") -> list[str]:
    """The `differences`, in sentences."""
    lines = []
    for row in cohort.differences.to_dict("records"):
        line = f"{row['b']} less {row['a']}"
        if np.isnan(row["difference"]):
            lines += [f"{line} is not taken, since they {row['note']}."]
            continue
        size = MEASURES[cohort.measure].estimate(row["difference"], row["low"], row["high"])
        if np.isnan(row["p_value"]):
            line += (
                f": {size} in {row['scope']}. That may be a difference of animals or days "
                f"rather than of conditions: a test takes {FEWEST_ANIMALS} animals in each."
            )
        else:
            p_value = _p_value(row["p_value"], cohort.differences["p_value"].count())
            line += f": {size}, {p_value}, {_design(cohort, row)}."
        lines += [f"{line} They {row['note']}." if row["note"] else line]
    return lines


def _design(cohort: "Cohort", difference: Mapping[Any, Any]) -> str:
    if difference["design"] == "between animals":
        n_b, n_a = cohort.table["n_animals"][[difference["b"], difference["a"]]]
        return f"between {n_b} and {n_a} animals"
    within = f"within {plural(difference['n_animals'], 'animal')}"
    return within if difference["scope"] == IN_GENERAL else f"{within}, and of no others"


def _row(cohort: "Cohort", condition: str) -> Mapping[Any, Any]:
    if condition not in cohort.table.index:
        raise InputError(
            f"No condition is called {condition!r}. Use {listing(cohort.table.index)}."
        )
    return cohort.table.to_dict("index")[condition]


def _tested(cohort: "Cohort", condition: str) -> pd.DataFrame:
    return cohort.tested[cohort.tested["condition"] == condition]


def _p_value(value: float, n_tests: int) -> str:
    return f"{'corrected ' if n_tests > 1 else ''}p = {value:.2g}"
