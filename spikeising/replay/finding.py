"""What every analysis finds: an effect with its interval, and the verdict on it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from spikeising._display import Summarised
from spikeising._version import __version__
from spikeising.replay import text
from spikeising.replay.advice import calling_for_action, printed_lines, unstable_units
from spikeising.replay.design import BASELINE, LATER, TASK
from spikeising.replay.notes import Caution, Note
from spikeising.replay.parameters import LEVEL, Parameters
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.units import UnitIds
from spikeising.stats.corrections import holm
from spikeising.stats.evidence import Evidence, sided

# By the names of a task and a later rest. None stands for a pair that could not be tested.
EvidenceByPair = Mapping[tuple[str, str], Evidence | None]
# With more than this fraction of its units unstable, any result of a recording is in doubt.
_MANY_UNSTABLE = 1 / 3


def verdict_of(p_value: float, finding: str) -> str:
    """Return the `finding` if the p-value passes, "not detected", or for NaN "untestable"."""
    if np.isnan(p_value):
        return "untestable"
    return finding if p_value <= LEVEL else "not detected"


def reported_p_value(of_effect: float, of_all_tests: float) -> float:
    """Return the effect's own p-value, unless only a guard keeps the effect from passing."""
    return of_all_tests if of_effect <= LEVEL < of_all_tests else of_effect


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Finding(Summarised):
    """The result of an analysis. Printing it gives the verdict in words.

    With several tasks or later rests, the first three attributes are of the average over the pairs
    that could be tested. If the verdict is ``"untestable"``, they are NaN.

    Attributes
    ----------
    effect : float
        The rise of the analysis's measure, from the rest before the task to the rest after it.
        Without a rest before the task, it is the measure's excess over chance.
    interval : (float, float)
        The effect's 95% interval.
    p_value : float
        The effect's p-value, which is at most 0.05 if that interval lies above zero. If it does,
        but a guard against a confound fails, this is the guard's p-value; see `failed_guards`.
        A guard is a further test that must also pass, to rule out a confound.
    table : pandas.DataFrame
        A row for each ``task`` and later rest (``post``): the measure before and after, each with
        ``_low`` and ``_high``; the ``effect``, its ``standard_error``, ``low`` and ``high``;
        ``p_effect`` and the p-value of each guard; the ``p_value``, corrected for the number of
        rows; and the ``verdict``.
    reason : str or None
        Why there is no test, if there is none. Its ``code`` names the kind of reason.
    cautions : tuple of Caution
        All that the checks of the data found, and the warnings from reading and binning them.
        `advice` has the ones that call for action.
    notes : tuple of str
        The further lines that the result prints, such as what was left out. Each has a ``code``.
    guards : mapping of str to float
        The z-score of each guard. A cohort pools these.
    two_sided_guards : tuple of str
        The guards whose p-values are two-sided.
    degrees_of_freedom : float
        Those of the `interval`.
    epochs : mapping of name to Intervals
        The time that was analysed.
    sleep_state : str or None
        The state within which the rests were compared, if sleep was scored.
    event_kind : {"burst", "event", None}
        Whether the effect is per population burst, per given event, or per second of rest.
    parameters : Parameters
        The numbers with which the analysis was made. ``parameters.table`` explains each one.
    source, version
        The recording's checksum, and the release of spikeising.
    name, region : str or None
        The recording's name, and the areas of its units, if it has them.
    """

    words: ClassVar[text.Words]

    effect: float = np.nan
    interval: tuple[float, float] = (np.nan, np.nan)
    p_value: float = np.nan
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    reason: Note | None = None
    cautions: tuple[Caution, ...] = ()
    notes: tuple[Note, ...] = ()
    guards: Mapping[str, float] = field(default_factory=dict)
    two_sided_guards: tuple[str, ...] = ()
    degrees_of_freedom: float = np.inf
    epochs: Mapping[str, Intervals] = field(default_factory=dict)
    sleep_state: str | None = None
    event_kind: str | None = None
    parameters: Parameters = field(default_factory=Parameters)
    source: int | None = None
    version: str = __version__
    name: str | None = None
    region: str | None = None

    @classmethod
    def of(cls, evidence: EvidenceByPair, has_baseline: bool = True, **others: Any) -> Self:
        """Return the finding from the evidence of each pair, of which some must be tested."""
        average = Evidence.mean([each for each in evidence.values() if each])
        return cls(
            effect=average.effect.value,
            interval=average.effect.interval,
            p_value=reported_p_value(average.p_values["effect"], average.p_value),
            table=evidence_table(evidence, cls.words.given(has_baseline)),
            guards=average.guard_scores,
            two_sided_guards=tuple(k for k, guard in average.guards.items() if guard.is_two_sided),
            degrees_of_freedom=average.effect.degrees_of_freedom,
            **others,
        )

    def with_cautions(self, cautions: Iterable[Caution]) -> Self:
        """Return the finding with further cautions."""
        return replace(self, cautions=(*self.cautions, *cautions))

    @property
    def advice(self) -> tuple[Caution, ...]:
        """The cautions that call for action. An ordinary good recording has none, or one.

        Units with unstable firing rates count only if they are many, or if the result needs them.
        """
        unstable = unstable_units(self.cautions, self.unit_ids)
        return (*self._advice_on_units(unstable), *calling_for_action(self.cautions))

    def _advice_on_units(self, unstable: UnitIds) -> list[Caution]:
        if len(unstable) <= _MANY_UNSTABLE * len(self.unit_ids):
            return []
        return [Caution.of(text.many_unstable_units(len(unstable), len(self.unit_ids)), unstable)]

    @property
    def details(self) -> list[str]:
        """The `explanation` and the `notes`, which the result prints below its `headline`."""
        # Results that were saved before format version 14 repeat their cautions as notes.
        repeated = [*map(text.printed, self.cautions)]
        return [*self.explanation, *(note for note in self.notes if note not in repeated)]

    @property
    def verdict(self) -> str:
        """The analysis's own finding, ``"not detected"`` or ``"untestable"``."""
        return verdict_of(self.p_value, self.words.given(self.has_baseline).finding)

    @property
    def detected(self) -> bool:
        """Whether the `p_value` passes."""
        return bool(self.p_value <= LEVEL)

    @property
    def has_baseline(self) -> bool:
        """Whether the comparison is with a rest before the task, and not with chance."""
        return BASELINE in self.epochs

    @property
    def failed_guards(self) -> tuple[str, ...]:
        """The names of the guards that did not pass."""
        return tuple(
            name
            for name, score in self.guards.items()
            if not sided(ndtr(-score), name in self.two_sided_guards) <= LEVEL
        )

    @property
    def standard_error(self) -> float:
        """The standard error of the `effect`."""
        low, high = self.interval
        return float((high - low) / (2 * stdtrit(self.degrees_of_freedom, 0.975)))

    @property
    def before(self) -> float:
        """The measure in the rest before the task. Adding the `effect` gives the measure after."""
        return (
            np.nan if self.reason else float(self.table[f"{self.words.column}_{BASELINE}"].mean())
        )

    @property
    def averaged(self) -> pd.DataFrame:
        """The ``task`` and the later rest (``post``) of each pair that the `effect` averages."""
        return self.table.dropna().reindex(columns=[TASK, LATER])

    @property
    def unit_ids(self) -> UnitIds:
        """The units that were analysed; empty if the analysis does not say."""
        return ()

    @property
    def headline(self) -> str:
        """The verdict in words."""
        if self.reason:
            return text.untestable_headline(self.words, self.reason)
        opening = self.words.found if self.detected else self.words.missed
        return f"{opening}: {text.outcome(self.words, self.effect, self.interval, self.p_value)}."

    @property
    def explanation(self) -> list[Note]:
        """What the `headline` rests on, in sentences. Each has a ``code``."""
        return list(text.row_lines(self.words, self.table))

    def cohort_columns(self) -> dict[str, Any]:
        """Return what this analysis adds to a recording's row in a cohort."""
        return {}

    def __str__(self) -> str:
        lines = [self.headline, *self.details, *(advice := printed_lines(self.advice))]
        if n := sum(text.printed(each) not in advice for each in self.cautions):
            lines.append(text.further_cautions(n))
        return "\n  ".join(lines)

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        measures = [f"{self.words.column}_{rest}" for rest in (BASELINE, LATER)]
        shown = [TASK, LATER, *measures, "effect", "low", "high", "p_value", "verdict"]
        table = None if self.reason else self.table.filter(shown)
        return "\n".join([self.headline, *printed_lines(self.advice)]), table

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.headline}>"


