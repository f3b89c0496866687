"""Groups of units that are strongly coupled during the task.

Only its couplings are used, so neither groups nor budgets can favour a result in the rests.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from spikeising._arrays import Bools, Floats, Ints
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
        found += [
            each._replace(budget=each.budget * _SLOWER_BUDGET**k)
            for each in _candidates_in(network)
            if _is_new(each.weights, found)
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
    grown = []
    for seed in _seeds(assured):
        weights = network.settled(np.bincount(seed, None, len(assured)).astype(float), seed[0])
        members, size = np.flatnonzero(weights), weights.sum()
        block = np.ix_(members, members)
        if not has_usable_triangle(network.usable[block]):
            continue
        pairs = np.outer(weights[members], weights[members]) * network.usable[block]
        z = np.sum(pairs * network.z[block]) / np.sqrt(2 * np.sum(pairs**2))
        if z > _largest_by_chance(len(weights), size):
            strength = np.average(assured[block], weights=pairs) * np.sqrt(size)
            grown.append((z * np.sqrt(size), Candidate(weights, strength, (network, seed[0]))))

    distinct: list[Candidate] = []
    for _, each in sorted(grown, key=lambda pair: -pair[0]):
        if _is_new(each.weights, distinct):
            distinct.append(each)
    powers = np.array([each.budget for each in distinct]) ** _BUDGET_POWER + 1e-300
    budgets = (1 - _EQUAL_FRACTION) * powers / powers.sum() + _EQUAL_FRACTION / max(len(powers), 1)
    return [each._replace(budget=float(b)) for each, b in zip(distinct, budgets, strict=True)]


def _seeds(assured: Floats) -> Iterator[tuple[int, int, int]]:
    """Each unit with each of its strongest partners, and the unit that is best linked to both."""
    for unit, links in enumerate(assured):
        for partner in np.argsort(-links)[:_SEEDS_PER_UNIT]:
            with_both = np.minimum(links, assured[partner])
            if links[partner] > 0 and with_both.max() > 0:
                yield unit, int(partner), int(with_both.argmax())


def _largest_by_chance(n_units: int, size: float) -> float:
    """The largest z to expect among all groups of a size."""
    log_n_groups = -np.log(n_units + 1) - betaln(size + 1, n_units - size + 1)
    return float(np.sqrt(2 * max(log_n_groups, 0)))


def _is_new(weights: Floats, others: Sequence[Candidate]) -> bool:
    members = np.flatnonzero(weights)
    return all(
        np.minimum(weights[members], other.weights[members]).sum()
        <= _MOST_SHARED * min(weights.sum(), other.weights.sum())
        for other in others
    )
