"""Simulated recordings with and without replay, for measuring error rates."""

import warnings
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
    """`stream` sets its random numbers apart from the other scenarios'.

    `rates` holds each assembly's events per second in (pre, task, post).
    """

    stream: int
    rates: tuple = ()
    pre: dict = field(default_factory=dict)
    post: dict = field(default_factory=dict)
    drift: dict = field(default_factory=dict)
    event_rate_sd: float = 0.0
    n_shared_units: int = 0
    sizes: tuple = (4, 8)
    n_guests_in_pre: int = 0
    pair_rate_in_post: float = 0.0
    sorter: Callable | None = None
    device: Callable | None = None
    place_cells: si.PlaceCells | None = None


NULLS = {
    "no assembly": Scenario(3021201902),
    "no assembly; rates change": Scenario(1682058977, post=RESCALED),
    "no assembly; sleep deepens": Scenario(2603546841, post=DEEPER),
    "no assembly; post is more excitable": Scenario(2841612640, post=EXCITED),
    "no assembly; rates drift strongly": Scenario(
        353196591, drift={"drift_sd": 0.6, "shared_drift_sd": 0.4}
    ),
    "assembly in the task only": Scenario(3907571765, (TASK_ONLY,)),
    "assembly in the task only; sleep deepens": Scenario(
        810936890, (TASK_ONLY,), post={**DEEPER, "gain_sd": 0.6}
    ),
    "assembly in the task only; more ripples in post": Scenario(
        4008409711, (TASK_ONLY,), {"ripple_rate": 0.1}, {"ripple_rate": 0.5}
    ),
    "assembly in post only": Scenario(1376658245, (POST_ONLY,)),
    "task-only and post-only assemblies with two units in common": Scenario(
        384745885, (TASK_ONLY, POST_ONLY), n_shared_units=2
    ),
    "lasting assembly": Scenario(2795781147, (ALWAYS,)),
    "lasting assembly; pre lasts 5 min": Scenario(3170172088, (ALWAYS,), pre={"duration": 300}),
    "lasting assembly; rates change": Scenario(2961063504, (ALWAYS,), post=RESCALED),
    "lasting assembly; sleep is deeper and quieter": Scenario(
        317399601, (ALWAYS,), post={**DEEPER, "gain": 0.7}
    ),
    "lasting assembly whose rate wanders": Scenario(3956603975, (ALWAYS,), event_rate_sd=0.5),
    "lasting assembly; 30% of pre's spikes are lost": Scenario(
        427245132, (ALWAYS,), pre={"lost_share": 0.3}
    ),
    "lasting assembly; fewer ripples in post": Scenario(
        132995288, (ALWAYS,), {"ripple_rate": 0.5}, {"ripple_rate": 0.1}
    ),
    "lasting assembly with two units in a task-only one": Scenario(
        1164925975, (ALWAYS, TASK_ONLY), n_shared_units=2
    ),
    "lasting assembly with ten more members in pre": Scenario(
        1807861716, (ALWAYS,), n_guests_in_pre=10
    ),
    "lasting assembly; a member is split in two": Scenario(
        4116593221, (ALWAYS,), sorter=split_a_member, device=tetrodes
    ),
    "lasting assembly; contaminated, on tetrodes": Scenario(
        3494542613, (ALWAYS,), sorter=contaminate, device=tetrodes
    ),
    "lasting assembly; contaminated, on Neuropixels": Scenario(
        2737207371, (ALWAYS,), sorter=contaminate, device=neuropixels
    ),
    "lasting assembly; bursts split, on Neuropixels": Scenario(
        1098960026, (ALWAYS,), sorter=split_bursts, device=neuropixels
    ),
    "lasting assembly; contaminated, geometry unknown": Scenario(
        3139076911, (ALWAYS,), sorter=contaminate, device=unknown_places
    ),
}
# Two members of each of the task's assemblies fire together in post. The network is rightly found
# to be reactivated, but no assembly is.
PAIRS_ONLY = {
    f"{name} in the task only; one pair {of_each}fires together in post at {rate} Hz": Scenario(
        700 + 10 * n + k, (TASK_ONLY,) * n, sizes=(4, 5), pair_rate_in_post=rate
    )
    for n, name, of_each in ((1, "assembly", ""), (4, "four assemblies", "of each "))
    for k, rate in enumerate((0.1, 0.3))
}
# No test can tell this from an assembly's sequence, so it is reported apart from the nulls.
LIMITS = {
    "lasting assembly; bursts split, geometry unknown": Scenario(
        2286793131, (ALWAYS,), sorter=split_bursts, device=unknown_places
    ),
}
REPLAYS = {
    "new assembly at 0.05 Hz": Scenario(1527327349, ((0, 0.4, 0.05),)),
    "new assembly at 0.1 Hz": Scenario(2951292986, ((0, 0.4, 0.1),)),
    "new assembly at 0.2 Hz": Scenario(920680832, (REPLAYED,)),
    "new assembly at 0.4 Hz": Scenario(3749960885, ((0, 0.4, 0.4),)),
    "new assembly at 1 Hz, as in the task": Scenario(4181280515, ((0, 1, 1),)),
    "new assembly at 0.1 Hz, as in the task": Scenario(1728685898, ((0, 0.1, 0.1),)),
    "old assembly doubles from 0.2 Hz": Scenario(84224270, ((0.2, 0.4, 0.4),)),
    "two new assemblies at 0.2 Hz": Scenario(1855312043, (REPLAYED, REPLAYED)),
    "new assembly at 0.2 Hz; rates change and sleep deepens": Scenario(
        3024152684, (REPLAYED,), post={**RESCALED, **DEEPER}
    ),
    "new assembly at 0.2 Hz; post is more excitable": Scenario(
        677791703, (REPLAYED,), post=EXCITED
    ),
    "new assembly at 0.2 Hz; pre lasts 5 min": Scenario(
        1558006712, (REPLAYED,), pre={"duration": 300}
    ),
}
FURTHER_REPLAYS = {
    "two new assemblies at 0.2 Hz, with two units in common": Scenario(
        3093864827, (REPLAYED, REPLAYED), n_shared_units=2
    ),
    "new assembly at 0.2 Hz; more ripples in post": Scenario(
        2370399773, (REPLAYED,), {"ripple_rate": 0.1}, {"ripple_rate": 0.5}
    ),
    "new assembly at 0.2 Hz; fewer ripples in post": Scenario(
        118321519, (REPLAYED,), {"ripple_rate": 0.5}, {"ripple_rate": 0.1}
    ),
    "new assembly at 0.2 Hz, of 12 to 16 members": Scenario(
        2198694957, (REPLAYED,), sizes=(12, 16)
    ),
    "new assembly at 0.2 Hz, on tetrodes": Scenario(4094382045, (REPLAYED,), device=tetrodes),
    "new assembly at 0.2 Hz, on Neuropixels": Scenario(2205406583, (REPLAYED,), device=neuropixels),
}

