"""How strongly each unit belongs to a group: weights that change smoothly with the couplings."""

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import kernel

# Each rule lets a unit in gradually, between these two values.
_LINK_Z = (1.0, 3.0)
_LINKED_FRACTION = (0.4, 0.8)
_GROUP_Z = (2.0, 4.0)
_RELATIVE_STRENGTH = (0.05, 0.2)
_USABLE_PAIRS = (0.5, 1.5)
_MEMBERSHIP = (0.3, 0.99)
# A unit with less adds next to nothing, and should not be named.
_LEAST_WEIGHT = 0.1
_MOST_ROUNDS = 40
_NEGLIGIBLE = 1e-3


@kernel
def _ramp(value: float, limits: tuple[float, float]) -> float:
    return min(max((value - limits[0]) / (limits[1] - limits[0]), 0.0), 1.0)


@kernel
def settle(weights: Floats, anchors: Ints, strength: Floats, z: Floats, usable: Bools) -> None:
    """Let each row of weights settle, in one network for all or in one for each."""
    for k, anchor in enumerate(anchors):
        own = k % len(z)
        settled = _settled_weights(weights[k], anchor, strength[own], z[own], usable)
        for unit, weight in enumerate(settled):
            weights[k, unit] = weight


@kernel
def _settled_weights(
    start: Floats, anchor: int, strength: Floats, z: Floats, usable: Bools
) -> Floats:
    """Each unit's weight, from 0 to 1, once the group has stopped changing.

    A member is linked to most of the group, clearly to the group as a whole, and not far more
    weakly than the others. It is also linked to the `anchor`, or masked with it. Without that, a
    group would slide into any stronger one that overlaps it.
    """
    near: Ints = np.flatnonzero((z[anchor] > _LINK_Z[0]) | ~usable[anchor])
    weights, n = start[near], len(near)
    # Each member's usable pairs, links, z and strength with those units, gathered when it joins.
    rows, row_of, n_rows = np.empty((n, 4, n)), np.full(n, -1), 0
    sums = np.empty((5, n))
    n_pairs, squares, links, summed_z, summed = sums[0], sums[1], sums[2], sums[3], sums[4]
    for n_rounds in range(_MOST_ROUNDS):
        sums[:] = 0
        for k, member in enumerate(near):
            if weights[k] > _NEGLIGIBLE:
                if row_of[k] < 0:
                    _gather(near, usable[member], z[member], strength[member], rows[n_rows])
                    row_of[k], n_rows = n_rows, n_rows + 1
                _add_member(rows[row_of[k]], weights[k], sums)
        total, n_within = 0.0, 0.0
        for u in range(n):
            total, n_within = total + weights[u] * summed[u], n_within + weights[u] * n_pairs[u]
        within = max(total / max(n_within, 1e-12), 1e-12)
        # Short first steps let the closest partners join before the doubtful ones.
        step, largest_change = 0.25 if n_rounds < 4 else 0.5, 0.0
        for u, unit in enumerate(near):
            target = 0.0
            # Most units fail this, and need no more arithmetic.
            if links[u] > _LINKED_FRACTION[0] * n_pairs[u] and summed_z[u] ** 2 > (
                _GROUP_Z[0] ** 2 * squares[u]
            ):
                target = _ramp(n_pairs[u], _USABLE_PAIRS)
                target *= _ramp(links[u] / n_pairs[u], _LINKED_FRACTION)
                target *= _ramp(summed_z[u] / np.sqrt(squares[u]), _GROUP_Z)
                target *= _ramp(summed[u] / n_pairs[u] / within, _RELATIVE_STRENGTH)
                target *= _ramp(z[anchor, unit], _LINK_Z) if usable[anchor, unit] else 1.0
            largest_change = max(largest_change, abs(target - weights[u]))
            weights[u] += step * (target - weights[u])
        if largest_change < _NEGLIGIBLE / 10:
            break
    settled = np.zeros(len(z))
    for u, unit in enumerate(near):
        weight = _ramp(weights[u], _MEMBERSHIP)
        settled[unit] = weight if weight >= _LEAST_WEIGHT else 0.0
    return settled


@kernel
def _gather(near: Ints, usable: Bools, z: Floats, strength: Floats, rows: Floats) -> None:
    for u, unit in enumerate(near):
        counts = 1.0 if usable[unit] else 0.0
        rows[0, u], rows[1, u] = counts, counts * _ramp(z[unit], _LINK_Z)
        rows[2, u], rows[3, u] = counts * z[unit], counts * strength[unit]


@kernel
def _add_member(rows: Floats, weight: float, sums: Floats) -> None:
    for u in range(sums.shape[1]):
        sums[0, u] += weight * rows[0, u]
    for k in range(4):
        factor = weight if k else weight**2
        for u in range(sums.shape[1]):
            sums[k + 1, u] += factor * rows[k, u]
