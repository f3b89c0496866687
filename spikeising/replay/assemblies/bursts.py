"""How much of a group's rise stronger population bursts could explain."""

from functools import cached_property

import numpy as np

from spikeising._arrays import Floats, Ints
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
        windows = times[:, None] + np.array([-window, window]) / 2

        def counts(train: Floats) -> Ints:
            """The spikes around the group's events, and those in the whole rest."""
            bounds = windows, np.asarray(self._rest)
            return np.array([np.diff(train.searchsorted(each)).sum() for each in bounds])

        own = [each for each in members if any(each is train for train in self._sparse)]
        n_around, n_in_rest = counts(self._sparse_spikes) - sum(map(counts, own))
        rate = n_in_rest / self._rest.duration
        return bool(n_around >= self._parameters.min_burst_gain * rate * window * len(times))

    @cached_property
    def _sparse(self) -> list[Floats]:
        return sparse_trains(self._recording, self._rest)

    @cached_property
    def _sparse_spikes(self) -> Floats:
        """The spikes of all the sparse units in and near the rest, in order of time."""
        window = self._parameters.strength_window
        near = Intervals([self._rest.starts[0] - window, self._rest.stops[-1] + window])
        spikes = np.concatenate([near.select(each) for each in self._sparse])
        spikes.sort()
        return spikes
