"""The outcome of a test of a cohort."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spikeising._display import Summarised, plural, text_table
from spikeising.errors import InputError, listing, option
from spikeising.replay.cohort.assemblies import FEWEST_TO_FLIP, animal_contrasts
from spikeising.replay.cohort.conditions import is_region
from spikeising.replay.design import LEVEL
from spikeising.replay.network import result as network
from spikeising.replay.sequences import result as sequences
from spikeising.replay.verdict import verdict_of

# With two, the interval would be 13 standard errors wide each way.
FEWEST_ANIMALS = 3
IN_GENERAL, THESE_ANIMALS, THESE_RECORDINGS = (
    "animals in general",
    "these animals",
    "these recordings",
)
UNDIVIDED = "all"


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


@dataclass(frozen=True, eq=False)
class Cohort(Summarised):
    """What `cohort_test` found. Printing it gives the verdict in words.

    Conditions are not pooled: with several, `effect`, `interval` and `p_value` are NaN, and each
    has its own in `table`.

    Attributes
    ----------
    effect : float
        The mean of the animals' effects, each of which is the mean of its recordings'.
    interval : (float, float)
        Its 95% interval. `scope` says of which animals it speaks.
    p_value : float
        At most 0.05 if that lies above zero, and the recordings' other tests pass when pooled too.
    table : pandas.DataFrame
        A row for each ``condition``: its testable ``n_animals`` and ``n_recordings``; the
        ``effect``, ``low`` and ``high``; the ``p_value``, corrected for the number of rows; the
        ``verdict`` and its ``scope``. ``these_low`` and ``these_high`` are the interval for these
        very recordings. ``animal_sd``, with ``_low`` and ``_high``, is how much the
        animals truly differ, ``i_squared`` that part of their variance, and ``recording_sd`` how
        much one animal's recordings do. ``p_effect`` and ``p_guards`` are the parts of the p-value.
        ``p_assemblies`` tests the candidate assemblies, uncorrected.
    by_animal : pandas.DataFrame
        For each ``condition`` and ``animal``: ``n_recordings``; the ``effect``, with a ``low`` and
        ``high`` for those recordings; the similarity or excess order ``before`` and ``after``;
        and the ``recordings``, by name.
    differences : pandas.DataFrame
        For each two conditions ``a`` and ``b`` that differ in one column: the ``difference`` of
        their effects (b less a), ``low`` and ``high``; a two-sided ``p_value``, corrected for their
        number, or NaN with too few animals; whether the ``design`` is within or between animals;
        ``n_animals``; ``scope``; and a ``note`` if they were analysed unlike.
    recordings : pandas.DataFrame
        Each one's ``name``, ``animal``, ``condition`` and ``region``, its own result, and the
        ``reason`` why it is untestable, if it is.
    measure : {"network", "sequences", "assemblies"}
        The last is that of a cohort saved before release 0.8.0. It has only `recordings` and
        `p_value`.
    by : tuple of str
        The columns that gave the conditions.
    """

    recordings: pd.DataFrame
    p_value: float
    effect: float
    interval: tuple[float, float]
    table: pd.DataFrame
    by_animal: pd.DataFrame
    differences: pd.DataFrame
    measure: str
    by: tuple[str, ...]

    @property
    def animals(self) -> "pd.Series[float]":
        """Each animal's effect; with several conditions, by condition and animal."""
        if self.measure not in MEASURES:
            return animal_contrasts(self.recordings)
        index = ["condition", "animal"] if len(self.table) > 1 else ["animal"]
        return self.by_animal.set_index(index)["effect"]

    @property
    def verdict(self) -> str:
        """As of one recording, with the `scope` added to a finding in under three animals.

        With several conditions it is ``"by condition"``.
        """
        if self.measure not in MEASURES:
            is_few = len(self.animals) < FEWEST_TO_FLIP
            return "too few animals" if is_few else verdict_of(self.p_value, network.FINDING)
        return "by condition" if len(self.table) > 1 else str(self.table["verdict"].iloc[0])

    @property
    def detected(self) -> bool:
        """Whether the `p_value` passes."""
        return self.p_value <= LEVEL

    @property
    def scope(self) -> str | None:
        """Of what the `interval` speaks.

        That is ``"animals in general"``, ``"these animals"`` or ``"these recordings"``.
        """
        return None if np.isnan(self.effect) else str(self.table["scope"].iloc[0])

    @property
    def headline(self) -> str:
        """The verdict, in a line for each condition."""
        return "\n".join(map(self.headline_of, self.table.index)) or str(self)

    def headline_of(self, condition: str) -> str:
        """One condition's verdict in a sentence."""
        row, words = self._row(condition), MEASURES[self.measure]
        label = f"{condition}: " if self.by else ""
        if not row["n_recordings"]:
            return f"{label}No recording could be tested."
        opening = words.found if row["p_value"] <= LEVEL else words.missed
        if (per := self._tested(condition)["per"].iloc[0]) != "second" and not words.unit:
            opening += f" per {per}"
        if row["scope"] == THESE_ANIMALS:
            opening += " in this animal" if row["n_animals"] == 1 else " in these animals"
        elif row["scope"] == THESE_RECORDINGS:
            opening += " in this recording" if row["n_recordings"] == 1 else " in these recordings"
        effect = words.estimate(row["effect"], row["low"], row["high"])
        p_value = _p_value(row["p_value"], self.table["p_value"].count())
        return f"{label}{opening}: effect {effect}, {p_value}."

    def explanation_of(self, condition: str) -> list[str]:
        """What one condition's headline rests on, and how far it reaches, in sentences."""
        own = self.recordings[self.recordings["condition"] == condition]
        untested = own["name"][own["reason"] != ""]
        lines = [*self._reach(condition)] if len(untested) < len(own) else []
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

    def _reach(self, condition: str) -> Iterator[str]:
        row, words = self._row(condition), MEASURES[self.measure]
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
        if row["p_effect"] <= LEVEL < row["p_guards"]:
            yield f"That is a rise, but {words.unguarded}."
        elif row["p_effect"] <= LEVEL < row["p_value"]:
            yield "That is a rise, but its p-value is corrected for the number of conditions."
        elif row["p_value"] <= LEVEL and self._tested(condition)["per"].iloc[0] == "second":
            yield (
                "That is per second of rest, so it can also come from more ripples that carry an "
                f"old pattern. {option('events', 'bursts')} tells them apart."
            )
            if not np.isnan(ratio := self._tested(condition)["event_ratio"].median()):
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

    @property
    def comparisons(self) -> list[str]:
        """The `differences`, in sentences."""
        lines = []
        for row in self.differences.to_dict("records"):
            line = f"{row['b']} less {row['a']}"
            if np.isnan(row["difference"]):
                lines += [f"{line} is not taken, since they {row['note']}."]
                continue
            size = MEASURES[self.measure].estimate(row["difference"], row["low"], row["high"])
            if np.isnan(row["p_value"]):
                line += (
                    f": {size} in {row['scope']}. They may differ, rather than the conditions: "
                    f"a test takes {FEWEST_ANIMALS} animals in each."
                )
            else:
                p_value = _p_value(row["p_value"], self.differences["p_value"].count())
                line += f": {size}, {p_value}, {self._design(row)}."
            lines += [f"{line} They {row['note']}." if row["note"] else line]
        return lines

    def _design(self, difference: Mapping[Any, Any]) -> str:
        if difference["design"] == "between animals":
            n_b, n_a = self.table["n_animals"][[difference["b"], difference["a"]]]
            return f"between {n_b} and {n_a} animals"
        within = f"within {plural(difference['n_animals'], 'animal')}"
        return within if difference["scope"] == IN_GENERAL else f"{within}, and of no others"

    def _row(self, condition: str) -> Mapping[Any, Any]:
        if condition not in self.table.index:
            raise InputError(
                f"No condition is called {condition!r}. Use {listing(self.table.index)}."
            )
        return self.table.to_dict("index")[condition]

    def _tested(self, condition: str) -> pd.DataFrame:
        own = self.recordings[self.recordings["condition"] == condition]
        return own[own["reason"] == ""]

    def __str__(self) -> str:
        if self.measure not in MEASURES:
            return (
                f"The cohort's assemblies: {self.verdict} (p = {self.p_value:.2g}). It was saved "
                "before release 0.8.0; for an effect and its interval, run cohort_test again."
            )
        parts = []
        for condition in self.table.index:
            own = self.by_animal[self.by_animal["condition"] == condition]
            shown = own[["animal", "n_recordings", "effect", "low", "high"]]
            table = text_table(shown, MEASURES[self.measure].decimals) if len(own) > 1 else []
            parts += [
                "\n  ".join([self.headline_of(condition), *self.explanation_of(condition), *table])
            ]
        lines = self.comparisons
        if len(self.table) > 1 and any(map(is_region, self.by)):
            lines += [f"Regions are kept apart. To pool them, give {option('pool', 'region')}."]
        return "\n\n".join(filter(None, [*parts, "\n".join(lines)]))

    def __repr__(self) -> str:
        return f"<Cohort: {self.verdict}, {plural(self.recordings['animal'].nunique(), 'animal')}>"


def _p_value(value: float, n_tests: int) -> str:
    return f"{'corrected ' if n_tests > 1 else ''}p = {value:.2g}"


def require_cohort(value: object, function: str) -> None:
    """Refuse anything but a cohort that has an effect."""
    if not isinstance(value, Cohort):
        raise InputError(f"{function} takes the result of cohort_test, not {type(value).__name__}.")
    if value.measure not in MEASURES:
        raise InputError(str(value))
    if value.by_animal.empty:
        raise InputError(f"{function} has nothing to show: no recording could be tested.")
