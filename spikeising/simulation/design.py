"""What to simulate: the epochs, and the assemblies planted in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from spikeising.errors import InputError


@dataclass(frozen=True)
class SimulatedEpoch:
    """A SimulatedEpoch describes one stretch of sleep or task for `simulate`.

    A "log-SD" below is the standard deviation of the natural logarithm of a factor on a rate: 0
    means no variation, and 0.1 means about ±10%.

    Parameters
    ----------
    duration : float
        Length of the epoch, in seconds.
    asleep : bool
        True for sleep, which alternates between UP and DOWN states. False for a task, which has
        theta and place fields.
    down_share : float
        Fraction of sleep spent in DOWN states.
    gain : float
        Factor on every unit's rate.
    gain_sd : float
        Log-SD of the fast fluctuation in excitability that the units share.
    rate_sd : float
        Log-SD of a factor on each unit's rate in this epoch.
    ripple_rate : float, optional
        Population bursts per second. Each lasts 60 ms and raises a typical unit's rate fivefold. By
        default there are none, unless `PlaceCells` are simulated, which have their own ripples.
    lost_share : float
        Fraction of spikes that the sorter misses.
    ripple_gain : float
        Factor on the firing in ripples.
    still_share : float
        Fraction of a task in which the animal waits between laps, without theta or place fields.
    state_sd : float
        Log-SD of slow changes of brain state in a rest, which last about five minutes. When ripples
        and an assembly's events become more frequent, background firing falls, by a different
        amount in each unit. The fraction of ripples that replay the task also varies, by half as
        much.
    """

    duration: float = 1500.0
    asleep: bool = True
    down_share: float = 0.2
    gain: float = 1.0
    gain_sd: float = 0.35
    rate_sd: float = 0.0
    ripple_rate: float | None = None
    lost_share: float = 0.0
    ripple_gain: float = 1.0
    still_share: float = 0.0
    state_sd: float = 0.0

    def __post_init__(self) -> None:
        if not 1 <= self.duration <= 86_400:
            raise InputError(f"duration must be from 1 to 86,400 seconds, not {self.duration}.")
        if not all(0 <= each < 1 for each in (self.down_share, self.lost_share, self.still_share)):
            raise InputError(
                "down_share, lost_share and still_share must be at least 0 and below 1."
            )
        factors = self.gain, self.gain_sd, self.rate_sd, self.ripple_gain, self.state_sd
        if min(*factors, self.ripple_rate or 0) < 0:
            raise InputError(
                "gain, gain_sd, rate_sd, ripple_rate, ripple_gain and state_sd cannot be negative."
            )


@dataclass(frozen=True)
class PlantedAssembly:
    """A PlantedAssembly describes a group of units that fire extra spikes together in `simulate`.

    Parameters
    ----------
    rates : mapping of epoch name to float
        The assembly's activations (events) per second in each epoch. Epochs that are not named have
        none.
    units : int or sequence of int
        The members, or how many to pick from the units that are in no assembly yet.
    participation : float
        The chance that a member fires in an event.
    jitter : float
        SD of the spike times about an event, in seconds.
    rate_sd : float
        SD of the logarithm of the event rate, which fluctuates slowly (over 60 s).
    behaviour : {"running", "still"}, optional
        In a task, the events occur only during this behaviour. `rates` remains the mean rate over
        the whole epoch.
    """

    rates: Mapping[str, float] = field(default_factory=lambda: {"task": 0.4, "post": 0.4})
    units: int | Sequence[int] = 6
    participation: float = 0.65
    jitter: float = 0.01
    rate_sd: float = 0.0
    behaviour: str | None = None

    def __post_init__(self) -> None:
        if self.behaviour not in (None, "running", "still"):
            raise InputError(f"behaviour is 'running', 'still' or None, not {self.behaviour!r}.")
        if not 0 <= self.participation <= 1:
            raise InputError(f"participation must be from 0 to 1, not {self.participation}.")
        if min(self.jitter, self.rate_sd, *self.rates.values()) < 0:
            raise InputError("rates, jitter and rate_sd cannot be negative.")


@dataclass(frozen=True)
class Fork:
    """A Fork describes a track that splits into a left and a right arm after 40% of its length.

    The recording gets the epochs ``left`` and ``right``, which are the laps to each arm.

    Parameters
    ----------
    left_fields, left_runs, left_replays : float
        The fraction of the arms' place fields, of the laps, and of the replays that go left.
    """

    left_fields: float = 0.5
    left_runs: float = 0.5
    left_replays: float = 0.5

    def __post_init__(self) -> None:
        if not all(0 <= each <= 1 for each in vars(self).values()):
            raise InputError("left_fields, left_runs and left_replays are fractions, from 0 to 1.")


@dataclass(frozen=True)
class PlaceCells:
    """PlaceCells describes a simulated hippocampus, whose whole network takes part in replay.

    Firing rates are low, apart from a few interneurons. Of the other cells, 60% have a place field,
    with theta phase precession, on a track that the animal runs back and forth. Sleep has ripples
    of 60 to 200 ms, by default 0.5 per second. A ripple either replays a stretch of the task's
    track or of an old, familiar track, forward or reversed, or recruits cells by their excitability
    alone. With place cells, an epoch's ``gain`` acts only on the firing outside fields and ripples.

    Parameters
    ----------
    replay : mapping of epoch name to float
        Fraction of each epoch's ripples that replay the task's track. Epochs that are not named
        have no such replay. A task that is named has ripples while the animal waits, so that task
        needs a ``still_share``.
    decay : float, optional
        Time constant, in seconds, with which the `replay` fraction decays from the start of each
        rest.
    ordered : bool
        Whether a replay's cells fire in the order of their fields.
    inherited : float
        Fraction of the cells that have the same field, or lack of one, on the task's track as on
        the old track.
    old_replay : float
        Fraction of the ripples that replay the old track, in every rest.
    one_way : bool
        Whether cells have their fields only on the way out. Otherwise they fire both ways.
    forward : float
        Fraction of the replays that run outward.
    latency_sd : float
        In seconds, the SD of a fixed delay that each cell has in every ripple.
    motion : {"steady", "varying", "jumping"}
        How a replay moves along the track. A steady replay has one speed. A varying replay changes
        its speed severalfold as it goes. A jumping replay dwells at one place for a cycle of slow
        gamma, about 30 ms, and then jumps to the next place.
    fork : Fork, optional
        Give a `Fork` to split the track into two arms.
    """

    replay: Mapping[str, float] = field(default_factory=lambda: {"post": 0.2})
    decay: float | None = None
    ordered: bool = True
    inherited: float = 0.0
    old_replay: float = 0.3
    one_way: bool = False
    forward: float = 0.5
    latency_sd: float = 0.0
    motion: str = "steady"
    fork: Fork | None = None

    def __post_init__(self) -> None:
        if self.motion not in ("steady", "varying", "jumping"):
            raise InputError(f"motion is 'steady', 'varying' or 'jumping', not {self.motion!r}.")
        fractions = [*self.replay.values(), self.inherited, self.old_replay, self.forward]
        if not all(0 <= each <= 1 for each in fractions):
            raise InputError(
                "replay, inherited, old_replay and forward are fractions, from 0 to 1."
            )
        if not 0 <= self.latency_sd <= 1:
            raise InputError(f"latency_sd is from 0 to 1 s, not {self.latency_sd}.")
        if max(self.replay.values(), default=0) + self.old_replay > 1:
            raise InputError("replay and old_replay add up to more than all ripples. Lower one.")
        if self.decay is not None and not self.decay > 0:
            raise InputError(f"decay is a time in seconds, above 0, not {self.decay}.")


DEFAULT_EPOCHS: Mapping[str, SimulatedEpoch] = {
    "pre": SimulatedEpoch(),
    "task": SimulatedEpoch(asleep=False, rate_sd=0.3),
    "post": SimulatedEpoch(),
}