MAPS = {
    "no replay": si.PlaceCells({}),
    "equal replay in both rests": si.PlaceCells({"pre": 0.15, "post": 0.15}),
    "half the map inherited": si.PlaceCells({}, inherited=0.5),
}
CHANGES = {
    "nothing changes": {},
    "more ripples": {"pre": {"ripple_rate": 0.25}, "post": {"ripple_rate": 0.75}},
    "fewer ripples": {"pre": {"ripple_rate": 0.75}, "post": {"ripple_rate": 0.25}},
    "stronger ripples": {"post": {"ripple_gain": 1.5}},
    "a quieter background": {"post": {"gain": 0.6}},
    "rates change": {"post": RESCALED},
    "30% of pre's spikes are lost": {"pre": {"lost_share": 0.3}},
    "pre lasts 5 min": {"pre": {"duration": 300}},
}
_crossed = {
    f"place cells, {name}; {change}": Scenario(100 * j + k, place_cells=cells, **epochs)
    for j, (name, cells) in enumerate(MAPS.items())
    for k, (change, epochs) in enumerate(CHANGES.items())
}
# The task's pattern was there before, and now comes in more ripples.
MULTIPLIED = {
    name: each
    for name, each in _crossed.items()
    if "more ripples" in name and "no replay" not in name
}
PLACE_NULLS = {name: each for name, each in _crossed.items() if name not in MULTIPLIED}
# Further ways for ripples to change while their content does not.
GROWTH = {
    "ripples triple and are twice as strong": {
        "pre": {"ripple_rate": 0.25},
        "post": {"ripple_rate": 0.75, "ripple_gain": 2},
    },
    "ripples are half as strong": {"pre": {"ripple_gain": 1.4}, "post": {"ripple_gain": 0.7}},
    "from waking to sleep, with four times the ripples": {
        "pre": {"gain": 1.5, "down_share": 0, "ripple_rate": 0.15, "ripple_gain": 0.7},
        "post": {"gain": 0.8, "ripple_rate": 0.6, "ripple_gain": 1.2},
    },
}
GROWN = {
    f"place cells, {name}; {change}": Scenario(100 * j + 50 + k, place_cells=cells, **epochs)
    for j, (name, cells) in enumerate(MAPS.items())
    for k, (change, epochs) in enumerate(GROWTH.items())
}
# Nothing else is replayed here that could show how much more clearly post's ripples are seen.
GROWN |= {
    f"place cells, only this track is ever replayed; {change}": Scenario(
        400 + k, place_cells=si.PlaceCells({"pre": 0.3, "post": 0.3}, old_replay=0), **epochs
    )
    for k, (change, epochs) in enumerate((CHANGES | GROWTH).items())
    if "ripples" in change or "quieter" in change
}
# An old pattern is as common in each ripple before the task as after it. Only the ripples change.
OLD_MAPS = {
    "replay in 40% of ripples": si.PlaceCells({"pre": 0.4, "post": 0.4}),
    "replay in 15% of ripples": MAPS["equal replay in both rests"],
    "half the map inherited": MAPS["half the map inherited"],
}
MORE_RIPPLES = {
    "ripples double": {"pre": {"ripple_rate": 0.3}, "post": {"ripple_rate": 0.6}},
    "ripples quadruple": {"pre": {"ripple_rate": 0.2}, "post": {"ripple_rate": 0.8}},
    "ripples grow by half": {"post": {"ripple_gain": 1.5}},
}
_old = {
    f"place cells, old {name}; {change}": Scenario(500 + 10 * j + k, place_cells=cells, **epochs)
    for j, (name, cells) in enumerate(OLD_MAPS.items())
    for k, (change, epochs) in enumerate(MORE_RIPPLES.items())
}
_drifting = {"pre": {"state_sd": 0.6}, "post": {"state_sd": 0.6}}
DRIFTING = {
    f"place cells, {name}; the state drifts": Scenario(600 + j, place_cells=cells, **_drifting)
    for j, (name, cells) in enumerate(({"no replay": MAPS["no replay"]} | OLD_MAPS).items())
}
DRIFTING["lasting assembly; the state drifts"] = Scenario(610, (ALWAYS,), **_drifting)
PLACE_REPLAYS = {
    f"place cells, replay in {percent}% of ripples": Scenario(
        1000 + percent, place_cells=si.PlaceCells({"post": percent / 100})
    )
    for percent in (5, 10, 20)
}
OLD_PATTERNS = MULTIPLIED | GROWN | _old
ALL_NULLS = NULLS | PLACE_NULLS | OLD_PATTERNS | DRIFTING
# Without an earlier rest, only these are nulls: no group of the task fires together after it.
ABSENT_AT_REST = {
    name: each
    for name, each in ALL_NULLS.items()
    if name.startswith(("no assembly", "assembly in", "task-only and", "place cells, no replay"))
}
ASSEMBLY_NULLS = ALL_NULLS | PAIRS_ONLY
SCENARIOS = ASSEMBLY_NULLS | LIMITS | REPLAYS | FURTHER_REPLAYS | PLACE_REPLAYS


def simulate(name, seed, n_units=40, minutes=(20, 30)):
    """A recording of a scenario, and the members of its assemblies."""
    scenario = SCENARIOS[name]
    rng = np.random.default_rng([scenario.stream, n_units, seed])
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
    if scenario.pair_rate_in_post:
        rates = {"post": scenario.pair_rate_in_post}
        planted += [replace(each, rates=rates, units=each.units[:2]) for each in planted]
    simulation = si.simulate(
        n_units,
        epochs=epochs,
        assemblies=planted,
        place_cells=scenario.place_cells,
        **scenario.drift,
        rng=rng,
    )
    recording = simulation.recording
    if scenario.place_cells:
        recording = recording.with_epochs({"ripples": simulation.ripples})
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
