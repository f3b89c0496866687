"""How strongly each unit belongs to a group: weights that change smoothly with the couplings."""

from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import kernel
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


@kernel
def _ramp(value: float, limits: Ramp) -> float:
    """Return 0 below the first limit, 1 above the second, and a straight line between them."""
    return min(max((value - limits[0]) / (limits[1] - limits[0]), 0.0), 1.0)


@kernel
def converge(
    weights: Floats, anchors: Ints, z: Floats, usable: Bools, rule: MembershipRule
) -> None:
    """Replace each row of weights by its fixed point, in one network for all or in one for each."""
    for k, anchor in enumerate(anchors):
        own = k % len(z)
        converged = _converged_weights(weights[k], anchor, z[own], usable, rule)
        for unit, weight in enumerate(converged):
            weights[k, unit] = weight


@kernel
def _converged_weights(
    start: Floats, anchor: int, z: Floats, usable: Bools, rule: MembershipRule
) -> Floats:
    """Return each unit's weight, from 0 to 1, once the group has stopped changing.

    A member is linked to most of the group, and clearly to the group as a whole. It is also linked
    to the `anchor`, or masked with it. Without that, a group would slide into any stronger one that
    overlaps it. In each round, a unit's weight moves towards the product of one ramp for each of
    these conditions.
    """
    near: Ints = np.flatnonzero((z[anchor] > rule.link_z[0]) | ~usable[anchor])
    weights, n = start[near], len(near)
    # Each member's usable pairs, links and z with those units, gathered when it joins.
    rows, row_of, n_rows = np.empty((n, 3, n)), np.full(n, -1), 0
    sums = np.empty((4, n))
    n_pairs, squares, links, summed_z = sums[0], sums[1], sums[2], sums[3]
    for n_rounds in range(_MOST_ROUNDS):
        sums[:] = 0
        for k, member in enumerate(near):
            if weights[k] > _NEGLIGIBLE:
                if row_of[k] < 0:
                    _gather(near, usable[member], z[member], rule.link_z, rows[n_rows])
                    row_of[k], n_rows = n_rows, n_rows + 1
                _add_member(rows[row_of[k]], weights[k], sums)
        step, largest_change = _FIRST_STEP if n_rounds < _FIRST_ROUNDS else _LATER_STEP, 0.0
        for u, unit in enumerate(near):
            target = 0.0
            # Most units fail this, and need no more arithmetic.
            if links[u] > rule.linked_fraction[0] * n_pairs[u] and summed_z[u] ** 2 > (
                rule.group_z[0] ** 2 * squares[u]
            ):
                target = _ramp(n_pairs[u], rule.usable_pairs)
                target *= _ramp(links[u] / n_pairs[u], rule.linked_fraction)
                target *= _ramp(summed_z[u] / np.sqrt(squares[u]), rule.group_z)
                target *= _ramp(z[anchor, unit], rule.link_z) if usable[anchor, unit] else 1.0
            largest_change = max(largest_change, abs(target - weights[u]))
            weights[u] += step * (target - weights[u])
        if largest_change < _NEGLIGIBLE / 10:
            break
    converged = np.zeros(len(z))
    for u, unit in enumerate(near):
        weight = _ramp(weights[u], rule.membership)
        converged[unit] = weight if weight >= rule.min_weight else 0.0
    return converged


@kernel
def _gather(near: Ints, usable: Bools, z: Floats, link_z: Ramp, rows: Floats) -> None:
    """Fill the three rows with one member's usable pairs, links and z-scores."""
    for u, unit in enumerate(near):
        counts = 1.0 if usable[unit] else 0.0
        rows[0, u], rows[1, u] = counts, counts * _ramp(z[unit], link_z)
        rows[2, u] = counts * z[unit]


@kernel
def _add_member(rows: Floats, weight: float, sums: Floats) -> None:
    """Add one member's `rows` to the sums.

    Its usable pairs are also added with the weight squared.
    """
    for u in range(sums.shape[1]):
        sums[0, u] += weight * rows[0, u]
    for k in range(3):
        factor = weight if k else weight**2
        for u in range(sums.shape[1]):
            sums[k + 1, u] += factor * rows[k, u]
