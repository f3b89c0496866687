"""Hippocampal cells that have fields on a track, and fire in ripples at rest."""

from dataclasses import dataclass

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.simulation import processes
from spikeising.simulation.design import PlaceCells
from spikeising.simulation.laps import LEFT, RIGHT, STEM, Laps
from spikeising.simulation.processes import THETA_HZ

LAP_SECONDS = 16.0
_INTERNEURON_FRACTION = 0.08
_FIELD_FRACTION = 0.6
# Lengths are fractions of the track.
_FIELD_SD = 0.05
_REPLAYED_LENGTH = (0.3, 0.6)
_RIPPLE_SECONDS = (0.06, 0.2)
_REPLAY_JITTER = 0.008
# A replay of varying speed has this many parts, whose durations have this log-SD.
_N_PARTS, _PACE_SD = 4, 0.8
_GAMMA_SECONDS = 0.03
# The spikes that a typical cell adds to a ripple of typical size.
_RECRUITED_SPIKES, _REPLAYED_SPIKES, _INTERNEURON_SPIKES = 0.15, 0.85, 2.0


@dataclass(frozen=True, eq=False)
class Ripples:
    """One rest's ripples. `track` is 1 for a replay of the task's, 2 of the old one, or else 0.

    On a fork, `arm` is where a replay goes. `pace` is the fraction of a ripple that has passed at
    the start and the end of each of its replay's equal parts.
    """

    starts: Floats
    durations: Floats
    sizes: Floats
    track: Ints
    first: Floats
    last: Floats
    arm: Ints
    pace: Floats


class Hippocampus:
    """Each cell's kind, rate and fields. A cell without a field has NaN for its place."""

    def __init__(self, n_units: int, settings: PlaceCells, rng: np.random.Generator) -> None:
        self._settings = settings
        self.is_interneuron = rng.permutation(n_units) < round(_INTERNEURON_FRACTION * n_units)
        sparse = np.clip(rng.lognormal(np.log(0.5), 0.9, n_units), 0.05, 4)
        self.rates = np.where(self.is_interneuron, rng.uniform(8, 25, n_units), sparse)
        self._excitability = rng.lognormal(0, 0.5, n_units) * np.sqrt(sparse / 0.5)
        self._peak_rates = rng.lognormal(np.log(8), 0.5, n_units)
        has_field = (rng.random((2, n_units)) < _FIELD_FRACTION) & ~self.is_interneuron
        self._old_places, new = np.where(has_field, rng.random((2, n_units)), np.nan)
        self.places = np.where(rng.random(n_units) < settings.inherited, self._old_places, new)
        self._latencies = settings.latency_sd * rng.spawn(1)[0].standard_normal(n_units)
        # These draws leave all others as they are, so one seed gives the same cells in any maze.
        [self._maze_rng] = rng.spawn(1)
        self.arms = self._arms(n_units, "left_fields") * (self.places > STEM)

    def running_spikes(self, unit: int, laps: Laps, rng: np.random.Generator) -> Floats:
        """A cell's spikes in its field, at ever earlier phases of theta, from the task's start."""
        if np.isnan(self.places[unit]):
            return np.zeros(0)
        time, position = laps.lap_times, laps.lap_places
        direction = np.where(time < LAP_SECONDS / 2, 1, -1)
        into_field = direction * (position - self.places[unit]) / _FIELD_SD
        theta = 1 + np.cos(2 * np.pi * THETA_HZ * time + np.pi / 2 * into_field)
        if self._settings.one_way:
            theta *= direction > 0
        profile = laps.repeated(self._peak_rates[unit] * np.exp(-(into_field**2) / 2) * theta, 0)
        if self.arms[unit]:
            profile *= laps.arm == self.arms[unit]
        return processes.poisson_times(profile + 1e-9, float(profile.mean()), rng)

    def ripples(
        self, epoch: str, starts: Floats, gain: float, wander: Floats, rng: np.random.Generator
    ) -> Ripples:
        """What happens in each ripple, given their times from the start of a rest.

        `wander` is a factor on each one's chance to replay the task.
        """
        n, settings = len(starts), self._settings
        replays = settings.replay.get(epoch, 0) * np.exp(-starts / (settings.decay or np.inf))
        draw = rng.random(n)
        track = np.select([draw < replays * wander, draw > 1 - settings.old_replay], [1, 2])
        length = rng.uniform(*_REPLAYED_LENGTH, n)
        low = rng.uniform(-length / 2, 1 - length / 2)
        first, last = np.where(
            rng.random(n) < settings.forward, [low, low + length], [low + length, low]
        )
        durations = rng.uniform(*_RIPPLE_SECONDS, n)
        sizes, arm = gain * rng.lognormal(0, 0.35, n), self._arms(n, "left_replays")
        parts = self._maze_rng.lognormal(0, _PACE_SD, (n, _N_PARTS)).cumsum(axis=1)
        pace = np.column_stack([np.zeros(n), parts / parts[:, -1:]])
        return Ripples(starts, durations, sizes, track, first, last, arm, pace)

    def ripple_spikes(
        self, unit: int, ripples: Ripples, factor: float, rng: np.random.Generator
    ) -> Floats:
        """A cell's spikes: by its excitability in any ripple, and by its place in a replay."""
        recruited = _RECRUITED_SPIKES * self._excitability[unit]
        if self.is_interneuron[unit]:
            recruited = _INTERNEURON_SPIKES
        place = np.array([np.nan, self.places[unit], self._old_places[unit]])[ripples.track]
        progress = (place - ripples.first) / (ripples.last - ripples.first)
        is_passed = (progress >= 0) & (progress <= 1)
        is_passed &= (ripples.track != 1) | (self.arms[unit] * ripples.arm >= 0)
        replayed = _REPLAYED_SPIKES * np.sqrt(self._excitability[unit])
        counts = rng.poisson(factor * ripples.sizes * np.where(is_passed, replayed, recruited))
        if not self._settings.ordered:
            progress = rng.random(len(progress))
        k = np.repeat(np.arange(len(counts)), counts)
        in_turn = rng.normal(self._time_at(progress, ripples)[k], _REPLAY_JITTER)
        anywhere = rng.uniform(0, ripples.durations[k])
        return np.asarray(
            ripples.starts[k] + self._latencies[unit] + np.where(is_passed[k], in_turn, anywhere)
        )

    def _time_at(self, progress: Floats, ripples: Ripples) -> Floats:
        """The seconds into each ripple at which its replay has made this `progress`, up to 1."""
        motion, made = self._settings.motion, np.nan_to_num(progress).clip(0, 1 - 1e-9)
        if motion == "varying":
            part, within = np.divmod(made * _N_PARTS, 1)
            start, end = (ripples.pace[np.arange(len(made)), part.astype(int) + k] for k in (0, 1))
            progress = start + within * (end - start)
        elif motion == "jumping":
            n_cycles = np.round(ripples.durations / _GAMMA_SECONDS)
            progress = (np.floor(made * n_cycles) + 0.5) / n_cycles
        return progress * ripples.durations

    def _arms(self, n: int, left_fraction: str) -> Ints:
        """Draw some arms by this setting of the fork; zeros without a fork."""
        if (fork := self._settings.fork) is None:
            return np.zeros(n, int)
        return np.where(self._maze_rng.random(n) < getattr(fork, left_fraction), LEFT, RIGHT)
