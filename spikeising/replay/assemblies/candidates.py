"""Groups of units that are strongly coupled during the task.

Only its couplings are used, so neither groups nor budgets can favour a result in the rests.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import brief_kernel
from spikeising.replay.assemblies.task_network import TaskNetwork

_SEED_Z = 2.0
_SEEDS_PER_UNIT = 2
# A group with more of its weight in a clearer one is the same group.
_MOST_SHARED = 0.7
# This much of the error budget is shared equally, so that no candidate goes untested.
_EQUAL_FRACTION = 0.1
_BUDGET_POWER = 3
# Of the budget, for each slower time scale. Place fields alone make many slow groups.
_SLOWER_BUDGET = 0.5


class Candidate(NamedTuple):
    """Each unit's weight in a group, and the group's fraction of the error budget.

    A group that was found has the network and the unit around which it grew.
    """

    weights: Floats
    budget: float
    origin: tuple[TaskNetwork, int] | None = None

    @property
    def members(self) -> Ints:
        """The positions of the units that have any weight."""
        return np.flatnonzero(self.weights)

    def stability(self, rng: np.random.Generator) -> Floats:
        """For each member, the fraction of resampled tasks in which it is one."""
        if self.origin is None:
            return np.full(len(self.members), np.nan)
        network, anchor = self.origin
        return network.stability(self.weights, anchor, rng)[self.members]


def find_candidates(networks: Sequence[TaskNetwork]) -> list[Candidate]:
    """The distinct groups of the task's networks, which go from brief co-firing to slow."""
    found: list[Candidate] = []
    for k, network in enumerate(networks):
        others = _Groups(len(network.z), [each.weights for each in found])
        found += [
            each._replace(budget=each.budget * _SLOWER_BUDGET**k)
            for each in _candidates_in(network)
            if others.lack(each.weights)
        ]
    total = sum(each.budget for each in found)
    return [each._replace(budget=each.budget / total) for each in found]


def has_usable_triangle(usable: Bools) -> bool:
    """Whether there are three units of which no two are masked: the least that makes a group."""
    links = usable.astype(np.float32)
    return bool((links @ links)[usable].any())


def mostly_shared(a: Iterable[object], b: Iterable[object]) -> bool:
    """Whether two groups share more than half of the smaller one."""
    first, second = set(a), set(b)
    return 2 * len(first & second) > min(len(first), len(second))


def _candidates_in(network: TaskNetwork) -> list[Candidate]:
    # Strength one standard error down, of the pairs that are clearly linked.
    assured = np.where(network.z > _SEED_Z, network.strength * (1 - 1 / network.z.clip(1)), 0)
    seeds, grown = _seeds(assured), []
    for anchor, weights in zip(seeds[:, 0].tolist(), network.grown(seeds), strict=True):
        z, strength = _evidence(weights, network.usable, network.z, assured)
        if z > 0 and z > _largest_by_chance(len(weights), size := weights.sum()):
            candidate = Candidate(weights, strength * np.sqrt(size), (network, anchor))
            grown.append((z * np.sqrt(size), candidate))

    distinct, kept = [], _Groups(len(assured), [])
    for _, each in sorted(grown, key=lambda pair: -pair[0]):
        if kept.lack(each.weights):
            kept.add(each.weights)
            distinct.append(each)
    powers = np.array([each.budget for each in distinct]) ** _BUDGET_POWER + 1e-300
    budgets = (1 - _EQUAL_FRACTION) * powers / powers.sum() + _EQUAL_FRACTION / max(len(powers), 1)
    return [each._replace(budget=float(b)) for each, b in zip(distinct, budgets, strict=True)]


def _seeds(assured: Floats) -> Ints:
    """Each unit with each of its strongest partners, and the unit that is best linked to both."""
    units = np.arange(len(assured)).repeat(_SEEDS_PER_UNIT)
    partners = np.argsort(-assured, axis=1)[:, :_SEEDS_PER_UNIT].ravel()
    with_both = np.minimum(assured[units], assured[partners])
    is_linked = (assured[units, partners] > 0) & (with_both.max(axis=1) > 0)
    return np.column_stack([units, partners, with_both.argmax(axis=1)]).compress(is_linked, axis=0)


def _largest_by_chance(n_units: int, size: float) -> float:
    """The largest z to expect among all groups of a size."""
    log_n_groups = -np.log(n_units + 1) - betaln(size + 1, n_units - size + 1)
    return float(np.sqrt(2 * max(log_n_groups, 0)))


class _Groups:
    """Some groups' weights, and for each unit the groups that it is in."""

    def __init__(self, n_units: int, groups: Sequence[Floats]) -> None:
        self._sizes: list[float] = []
        self._of_unit: list[list[tuple[int, float]]] = [[] for _ in range(n_units)]
        for weights in groups:
            self.add(weights)

    def add(self, weights: Floats) -> None:
        for unit in np.flatnonzero(weights).tolist():
            self._of_unit[unit].append((len(self._sizes), float(weights[unit])))
        self._sizes.append(float(weights.sum()))

    def lack(self, weights: Floats) -> bool:
        """Whether none of them is the same group as this one."""
        shared, members = defaultdict[int, float](float), np.flatnonzero(weights)
        for unit, own in zip(members.tolist(), weights[members].tolist(), strict=True):
            for group, weight in self._of_unit[unit]:
                shared[group] += min(own, weight)
        size = float(weights.sum())
        return all(part <= _MOST_SHARED * min(size, self._sizes[k]) for k, part in shared.items())


@brief_kernel
def _evidence(weights: Floats, usable: Bools, z: Floats, assured: Floats) -> tuple[float, float]:
    """A group's z and its pairs' mean strength; zeros if it has no usable triangle."""
    total, squares, summed_z, summed, has_triangle = 0.0, 0.0, 0.0, 0.0, False
    members = np.flatnonzero(weights)
    for a in members:
        for b in members:
            if usable[a, b]:
                weight = weights[a] * weights[b]
                total, squares = total + weight, squares + weight**2
                summed_z, summed = summed_z + weight * z[a, b], summed + weight * assured[a, b]
                for c in members[: 0 if has_triangle else len(members)]:
                    has_triangle |= usable[a, c] and usable[b, c]
    return (summed_z / np.sqrt(2 * squares), summed / total) if has_triangle else (0.0, 0.0)
