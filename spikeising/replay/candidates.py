"""Groups of units that are strongly coupled during the task."""

import numpy as np

from spikeising._arrays import Bools, Floats, Ints, upper_pairs

MIN_SIZE = 3
MAX_SIZE = 12
MAX_CANDIDATES = 10
_LINK_Z = 3.0
_LINKED_SHARE = 0.6
_STRENGTH_SHARE = 0.4


def find_candidates(J: Floats, error: Floats) -> list[Ints]:
    """Near-cliques of reliably strong couplings, as unit positions, the clearest group first."""
    strength = J - np.median(upper_pairs(J))
    z = strength / np.where(error > 0, error, np.inf)
    links = z > _LINK_Z
    covered = np.zeros_like(links)
    groups = []
    seeds = np.argwhere(np.triu(links))
    for i, j in seeds[np.argsort(-z[seeds[:, 0], seeds[:, 1]], kind="stable")]:
        if covered[i, j]:
            continue
        members = _prune(_grow([i, j], links, strength), strength)
        block = np.ix_(members, members)
        is_new = upper_pairs(covered[block]).mean() < 0.5
        if len(members) >= MIN_SIZE and is_new:
            groups.append(members)
            covered[block] = True
    groups.sort(key=lambda members: -z[np.ix_(members, members)].sum() / (len(members) - 1))
    return groups[:MAX_CANDIDATES]


def _grow(members: list[int], links: Bools, strength: Floats) -> Ints:
    """Add the most strongly coupled newcomer for as long as one qualifies."""
    while len(members) < MAX_SIZE:
        to_group = strength[members].mean(axis=0)
        within = upper_pairs(strength[np.ix_(members, members)]).mean()
        qualifies = links[members].mean(axis=0) >= _LINKED_SHARE
        qualifies &= to_group >= _STRENGTH_SHARE * within
        qualifies[members] = False
        if not qualifies.any():
            break
        members.append(int(np.argmax(np.where(qualifies, to_group, -np.inf))))
    return np.sort(members)


def _prune(members: Ints, strength: Floats) -> Ints:
    """Drop early joiners that are too weakly coupled to the group as it turned out."""
    while len(members) > MIN_SIZE:
        to_group = strength[np.ix_(members, members)]
        np.fill_diagonal(to_group, 0)
        weakest = np.argmin(to_group.sum(axis=0))
        others = np.delete(members, weakest)
        within = upper_pairs(strength[np.ix_(others, others)]).mean()
        if strength[members[weakest], others].mean() >= _STRENGTH_SHARE * within:
            break
        members = others
    return members
