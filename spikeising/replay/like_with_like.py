"""Which parts of the rests are compared: one sleep state, and perhaps only its events."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from spikeising.errors import InputError, listing, option
from spikeising.replay.design import MIN_REST_SECONDS, ReplayDesign
from spikeising.spikes.behaviour.sleep import scored_states, sleep_state_called
from spikeising.spikes.binned.events import given_events, means_bursts
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

_UNSCORED = "outside scored sleep"
_LONGEST_EVENT = 1.0


def like_with_like(
    design: ReplayDesign, recording: Recording, sleep_state: str, events: Any
) -> ReplayDesign:
    """The design with the arguments `sleep_state` and `events` of `network_reactivation`."""
    design = _in_one_state(design, recording, sleep_state)
    if events is None:
        return design
    if means_bursts(recording, events):
        return replace(design, event_kind="burst")
    given = given_events(recording, events)
    for name in design.rests:
        if not given.within(rest := recording.during(design.epochs[name])):
            raise InputError(
                f"No event lies wholly within {name}. The events are {given}, and it is {rest}. "
                "Check that they share one clock and time unit."
            )
    if (length := np.median(given.stops - given.starts)) > _LONGEST_EVENT:
        raise InputError(
            f"The events have a median length of {length:.3g} s, and ripples last well under "
            f"{_LONGEST_EVENT:g} s. Check their time unit. For a sleep state, give "
            f"{option('sleep_state')} instead."
        )
    return replace(design, event_kind="event", events=given)


def _in_one_state(design: ReplayDesign, recording: Recording, wanted: str) -> ReplayDesign:
    if not isinstance(wanted, str):
        raise InputError(f"sleep_state is 'auto', 'any' or a name such as 'REM', not {wanted!r}.")
    if wanted.lower() == "any":
        return design
    given = {**{name: design.epochs[name] for name in design.rests}, **design.later}
    rests = {name: recording.during(each) for name, each in given.items()}
    if wanted.lower() != "auto":
        state, times = sleep_state_called(wanted) or wanted, recording.during(wanted)
        if lacking := [name for name, rest in rests.items() if not rest & times]:
            raise InputError(f"There is no {wanted} in {listing(lacking)}. Choose another state.")
    elif states := _states_to_choose_from(design, recording, reduce(or_, rests.values())):
        state = _shared_state(states, rests)
        times = states[state]
    else:
        return design

    def restricted(epochs: Mapping[str, Any]) -> dict[str, Any]:
        is_cut = {name for name in epochs if name in rests and rests[name] - times}
        return {k: rests[k] & times if k in is_cut else each for k, each in epochs.items()}

    parts = {name: recording.during(each) & times for name, each in design.later.items()}
    return replace(design, epochs=restricted(design.epochs), later=parts, sleep_state=state)


def _states_to_choose_from(
    design: ReplayDesign, recording: Recording, rests: Intervals
) -> dict[str, Intervals]:
    """None, unless sleep was scored in the rests. A rest that is called "SWS" is no scoring."""
    roles = {recording.during(each) for each in (*design.epochs.values(), *design.later.values())}
    states = scored_states({k: each for k, each in recording.epochs.items() if each not in roles})
    asleep = reduce(or_, (each for k, each in states.items() if k != "wake"), Intervals())
    if not asleep & rests:
        return {}
    if not states.get("wake", Intervals()) & rests:
        states[_UNSCORED] = rests - asleep
    return dict(sorted(states.items(), key=lambda item: item[0] == "REM"))


def _shared_state(states: Mapping[str, Intervals], rests: Mapping[str, Intervals]) -> str:
    for state, times in states.items():
        if all(
            (r & times).duration >= min(MIN_REST_SECONDS, r.duration / 2) for r in rests.values()
        ):
            return state
    amounts = "; ".join(
        f"{name} has "
        + ", ".join(f"{(rest & times).duration:.0f} s {state}" for state, times in states.items())
        for name, rest in rests.items()
    )
    raise InputError(
        f"The rests share no sleep state for {MIN_REST_SECONDS:g} s each: {amounts}. A change of "
        f"state can pass for replay. To compare them all the same, give "
        f"{option('sleep_state', 'any')}."
    )
