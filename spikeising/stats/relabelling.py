"""Whether two patterns over the pairs of some units are more alike than with other labels."""

import numpy as np

from spikeising._arrays import Floats, Ints

_FEWEST_ORDERS, _MOST_ORDERS = 199, 1999
_MOST_PRODUCTS = 2e8
# Even one group of five units has enough orders for a p-value under 0.01.
_GROUP_SIZE = 5


def matched_groups(rates: Floats, areas: Ints, size: int = _GROUP_SIZE) -> Ints:
    """Return a number for each unit, which it shares with a few of its area and of similar rate."""
    groups = np.zeros(len(rates), int)
    for area in np.unique(areas):
        own = np.flatnonzero(areas == area)
        ranks, n_groups = np.argsort(np.argsort(rates[own])), max(len(own) // size, 1)
        groups[own] = groups.max() + 1 + ranks * n_groups // len(own)
    return groups


def order_within(groups: Ints, rng: np.random.Generator) -> Ints:
    """Return a random order of the units, in which only the units of one group change places."""
    order = np.empty(len(groups), int)
    order[np.argsort(groups, kind="stable")] = np.lexsort([rng.random(len(groups)), groups])
    return order


def relabelling_p_value(first: Floats, second: Floats, groups: Ints) -> float:
    """Return the one-sided p-value of a Mantel test of two symmetric matrices a and b.

    The statistic is the cosine Σ a b / √(Σ a² · Σ b²), over the pairs that count in both matrices.
    A pair that does not count is 0. Units of one of the `groups` exchange their labels in b, in
    orders that are the same in every call.
    """
    n, rng = len(first), np.random.default_rng(0)
    a, b = first.astype(np.float32).ravel(), second.astype(np.float32)
    squares, counts = a**2, (a != 0).astype(np.float32)

    def statistic(order: Ints) -> float:
        relabelled = b.take(order, axis=0).take(order, axis=1).ravel()
        norms = float(squares @ (relabelled != 0)) * float(counts @ relabelled**2)
        return float(a @ relabelled / max(np.sqrt(norms), 1e-30))

    n_orders = int(np.clip(_MOST_PRODUCTS / n**2, _FEWEST_ORDERS, _MOST_ORDERS))
    observed, n_as_large = statistic(np.arange(n)), 0
    for _ in range(n_orders):
        n_as_large += statistic(order_within(groups, rng)) >= observed
    return (1 + n_as_large) / (1 + n_orders)
