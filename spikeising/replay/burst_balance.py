"""The weights that make population bursts fill the same fraction of every rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spikeising._arrays import Floats
from spikeising.replay.events import event_strength, sparse_trains
from spikeising.replay.parameters import ARGUMENT, DEVELOPMENT, Parameters, tuned
from spikeising.replay.prepare import Epoch, Prepared
from spikeising.spikes.binned.events import event_counts
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording


@dataclass(frozen=True)
class BurstParameters(Parameters):
    """The parameters of a `BurstBalance`."""

    burst_share: float = tuned(
        0.2,
        DEVELOPMENT,
        "Bursts are weighted so that they make up this fraction of every rest, or the fraction "
        "that they fill in the typical rest if that is larger.",
    )
    max_burst_weight: float = tuned(
        20.0,
        DEVELOPMENT,
        "That fraction is lowered if a burst would have to count more often than this.",
    )
    max_magnification: float = tuned(
        1.25,
        ARGUMENT,
        "If a later rest's bursts count up to this much more than the baseline's, co-firing "
        "must rise by that factor. Beyond it, that would cost more power than a second test per "
        "second.",
    )
    strength_exponent: float = tuned(
        1.25,
        DEVELOPMENT,
        "Co-firing must rise by the events' rise in strength, to this power. The strength is an "
        "estimate, which falls a little short when the background gets quieter.",
    )
    group_made_strength: tuple[float, float] = tuned(
        (2.0, 1.25),
        ARGUMENT,
        "If the bursts' strength rises by the first factor, but by under the second without a "
        "quarter of the units, then one group makes the bursts. That rise is the finding itself, "
        "and gets no allowance.",
    )
    min_bursts: int = tuned(
        15, DEVELOPMENT, "If a rest has fewer bursts than this, the bursts are not weighted."
    )


class BurstBalance:
    """The bursts of a `population` in some rests, their weights, and what their change explains.

    Unless the rests are compared within events, their bins are weighted so that population bursts
    make up the same fraction of each (direct standardisation). More bursts that hold the same
    pattern then change nothing, and the time between the bursts still counts.
    """

    def __init__(
        self,
        data: Prepared,
        rests: Sequence[Epoch],
        parameters: BurstParameters,
        population: Recording,
    ) -> None:
        self._data, self._rests, self._parameters = data, rests, parameters
        self._population = population

    def allowance(self, rest: Epoch) -> float:
        """Return the factor by which an old pattern could seem to have grown since the first rest.

        Stronger events or bursts show any pattern more clearly, and so does their `magnification`.
        The factor is at least 1, since an error in a smaller one could pass for replay.
        """
        exponent = self._parameters.strength_exponent
        if rest.events:
            return float(max(rest.events.strength, 1.0) ** exponent)
        if not self.bursts:
            return 1.0
        stronger = self._strength_ratios[rest]
        magnified = min(self.magnification(rest), self._parameters.max_magnification)
        return float(max(stronger**exponent, magnified, 1.0))

    def magnification(self, rest: Epoch) -> float:
        """Return the weight of a rest's bursts, divided by that of the first rest's."""
        return self.weights[rest] / self.weights[self._rests[0]]

    @cached_property
    def bursts(self) -> dict[Epoch, Intervals]:
        """Each rest's bursts; none if events are compared, or if any rest has too few bursts."""
        if self._data.events is not None:
            return {}
        found = self._data.bursts(self._population)
        bursts = {rest: found.within(rest.time) for rest in self._rests}
        return bursts if min(map(len, bursts.values())) >= self._parameters.min_bursts else {}

    @cached_property
    def _strength_ratios(self) -> dict[Epoch, float]:
        """The strength of each rest's bursts over the first rest's, unless one group makes it."""
        trains, first = sparse_trains(self._population, self._data.rest_time), self._rests[0]

        def strength(rest: Epoch, units: Sequence[Floats]) -> float:
            return event_strength(units, rest.time, self.bursts[rest], self._parameters)

        def participation(rest: Epoch) -> Floats:
            return np.asarray((event_counts(trains, np.asarray(self.bursts[rest])) > 0).mean(0))

        large, small = self._parameters.group_made_strength
        ratios, of_first = {first: 1.0}, strength(first, trains)
        for rest in self._rests[1:]:
            ratios[rest] = strength(rest, trains) / of_first
            if ratios[rest] > large:
                by_rise = np.argsort(participation(rest) - participation(first), kind="stable")
                others = [trains[k] for k in by_rise[: 3 * len(trains) // 4].tolist()]
                if (of_others := strength(rest, others) / strength(first, others)) < small:
                    ratios[rest] = of_others
        return ratios

    @cached_property
    def weights(self) -> dict[Epoch, float]:
        """How often a bin in each rest's bursts counts.

        If bursts fill the fraction f of a rest, they get the share s with the weight
        s (1 − f) / (f (1 − s)).
        """
        if not self.bursts:
            return dict.fromkeys(self._rests, 1.0)
        odds = {
            rest: bursts.duration / (rest.time.duration - bursts.duration)
            for rest, bursts in self.bursts.items()
        }
        wanted = self._parameters.burst_share / (1 - self._parameters.burst_share)
        wanted = max(wanted, float(np.exp(np.log([*odds.values()]).mean())))
        wanted = min(wanted, self._parameters.max_burst_weight * min(odds.values()))
        return {rest: wanted / own for rest, own in odds.items()}
