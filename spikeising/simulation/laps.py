"""A task of laps to the end of a track and back, with a wait after each."""

import numpy as np

from spikeising._arrays import Bools, Floats
from spikeising.simulation.processes import STEP

TRACK_CM = 200.0


class Laps:
    """`n_steps` of laps that take `seconds` each, with `still_share` of the time spent waiting."""

    def __init__(self, seconds: float, still_share: float, n_steps: int) -> None:
        self.lap_times = np.arange(round(seconds / STEP)) * STEP
        self.lap_places = 1 - np.abs(1 - self.lap_times / (seconds / 2))
        self._n_waiting = min(round(len(self.lap_times) * still_share / (1 - still_share)), n_steps)
        self._n_steps = n_steps

    def repeated(self, lap: Floats, waiting: float) -> Floats:
        """A value for every step, from those of one lap and that of the waits."""
        return np.resize(np.r_[lap, np.full(self._n_waiting, waiting, lap.dtype)], self._n_steps)

    @property
    def is_running(self) -> Bools:
        """For every step."""
        return self.repeated(np.ones(len(self.lap_times)), 0) > 0

    @property
    def position(self) -> Floats:
        """For every step, in cm."""
        return TRACK_CM * self.repeated(self.lap_places, 0)
