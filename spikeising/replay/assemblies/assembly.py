"""One group of units, and the evidence that it was reactivated."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from math import isnan, nan
from typing import Literal, TypeAlias

import pandas as pd

from spikeising.replay.assemblies import text
from spikeising.replay.parameters import LEVEL
from spikeising.spikes.units import UnitIds, mostly_shared

Verdict: TypeAlias = Literal[
    "reactivated assembly",
    "present assembly",
    "near-duplicate",
    "change not shown to be group-wide",
    "not detected",
    "untestable",
]

TESTS = ("change", "specificity", "cofiring", "group_wide")
_COLUMNS = [
    *("units", "verdict", "p_value", "weight", "effect", "effect_low", "effect_high"),
    *("cofiring_pre", "cofiring_post", *(f"p_{test}" for test in TESTS), "failed"),
]
_BEHAVIOUR_COLUMNS = [
    "behaviour",
    "cofiring_running",
    "cofiring_still",
    "rate_running",
    "rate_still",
]


@dataclass(frozen=True)
class Assembly:
    """A group of units, and the evidence that it was reactivated.

    Attributes
    ----------
    units : tuple
        The members' ids. ``result.members`` has their weights.
    verdict : str
        A ``"near-duplicate"`` passed the tests, but mostly has the members of a clearer assembly.
    p_value : float
        The overall p-value, adjusted for the false discovery rate among the candidates.
    weight : float
        Its fraction of the error budget, from its strength in the task.
    effect, effect_low, effect_high : float
        The rise of the group's coupling from pre to post, with its 95% interval. The coupling is
        the mean over its pairs of J_ij √(v_i v_j), where v is the variance of a unit's state and J
        is fitted by the result's method, beyond what rates and shared excitability explain. That is
        the scale of a correlation between two units' states, on which 0.03 is large.
    cofiring_pre, cofiring_post : float
        Excess coincidences per second, averaged over the group's pairs. Without a rest before the
        task, `cofiring_pre` is NaN, and each test compares post with chance.
    p_change, p_specificity, p_cofiring, p_group_wide : float
        The four tests, uncorrected: the effect's interval lies above zero; random groups change
        less; excess co-firing rose; and it rose without any one pair, and without any one member
        and the units masked with it. The manual says which of the tests are one-sided.
    p_swapped : float
        The largest of those four with the rests swapped, for `cohort_test`.
    specificity_score, specificity_skew : float
        Its change in standard deviations of those of random groups, and the skew of theirs.
    name : str
        Its key, if `groups` was a mapping.
    behaviour : str
        With tracking, when in the task it fires together beyond chance: ``"running"``,
        ``"still"``, ``"both"``, or ``"neither"`` taken alone. One with under 30 s is not tested,
        and has NaN for its co-firing; if both are, this is empty.
    cofiring_running, cofiring_still : float
        Its excess coincidences per second then, averaged over its pairs.
    rate_running, rate_still : float
        Its events per second then, as `activation` counts them, including those by chance.
    """

    units: UnitIds
    verdict: Verdict
    p_value: float
    weight: float
    effect: float
    effect_low: float
    effect_high: float
    cofiring_pre: float
    cofiring_post: float
    p_change: float
    p_specificity: float
    p_cofiring: float
    p_group_wide: float
    p_swapped: float = nan
    specificity_score: float = nan
    specificity_skew: float = nan
    name: str = ""
    behaviour: str = ""
    cofiring_running: float = nan
    cofiring_still: float = nan
    rate_running: float = nan
    rate_still: float = nan

    @property
    def failed(self) -> tuple[str, ...]:
        """The tests that it failed; ``"correction"`` if it passed them, but not by enough."""
        failed = tuple(test for test in TESTS if getattr(self, f"p_{test}") > LEVEL)
        if self.verdict in (*text.FINDINGS, text.NEAR_DUPLICATE):
            return ()
        if self.verdict == text.NOT_GROUP_WIDE:
            return ("group_wide",)
        if self.verdict == "not detected" and set(failed) <= {"group_wide"}:
            return ("correction", *failed)
        return failed

    @property
    def behaviour_in_words(self) -> str:
        """The `behaviour` as a clause; empty without tracking."""
        return text.behaviour(self.behaviour, self.cofiring_running, self.cofiring_still)

    def _values(self) -> tuple[object, ...]:
        """Return the fields, with None for what was not measured, since NaN never equals itself."""
        return tuple(None if isinstance(v, float) and isnan(v) else v for v in astuple(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Assembly) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        return f"<Assembly {list(self.units)}: {self.verdict}, p = {self.p_value:.2g}>"


def candidate_table(candidates: Sequence[Assembly]) -> pd.DataFrame:
    """Return one row for each candidate, numbered from 1."""
    rows = [{**vars(each), "failed": ", ".join(each.failed)} for each in candidates]
    index = pd.RangeIndex(1, len(rows) + 1, name="candidate")
    named = ["name"] if any(each.name for each in candidates) else []
    tracked = _BEHAVIOUR_COLUMNS if any(each.behaviour for each in candidates) else []
    return pd.DataFrame(rows, index=index, columns=[*named, *_COLUMNS, *tracked])


def overlap_table(candidates: Sequence[Assembly]) -> pd.DataFrame:
    """Return `ReplayResult.overlaps`."""
    numbered = list(enumerate(candidates, 1))
    assemblies = [(k, each.units) for k, each in numbered if each.verdict in text.FINDINGS]
    rows = []
    for second, each in numbered:
        shared = {k: tuple(u for u in units if u in each.units) for k, units in assemblies}
        if each.verdict in text.FINDINGS:
            rows += [
                (k, second, units, False) for k, units in shared.items() if units and k < second
            ]
        elif each.verdict == text.NEAR_DUPLICATE:
            repeated = [k for k, units in assemblies if mostly_shared(units, each.units)]
            first = max(repeated, key=lambda k: len(shared[k]))
            rows.append((first, second, shared[first], True))
    table = pd.DataFrame(rows, columns=["first", "second", "units", "is_duplicate"])
    return table.astype({"first": int, "second": int, "is_duplicate": bool})
