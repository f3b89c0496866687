"""The pairs of units that a spike sorter could have confused."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from spikeising._arrays import Bools, Ints, read_only, upper_pairs
from spikeising._display import Summarised
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.resolution import time_step
from spikeising.spikes.sorting.coincidences import (
    DUPLICATE_FRACTION,
    WINDOW_SECONDS,
    double_counted,
    duplicates_in_bins,
)
from spikeising.spikes.sorting.geometry import neighbours
from spikeising.spikes.units import UnitId, UnitIds, positions

# Kilosort's reach in its search for double-counted spikes, and SpyKING CIRCUS's for a template.
DEFAULT_MASK_DISTANCE = 100.0
# Results are saved with each rule's position here, so a new rule goes last.
RULES = ("", "duplicate", "electrode", "distance", "coincidence")
# On a coarser clock, a spike counted twice looks like an assembly's.
_COARSEST_STEP = 0.005


@dataclass(frozen=True, eq=False)
class PairMask(Summarised):
    """A PairMask marks the pairs of units that a spike sorter could have confused, and why.

    Masked pairs do not count as evidence in the analyses. Print the mask to see how many there are.

    Attributes
    ----------
    unit_ids : tuple
    rule : ndarray of int, shape (N, N)
        The entry is 0 for a pair that is not masked. Otherwise it is the first rule that masks the
        pair: 1 if the units may be one neuron sorted twice, 2 if they are on one electrode, 3 if
        they lie within `distance`, and 4 if they have a sharp peak of coincident spikes.
    distance : float
        Units on one probe that lie within this distance, in µm, are masked.
    n_unlocated : int
        The number of pairs for which the unit properties do not say whether the units are close.
    """

    unit_ids: UnitIds
    rule: Ints
    distance: float
    n_unlocated: int

    @property
    def masked(self) -> Bools:
        """Return True for each masked pair, shape (N, N)."""
        return self.rule > 0

    @cached_property
    def usable(self) -> Bools:
        """Return True for each pair that is not masked, shape (N, N). The diagonal is False."""
        return read_only(~self.masked & ~np.eye(len(self.rule), dtype=bool), bool)

    @property
    def counts(self) -> dict[str, int]:
        """Return the number of pairs that each rule masks."""
        counts = np.bincount(upper_pairs(self.rule), minlength=len(RULES))
        return dict(zip(RULES[1:], counts[1:].tolist(), strict=True))

    @property
    def table(self) -> pd.DataFrame:
        """Return a table with one row per masked pair: ``unit_i``, ``unit_j`` and the ``rule``."""
        ids, (i, j) = pd.Index(self.unit_ids), np.nonzero(np.triu(self.rule))
        rules = np.array(RULES)[self.rule[i, j]]
        return pd.DataFrame({"unit_i": ids[i], "unit_j": ids[j], "rule": rules})

    @property
    def duplicates(self) -> UnitIds:
        """Return the ids of the units that may be one neuron sorted twice."""
        has_twin = (self.rule == RULES.index("duplicate")).any(axis=0)
        return tuple(self.unit_ids[k] for k in np.flatnonzero(has_twin))

    def select(self, units: Iterable[UnitId]) -> "PairMask":
        """Return the mask of only the given unit ids, in the given order."""
        kept = positions(self.unit_ids, units)
        unit_ids = tuple(self.unit_ids[k] for k in kept)
        return replace(self, unit_ids=unit_ids, rule=self.rule[np.ix_(kept, kept)])

    def __str__(self) -> str:
        reasons = {
            "electrode": "on one electrode",
            "distance": f"within {self.distance:g} µm on one probe",
            "coincidence": "with a sharp peak of coincident spikes",
            "duplicate": f"that share over {DUPLICATE_FRACTION:.0%} of their spikes",
        }
        counts, n_pairs = self.counts, len(upper_pairs(self.rule))
        parts = [f"{counts[rule]:,} {words}" for rule, words in reasons.items() if counts[rule]]
        text = f"Masked {sum(counts.values()):,} of {n_pairs:,} pairs"
        return f"{text}: {', '.join(parts)}." if parts else f"{text}."

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        return str(self), self.table

    def __repr__(self) -> str:
        return f"<PairMask: {self}>"


class DoubleCounted(NamedTuple):
    """What `double_counted` finds among some units, and the `step` of their spikes' clock."""

    unit_ids: UnitIds
    step: float
    is_sharp: Bools
    is_duplicate: Bools

    @classmethod
    def of(
        cls, recording: Recording, during: Intervals, step: float | None = None
    ) -> "DoubleCounted":
        """From the spikes during some intervals. By default they also give the step."""
        step = time_step(recording.trains, during) if step is None else step
        trains = [*map(during.select, recording.trains)]
        if is_too_coarse(step):
            is_duplicate = duplicates_in_bins(trains, step)
            return cls(recording.unit_ids, step, np.zeros_like(is_duplicate), is_duplicate)
        return cls(recording.unit_ids, step, *double_counted(trains, max(step, WINDOW_SECONDS)))

    def also_moved(self, sources: Mapping[UnitId, UnitId]) -> "DoubleCounted":
        """For a recording in which some of each unit's spikes are those of its source."""
        order = positions(self.unit_ids, [sources.get(unit, unit) for unit in self.unit_ids])
        is_sharp, is_duplicate = (m | m[np.ix_(order, order)] for m in self[2:])
        return self._replace(is_sharp=is_sharp, is_duplicate=is_duplicate)


def is_too_coarse(step: float) -> bool:
    """Whether spike times on a clock of this step hide the spikes that were counted twice."""
    return step > 1.01 * _COARSEST_STEP


def mask_pairs(
    recording: Recording,
    found: DoubleCounted,
    distance: float = DEFAULT_MASK_DISTANCE,
    only_duplicates: bool = False,
) -> PairMask:
    """Mask pairs by their geometry, and by what was `found` among these units or more."""
    near = neighbours(recording.units, distance)
    n_unlocated = int(np.count_nonzero(~upper_pairs(near.known)))
    kept = positions(found.unit_ids, recording.unit_ids)
    is_sharp, is_duplicate = (m[np.ix_(kept, kept)] for m in (found.is_sharp, found.is_duplicate))
    matches = [is_duplicate]
    if not only_duplicates:
        matches += [near.same_electrode, near.close, is_sharp]
    rule = np.select(matches, list(range(1, len(matches) + 1)))
    np.fill_diagonal(rule, 0)
    return PairMask(recording.unit_ids, read_only(rule, np.int8), float(distance), n_unlocated)


def unlocated_units(recording: Recording) -> UnitIds:
    """Return the units of which it is not known whether they lie close to any of the others."""
    known = neighbours(recording.units, DEFAULT_MASK_DISTANCE).known.copy()
    np.fill_diagonal(known, False)
    return tuple(recording.unit_ids[k] for k in np.flatnonzero(~known.any(axis=0)))
