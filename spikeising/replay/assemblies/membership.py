"""How strongly each unit belongs to a group: weights that change smoothly with the couplings."""

from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints, unwritable
from spikeising._compute import kernel, kernel_part
from spikeising.replay.assemblies.parameters import AssemblyParameters, Ramp

_MOST_ROUNDS = 40
_NEGLIGIBLE = 1e-3
# Short first steps let the closest partners join before the doubtful ones.
_FIRST_ROUNDS, _FIRST_STEP, _LATER_STEP = 4, 0.25, 0.5


class MembershipRule(NamedTuple):
    """The `AssemblyParameters` that decide membership, in a form that compiled code takes."""

    link_z: Ramp
    linked_fraction: Ramp
    group_z: Ramp
    usable_pairs: Ramp
    membership: Ramp
    min_weight: float

    @classmethod
    def of(cls, parameters: AssemblyParameters) -> "MembershipRule":
        """Return the rule that some parameters hold."""
        return cls(*(getattr(parameters, name) for name in cls._fields))


@kernel_part
def _ramp(value: float, limits: Ramp) -> float:
    """Return 0 below the first limit, 1 above the second, and a straight line between them."""
    return min(max((value - limits[0]) / (limits[1] - limits[0]), 0.0), 1.0)


def converge(
    weights: Floats, anchors: Ints, z: Floats, usable: Bools, rule: MembershipRule
) -> None:
    """Replace each row of weights by its fixed point, in one network for all or in one for each.

    A member is linked to most of the group, and clearly to the group as a whole. It is also linked
    to the `anchor`, or masked with it. Without that, a group would slide into any stronger one that
    overlaps it. In each round, a unit's weight moves towards the product of one ramp for each of
    these conditions.
    """
    _converge(weights, anchors, z, unwritable(usable), rule)


@kernel
def _converge(
    all_weights: Floats, anchors: Ints, networks: Floats, usable: Bools, rule: MembershipRule
) -> None:
    near = np.empty(len(usable), np.int64)
    for k in range(len(anchors)):
        z, anchor, start, n = networks[k % len(networks)], anchors[k], all_weights[k], 0
        for unit in range(len(z)):
            if z[anchor, unit] > rule.link_z[0] or not usable[anchor, unit]:
                near[n], n = unit, n + 1
        # Each member's usable pairs, links and z with the near units, gathered when it joins.
        rows, row_of, n_rows = np.empty((n, 3 * n)), np.empty(n, np.int64), 0
        weights, sums, squares = np.empty(n), np.empty(3 * n), np.empty(n)
        for u in range(n):
            weights[u], row_of[u] = start[near[u]], -1
        for n_rounds in range(_MOST_ROUNDS):
            for u in range(n):
                sums[u] = sums[n + u] = sums[2 * n + u] = squares[u] = 0
            for u in range(n):
                if weights[u] > _NEGLIGIBLE:
                    if row_of[u] < 0:
                        _gather(near[:n], usable[near[u]], z[near[u]], rule.link_z, rows[n_rows])
                        row_of[u], n_rows = n_rows, n_rows + 1
                    row, weight = np.uint64(row_of[u]), weights[u]
                    for v in range(3 * n):
                        sums[v] += weight * rows[row, v]
                    for v in range(n):
                        squares[v] += weight * weight * rows[row, v]
            step, largest_change = _FIRST_STEP if n_rounds < _FIRST_ROUNDS else _LATER_STEP, 0.0
            for u in range(n):
                target = _membership(sums[u], squares[u], sums[n + u], sums[2 * n + u], rule)
                if target > 0 and usable[anchor, near[u]]:
                    target *= _ramp(z[anchor, near[u]], rule.link_z)
                largest_change = max(largest_change, abs(target - weights[u]))
                weights[u] += step * (target - weights[u])
            if largest_change < _NEGLIGIBLE / 10:
                break
        for unit in range(len(z)):
            start[unit] = 0
        for u in range(n):
            weight = _ramp(weights[u], rule.membership)
            start[near[u]] = weight if weight >= rule.min_weight else 0.0


@kernel_part
def _membership(
    n_pairs: float, squares: float, links: float, summed_z: float, rule: MembershipRule
) -> float:
    """Return how well a unit is linked to the group, given its sums over the members."""
    # Most units fail this, and need no more arithmetic.
    least_z = rule.group_z[0]
    if links <= rule.linked_fraction[0] * n_pairs or summed_z * summed_z <= least_z**2 * squares:
        return 0.0
    target = _ramp(n_pairs, rule.usable_pairs) * _ramp(links / n_pairs, rule.linked_fraction)
    return target * _ramp(summed_z / np.sqrt(squares), rule.group_z)


@kernel_part
def _gather(near: Ints, usable: Bools, z: Floats, link_z: Ramp, row: Floats) -> None:
    """Fill a row with one member's usable pairs, then its links, and then its z-scores."""
    for u, unit in enumerate(near):
        counts = 1.0 if usable[unit] else 0.0
        row[u], row[len(near) + u] = counts, counts * _ramp(z[unit], link_z)
        row[2 * len(near) + u] = counts * z[unit]
