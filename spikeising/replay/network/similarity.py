"""How much each rest's couplings resemble each task's, at one bin width."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.replay.network.parameters import NetworkParameters
from spikeising.replay.pairwise.couplings import (
    UnitScale,
    excess_coincidences,
    mean_field_couplings,
)
from spikeising.replay.pairwise.covariances import Covariances
from spikeising.stats.contrast import Contrast, block_variance, change, pooled_variance
from spikeising.stats.couplings import Couplings
from spikeising.stats.evidence import Evidence, Guard
from spikeising.stats.shared_terms import SharedTerms


class Pattern(NamedTuple):
    """An epoch's couplings J, and their squared norm ‖J‖² corrected for noise.

    Attributes
    ----------
    couplings : ndarray, shape (n_pairs,)
    squares : ndarray, shape (n_pairs,)
        Each pair's term of the squared norm: J² minus the variance of J.
    squared_norm : Contrast
    squared_norm_floor : float
        The least value that is used for the squared norm.
    """

    couplings: Floats
    squares: Floats
    squared_norm: Contrast
    squared_norm_floor: float

    @classmethod
    def of(cls, couplings: Couplings, floor_z: float) -> "Pattern":
        """Return the pattern, with its floor at `floor_z` standard errors of pure noise's ‖J‖²."""
        squares = couplings.value**2 - block_variance(couplings.influence)
        floor = max(floor_z * couplings.chance_square, 1e-300)
        return cls(couplings.value, squares, couplings.dot(couplings), floor)

    @property
    def is_reliable(self) -> bool:
        """Whether the pattern stands out from noise."""
        return self.squared_norm.value > self.squared_norm_floor

    @property
    def norm(self) -> float:
        """‖J‖, corrected for noise, and no less than the floor allows."""
        return float(np.sqrt(max(self.squared_norm.value, self.squared_norm_floor)))


class RestPattern(NamedTuple):
    """A rest's pattern, the inner product of its couplings with a task's, and its seconds."""

    pattern: Pattern
    overlap: Contrast
    duration: float


class Similarity(NamedTuple):
    """What one bin width shows of one task, in the baseline and in one later rest.

    Attributes
    ----------
    task : Pattern
    before, after : RestPattern
        The two rests' patterns have the same floor.
    cofiring_rise : Contrast
        See `CofiringGuard`.
    is_per_event : bool
        Whether the rests are compared within events.
    """

    task: Pattern
    before: RestPattern
    after: RestPattern
    cofiring_rise: Contrast
    is_per_event: bool = False

    def strength(self, rest: RestPattern, scale: RestPattern) -> Contrast:
        """Return J_task · J_rest / (‖J_task‖ ‖J_scale‖), taking the two norms to be exact."""
        return rest.overlap * (1 / (self.task.norm * scale.pattern.norm))

    def cosine(self, rest: RestPattern) -> Contrast:
        """Return the similarity s = J_task · J_rest / (‖J_task‖ ‖J_rest‖).

        An error δ in a squared norm Q moves s by −s δ / 2Q, unless the floor stands in for Q.
        """
        cosine = self.strength(rest, rest)
        for pattern in (self.task, rest.pattern):
            if pattern.is_reliable:
                square = pattern.squared_norm
                cosine -= Contrast(0.0, square.influence) * (cosine.value / (2 * square.value))
        return cosine

    @property
    def evidence(self) -> Evidence:
        """The similarities before and after the task, their difference, and its guards."""
        before, after = self.cosine(self.before), self.cosine(self.after)
        effect = after - before
        if not self.is_per_event:
            return Evidence(before, after, effect, {"cofiring": Guard(self.cofiring_rise)})
        guards = {
            # Two-sided, since the events' strength that it allows for is itself an estimate.
            "cofiring": Guard(self.cofiring_rise, is_two_sided=True),
            # Among few events, a rise may be no more than a chance dip below zero in the baseline.
            "similarity": Guard(after),
        }
        return Evidence(before, after, self._with_pooled_error(effect), guards)

    def _with_pooled_error(self, effect: Contrast) -> Contrast:
        """Return the effect with no smaller an error than if both rests varied alike.

        A rest with few events can miss the rare strong ones, and then looks deceptively steady.
        """
        rests = self.before, self.after
        names = [name for rest in rests for name in rest.pattern.squared_norm.influence]
        blocks = [effect.influence[name] for name in names]
        variances = np.array([block_variance(each) for each in blocks])
        least = pooled_variance(variances, [*map(len, blocks)], [rest.duration for rest in rests])
        return effect.with_error_of_at_least(float(np.sqrt(least)))


