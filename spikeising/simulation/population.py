"""A population of neurons through sleep, a task and sleep again.

It is deliberately not an Ising model: it has the slow drift, shared excitability and changes of
brain state that make real couplings move without any replay.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from spikeising._arrays import Floats, Seed
from spikeising.errors import InputError, listing
from spikeising.simulation import processes
from spikeising.simulation.design import DEFAULT_EPOCHS, PlaceCells, PlantedAssembly, SimulatedEpoch
from spikeising.simulation.laps import LEFT, RIGHT, Laps
from spikeising.simulation.place_cells import LAP_SECONDS, Hippocampus
from spikeising.simulation.processes import STEP, THETA_HZ
from spikeising.simulation.slow_state import SlowState
from spikeising.spikes.behaviour.signals import Signal
from spikeising.spikes.behaviour.tracking import Tracking
from spikeising.spikes.binned.base import require_few_enough_units
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

_LAP_SECONDS = 20.0
_GAIN_TAU = 0.1
_DRIFT_TAU = 600.0
_RIPPLE_STEPS = 6
_STEPS_PER_FRAME = 4
_REFRACTORY = 0.002
_TRANSMISSION = 0.02
_HIPPOCAMPAL_RIPPLE_RATE = 0.5


@dataclass(frozen=True, eq=False)
class Simulation:
    """A Simulation holds a simulated recording, and the ground truth of what was planted in it.

    Attributes
    ----------
    recording : Recording
    assemblies : tuple of tuple of int
        The unit ids of each planted assembly.
    ripples : Intervals
    forward, reverse : Intervals
        The ripples that replay the task's track, by their direction.
    left, right : Intervals
        On a forked track, the replays of the route to each arm. A replay may end before it reaches
        the arm.
    """

    recording: Recording
    assemblies: tuple[tuple[int, ...], ...]
    ripples: Intervals = field(default_factory=Intervals)
    forward: Intervals = field(default_factory=Intervals)
    reverse: Intervals = field(default_factory=Intervals)
    left: Intervals = field(default_factory=Intervals)
    right: Intervals = field(default_factory=Intervals)


def simulate(
    n_units: int = 40,
    *,
    epochs: Mapping[str, SimulatedEpoch] = DEFAULT_EPOCHS,
    assemblies: Sequence[PlantedAssembly] | None = None,
    place_cells: PlaceCells | None = None,
    drift_sd: float = 0.15,
    shared_drift_sd: float = 0.0,
    rng: Seed = None,
) -> Simulation:
    """Simulate a recording with planted assemblies or with place cells, and return a `Simulation`.

    Parameters
    ----------
    n_units : int
    epochs : mapping of name to SimulatedEpoch
        The epochs, which follow each other from time 0. By default, 25 minutes each of pre, task
        and post.
    assemblies : sequence of PlantedAssembly
        By default, one assembly of six units that fire together in task and post. The other spikes
        do not depend on the assemblies' rates, so one seed gives the same background activity with
        and without replay.
    place_cells : PlaceCells, optional
        Simulate a hippocampus, by default without assemblies. Its units have the properties
        ``cell_type`` and ``place_field`` (from 0 to 1 along the track), and on a fork also ``arm``.
        The recording includes the animal's position if there are place cells, or if a task has a
        ``still_share``.
    drift_sd, shared_drift_sd : float
        The size of the slow drift in each unit's rate, and of a drift that groups of four units
        share, as the SD of the logarithm of the rate.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> no_replay = PlantedAssembly(rates={"task": 0.4}, units=[0, 1, 2, 3])
    >>> simulate(10, assemblies=[no_replay], rng=0).assemblies
    ((0, 1, 2, 3),)
    """
    if n_units < 2 or not epochs:
        raise InputError("A simulation needs at least two units and one epoch.")
    require_few_enough_units(n_units)
    if assemblies is None:
        assemblies = [] if place_cells else [PlantedAssembly()]
    named = [
        *(name for each in assemblies for name in each.rates),
        *(place_cells.replay if place_cells else ()),
    ]
    if unknown := [name for name in named if name not in epochs]:
        raise InputError(f"No epoch {listing(unknown)}. The epochs are {listing(epochs)}.")
    background, planting, finishing, mapping = np.random.default_rng(rng).spawn(4)
    [slow] = background.spawn(1)
    members = _choose_members(assemblies, n_units, planting)
    edges = np.cumsum([0, *(round(epoch.duration / STEP) for epoch in epochs.values())])
    cells = [_Cell.draw(background) for _ in range(n_units)]
    units, fork = None, place_cells and place_cells.fork
    if place_cells:
        hippocampus = Hippocampus(n_units, place_cells, mapping)
        plain = zip(cells, hippocampus.rates, strict=True)
        cells = [replace(c, rate=r, place_field=None, rate_in_ripples=None) for c, r in plain]
        kinds = np.where(hippocampus.is_interneuron, "interneuron", "pyramidal").tolist()
        units = {"cell_type": kinds, "place_field": hippocampus.places}
        if fork:
            units["arm"] = np.array(["stem", "right", "left"])[hippocampus.arms].tolist()
    lap_seconds = LAP_SECONDS if place_cells else _LAP_SECONDS
    laps = partial(Laps, lap_seconds, left_runs=fork.left_runs if fork else None)
    brain = {
        name: _BrainState(epoch, first, last, laps, background, slow)
        for (name, epoch), first, last in zip(epochs.items(), edges, edges[1:], strict=False)
    }
    spikes = _background_spikes(cells, [*brain.values()], drift_sd, shared_drift_sd, background)
    if place_cells:
        for name, state in brain.items():
            added = []
            if not state.epoch.asleep:
                added.append(state.running_spikes(hippocampus, mapping))
            if state.epoch.asleep or name in place_cells.replay:
                added.append(state.ripple_spikes(name, hippocampus, mapping))
            for parts, *more in zip(spikes, *added, strict=True):
                parts.extend(more)
    for assembly, group in zip(assemblies, members, strict=True):
        for name, rate in assembly.rates.items():
            events = brain[name].events(rate, assembly.rate_sd, planting, assembly.behaviour)
            for unit in group:
                joined = _follow(events, assembly.participation, planting)
                spikes[unit].append(planting.normal(joined, assembly.jitter))
    trains = [_as_sorted(np.concatenate(parts), [*brain.values()], finishing) for parts in spikes]
    limits = {name: STEP * np.array([[each.first, each.last]]) for name, each in brain.items()}
    tasks = [each for each in brain.values() if not each.epoch.asleep]
    for name, arm in (("left", LEFT), ("right", RIGHT)) if fork else ():
        if laps_there := [lap for t in tasks for lap in t.first * STEP + t.laps.bounds_of(arm)]:
            limits[name] = np.array(laps_there)
    recording = Recording.from_spike_times(trains, time_unit="s", epochs=limits, units=units)
    if any(place_cells or each.epoch.still_share for each in tasks):
        steps = np.concatenate([np.arange(each.first, each.last) for each in tasks])
        position = np.concatenate([each.laps.position for each in tasks])
        frames = slice(None, None, _STEPS_PER_FRAME)
        signal = Signal.of(position[frames], STEP * steps[frames])
        recording = replace(recording, tracking=Tracking.of_position(signal, "cm"))
    ripples = np.concatenate([each.ripples for each in brain.values()])
    directions = np.concatenate([each.directions for each in brain.values()])
    arms = np.concatenate([each.arms for each in brain.values()])
    kinds_of_replay = directions == 1, directions == -1, arms == LEFT, arms == RIGHT
    replays = (Intervals(ripples[is_of_kind]) for is_of_kind in kinds_of_replay)
    return Simulation(recording.with_name("simulation"), members, Intervals(ripples), *replays)


@dataclass(frozen=True)
class _Cell:
    rate: float
    burst_chance: float
    gain_loading: float
    rate_when_down: float
    rate_in_ripples: float | None
    theta_depth: float
    theta_phase: float
    place_field: float | None

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "_Cell":
        return cls(
            rate=float(np.clip(rng.lognormal(np.log(2), 1), 0.2, 15)),
            burst_chance=rng.uniform(0, 0.3),
            gain_loading=rng.uniform(0.2, 1.5),
            rate_when_down=rng.uniform(0.02, 0.3),
            rate_in_ripples=1 + rng.lognormal(np.log(4), 0.7),
            theta_depth=rng.uniform(0.1, 0.6),
            theta_phase=rng.uniform(0, 2 * np.pi),
            place_field=rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else None,
        )

    def lap_profile(self, time: Floats) -> Floats:
        """Relative rate over one lap of the task, with mean 1."""
        profile = 1 + self.theta_depth * np.cos(2 * np.pi * THETA_HZ * time - self.theta_phase)
        if self.place_field is not None:
            closeness = np.cos(2 * np.pi * time / _LAP_SECONDS - self.place_field) - 1
            profile *= 0.2 + np.exp(4 * closeness)
        return np.asarray(profile / profile.mean(), np.float32)


class _BrainState:
    """What all cells share during the steps `first` to `last` of one epoch."""

    def __init__(
        self,
        epoch: SimulatedEpoch,
        first: int,
        last: int,
        laps: Callable[[float, int], Laps],
        rng: np.random.Generator,
        slow_rng: np.random.Generator,
    ) -> None:
        self.epoch, self.first, self.last = epoch, first, last
        self.slow = SlowState(last - first, epoch.state_sd if epoch.asleep else 0, slow_rng)
        self.laps = laps(epoch.still_share, last - first)
        self._rate_factors: list[float] = []
        excitability = processes.ornstein_uhlenbeck(last - first, _GAIN_TAU / STEP, rng)
        self.excitability = excitability.astype(np.float32)
        self.down = processes.down_states(last - first, epoch.down_share * epoch.asleep, rng)
        self.down_steps = np.flatnonzero(self.down)
        onsets = (
            self.slow.event_times(1.0 * ~self.down, epoch.ripple_rate or 0, rng) / STEP
        ).astype(int)
        self.ripple_steps = np.minimum(onsets[:, None] + np.arange(_RIPPLE_STEPS), last - first - 1)
        self.ripples = STEP * (first + self.ripple_steps[:, [0, -1]] + np.array([0, 1]))
        self.directions: Floats = np.zeros(len(onsets))
        self.arms: Floats = np.zeros(len(onsets))

    def spikes(self, cell: _Cell, drift: Floats, rng: np.random.Generator) -> Floats:
        """One cell's spikes, before bursts and synapses."""
        profile = processes.log_normal(self.excitability, cell.gain_loading * self.epoch.gain_sd)
        profile *= drift[self.first : self.last] * self.slow.background()
        if cell.rate_in_ripples:
            profile[self.ripple_steps] *= cell.rate_in_ripples * self.epoch.ripple_gain
        if self.epoch.asleep:
            profile[self.down_steps] *= cell.rate_when_down
        else:
            profile *= self.laps.repeated(cell.lap_profile(self.laps.lap_times), 1)
        self._rate_factors.append(rng.lognormal(0, self.epoch.rate_sd))
        rate = cell.rate * self.epoch.gain * self._rate_factors[-1]
        return self.first * STEP + processes.poisson_times(
            profile, rate * float(profile.mean()), rng
        )

    def running_spikes(self, cells: Hippocampus, rng: np.random.Generator) -> list[Floats]:
        """Each cell's spikes in its field."""
        self.ripples, self.directions, self.arms = np.zeros((0, 2)), np.zeros(0), np.zeros(0)
        units = range(len(cells.places))
        return [self.first * STEP + cells.running_spikes(k, self.laps, rng) for k in units]

    def ripple_spikes(
        self, name: str, cells: Hippocampus, rng: np.random.Generator
    ) -> list[Floats]:
        """Each cell's spikes in ripples, which in a task come in the waits. Call `spikes` first."""
        start, factors = self.first * STEP, enumerate(self._rate_factors)
        rate = (
            _HIPPOCAMPAL_RIPPLE_RATE if self.epoch.ripple_rate is None else self.epoch.ripple_rate
        )
        if not self.epoch.asleep:
            rate *= self.epoch.still_share
        times = self.events(rate, 0.2, rng, "still") - start
        ripples = cells.ripples(
            name, times, self.epoch.ripple_gain, self.slow.replay_at(times), rng
        )
        self.ripples = start + np.column_stack([ripples.starts, ripples.starts + ripples.durations])
        self.directions = np.sign(ripples.last - ripples.first) * (ripples.track == 1)
        self.arms = 1.0 * ripples.arm * (ripples.track == 1)
        return [start + cells.ripple_spikes(k, ripples, factor, rng) for k, factor in factors]

    def events(
        self, rate: float, rate_sd: float, rng: np.random.Generator, behaviour: str | None = None
    ) -> Floats:
        """Times of an assembly's events, which avoid DOWN states."""
        profile = processes.slow_factor(len(self.down), rate_sd, 60.0, rng) * ~self.down
        if behaviour and not self.epoch.asleep:
            profile *= self.laps.is_running == (behaviour == "running")
            if not profile.any():
                raise InputError("The animal is never still. Give the task a still_share.")
        return self.first * STEP + self.slow.event_times(profile, rate, rng)