def evidence_table(evidence: EvidenceByPair, words: text.Words) -> pd.DataFrame:
    """Return a `Finding.table`, whose p-values are corrected together by Holm's method."""
    tested = {pair: each for pair, each in evidence.items() if each}
    of_effects = holm(np.array([each.p_values["effect"] for each in tested.values()]))
    of_all_tests = holm(np.array([each.p_value for each in tested.values()]))
    rows = {
        pair: evidence_columns(each, words) | {"p_value": reported_p_value(*p_values)}
        for (pair, each), *p_values in zip(tested.items(), of_effects, of_all_tests, strict=True)
    }
    blank = {} if rows else dict.fromkeys(("effect", "low", "high", "p_value"), np.nan)
    table = pd.DataFrame(
        {TASK: task, LATER: rest} | rows.get((task, rest), blank) for task, rest in evidence
    )
    return table.assign(verdict=table["p_value"].apply(verdict_of, finding=words.finding))


def evidence_columns(evidence: Evidence, words: text.Words) -> dict[str, float]:
    """Return the numbers of one row of a `Finding.table`, without any correction."""
    row: dict[str, float] = {}
    for rest, measure in ((BASELINE, evidence.before), (LATER, evidence.after)):
        name, (low, high) = f"{words.column}_{rest}", measure.interval
        row |= {name: measure.value, f"{name}_low": low, f"{name}_high": high}
    effect, (low, high) = evidence.effect, evidence.effect.interval
    row |= {
        "effect": effect.value,
        "standard_error": effect.standard_error,
        "low": low,
        "high": high,
    }
    row |= {f"p_{name}": p_value for name, p_value in evidence.p_values.items()}
    return row | {"p_value": reported_p_value(row["p_effect"], evidence.p_value)}
