"""Groups of units that are strongly coupled during the task."""

from collections.abc import Iterable
from math import comb, log, sqrt
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import kernel
from spikeising.inference.result import Fit

_FEWEST_MEMBERS = 3
_LINK_Z = 2.0
_LINKED_FRACTION = 0.6
_STRENGTH_FRACTION = 1 / 3
# This much of the error budget is shared equally, so that no candidate goes untested.
_EQUAL_FRACTION = 0.1


class Candidate(NamedTuple):
    """A group's unit positions, and its fraction of the error budget."""

    members: Ints
    weight: float


def find_candidates(task: Fit, usable: Bools) -> list[Candidate]:
    """Near-cliques of strong couplings among the usable pairs, the strongest group first.

    Only the task is used, so neither the groups nor their weights can favour a result in the
    rests.
    """
    network = _Network(task, usable)
    covered = np.zeros_like(usable)
    groups = []
    for i, j in network.links_by_strength():
        if covered[i, j]:
            continue
        members = network.prune(network.grow([i, j]))
        block = np.ix_(members, members)
        is_new = covered[block][network.usable[block]].mean() < 0.5
        if is_new and has_usable_triangle(usable[block]) and network.beats_chance(members):
            groups.append(members)
            covered[block] = True

    distinct: list[Ints] = []
    for members in sorted(groups, key=lambda g: -network.assured_strength(g) * len(g)):
        if not any(mostly_shared(members, other) for other in distinct):
            distinct.append(members)
    squares = np.array([network.assured_strength(members) ** 2 for members in distinct]) + 1e-12
    weights = (1 - _EQUAL_FRACTION) * squares / squares.sum() + _EQUAL_FRACTION / max(
        len(distinct), 1
    )
    return list(map(Candidate, distinct, weights.tolist()))


def has_usable_triangle(usable: Bools) -> bool:
    """Whether there are three units of which no two are masked: the least that makes a group."""
    links = usable.astype(np.float32)
    return bool((links @ links)[usable].any())


def mostly_shared(a: Iterable[object], b: Iterable[object]) -> bool:
    """Whether two groups share more than half of the smaller one."""
    first, second = set(a), set(b)
    return 2 * len(first & second) > min(len(first), len(second))


class _Network:
    """The task's couplings, less their median."""

    def __init__(self, task: Fit, usable: Bools) -> None:
        error, p = task.J_error, task.states.active_bins / task.states.n_bins
        self.usable = usable & (error > 0)
        typical = np.median(task.model.J[self.usable]) if self.usable.any() else 0.0
        excess = (task.model.J - typical) * self.usable
        self._z = excess / np.where(self.usable, error, 1)
        self._assured = (excess - error) * self.usable
        # The same joint events give busy units a smaller J. This scale evens most of that out.
        self._strength: Floats = excess * np.outer(p, p) ** 0.25

    def links_by_strength(self) -> list[list[int]]:
        """The linked pairs, the strongest first."""
        i, j = np.nonzero(np.triu(self._z > _LINK_Z))
        order = np.argsort(-self._assured[i, j], kind="stable")
        return [[int(i[k]), int(j[k])] for k in order]

    def grow(self, members: list[int]) -> list[int]:
        """Add the most strongly coupled newcomer for as long as one qualifies."""
        while len(members) < len(self._z):
            strength = self._qualified_strength(members)
            strength[members] = -np.inf
            if strength.max() == -np.inf:
                break
            members = [*members, int(strength.argmax())]
        return members

    def prune(self, members: list[int]) -> Ints:
        """Drop early joiners that do not qualify for the group as it turned out."""
        while len(members) > _FEWEST_MEMBERS:
            block = np.ix_(members, members)
            means = self._strength[block].sum(0) / np.maximum(self.usable[block].sum(0), 1)
            weakest = members[int(means.argmin())]
            others = [unit for unit in members if unit != weakest]
            if self._qualified_strength(others)[weakest] > -np.inf:
                break
            members = others
        return np.sort(members)

    def beats_chance(self, members: Ints) -> bool:
        """Whether the group's summed z exceeds the largest to expect among groups of its size."""
        block = np.ix_(members, members)
        z = self._z[block].sum() / sqrt(2 * self.usable[block].sum())
        return bool(z > sqrt(2 * log(comb(len(self._z), len(members)))))

    def assured_strength(self, members: Ints) -> float:
        """The group's mean coupling, one standard error down."""
        block = np.ix_(members, members)
        return max(float(self._assured[block].sum() / max(self.usable[block].sum(), 1)), 0.0)

    def _qualified_strength(self, members: list[int]) -> Floats:
        return _qualified_strength(self._strength, self._z, self.usable, np.array(members))


@kernel
def _qualified_strength(strengths: Floats, z: Floats, usable: Bools, members: Ints) -> Floats:
    """Each unit's mean strength to the group, or −∞ if it does not qualify."""
    total, n_links, n_usable = np.zeros(len(z)), np.zeros(len(z)), np.zeros(len(z))
    for member in members:
        for unit in range(len(z)):
            total[unit] += strengths[member, unit]
            n_links[unit] += z[member, unit] > _LINK_Z
            n_usable[unit] += usable[member, unit]
    strength = total / np.maximum(n_usable, 1)
    within = total[members].sum() / max(n_usable[members].sum(), 1)
    qualifies = (n_links >= _LINKED_FRACTION * n_usable) & (strength >= _STRENGTH_FRACTION * within)
    return np.where(qualifies & (n_usable >= 2), strength, -np.inf)
