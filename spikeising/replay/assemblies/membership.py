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
def settled_weights(
    start: Floats, anchor: int, strength: Floats, z: Floats, usable: Bools
) -> Floats:
    """Each unit's weight, from 0 to 1, once the group has stopped changing.

    A member is linked to most of the group, clearly to the group as a whole, and not far more
    weakly than the others. It is also linked to the `anchor`, or masked with it. Without that, a
    group would slide into any stronger one that overlaps it.
    """
    near: Ints = np.flatnonzero((z[anchor] > _LINK_Z[0]) | ~usable[anchor])
    weights = start[near]
    for n_rounds in range(_MOST_ROUNDS):
        n_pairs, squares, links, summed_z, summed = np.zeros((5, len(near)))
        for k in np.flatnonzero(weights > _NEGLIGIBLE):
            member, weight = near[k], weights[k]
            for u, unit in enumerate(near):
                if usable[member, unit]:
                    n_pairs[u] += weight
                    squares[u] += weight**2
                    links[u] += weight * _ramp(z[member, unit], _LINK_Z)
                    summed_z[u] += weight * z[member, unit]
                    summed[u] += weight * strength[member, unit]
        within = max(np.sum(weights * summed) / max(np.sum(weights * n_pairs), 1e-12), 1e-12)
        # Short first steps let the closest partners join before the doubtful ones.
        step, largest_change = 0.25 if n_rounds < 4 else 0.5, 0.0
        for u, unit in enumerate(near):
            target = _ramp(n_pairs[u], _USABLE_PAIRS)
            if target > 0:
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
