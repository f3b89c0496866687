"""Groups of units that are strongly coupled during the task, and their error budgets."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints, unwritable
from spikeising._compute import brief_kernel, map_threads, serial_blas
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.task_network import TaskNetwork
from spikeising.stats.cliques import largest_z_by_chance, strongest_triangles


class Candidate(NamedTuple):
    """Each unit's weight in a group, and the group's error budget relative to the other groups'.

    A group that was grown has the network and the unit around which it grew.
    """

    weights: Floats
    budget: float
    origin: tuple[TaskNetwork, int] | None = None

    @property
    def members(self) -> Ints:
        """The positions of the units that have any weight."""
        return np.flatnonzero(self.weights)


def stabilities(groups: Sequence[Candidate], rng: np.random.Generator) -> list[Floats]:
    """Return for each member of each group the fraction of resampled tasks in which it is one."""
    resamples = {k: each.origin[0].resamples(rng) for k, each in enumerate(groups) if each.origin}

    def of_group(k: int) -> Floats:
        group = groups[k]
        if group.origin is None:
            return np.full(len(group.members), np.nan)
        network, anchor = group.origin
        return network.stability(group.weights, anchor, resamples[k])[group.members]

    with serial_blas():
        return map_threads(of_group, range(len(groups)))


def grown_groups(
    networks: Sequence[TaskNetwork], parameters: AssemblyParameters
) -> list[Candidate]:
    """Return the groups of the task's networks, which go from brief co-firing to slow.

    A slow group is kept beside a brief one that it contains, since cells that fire in turn in the
    task may fire together at rest. Only a group that is much the same in both is dropped.
    """
    found: list[Candidate] = []
    for k, network in enumerate(networks):
        earlier = _Groups(len(network.z), [each.weights for each in found], parameters.max_overlap)
        own = _with_budgets(_distinct_groups(network, parameters), network, k, parameters)
        found += [each for each in own if earlier.is_new(each.weights, compared_with=max)]
    return found


def with_budgets(
    groups: Sequence[Floats], networks: Sequence[TaskNetwork], parameters: AssemblyParameters
) -> list[Candidate]:
    """Return the candidates of some weighted groups that another finder has chosen.

    Each group gets its budget from the first network in which it is clear, or else from the last.
    """
    found, left = [], [Candidate(weights, 0.0) for weights in groups]
    for k, network in enumerate(networks):
        is_last = k == len(networks) - 1
        is_own = [is_last or _clear_z(each.weights, network) > 0 for each in left]
        found += _with_budgets([*compress(left, is_own)], network, k, parameters)
        left = [each for each, own in zip(left, is_own, strict=True) if not own]
    return found


def _distinct_groups(network: TaskNetwork, parameters: AssemblyParameters) -> list[Candidate]:
    """Return the distinct groups of one network that are clearer than the best group by chance."""
    seeds, grown = strongest_triangles(network.strength, parameters.seeds_per_unit), []
    for anchor, weights in zip(seeds[:, 0].tolist(), network.grown(seeds), strict=True):
        if z := _clear_z(weights, network):
            grown.append((z * np.sqrt(weights.sum()), Candidate(weights, 0.0, (network, anchor))))
    distinct, kept = [], _Groups(len(network.z), [], parameters.max_overlap)
    for _, each in sorted(grown, key=lambda pair: -pair[0]):
        if kept.is_new(each.weights, compared_with=min):
            kept.add(each.weights)
            distinct.append(each._replace(weights=each.weights.copy()))  # frees the other rows
    return distinct


def _clear_z(weights: Floats, network: TaskNetwork) -> float:
    """Return a group's z-score if it exceeds that of the best group by chance, and otherwise 0."""
    z, _ = _evidence(weights, network)
    return z if z > 0 and z > largest_z_by_chance(len(weights), weights.sum()) else 0.0


def _with_budgets(
    groups: Sequence[Candidate], network: TaskNetwork, slowness: int, parameters: AssemblyParameters
) -> list[Candidate]:
    """Divide one network's part of the error budget among some groups, by their strength in it."""
    strengths = [
        _evidence(each.weights, network)[1] * np.sqrt(each.weights.sum()) for each in groups
    ]
    powers = np.array(strengths) ** parameters.budget_power + 1e-300
    equal = parameters.equal_budget
    budgets = (1 - equal) * powers / powers.sum() + equal / max(len(powers), 1)
    budgets *= parameters.slow_budget**slowness
    return [each._replace(budget=float(b)) for each, b in zip(groups, budgets, strict=True)]


class _Groups:
    """Some groups' weights, and for each unit the groups that it is in."""

    def __init__(self, n_units: int, groups: Sequence[Floats], max_overlap: float) -> None:
        self._max_overlap = max_overlap
        self._sizes: list[float] = []
        self._of_unit: list[list[tuple[int, float]]] = [[] for _ in range(n_units)]
        for weights in groups:
            self.add(weights)

    def add(self, weights: Floats) -> None:
        for unit in np.flatnonzero(weights).tolist():
            self._of_unit[unit].append((len(self._sizes), float(weights[unit])))
        self._sizes.append(float(weights.sum()))

    def is_new(self, weights: Floats, compared_with: Callable[[float, float], float]) -> bool:
        """Whether this group differs from every group that has been added.

        What two groups share is `compared_with` the ``min`` or the ``max`` of their sizes.
        """
        shared, members = defaultdict[int, float](float), np.flatnonzero(weights)
        for unit, own in zip(members.tolist(), weights[members].tolist(), strict=True):
            for group, weight in self._of_unit[unit]:
                shared[group] += min(own, weight)
        size = float(weights.sum())
        return all(
            part <= self._max_overlap * compared_with(size, self._sizes[k])
            for k, part in shared.items()
        )


def _evidence(weights: Floats, network: TaskNetwork) -> tuple[float, float]:
    """Return a group's z-score and its pairs' mean strength; zeros without a usable triangle.

    With the weights w, the z-score is Σ w_i w_j z_ij / √Σ (w_i w_j)², summed over the usable pairs.
    """
    matrices = unwritable(network.usable), network.z, network.strength
    return _weighted_means(np.flatnonzero(weights), weights, *matrices)


@brief_kernel
def _weighted_means(
    members: Ints, weights: Floats, usable: Bools, z: Floats, strength: Floats
) -> tuple[float, float]:
    total, squares, summed_z, summed, has_triangle = 0.0, 0.0, 0.0, 0.0, False
    for a in members:
        for b in members:
            if usable[a, b]:
                weight = weights[a] * weights[b]
                total, squares = total + weight, squares + weight**2
                summed_z, summed = summed_z + weight * z[a, b], summed + weight * strength[a, b]
                if not has_triangle:
                    for c in members:
                        if usable[a, c] and usable[b, c]:
                            has_triangle = True
    return (summed_z / np.sqrt(2 * squares), summed / total) if has_triangle else (0.0, 0.0)
