"""The four tests of each candidate, and their correction."""

from collections.abc import Sequence

import numpy as np

from spikeising._arrays import Floats
from spikeising._compute import serial_blas
from spikeising.inference.result import Fit
from spikeising.models.pairs import Pairs
from spikeising.replay.assemblies.candidates import Candidate
from spikeising.replay.assemblies.cofiring import CofiringChange
from spikeising.replay.assemblies.coupling_change import CouplingChange
from spikeising.replay.design import LEVEL
from spikeising.replay.result import Assembly, ReplayResult, Verdict
from spikeising.spikes.units import positions
from spikeising.stats.corrections import holm


def judge_candidates(
    candidates: Sequence[Candidate], pre: Fit, post: Fit, pairs: Pairs, seed: int
) -> tuple[Assembly, ...]:
    """Test the change of groups that were chosen without the rests, the best supported first."""
    rng = np.random.default_rng(seed)
    with serial_blas():
        couplings = CouplingChange(pre, post, pairs, [members for members, _ in candidates])
        cofiring = CofiringChange(pre.states, post.states, pairs.usable)
        effects = [couplings.effect(members) for members, _ in candidates]
        p_specificity = [couplings.specificity(members, rng) for members, _ in candidates]
        rises = [cofiring.rise(members) for members, _ in candidates]

    # A group must pass every test, so its p-value is the largest (intersection–union).
    tests = [[e.p_value for e in effects], p_specificity, [r.p_value for r in rises]]
    p_changed = holm(np.max(tests, axis=0), np.array([weight for _, weight in candidates]))
    changed = p_changed <= LEVEL
    p_group_wide = np.array([rise.weakest_p_without_one_member for rise in rises])
    p_group_wide[changed] = holm(p_group_wide[changed])
    assemblies = [
        Assembly(
            units=tuple(pairs.unit_ids[i] for i in members),
            verdict=_verdict(changed[k], p_group_wide[k] <= LEVEL),
            p_value=float(max(p_changed[k], p_group_wide[k])),
            weight=weight,
            effect=effects[k].value,
            effect_low=effects[k].interval[0],
            effect_high=effects[k].interval[1],
            cofiring_pre=rises[k].before,
            cofiring_post=rises[k].after,
            p_change=effects[k].p_value,
            p_specificity=p_specificity[k],
            p_cofiring=rises[k].p_value,
            p_group_wide=rises[k].weakest_p_without_one_member,
        )
        for k, (members, weight) in enumerate(candidates)
    ]
    return tuple(
        sorted(assemblies, key=lambda a: (a.verdict == "not detected", a.p_value, a.p_change))
    )


def random_group_scores(result: ReplayResult, candidate: int) -> tuple[float, Floats]:
    """A candidate's score in the test of specificity, and those of random groups."""
    groups = [positions(result.unit_ids, each.units) for each in result.candidates]
    with serial_blas():
        pre, post = result.fits["pre"], result.fits["post"]
        couplings = CouplingChange(pre, post, result.pairs, groups)
        return couplings.null(groups[candidate], np.random.default_rng(result.seed))


def _verdict(changed: bool, group_wide: bool) -> Verdict:
    if not changed:
        return "not detected"
    return "reactivated assembly" if group_wide else "change not shown to be group-wide"