def similarities(
    tasks: Iterable[tuple[Hashable, Covariances]],
    rests: Mapping[str, Covariances],
    pairs: tuple[Ints, Ints],
    parameters: NetworkParameters,
    is_per_event: bool = False,
) -> dict[tuple[Hashable, str], Similarity]:
    """Return the similarities for each task whose couplings are reliable, and each later rest.

    The first of the `rests` is the baseline. What single units and shared excitability explain is
    first regressed out of every epoch's couplings, as nuisance terms.
    """
    baseline = next(iter(rests))
    scale = UnitScale(rests.values(), parameters, parameters.variance_pooling)
    at_rest = {
        name: mean_field_couplings(covariances, name, pairs, parameters, scale)
        for name, covariances in rests.items()
    }
    summed = np.sum([each.value for each in at_rest.values()], axis=0)
    nuisance = SharedTerms.at_rest(pairs, scale.spread, summed)
    at_rest = {name: nuisance.removed(each) for name, each in at_rest.items()}
    patterns = {name: Pattern.of(each, parameters.rest_z) for name, each in at_rest.items()}
    cofiring = CofiringGuard(rests, pairs, scale, parameters.max_rescaling)

    found = {}
    for task, covariances in tasks:
        template = nuisance.removed(mean_field_couplings(covariances, task, pairs, parameters))
        task_pattern = Pattern.of(template, parameters.task_z)
        if not task_pattern.is_reliable:
            continue
        for later, rise in cofiring.rises(template.value).items():
            # A rest without structure has no direction. One floor for both keeps them comparable.
            floor = max(patterns[name].squared_norm_floor for name in (baseline, later))
            before, after = (
                RestPattern(
                    patterns[name]._replace(squared_norm_floor=floor),
                    template.dot(at_rest[name]),
                    rests[name].duration,
                )
                for name in (baseline, later)
            )
            found[task, later] = Similarity(task_pattern, before, after, rise, is_per_event)
    return found


class CofiringGuard:
    """Whether the task's pairs really fire together more often, whatever the similarity says.

    The similarity also rises if the background gets quieter, or if other patterns fade. So let c be
    a rest's excess coincidences along the task's pattern. The guard tests

        c_after − g · c_before > 0,

    where g is the factor by which all other coincidences grew: the regression slope of the later
    rest's on the baseline's. It is at least 1, or with events their strength, and at most
    `max_rescaling` times that.
    """

    def __init__(
        self,
        rests: Mapping[str, Covariances],
        pairs: tuple[Ints, Ints],
        scale: UnitScale,
        max_rescaling: float,
    ) -> None:
        spread = np.sqrt(scale.mean_variance)
        excess = [excess_coincidences(each, name, pairs, spread) for name, each in rests.items()]
        summed = np.sum([each.value for each in excess], axis=0)
        self._nuisance = SharedTerms.at_rest(pairs, spread, summed)
        # The later rests are only summed along directions that are free of the nuisance terms.
        later = [each._replace(value=self._nuisance.residual(each.value)) for each in excess[1:]]
        self._excess = dict(zip(rests, [self._nuisance.removed(excess[0]), *later], strict=True))
        self._rests, self._max_rescaling = rests, max_rescaling

    def rises(self, template: Floats) -> dict[str, Contrast]:
        """Return the tested difference for each later rest, in units of its standard error."""
        direction = self._nuisance.residual(template)
        direction /= np.linalg.norm(direction)
        (baseline_name, baseline), *later = self._excess.items()
        before = baseline.along(direction)
        others_square = baseline.dot(baseline).value - before.value**2 + before.standard_error**2
        rises = {}
        for name, excess in later:
            after, rest, slope = excess.along(direction), self._rests[name], 1.0
            if others_square > 0:
                others_product = float(baseline.value @ excess.value) - before.value * after.value
                slope = others_product / others_square
            factor = rest.strength * np.clip(slope / rest.strength, 1, self._max_rescaling)
            durations = self._rests[baseline_name].duration, rest.duration
            rise = change(before * float(factor), after, durations)
            rises[name] = rise * (1 / max(rise.standard_error, 1e-300))
        return rises
