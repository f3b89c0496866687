"""Groups of units that are strongly coupled during the task.

Only its couplings are used, so neither groups nor budgets can favour a result in the rests.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import brief_kernel
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.task_network import TaskNetwork
from spikeising.stats.cliques import largest_z_by_chance, strongest_triangles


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
        """Return for each member the fraction of resampled tasks in which it is one."""
        if self.origin is None:
            return np.full(len(self.members), np.nan)
        network, anchor = self.origin
        return network.stability(self.weights, anchor, rng)[self.members]


def find_candidates(
    networks: Sequence[TaskNetwork], parameters: AssemblyParameters
) -> list[Candidate]:
    """Return the distinct groups of the task's networks, which go from brief co-firing to slow."""
    found: list[Candidate] = []
    for k, network in enumerate(networks):
        earlier = _Groups(len(network.z), [each.weights for each in found], parameters.max_overlap)
        found += [
            each._replace(budget=each.budget * parameters.slow_budget**k)
            for each in _candidates_in(network, parameters)
            if earlier.is_new(each.weights)
        ]
    total = sum(each.budget for each in found)
    return [each._replace(budget=each.budget / total) for each in found]


def _candidates_in(network: TaskNetwork, parameters: AssemblyParameters) -> list[Candidate]:
    """Return the distinct groups of one network that are clearer than the best group by chance."""
    # Of each clearly linked pair, the strength minus one standard error.
    is_linked = network.z > parameters.seed_z
    lower_bound = np.where(is_linked, network.strength * (1 - 1 / network.z.clip(1)), 0)
    seeds, grown = strongest_triangles(lower_bound, parameters.seeds_per_unit), []
    for anchor, weights in zip(seeds[:, 0].tolist(), network.grown(seeds), strict=True):
        z, strength = _evidence(weights, network.usable, network.z, lower_bound)
        if z > 0 and z > largest_z_by_chance(len(weights), size := weights.sum()):
            candidate = Candidate(weights, strength * np.sqrt(size), (network, anchor))
            grown.append((z * np.sqrt(size), candidate))

    distinct, kept = [], _Groups(len(lower_bound), [], parameters.max_overlap)
    for _, each in sorted(grown, key=lambda pair: -pair[0]):
        if kept.is_new(each.weights):
            kept.add(each.weights)
            distinct.append(each)
    powers = np.array([each.budget for each in distinct]) ** parameters.budget_power + 1e-300
    equal = parameters.equal_budget
    budgets = (1 - equal) * powers / powers.sum() + equal / max(len(powers), 1)
    return [each._replace(budget=float(b)) for each, b in zip(distinct, budgets, strict=True)]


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

    def is_new(self, weights: Floats) -> bool:
        """Whether this group differs from every group that has been added."""
        shared, members = defaultdict[int, float](float), np.flatnonzero(weights)
        for unit, own in zip(members.tolist(), weights[members].tolist(), strict=True):
            for group, weight in self._of_unit[unit]:
                shared[group] += min(own, weight)
        size = float(weights.sum())
        return all(
            part <= self._max_overlap * min(size, self._sizes[k]) for k, part in shared.items()
        )


@brief_kernel
def _evidence(weights: Floats, usable: Bools, z: Floats, strength: Floats) -> tuple[float, float]:
    """Return a group's z-score and its pairs' mean strength; zeros without a usable triangle.

    With the weights w, the z-score is Σ w_i w_j z_ij / √Σ (w_i w_j)², summed over the usable pairs.
    """
    total, squares, summed_z, summed, has_triangle = 0.0, 0.0, 0.0, 0.0, False
    members = np.flatnonzero(weights)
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
