"""The outcome of a test of a cohort."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spikeising._display import Summarised, plural, text_table
from spikeising.errors import InputError
from spikeising.replay.analyses import words_of
from spikeising.replay.cohort import text
from spikeising.replay.cohort.cautions import flagged
from spikeising.replay.cohort.conditions import is_region
from spikeising.replay.cohort.parameters import PoolingParameters
from spikeising.replay.notes import Caution, Note
from spikeising.replay.parameters import LEVEL, Parameters
from spikeising.replay.text import Words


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
        Its 95% interval. `scope` says to which animals it applies.
    p_value : float
        As in `Finding`. The recordings' checks for confounds are pooled as their effects are.
    table : pandas.DataFrame
        A row for each ``condition``: its testable ``n_animals`` and ``n_recordings``; the
        ``effect``, ``low`` and ``high``; the ``p_value``, corrected for the number of rows; the
        ``verdict`` and its ``scope``. ``these_low`` and ``these_high`` are the interval for these
        very recordings. ``animal_sd``, with ``_low`` and ``_high``, is how much the
        animals truly differ, ``i_squared`` that part of their variance, and ``recording_sd`` how
        much one animal's recordings do. ``p_effect`` tests the effect, and ``p_guards`` checks for
        confounds.
        ``p_assemblies`` tests the candidate assemblies, uncorrected.
    by_animal : pandas.DataFrame
        For each ``condition`` and ``animal``: ``n_recordings``; the ``effect``, with a ``low`` and
        ``high`` for those recordings; the similarity or excess order ``before`` and ``after``;
        and the ``recordings``, by name.
    differences : pandas.DataFrame
        For each two conditions ``a`` and ``b`` that differ in one column: the ``difference`` of
        their effects (b minus a), ``low`` and ``high``; a two-sided ``p_value``, corrected for
        their number, or NaN with too few animals; whether the ``design`` is within or between
        animals; ``n_animals``; ``scope``; and a ``note`` if their settings differ.
    recordings : pandas.DataFrame
        A row for each result: its ``name``, ``animal``, ``condition`` and ``region``, its own
        effect and verdict, and the ``reason`` why it is untestable, if it is. The rows of one
        recording share a number in ``recording``. ``n_tasks`` and ``n_rests`` count the tasks and
        the later rests over which its effect is averaged. ``cautions`` has the kinds of its
        cautions, and ``parameters`` is a position in `parameters`.
    measure : str
        The analysis whose effects are pooled, such as ``"network"`` or ``"sequences"``.
    parameters : tuple of Parameters
        The different sets of numbers with which the recordings were analysed.
    pooling : PoolingParameters
        The numbers with which they were pooled.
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
    parameters: tuple[Parameters, ...]
    pooling: PoolingParameters

    @property
    def words(self) -> Words:
        """The words for the findings of the analysis that is pooled."""
        words = words_of(self.measure)
        return words.given(bool(self.recordings["has_baseline"].any()))

    @property
    def tested(self) -> pd.DataFrame:
        """The `recordings` that count."""
        return self.recordings[self.recordings["reason"] == ""]

    @property
    def cautions(self) -> tuple[Caution, ...]:
        """One caution for each kind that the tested recordings have."""
        return tuple(map(text.caution, flagged(self.tested)))

    @property
    def animals(self) -> "pd.Series[float]":
        """Each animal's effect; with several conditions, by condition and animal."""
        index = ["condition", "animal"] if len(self.table) > 1 else ["animal"]
        return self.by_animal.set_index(index)["effect"]

    @property
    def verdict(self) -> str:
        """The verdict, to which a finding in under three animals adds its `scope`.

        With several conditions it is ``"by condition"``.
        """
        return "by condition" if len(self.table) > 1 else str(self.table["verdict"].iloc[0])

    @property
    def detected(self) -> bool:
        """Whether the `p_value` passes."""
        return self.p_value <= LEVEL

    @property
    def scope(self) -> str | None:
        """To what the `interval` applies.

        That is ``"animals in general"``, ``"these animals"`` or ``"these recordings"``.
        """
        return None if np.isnan(self.effect) else str(self.table["scope"].iloc[0])

    @property
    def headline(self) -> str:
        """The verdict, in a line for each condition."""
        return "\n".join(map(self.headline_of, self.table.index))

    def headline_of(self, condition: str) -> str:
        """Return one condition's verdict, and how many of its recordings were untestable."""
        return text.headline(self._facts, condition)

    def explanation_of(self, condition: str) -> list[Note]:
        """Return what one condition's headline rests on, in sentences. Each has a ``code``."""
        return list(text.explanation(self._facts, condition))

    @property
    def comparisons(self) -> list[str]:
        """The `differences`, in sentences."""
        return text.comparisons(self._facts)

    @property
    def _facts(self) -> text.CohortFacts:
        tables = self.table, self.recordings, self.by_animal, self.differences
        return text.CohortFacts(*tables, self.by, self.pooling.min_animals, self.words)

    def __str__(self) -> str:
        parts = []
        for condition in self.table.index:
            own = self.by_animal[self.by_animal["condition"] == condition]
            shown = own[["animal", "n_recordings", "effect", "low", "high"]]
            table = text_table(shown, self.words.decimals) if len(own) > 1 else []
            parts += [
                "\n  ".join([self.headline_of(condition), *self.explanation_of(condition), *table])
            ]
        lines = self.comparisons
        if len(self.table) > 1 and any(map(is_region, self.by)):
            lines += [text.regions_apart()]
        messages = [each.message for each in self.cautions]
        cautions = "\n  ".join([text.caution_heading(self.tested), *messages]) if messages else ""
        return "\n\n".join(filter(None, [*parts, "\n".join(lines), cautions]))

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        shown = ["n_animals", "n_recordings", "effect", "low", "high", "p_value", "scope"]
        return "\n".join([self.headline, *self.comparisons]), self.table[shown]

    def __repr__(self) -> str:
        return f"<Cohort: {self.verdict}, {plural(self.recordings['animal'].nunique(), 'animal')}>"


def require_cohort(value: object, function: str) -> None:
    """Refuse anything but a cohort that has an effect."""
    if not isinstance(value, Cohort):
        raise InputError(
            f"{function} takes the result of cohort_test, not {type(value).__name__}. Run "
            "cohort_test, and pass its result."
        )
    if value.by_animal.empty:
        raise InputError(f"{function} has nothing to show: no recording could be tested.")
