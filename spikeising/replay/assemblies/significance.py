"""The four tests of each candidate, and their correction."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from spikeising._arrays import Floats
from spikeising.replay.assemblies import text
from spikeising.replay.assemblies.assembly import TESTS, Assembly, Verdict
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.rests import GroupChange
from spikeising.replay.parameters import LEVEL
from spikeising.spikes.units import UnitIds, near_duplicates
from spikeising.stats.corrections import benjamini_hochberg
from spikeising.stats.evidence import sided


def p_values_both_ways(found: GroupChange, parameters: AssemblyParameters) -> Floats:
    """Return the p-values of the four tests, and in a second row those with the rests swapped."""
    rise, *guards = found.cofiring
    tests = (
        [_two_sided(each.p_value) for each in (found.coupling, found.coupling_if_swapped)],
        [found.specificity.p_value, (-found.specificity).p_value],
        np.max([[*map(_two_sided, rise.tails)], *(each.tails for each in guards)], axis=0),
        np.maximum(_without_a_pair(found), _without_a_member(found, parameters)),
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
    rose more than those of random groups, and rose without any one pair. The second applies the
    guards against confounds to the selected groups, since a confound can give a false discovery
    only among those.
    """
    budgets = budgets / budgets.sum()
    both_ways = [p_values_both_ways(each, parameters) for each in changes]
    tests, swapped = np.stack(both_ways, axis=1)
    tests[[bool(each.reason) for each in changes]] = 1
    p_change, p_specificity, p_cofiring, p_group_wide = tests.T
    p_selection = np.maximum(
        [_two_sided(each.cofiring[0].p_value) for each in changes], p_specificity
    )
    p_without_pair = [_without_a_pair(each)[0] for each in changes]
    p_guards = np.maximum(p_change, p_cofiring)
    q_rose = _in_two_steps(p_selection, p_guards, budgets)
    q_values = _in_two_steps(np.maximum(p_selection, p_without_pair), p_guards, budgets)
    p_values = np.maximum(q_values, p_group_wide)
    assemblies = [
        Assembly(
            units=groups[k],
            verdict=_verdict(q_rose[k], p_values[k], found.has_baseline),
            p_value=float(p_values[k]),
            weight=float(budgets[k]),
            effect=found.coupling.value,
            effect_low=found.coupling.interval[0],
            effect_high=found.coupling.interval[1],
            cofiring_pre=found.before.value if found.has_baseline else np.nan,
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

    Two assemblies are near-duplicates if they share more than half of the smaller one. The clearer
    has the larger product of its score against random groups and the square root of its size. So a
    fragment gives way to a larger group, unless the further members only dilute its rise.
    """
    found = [k for k, each in enumerate(candidates) if each.verdict in text.FINDINGS]
    clearness = [each.specificity_score * np.sqrt(len(each.units)) for each in candidates]
    found.sort(key=lambda k: -clearness[k])
    marked = list(candidates)
    for k in compress(found, near_duplicates(candidates[k].units for k in found)):
        marked[k] = replace(candidates[k], verdict="near-duplicate")
    return marked


def untestable(candidate: Assembly) -> Assembly:
    """Return the candidate without its tests."""
    blanks: dict[str, Any] = {f"p_{name}": np.nan for name in ("value", "swapped", *TESTS)}
    return replace(candidate, verdict="untestable", **blanks)


def _in_two_steps(p_selection: Floats, p_guards: Floats, budgets: Floats) -> Floats:
    """Return q-values, with the guards adjusted over only the groups that step one selects."""
    q_selection, q_guards = benjamini_hochberg(p_selection, budgets), p_guards.copy()
    if (is_selected := q_selection <= LEVEL).any():
        q_guards[is_selected] = benjamini_hochberg(p_guards[is_selected], budgets[is_selected])
    return np.asarray(np.maximum(q_selection, q_guards))


def _without_a_pair(found: GroupChange) -> Floats:
    """Return the largest p-value of the rise without any one pair, in true order and swapped."""
    return np.asarray(np.max([each.tails for each in found.without_pair], axis=0))


def _without_a_member(found: GroupChange, parameters: AssemblyParameters) -> Floats:
    """Return the largest p-value of the rise without any one member, in true order and swapped.

    This is a second defence against a mis-sorted unit, after the mask, and it is not corrected for
    the number of groups. A sparsely firing member can give most of a group's precision without
    giving most of its rise. So in a group of four or more, a p-value is divided by the
    `kept_rise_allowance` if a good part of the rise remains.
    """
    tails = np.array([each.tails for each in found.without_one])
    if not found.has_baseline:
        tails *= parameters.level / parameters.group_wide_level_without_baseline
    elif len(tails) > 3:
        sizes = np.array([each.value for each in found.without_one])
        beyond = sizes - parameters.kept_rise * found.expected_without_one
        tails[np.column_stack([beyond > 0, beyond < 0])] /= parameters.kept_rise_allowance
    return np.asarray(tails.max(axis=0).clip(0, 1))


def _two_sided(p_value: float) -> float:
    return sided(p_value, is_two_sided=True)


def _verdict(q_rose: float, p_value: float, has_baseline: bool) -> Verdict:
    if p_value <= LEVEL:
        return "reactivated assembly" if has_baseline else "present assembly"
    return "change not shown to be group-wide" if q_rose <= LEVEL else "not detected"
