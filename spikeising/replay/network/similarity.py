"""How much each rest's couplings resemble each task's, at one bin width."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.replay.pairwise.couplings import (
    UnitScale,
    excess_coincidences,
    mean_field_couplings,
)
from spikeising.replay.pairwise.covariances import Covariances
from spikeising.stats.contrast import Contrast, block_variance, change, pooled_variance
from spikeising.stats.couplings import Couplings
from spikeising.stats.shared_terms import SharedTerms

# In standard errors of what noise alone would give.
_RELIABLE_Z = 4.0
_LEAST_REST_Z = 2.0
_MOST_RESCALING = 3.0


class Pattern(NamedTuple):
    """An epoch's couplings; their squares less noise, and the sum of those; and a floor for it."""

    couplings: Floats
    squares: Floats
    square: Contrast
    least_square: float

    @classmethod
    def of(cls, couplings: Couplings, least_z: float) -> "Pattern":
        """With the floor at `least_z` standard errors of what noise alone would give."""
        squares = couplings.value**2 - block_variance(couplings.influence)
        least = max(least_z * couplings.chance_square, 1e-300)
        return cls(couplings.value, squares, couplings.dot(couplings), least)

    @property
    def is_reliable(self) -> bool:
        """Whether the pattern stands out from noise."""
        return self.square.value > self.least_square

    @property
    def length(self) -> float:
        """Corrected for noise, and no less than the floor allows."""
        return float(np.sqrt(max(self.square.value, self.least_square)))


class Resemblance(NamedTuple):
    """What one bin width shows of one task and one later rest.

    Attributes
    ----------
    task : Pattern
    rests : (Pattern, Pattern)
        Before and after, with one floor.
    overlaps : (Contrast, Contrast)
        The inner products of the task's couplings with theirs.
    cofiring_rise : Contrast
        In units of its standard error.
    event_seconds : (float, float), optional
        If the rests are compared within events, how long those last in each.
    """

    task: Pattern
    rests: tuple[Pattern, ...]
    overlaps: tuple[Contrast, ...]
    cofiring_rise: Contrast
    event_seconds: tuple[float, float] | None = None

    def strength(self, rest: int, scale: int) -> Contrast:
        """One rest's overlap, over what it would be if a rest's pattern were the task's."""
        return self.overlaps[rest] * (1 / (self.task.length * self.rests[scale].length))

    def similarity(self, rest: int) -> Contrast:
        """The cosine of the angle between the task's pattern and a rest's, corrected for noise."""
        cosine = self.strength(rest, rest)
        for square in (each.square for each in (self.task, self.rests[rest]) if each.is_reliable):
            cosine -= Contrast(0.0, square.influence) * (cosine.value / (2 * square.value))
        return cosine

    @property
    def effect(self) -> Contrast:
        """The rise in similarity."""
        effect = self.similarity(1) - self.similarity(0)
        if self.event_seconds is None:
            return effect
        # A rest with few events can miss the rare strong ones, and then looks deceptively steady.
        rests = [each.square.influence for each in self.rests]
        blocks = [effect.influence[name] for influence in rests for name in influence]
        variances = np.array([block_variance(each) for each in blocks])
        least = pooled_variance(variances, [*map(len, blocks)], self.event_seconds)
        return effect.with_error_of_at_least(float(np.sqrt(least)))


def resemblances(
    tasks: Iterable[tuple[Hashable, Covariances]],
    rests: Mapping[str, Covariances],
    pairs: tuple[Ints, Ints],
    per_event: bool = False,
) -> dict[tuple[Hashable, str], Resemblance]:
    """By each task whose couplings are reliable, and each later rest. The first rest is pre."""
    scale, pre = UnitScale(rests), next(iter(rests))
    at_rest = {name: mean_field_couplings(each, name, pairs, scale) for name, each in rests.items()}
    terms = SharedTerms.at_rest(
        pairs, scale.spread, np.sum([each.value for each in at_rest.values()], 0)
    )
    at_rest = {name: terms.removed(each) for name, each in at_rest.items()}
    patterns = {name: Pattern.of(each, _LEAST_REST_Z) for name, each in at_rest.items()}
    cofiring, found = _Cofiring(rests, pairs, scale), {}
    for task, covariances in tasks:
        template = terms.removed(mean_field_couplings(covariances, task, pairs))
        if not (pattern := Pattern.of(template, _RELIABLE_Z)).is_reliable:
            continue
        for post, rise in cofiring.rises(template.value).items():
            # A rest without structure has no direction. One floor for both keeps them comparable.
            least = max(patterns[rest].least_square for rest in (pre, post))
            both = tuple(patterns[rest]._replace(least_square=least) for rest in (pre, post))
            overlaps = tuple(template.dot(at_rest[rest]) for rest in (pre, post))
            seconds = (rests[pre].duration, rests[post].duration) if per_event else None
            found[task, post] = Resemblance(pattern, both, overlaps, rise, seconds)
    return found


class _Cofiring:
    """Whether the task's pairs really fire together more often, whatever the similarity says.

    Similarity also rises if the background gets quieter, or if other patterns fade. Coincidences
    along the task's pattern must rise by more than all others are rescaled.
    """

    def __init__(
        self, rests: Mapping[str, Covariances], pairs: tuple[Ints, Ints], scale: UnitScale
    ) -> None:
        spread = np.sqrt(scale.mean_variance)
        excess = [excess_coincidences(each, name, pairs, spread) for name, each in rests.items()]
        self._terms = SharedTerms.at_rest(
            pairs, spread, np.sum([each.value for each in excess], axis=0)
        )
        # The later rests are only summed along directions that the terms have left already.
        later = [each._replace(value=self._terms.residual(each.value)) for each in excess[1:]]
        self._excess = dict(zip(rests, [self._terms.removed(excess[0]), *later], strict=True))
        self._rests = rests

    def rises(self, template: Floats) -> dict[str, Contrast]:
        """For each rest but the first."""
        direction = self._terms.residual(template)
        direction /= np.linalg.norm(direction)
        (first, pre), *later = self._excess.items()
        before, rises = pre.along(direction), {}
        square = pre.dot(pre).value - before.value**2 + before.standard_error**2
        for name, post in later:
            after = post.along(direction)
            slope = (
                (pre.value @ post.value - before.value * after.value) / square if square > 0 else 1
            )
            earlier, later_rest = self._rests[first], self._rests[name]
            factor = later_rest.strength * np.clip(slope / later_rest.strength, 1, _MOST_RESCALING)
            rise = change(before * float(factor), after, (earlier.duration, later_rest.duration))
            rises[name] = rise * (1 / max(rise.standard_error, 1e-300))
        return rises
