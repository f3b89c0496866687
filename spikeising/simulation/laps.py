"""A task of laps to the end of a track and back, with a wait after each."""

from functools import cached_property

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising.simulation.processes import STEP

TRACK_CM = 200.0
# The fraction of a forked track that both routes share.
STEM = 0.4
LEFT, RIGHT = -1, 1


class Laps:
    """`n_steps` of laps that take `seconds` each, with `still_share` of the time spent waiting.

    On a forked track, the fraction `left_runs` of the laps go left, evenly spread among the others.
    """

    def __init__(
        self, seconds: float, still_share: float, n_steps: int, left_runs: float | None = None
    ) -> None:
        self.lap_times = np.arange(round(seconds / STEP)) * STEP
        self.lap_places = 1 - np.abs(1 - self.lap_times / (seconds / 2))
        self._n_waiting = min(round(len(self.lap_times) * still_share / (1 - still_share)), n_steps)
        self._n_steps, self._left_runs = n_steps, left_runs

    def repeated(self, lap: Floats, waiting: float) -> Floats:
        """A value for every step, from those of one lap and that of the waits."""
        return np.resize(np.r_[lap, np.full(self._n_waiting, waiting, lap.dtype)], self._n_steps)

    @property
    def is_running(self) -> Bools:
        """For every step."""
        return self.repeated(np.ones(len(self.lap_times)), 0) > 0

    @cached_property
    def arm(self) -> Ints:
        """For every step, the arm of its lap; 0 in the waits, or without a fork."""
        if self._left_runs is None:
            return np.zeros(self._n_steps, int)
        lap = np.arange(self._n_steps) // (len(self.lap_times) + self._n_waiting)
        goes_left = np.floor((lap + 1) * self._left_runs) > np.floor(lap * self._left_runs)
        return np.asarray(np.where(goes_left, LEFT, RIGHT) * self.is_running)

    @property
    def position(self) -> Floats:
        """For every step, in cm: along the track, or on a fork as x and y of a T."""
        along = self.repeated(self.lap_places, 0)
        if self._left_runs is None:
            return TRACK_CM * along
        x, y = self.arm * (along - STEM).clip(0), along.clip(0, STEM)
        return np.asarray(TRACK_CM * np.column_stack([x, y]))

    def bounds_of(self, arm: int) -> Floats:
        """The start and stop of each lap to an arm, in seconds from the first lap's start."""
        edges = np.flatnonzero(np.diff(np.r_[False, self.arm == arm, False]))
        return np.asarray(STEP * edges.reshape(-1, 2))
