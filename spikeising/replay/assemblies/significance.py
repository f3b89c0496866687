"""The four tests of each candidate, and their correction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spikeising._arrays import Floats
from spikeising.replay.assemblies.assembly import TESTS, Assembly, Verdict
from spikeising.replay.assemblies.rests import GroupChange
from spikeising.replay.design import LEVEL
from spikeising.spikes.units import UnitIds
from spikeising.stats.corrections import holm

# A candidate counts as reaching the last two tests in full at the level, and not at all from here.
_OUT_OF_REACH = 4 * LEVEL


def p_values_both_ways(found: GroupChange) -> Floats:
    """Those of the four tests; and in a second row, as if the rests were swapped."""
    tests = (
        # Doubled, so that it passes 0.05 just when the 95% interval leaves zero.
        [min(2 * p, 1.0) for p in found.coupling.tails],
        [found.specificity.p_value, (-found.specificity).p_value],
        np.max([each.tails for each in found.cofiring], axis=0),
        np.max([each.tails for each in found.without_one], axis=0),
    )
    return np.array(tests).T


def judged(
    groups: Sequence[UnitIds], changes: Sequence[GroupChange], budgets: Floats
) -> list[Assembly]:
    """The verdicts on groups that were chosen without the rests, corrected as one family."""
    tests, swapped = np.stack([*map(p_values_both_ways, changes)], axis=1)
    tests[[bool(each.obstacle) for each in changes]] = 1
    # A group must pass every test, so its p-value is the largest (intersection–union).
    p_changed = holm(tests[:, :2].max(axis=1), budgets)
    reaches = np.interp(p_changed, (LEVEL, _OUT_OF_REACH), (1, 0))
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
        replace(untestable(each), **unknown) if found.obstacle else each
        for each, found in zip(assemblies, changes, strict=True)
    ]


def untestable(candidate: Assembly) -> Assembly:
    """The candidate without its tests."""
    blanks: dict[str, Any] = {f"p_{name}": np.nan for name in ("value", "swapped", *TESTS)}
    return replace(candidate, verdict="untestable", **blanks)


def _verdict(rose: bool, group_wide: bool) -> Verdict:
    if not rose:
        return "not detected"
    return "reactivated assembly" if group_wide else "change not shown to be group-wide"
