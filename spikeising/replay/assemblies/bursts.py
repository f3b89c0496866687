"""How much of a group's rise stronger population bursts could explain."""

from functools import cached_property

import numpy as np

from spikeising._arrays import Floats
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.events import sparse_trains
from spikeising.replay.joint_events import joint_events
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording


class BurstAllowance:
    """Gives each group the `factor` of a rest's bursts, unless the group fires apart from them."""

    def __init__(
        self, recording: Recording, rest: Intervals, factor: float, parameters: AssemblyParameters
    ) -> None:
        self._recording, self._rest, self._factor = recording, rest, factor
        self._parameters = parameters

    def __call__(self, weights: Floats) -> float:
        """Return the factor by which the co-firing of the group with these weights must rise."""
        return self._factor if self._factor > 1 and self._fires_in_bursts(weights) else 1.0

    def _fires_in_bursts(self, weights: Floats) -> bool:
        """Whether the other units fire much more than usual when the group fires together."""
        members = [self._recording.trains[k] for k in np.flatnonzero(weights)]
        times, window = joint_events(members, self._rest), self._parameters.strength_window
        outsiders = [each for each in self._sparse if not any(each is own for own in members)]
        n_around = sum(
            np.sum(each.searchsorted(times + window / 2) - each.searchsorted(times - window / 2))
            for each in outsiders
        )
        rate = sum(len(self._rest.select(each)) for each in outsiders) / self._rest.duration
        return bool(n_around >= self._parameters.min_burst_gain * rate * window * len(times))

    @cached_property
    def _sparse(self) -> list[Floats]:
        return sparse_trains(self._recording, self._rest)
