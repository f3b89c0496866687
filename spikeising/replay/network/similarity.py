"""How much each rest's couplings resemble each task's, at one bin width."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints, pair_positions
from spikeising.inference.epoch_couplings import EpochCouplings
from spikeising.replay.network.parameters import NetworkParameters
from spikeising.replay.pairwise.pair_list import padded
from spikeising.stats.contrast import Contrast, block_variance
from spikeising.stats.couplings import Couplings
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
    """What one rest has of one task's pattern.

    Attributes
    ----------
    pattern : Pattern
    overlap : Contrast
        The inner product of the rest's couplings with the task's.
    cofiring : Contrast
        The same on the scale of coincidences, on which a quieter background changes nothing. It is
        divided by the factor that a change of the bursts explains.
    """

    pattern: Pattern
    overlap: Contrast
    cofiring: Contrast


class Similarity(NamedTuple):
    """What one bin width shows of one task, in any baseline and in one later rest.

    The patterns of the two rests have the same floor.
    """

    task: Pattern
    before: RestPattern | None
    after: RestPattern

    def strength(self, rest: RestPattern, scale: RestPattern) -> Contrast:
        """Return J_task · J_rest / (‖J_task‖ ‖J_scale‖), taking the two norms to be exact."""
        return rest.overlap * (1 / (self.task.norm * scale.pattern.norm))

    def cosine(self, rest: RestPattern | None) -> Contrast:
        """Return the similarity s = J_task · J_rest / (‖J_task‖ ‖J_rest‖). By chance it is 0.

        An error δ in a squared norm Q moves s by −s δ / 2Q, unless the floor stands in for Q.
        """
        if rest is None:
            return Contrast(0.0, {})
        cosine = self.strength(rest, rest)
        for pattern in (self.task, rest.pattern):
            if pattern.is_reliable:
                square = pattern.squared_norm
                cosine -= Contrast(0.0, square.influence) * (cosine.value / (2 * square.value))
        return cosine

    @property
    def cofiring_rise(self) -> Contrast:
        """The rise of the `cofiring` from the baseline, in units of its standard error.

        The similarity also rises if the background gets quieter, if other patterns fade, or if
        stronger bursts show an old pattern more clearly. This does not.
        """
        assert self.before is not None
        rise = self.after.cofiring - self.before.cofiring
        return rise * (1 / max(rise.standard_error, 1e-300))


def similarities(
    tasks: Iterable[tuple[Hashable, EpochCouplings]],
    rests: Mapping[str, EpochCouplings],
    baseline: str | None,
    allowances: Mapping[str, float],
    pairs: tuple[Ints, Ints],
    parameters: NetworkParameters,
) -> dict[tuple[Hashable, str], Similarity]:
    """Return the similarities for each task whose couplings are reliable, and each later rest.

    Each coupling is divided by the noise that is expected of it, which puts it on the scale of a
    correlation. What single units and shared excitability explain is then regressed out of every
    epoch's couplings, as nuisance terms.
    """
    scale = UnitScale(rests.values(), parameters)
    at_rest = {name: _scaled(each, pairs, scale.factors(each)) for name, each in rests.items()}
    summed = np.sum([each.value for each in at_rest.values()], axis=0)
    nuisance = SharedTerms.at_rest(pairs, scale.spread, summed)
    at_rest = {name: nuisance.removed(each) for name, each in at_rest.items()}
    patterns = {name: Pattern.of(each, parameters.rest_z) for name, each in at_rest.items()}

    found = {}
    for task, fitted in tasks:
        factors = padded(fitted.variance, parameters.added_variance) ** -0.5
        template = nuisance.removed(_scaled(fitted, pairs, factors))
        task_pattern = Pattern.of(template, parameters.task_z)
        if not task_pattern.is_reliable:
            continue
        direction = np.zeros(len(fitted.weighted.value))
        spread = scale.spread
        direction[pair_positions(*pairs, len(factors))] = template.value / (
            spread[pairs[0]] * spread[pairs[1]]
        )
        for later in (name for name in rests if name != baseline):
            # A rest without structure has no direction. One floor for both keeps them comparable.
            names = [later] if baseline is None else [later, baseline]
            floor = max(patterns[name].squared_norm_floor for name in names)
            after, *before = (
                RestPattern(
                    patterns[name]._replace(squared_norm_floor=floor),
                    template.dot(at_rest[name]),
                    rests[name].weighted.along(direction) * (1 / allowances[name]),
                )
                for name in names
            )
            found[task, later] = Similarity(task_pattern, before[0] if before else None, after)
    return found


class UnitScale:
    """One scale for all rests, on which couplings follow rates less than correlations do.

    A unit's variance v in one rest is drawn towards its typical variance by the fraction
    ``variance_pooling``. Its `spread` is the square root of the harmonic mean of v over the rests.
    """

    def __init__(self, rests: Iterable[EpochCouplings], parameters: NetworkParameters) -> None:
        self._parameters, listed = parameters, list(rests)
        self._mean_variance = np.mean([self._padded(each) for each in listed], axis=0)
        self.spread: Floats = np.mean([1 / self._pooled(each) for each in listed], axis=0) ** -0.5

    def factors(self, rest: EpochCouplings) -> Floats:
        """Return each unit's factor on the weighted couplings of one rest: spread / v."""
        return self.spread / self._pooled(rest)

    def _padded(self, rest: EpochCouplings) -> Floats:
        return padded(rest.variance, self._parameters.added_variance)

    def _pooled(self, rest: EpochCouplings) -> Floats:
        # A unit that is nearly silent in one rest then has couplings near zero there.
        variance, pooling = self._padded(rest), self._parameters.variance_pooling
        typical = self._mean_variance * variance.sum() / self._mean_variance.sum()
        return np.asarray((1 - pooling) * variance + pooling * typical)


def _scaled(fitted: EpochCouplings, pairs: tuple[Ints, Ints], factors: Floats) -> Couplings:
    """Return a copy of some pairs' weighted couplings, each times the factors of its two units."""
    positions = pair_positions(*pairs, len(factors))
    return fitted.weighted.scaled(positions, factors[pairs[0]] * factors[pairs[1]])