def _choose_members(
    assemblies: Sequence[PlantedAssembly],
    n_units: int,
    rng: np.random.Generator,
) -> tuple[tuple[int, ...], ...]:
    named = {unit for each in assemblies if np.iterable(each.units) for unit in each.units}
    free = [unit for unit in rng.permutation(n_units).tolist() if unit not in named]
    members = []
    for assembly in assemblies:
        if np.iterable(assembly.units):
            units, size = list(assembly.units), len(assembly.units)
        else:
            size = assembly.units
            units, free = free[:size], free[size:]
        if len(set(units) & set(range(n_units))) < size:
            raise InputError(f"Cannot pick units={assembly.units} from units 0 to {n_units - 1}.")
        members.append(tuple(sorted(map(int, units))))
    return tuple(members)


def _background_spikes(
    cells: list[_Cell],
    brain: list[_BrainState],
    drift_sd: float,
    shared_drift_sd: float,
    rng: np.random.Generator,
) -> list[list[Floats]]:
    """For each cell: its own spikes, its bursts, and the spikes that synapses evoke in it."""
    spikes = []
    for unit, cell in enumerate(cells):
        if unit % 4 == 0:
            shared = processes.slow_factor(brain[-1].last, shared_drift_sd, _DRIFT_TAU, rng)
        drift = shared * processes.slow_factor(brain[-1].last, drift_sd, _DRIFT_TAU, rng)
        own = np.concatenate([state.spikes(cell, drift, rng) for state in brain])
        bursts = _follow(own, cell.burst_chance, rng)
        spikes.append([own, bursts + rng.uniform(0.003, 0.008, len(bursts))])
    for _ in range(len(cells) // 4):
        source, target = rng.choice(len(cells), 2, replace=False)
        evoked = _follow(spikes[source][0], _TRANSMISSION, rng)
        spikes[target].append(evoked + rng.uniform(0.001, 0.004, len(evoked)))
    return spikes


def _follow(times: Floats, chance: float, rng: np.random.Generator) -> Floats:
    return times[rng.random(len(times)) < chance]


def _as_sorted(times: Floats, brain: list[_BrainState], rng: np.random.Generator) -> Floats:
    """The train that a spike sorter would report."""
    times = processes.refractory(np.sort(times), _REFRACTORY)
    parts = []
    for state in brain:
        inside = times[(times >= state.first * STEP) & (times < state.last * STEP)]
        parts.append(_follow(inside, 1 - state.epoch.lost_share, rng))
    return np.concatenate(parts)
