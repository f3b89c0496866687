"""The groups of units that sustain themselves in a driven model."""

from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import checkpoint
from spikeising.diagnostics.drive.links import Links, cofiring_beyond_drift
from spikeising.models.descent import descend_from_all_active
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import near_duplicates
from spikeising.stats.cliques import has_triangle, largest_z_by_chance, strongest_triangles

_LINK_Z = 2.0
_LINKED_FRACTION = 0.6
_MEMBER_Z = 3.0
_COFIRING_LEVEL = 0.001
_SEEDS_PER_UNIT = 2
# In log odds, as are all drives. A group is judged just after it has switched on.
_BEYOND_THE_SWITCH = 0.5
_LEAST_INPUT = 0.5
_N_RESAMPLES = 50
_NEAREST_OUTSIDERS = 20


class DrivenModel(NamedTuple):
    """A model's fields and its couplings, which are zero for masked pairs; and its links."""

    h: Floats
    J: Floats
    links: Links

    def switching_drive(self, members: Ints) -> float:
        """Return the drive at which the state with just these units active is as likely as silence.

        For K members, that is H = −(Σ h_i + Σ_{i<j} J_ij) / K.
        """
        return -float(self.h[members].mean()) - self.mean_input(members) / 2

    def mean_input(self, members: Ints) -> float:
        """Return what the other members add to a member's log odds, averaged over the members."""
        return float(self.J[members[:, None], members].sum()) / len(members)

    def evidence(self, members: Ints) -> float:
        """Return the z-score of a group: Σ z_ij / √n over its n usable pairs."""
        among = members[:, None], members
        return float(self.links.z[among].sum() / np.sqrt(2 * self.links.usable[among].sum()))

    def grown(self, seed: Ints) -> Ints | None:
        """Return the group that some units settle into, or None if they fall apart.

        Each round switches on the units that are linked to most of the group, and holds all others
        silent, so that a large group cannot hide a small one. At a drive just above the one at
        which these units switch on, the state descends to a local minimum of the energy. The units
        that are still active are the new group.
        """
        members, seen = seed, set()
        while (key := members.tobytes()) not in seen:
            seen.add(key)
            z, n_pairs = self.links.z[members], self.links.usable[members].sum(axis=0)
            n_links = (z > _LINK_Z).sum(axis=0)
            [free] = np.nonzero(
                (n_links >= np.maximum(2, _LINKED_FRACTION * n_pairs))
                & (z.sum(axis=0) > _MEMBER_Z * np.sqrt(n_pairs))
            )
            if len(free) < 3:
                return None
            drive = self.switching_drive(free) + _BEYOND_THE_SWITCH
            couplings = self.J[free[:, None], free]
            members = free[descend_from_all_active(self.h[free] + drive, couplings)]
        return members

    def is_group(self, members: Ints, n_units: int) -> bool:
        """Whether units excite each other strongly, and more clearly than any would by chance."""
        return (
            has_triangle(self.links.usable[members[:, None], members])
            and self.mean_input(members) >= _LEAST_INPUT
            and self.evidence(members) > largest_z_by_chance(n_units, len(members))
        )

    def recurrence(self, members: Ints, rng: np.random.Generator) -> float:
        """Return the fraction of resampled data in which a group is found again; NaN without data.

        It is found again if its clearest triangles grow into a group that has most of its members.
        """
        if self.links.influence is None:
            return np.nan
        closest = np.argsort(-self.links.z[members].sum(axis=0))
        units = np.union1d(members, closest[: len(members) + _NEAREST_OUTSIDERS])
        own, h, J = units.searchsorted(members), self.h[units], self.J[units[:, None], units]
        n_found = 0
        for links in self.links.resampled(units, _N_RESAMPLES, rng):
            model, z = DrivenModel(h, J, links), links.z[own[:, None], own]
            seeds = own[strongest_triangles(z * (z > _LINK_Z), 1)]
            n_found += any(
                found is not None
                and 2 * len(np.intersect1d(found, own, assume_unique=True)) > len(own)
                and model.is_group(found, len(self.h))
                for found in map(model.grown, seeds)
            )
        return n_found / _N_RESAMPLES


def self_sustaining_groups(model: DrivenModel) -> list[Ints]:
    """Return the positions of each group's members, in the order in which the groups switch on.

    Of two groups that share most of the smaller one, the group with the clearer links is kept.
    """
    z, found = model.links.z, {}
    # A seed pair is ranked by its coupling minus one standard error.
    strength = np.where(z > _LINK_Z, model.J * (1 - 1 / z.clip(1)), 0)
    for seed in np.unique(np.sort(strongest_triangles(strength, _SEEDS_PER_UNIT)), axis=0):
        checkpoint()
        if (members := model.grown(seed)) is not None and model.is_group(members, len(z)):
            found[members.tobytes()] = members
    ranked = sorted(found.values(), key=model.evidence, reverse=True)
    is_duplicate = near_duplicates(members.tolist() for members in ranked)
    distinct = [
        members for members, repeats in zip(ranked, is_duplicate, strict=True) if not repeats
    ]
    return sorted(distinct, key=model.switching_drive)


def beyond_drift(groups: list[Ints], states: States, usable: Bools) -> list[Ints]:
    """Return the groups whose members coincide more than slow changes of their rates explain."""
    judged = zip(groups, cofiring_beyond_drift(states, groups, usable), strict=True)
    return [members for members, cofiring in judged if cofiring.p_value <= _COFIRING_LEVEL]
