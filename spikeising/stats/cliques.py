"""What every search for groups of mutually coupled units needs."""

import numpy as np
from scipy.special import betaln

from spikeising._arrays import Bools, Floats, Ints


def has_triangle(links: Bools) -> bool:
    """Whether there are three units that are all linked: the least that makes a group."""
    counts = links.astype(np.float32)
    return bool((counts @ counts)[links].any())


def strongest_triangles(strength: Floats, per_unit: int) -> Ints:
    """Return rows of a unit, one of its strongest partners, and the unit best linked to both.

    All three pairs of a row have a `strength` above zero.
    """
    partners = np.argsort(-strength, axis=1)[:, :per_unit]
    units, partners = np.arange(len(strength)).repeat(partners.shape[1]), partners.ravel()
    with_both = np.minimum(strength[units], strength[partners])
    is_linked = (strength[units, partners] > 0) & (with_both.max(axis=1) > 0)
    return np.column_stack([units, partners, with_both.argmax(axis=1)]).compress(is_linked, axis=0)


def largest_z_by_chance(n_units: int, size: float) -> float:
    """Return √(2 ln M), the largest z to expect among the M = C(n_units, size) groups of a size."""
    log_n_groups = -np.log(n_units + 1) - betaln(size + 1, n_units - size + 1)
    return float(np.sqrt(2 * max(log_n_groups, 0)))
