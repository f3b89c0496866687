"""The outcome of a test of a cohort."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spikeising._display import Summarised, plural, text_table
from spikeising.errors import InputError, option
from spikeising.replay.cohort import wording
from spikeising.replay.cohort.assemblies import FEWEST_TO_FLIP, animal_contrasts
from spikeising.replay.cohort.conditions import is_region
from spikeising.replay.cohort.wording import MEASURES
from spikeising.replay.design import LEVEL
from spikeising.replay.network import result as network
from spikeising.replay.verdict import verdict_of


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
        A row for each result: its ``name``, ``animal``, ``condition`` and ``region``, its own
        effect and verdict, and the ``reason`` why it is untestable, if it is. The rows of one
        recording share a number in ``recording``. ``n_tasks`` and ``n_rests`` count the tasks and
        the later rests over which its effect is averaged. ``cautions`` has the kinds of its
        cautions.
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
    def tested(self) -> pd.DataFrame:
        """The `recordings` that count."""
        reason = "reason" if self.measure in MEASURES else "obstacle"
        return self.recordings[self.recordings[reason] == ""]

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
        """One condition's verdict, and the number of its recordings that could not be tested."""
        return wording.headline(self, condition)

    def explanation_of(self, condition: str) -> list[str]:
        """What one condition's headline rests on, and how far it reaches, in sentences."""
        return wording.explanation(self, condition)

    @property
    def comparisons(self) -> list[str]:
        """The `differences`, in sentences."""
        return wording.comparisons(self)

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
        cautions = "\n  ".join(wording.cautions(self))
        return "\n\n".join(filter(None, [*parts, "\n".join(lines), cautions]))

    def __repr__(self) -> str:
        return f"<Cohort: {self.verdict}, {plural(self.recordings['animal'].nunique(), 'animal')}>"


def require_cohort(value: object, function: str) -> None:
    """Refuse anything but a cohort that has an effect."""
    if not isinstance(value, Cohort):
        raise InputError(f"{function} takes the result of cohort_test, not {type(value).__name__}.")
    if value.measure not in MEASURES:
        raise InputError(str(value))
    if value.by_animal.empty:
        raise InputError(f"{function} has nothing to show: no recording could be tested.")
