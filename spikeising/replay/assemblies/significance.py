"""The four tests of each candidate, and their correction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spikeising._arrays import Floats
from spikeising.replay.assemblies.assembly import TESTS, Assembly, Verdict
from spikeising.replay.assemblies.rests import GroupChange
from spikeising.replay.parameters import LEVEL
from spikeising.spikes.units import UnitIds
from spikeising.stats.corrections import holm
from spikeising.stats.evidence import sided


def p_values_both_ways(found: GroupChange) -> Floats:
    """Return the p-values of the four tests, and in a second row those with the rests swapped."""
    tests = (
        [
            sided(each.p_value, is_two_sided=True)
            for each in (found.coupling, found.coupling_if_swapped)
        ],
        [found.specificity.p_value, (-found.specificity).p_value],
        np.max([each.tails for each in found.cofiring], axis=0),
        np.max([each.tails for each in found.without_one], axis=0),
    )
    return np.array(tests).T


def judged(
    groups: Sequence[UnitIds], changes: Sequence[GroupChange], budgets: Floats, reach_level: float
) -> list[Assembly]:
    """Return the verdicts on groups that were chosen without the rests, corrected as one family.

    The larger p-value of the first two tests is corrected by Holm's method, weighted by the
    `budgets`. The last two are corrected by Bonferroni's, over the groups that reach them. A group
    reaches them in full if that first p-value passes, and not at all from `reach_level` on.
    """
    tests, swapped = np.stack([*map(p_values_both_ways, changes)], axis=1)
    tests[[bool(each.reason) for each in changes]] = 1
    # A group must pass every test, so its p-value is the largest (intersection–union).
    p_changed = holm(tests[:, :2].max(axis=1), budgets)
    reaches = np.interp(p_changed, (LEVEL, reach_level), (1, 0))
    p_cofiring, p_group_wide = np.minimum(tests[:, 2:].T * (1 + reaches.sum() - reaches), 1)
    p_rose = np.maximum(p_changed, p_cofiring)
    assemblies = [
        Assembly(
            units=groups[k],
            verdict=_verdict(p_rose[k] <= LEVEL, p_group_wide[k] <= LEVEL),
            p_value=float(max(p_rose[k], p_group_wide[k])),
            weight=float(budgets[k] / budgets.sum()),
            effect=found.coupling.value,
            effect_low=found.coupling.interval[0],
            effect_high=found.coupling.interval[1],
            cofiring_pre=found.before.value,
            cofiring_post=found.after.value,
            p_change=float(tests[k, 0]),
            p_specificity=float(tests[k, 1]),
            p_cofiring=float(tests[k, 2]),
            p_group_wide=float(tests[k, 3]),
            p_swapped=float(swapped[k].max()),
            specificity_score=found.specificity.score,
            specificity_skew=found.specificity.skew,
        )
        for k, found in enumerate(changes)
    ]
    unknown: Any = dict.fromkeys(("effect", "effect_low", "effect_high"), np.nan)
    return [
        replace(untestable(each), **unknown) if found.reason else each
        for each, found in zip(assemblies, changes, strict=True)
    ]


def untestable(candidate: Assembly) -> Assembly:
    """Return the candidate without its tests."""
    blanks: dict[str, Any] = {f"p_{name}": np.nan for name in ("value", "swapped", *TESTS)}
    return replace(candidate, verdict="untestable", **blanks)


def _verdict(rose: bool, group_wide: bool) -> Verdict:
    if not rose:
        return "not detected"
    return "reactivated assembly" if group_wide else "change not shown to be group-wide"
