"""Which parts of the rests are compared: one sleep state, and perhaps only its events."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from spikeising.errors import InputError, listing, option, warn
from spikeising.replay.design import MIN_REST_SECONDS, ReplayDesign
from spikeising.spikes.behaviour.sleep import scored_states, sleep_state_called
from spikeising.spikes.binned.events import given_events, means_bursts
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

# Epochs that were written down separately can overlap by this much.
_NEGLIGIBLE_SECONDS = 2.0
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
    pre, *later = (recording.during(design.epochs[name]) for name in design.rests)
    for name, rest in (("pre", pre), ("post", reduce(or_, later))):
        if not given.within(rest):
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
    pre, *later = (recording.during(design.epochs[name]) for name in design.rests)
    rests = {"pre": pre, "post": reduce(or_, later)}
    states = _scored_in(design, recording, rests["pre"] | rests["post"])
    if wanted.lower() == "auto":
        return _restricted(design, recording, *_shared_state(states, rests)) if states else design
    state = sleep_state_called(wanted) or wanted
    if state == "wake" and states and state not in states:
        state, times = _remainder(states, rests)
    else:
        times = recording.during(wanted)
    if lacking := [name for name, rest in rests.items() if not rest & times]:
        raise InputError(f"There is no {wanted} in {listing(lacking)}. Choose another state.")
    return _restricted(design, recording, state, times)


def _scored_in(
    design: ReplayDesign, recording: Recording, rests: Intervals
) -> dict[str, Intervals]:
    """The states that are scored in the rests. A rest that is called "SWS" is no scoring."""
    given = *design.epochs.values(), *design.later.values()
    roles = {each.casefold() for each in given if isinstance(each, str)}
    states = scored_states({k: e for k, e in recording.epochs.items() if k.casefold() not in roles})
    return {k: each for k, each in states.items() if (each & rests).duration > _NEGLIGIBLE_SECONDS}


def _remainder(
    states: Mapping[str, Intervals], rests: Mapping[str, Intervals]
) -> tuple[str, Intervals]:
    """The state that was not scored, where only sleep or only waking was."""
    name = "outside scored waking" if "wake" in states else "outside scored sleep"
    return name, reduce(or_, rests.values()) - reduce(or_, states.values())


def _shared_state(
    states: Mapping[str, Intervals], rests: Mapping[str, Intervals]
) -> tuple[str, Intervals]:
    choices, scored = [*states.items()], reduce(or_, states.values())
    if set(states) == {"wake"}:
        choices.insert(0, _remainder(states, rests))
    # A rest without any scored sleep may have been awake, or may not have been scored.
    elif "wake" not in states and all(rest & scored for rest in rests.values()):
        choices.append(_remainder(states, rests))
    least = min(MIN_REST_SECONDS, *(rest.duration - 1 for rest in rests.values()))
    for state, times in choices:
        if all((rest & times).duration >= least for rest in rests.values()):
            return state, times
    amounts = "; ".join(
        f"{name} has "
        + ", ".join(f"{(rest & times).duration:.0f} s {state}" for state, times in states.items())
        for name, rest in rests.items()
    )
    raise InputError(
        f"The rests share no scored state for {MIN_REST_SECONDS:g} s each: {amounts}. A change of "
        f"state can pass for replay. Give {option('sleep_state', 'wake')} if the animal was awake "
        f"at all other times, or {option('sleep_state', 'any')} to compare the rests all the same."
    )


def _restricted(
    design: ReplayDesign, recording: Recording, state: str, times: Intervals
) -> ReplayDesign:
    """With each rest cut down to a state. A later one that has none of it is left out."""

    def cut(epochs: Mapping[str, Any]) -> dict[str, Any]:
        kept = {}
        for name, epoch in epochs.items():
            rest = recording.during(epoch)
            if len(epochs) > 1 and (rest & times).duration <= _NEGLIGIBLE_SECONDS:
                warn(f"Left out {name!r}, which has no time in the compared state ({state}).")
            else:
                kept[name] = rest & times if rest - times else epoch  # a name is better in messages
        return kept

    pre, *later = design.rests
    rests = cut({pre: design.epochs[pre]}) | cut({name: design.epochs[name] for name in later})
    epochs = {k: rests.get(k, e) for k, e in design.epochs.items() if k in (*rests, *design.tasks)}
    return replace(
        design, epochs=epochs, rests=(*rests,), later=cut(design.later), sleep_state=state
    )
