"""The four tests of each candidate, and their correction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spikeising._arrays import Floats
from spikeising.replay.assemblies import text
from spikeising.replay.assemblies.assembly import TESTS, Assembly, Verdict
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.rests import GroupChange
from spikeising.replay.parameters import LEVEL
from spikeising.spikes.units import UnitIds, mostly_shared
from spikeising.stats.corrections import benjamini_hochberg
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
    groups: Sequence[UnitIds],
    changes: Sequence[GroupChange],
    budgets: Floats,
    parameters: AssemblyParameters,
) -> list[Assembly]:
    """Return the verdicts on groups that were chosen without the rests, corrected as one family.

    A group must pass every test, so its p-value is the largest of theirs (intersection–union).
    The false discovery rate is controlled in two steps, each by Benjamini and Hochberg's method
    weighted by the `budgets`. The first selects, among all groups, those whose coincidences rose,
    and rose more than those of random groups. The second applies the guards against confounds to
    the selected groups, since a confound can give a false discovery only among those.
    """
    tests, swapped = np.stack([*map(p_values_both_ways, changes)], axis=1)
    is_untestable = np.array([bool(each.reason) for each in changes])
    tests[is_untestable] = 1
    p_change, p_specificity, p_cofiring, p_group_wide = tests.T
    p_rise = [sided(each.cofiring[0].p_value, is_two_sided=True) for each in changes]
    q_values = benjamini_hochberg(np.maximum(p_rise, p_specificity), budgets)
    p_guards = np.maximum(p_change, p_cofiring)
    if (is_selected := q_values <= LEVEL).any():
        p_guards[is_selected] = benjamini_hochberg(p_guards[is_selected], budgets[is_selected])
    q_values = np.maximum(q_values, p_guards)
    is_group_wide = np.array([_is_group_wide(each, parameters) for each in changes])
    # A group that fails at a stricter level must not show a p-value that passes at the usual one.
    stricter = (
        1 if changes[0].has_baseline else LEVEL / parameters.group_wide_level_without_baseline
    )
    p_values = np.maximum(q_values, np.where(is_group_wide, 0, stricter * p_group_wide).clip(0, 1))
    assemblies = [
        Assembly(
            units=groups[k],
            verdict=_verdict(q_values[k] <= LEVEL, is_group_wide[k]),
            p_value=float(p_values[k]),
            weight=float(budgets[k] / budgets.sum()),
            effect=found.coupling.value,
            effect_low=found.coupling.interval[0],
            effect_high=found.coupling.interval[1],
            cofiring_pre=found.before.value,
            cofiring_post=found.after.value,
            p_change=float(p_change[k]),
            p_specificity=float(p_specificity[k]),
            p_cofiring=float(p_cofiring[k]),
            p_group_wide=float(p_group_wide[k]),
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


def distinct(candidates: Sequence[Assembly]) -> list[Assembly]:
    """Return the candidates, with those that repeat a clearer assembly marked as near-duplicates.

    Two assemblies are near-duplicates if they share more than half of the smaller one.
    """
    marked, kept = list(candidates), list[UnitIds]()
    found = [k for k, each in enumerate(candidates) if each.verdict == text.FINDING]
    for k in sorted(found, key=lambda k: -candidates[k].specificity_score):
        if any(mostly_shared(candidates[k].units, units) for units in kept):
            marked[k] = replace(candidates[k], verdict="near-duplicate")
        else:
            kept.append(candidates[k].units)
    return marked


def untestable(candidate: Assembly) -> Assembly:
    """Return the candidate without its tests."""
    blanks: dict[str, Any] = {f"p_{name}": np.nan for name in ("value", "swapped", *TESTS)}
    return replace(candidate, verdict="untestable", **blanks)


def _is_group_wide(found: GroupChange, parameters: AssemblyParameters) -> bool:
    """Whether the rise remains without any one member.

    It remains if it is still significant. But a sparsely firing member can give most of the
    precision without giving most of the rise. So in a group of four or more, the rise also remains
    if it keeps a good part of its size, and is unlikely to be chance.
    """
    p_values = np.array([each.p_value for each in found.without_one])
    if not found.has_baseline:
        return bool(p_values.max() <= parameters.group_wide_level_without_baseline)
    remains = p_values <= parameters.level
    if len(remains) > 3:
        sizes = np.array([each.value for each in found.without_one])
        is_large = sizes >= parameters.kept_rise * found.expected_without_one
        remains |= is_large & (p_values <= parameters.kept_rise_level)
    return bool(remains.all())


def _verdict(rose: bool, group_wide: bool) -> Verdict:
    if not rose:
        return "not detected"
    return "reactivated assembly" if group_wide else "change not shown to be group-wide"
