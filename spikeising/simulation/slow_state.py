"""Slow changes of brain state within a rest."""

import numpy as np

from spikeising._arrays import Floats
from spikeising.simulation import processes
from spikeising.simulation.processes import STEP

_STATE_SECONDS = 300.0
# The mean and SD over units of the exponent with which a unit's background follows the events.
_BACKGROUND_EXPONENT = (-0.3, 0.2)


class SlowState:
    """Factors that wander slowly through one epoch. With a log-SD of 0, all of them are 1.

    Attributes
    ----------
    events : ndarray, shape (n_steps,)
        The factor on the rate of ripples and of an assembly's events.
    """

    def __init__(self, n_steps: int, sd: float, rng: np.random.Generator) -> None:
        self._is_steady, self._rng = not sd, rng
        self.events = processes.slow_factor(n_steps, sd, _STATE_SECONDS, rng)
        self._replay = processes.slow_factor(n_steps, sd / 2, _STATE_SECONDS, rng)

    def background(self) -> Floats | float:
        """Return the factor on the background rate of one more unit, in each step."""
        if self._is_steady:
            return 1.0
        return np.asarray(self.events ** float(self._rng.normal(*_BACKGROUND_EXPONENT)))

    def replay_at(self, times: Floats) -> Floats:
        """Return the factor on the fraction of replays, at some seconds from the epoch's start."""
        return np.asarray(self._replay.take((times / STEP).astype(int), mode="clip"))

    def event_times(self, profile: Floats, rate: float, rng: np.random.Generator) -> Floats:
        """Return events that follow a `profile` and this state, and at a factor of 1 a `rate`."""
        return processes.poisson_times(profile * self.events, rate * float(self.events.mean()), rng)
