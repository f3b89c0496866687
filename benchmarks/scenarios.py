"""Simulated recordings with and without replay, for measuring error rates."""

import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

import spikeising as si
from benchmarks.sorting import (
    contaminate,
    neuropixels,
    split_a_member,
    split_bursts,
    tetrodes,
    unknown_places,
)

ALWAYS, TASK_ONLY, POST_ONLY = (0.4, 0.4, 0.4), (0, 0.4, 0), (0, 0, 0.4)
REPLAYED = (0, 0.4, 0.2)
RESCALED, DEEPER = {"rate_sd": 0.5}, {"down_share": 0.35}
EXCITED = {"gain": 1.4, "gain_sd": 0.6}


@dataclass(frozen=True)
class Scenario:
    """`rates` holds each assembly's events per second in (pre, task, post)."""

    rates: tuple = ()
    pre: dict = field(default_factory=dict)
    post: dict = field(default_factory=dict)
    drift: dict = field(default_factory=dict)
    event_rate_sd: float = 0.0
    n_shared_units: int = 0
    sizes: tuple = (4, 8)
    n_guests_in_pre: int = 0
    sorter: Callable | None = None
    device: Callable | None = None


NULLS = {
    "no assembly": Scenario(),
    "rates rescaled": Scenario(post=RESCALED),
    "deeper sleep": Scenario(post=DEEPER),
    "more excitable": Scenario(post=EXCITED),
    "strong drift": Scenario(drift={"drift_sd": 0.6, "shared_drift_sd": 0.4}),
    "task only": Scenario((TASK_ONLY,)),
    "task only, deeper sleep": Scenario((TASK_ONLY,), post={**DEEPER, "gain_sd": 0.6}),
    "task only, more ripples": Scenario((TASK_ONLY,), {"ripple_rate": 0.1}, {"ripple_rate": 0.5}),
    "post only": Scenario((POST_ONLY,)),
    "task only and post only, sharing two": Scenario((TASK_ONLY, POST_ONLY), n_shared_units=2),
    "always": Scenario((ALWAYS,)),
    "always, 5 min of pre": Scenario((ALWAYS,), pre={"duration": 300}),
    "always, rates rescaled": Scenario((ALWAYS,), post=RESCALED),
    "always, deeper and quieter": Scenario((ALWAYS,), post={**DEEPER, "gain": 0.7}),
    "always, event rate wanders": Scenario((ALWAYS,), event_rate_sd=0.5),
    "always, 30% of pre lost": Scenario((ALWAYS,), pre={"lost_share": 0.3}),
    "always, fewer ripples": Scenario((ALWAYS,), {"ripple_rate": 0.5}, {"ripple_rate": 0.1}),
    "always and task only, sharing two": Scenario((ALWAYS, TASK_ONLY), n_shared_units=2),
    "always, ten more members in pre": Scenario((ALWAYS,), n_guests_in_pre=10),
    "always, a member split": Scenario((ALWAYS,), sorter=split_a_member, device=tetrodes),
    "always, contaminated": Scenario((ALWAYS,), sorter=contaminate, device=tetrodes),
    "always, contaminated, Neuropixels": Scenario(
        (ALWAYS,), sorter=contaminate, device=neuropixels
    ),
    "always, bursts split, Neuropixels": Scenario(
        (ALWAYS,), sorter=split_bursts, device=neuropixels
    ),
    "always, contaminated, places unknown": Scenario(
        (ALWAYS,), sorter=contaminate, device=unknown_places
    ),
}
# No test can tell this from an assembly's sequence, so it is reported apart from the nulls.
LIMITS = {
    "always, bursts split, places unknown": Scenario(
        (ALWAYS,), sorter=split_bursts, device=unknown_places
    ),
}
REPLAYS = {
    "0/0.4/0.05": Scenario(((0, 0.4, 0.05),)),
    "0/0.4/0.1": Scenario(((0, 0.4, 0.1),)),
    "0/0.4/0.2": Scenario((REPLAYED,)),
    "0/0.4/0.4": Scenario(((0, 0.4, 0.4),)),
    "0/1/1": Scenario(((0, 1, 1),)),
    "0/0.1/0.1": Scenario(((0, 0.1, 0.1),)),
    "0.2/0.4/0.4": Scenario(((0.2, 0.4, 0.4),)),
    "two of 0/0.4/0.2": Scenario((REPLAYED, REPLAYED)),
    "0/0.4/0.2, rescaled and deeper": Scenario((REPLAYED,), post={**RESCALED, **DEEPER}),
    "0/0.4/0.2, more excitable": Scenario((REPLAYED,), post=EXCITED),
    "0/0.4/0.2, 5 min of pre": Scenario((REPLAYED,), pre={"duration": 300}),
}
FURTHER_REPLAYS = {
    "two of 0/0.4/0.2, sharing two": Scenario((REPLAYED, REPLAYED), n_shared_units=2),
    "0/0.4/0.2, more ripples": Scenario((REPLAYED,), {"ripple_rate": 0.1}, {"ripple_rate": 0.5}),
    "0/0.4/0.2, fewer ripples": Scenario((REPLAYED,), {"ripple_rate": 0.5}, {"ripple_rate": 0.1}),
    "0/0.4/0.2, 12 to 16 members": Scenario((REPLAYED,), sizes=(12, 16)),
    "0/0.4/0.2, on tetrodes": Scenario((REPLAYED,), device=tetrodes),
    "0/0.4/0.2, on Neuropixels": Scenario((REPLAYED,), device=neuropixels),
}
SCENARIOS = NULLS | LIMITS | REPLAYS | FURTHER_REPLAYS


def simulate(name, seed, n_units=40, minutes=(20, 30)):
    """A recording of a scenario, and the members of its assemblies."""
    scenario = SCENARIOS[name]
    rng = np.random.default_rng([zlib.crc32(name.encode()), n_units, seed])
    settings = {
        "pre": scenario.pre,
        "task": {"asleep": False, "rate_sd": 0.3},
        "post": scenario.post,
    }
    epochs = {
        epoch: si.SimulatedEpoch(**{"duration": 60 * rng.uniform(*minutes), **changes})
        for epoch, changes in settings.items()
    }
    planted, order, first = [], rng.permutation(n_units), 0
    for rates in scenario.rates:
        size = rng.integers(*scenario.sizes, endpoint=True)
        planted.append(
            si.PlantedAssembly(
                dict(zip(epochs, rates, strict=True)),
                order[first : first + size].tolist(),
                participation=rng.uniform(0.5, 0.8),
                rate_sd=scenario.event_rate_sd,
            )
        )
        first += size - scenario.n_shared_units
    if scenario.n_guests_in_pre:
        [lasting] = planted
        larger = order[: first + scenario.n_guests_in_pre].tolist()
        planted = [
            replace(lasting, rates={**lasting.rates, "pre": 0}),
            replace(lasting, rates={"pre": lasting.rates["pre"]}, units=larger),
        ]
    simulation = si.simulate(n_units, epochs=epochs, assemblies=planted, **scenario.drift, rng=rng)
    recording = simulation.recording
    if scenario.device:
        units, neighbours = scenario.device(n_units, rng)
        trains = list(recording.trains)
        if scenario.sorter:
            scenario.sorter(trains, order[0], neighbours, recording.epochs["task"].starts[0], rng)
        with warnings.catch_warnings(action="ignore"):  # that the trains needed sorting
            recording = si.Recording.from_spike_times(
                trains, time_unit="s", epochs=recording.epochs, units=units
            )
    return recording, simulation.assemblies
