"""Which parts of the rests are compared: one sleep state, and perhaps only its events."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from spikeising.errors import InputError, listing, option, warn
from spikeising.replay.design import MIN_REST_SECONDS, ReplayDesign
from spikeising.replay.event_rests import MIN_EVENTS
from spikeising.spikes.behaviour.sleep import scored_states, sleep_state_called, unclear_states
from spikeising.spikes.binned.events import given_events, means_bursts
from spikeising.spikes.clock import require_extra_firing
from spikeising.spikes.expressions import names_in
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.pauses import running_time
from spikeising.spikes.recording import Recording

# Epochs that were written down separately can overlap by this much.
_NEGLIGIBLE_SECONDS = 2.0
_LONGEST_EVENT = 1.0
# Unlike "sleep" and "wake", which also serve as names for the parts of a session.
_NEVER_A_REST = {"NREM", "REM"}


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
    recording.require_on_clock("The list of events", given)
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
    remedy = (
        "If they are right, these units do not respond to them: compare the whole rests, or give "
        f"{option('events', 'bursts')}."
    )
    running = running_time(recording.trains, recording.known_to_run)
    for name, rest in zip(design.rests, (pre, *later), strict=True):
        # A rest with fewer events is not tested.
        if len(own := given.within(rest & running)) >= MIN_EVENTS:
            what = f"The {len(own):,} events in {name}"
            require_extra_firing(what, own, recording.trains, rest & running, remedy)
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
        _require_understood(design, recording, states, rests["pre"] | rests["post"])
        return _restricted(design, recording, *_shared_state(states, rests)) if states else design
    state = sleep_state_called(wanted) or wanted
    if state == "wake" and states and state not in states:
        state, times = _remainder(states, rests)
    else:
        times = recording.during(wanted)
        if state not in states:
            recording.require_on_clock(f"The state {wanted!r}", times)
    if lacking := [name for name, rest in rests.items() if not rest & times]:
        raise InputError(f"There is no {wanted} in {listing(lacking)}. Choose another state.")
    return _restricted(design, recording, state, times)


def _scored_in(
    design: ReplayDesign, recording: Recording, rests: Intervals
) -> dict[str, Intervals]:
    """The states that are scored in the rests. A rest that is called "sleep" is no scoring."""
    given = *design.epochs.values(), *design.later.values()
    roles = {each.casefold() for each in given if isinstance(each, str)}
    others = scored_states({k: e for k, e in recording.epochs.items() if k.casefold() not in roles})
    # Rests such as "SWS_pre" and "SWS_post" are in one state by their names alone.
    states = {
        state: times
        for state, times in scored_states(recording.epochs).items()
        if state in others or (state in _NEVER_A_REST and not rests - times)
    }
    if not states:
        return {}
    unscored = f"To compare the rests without the scoring, give {option('sleep_state', 'any')}."
    scored = reduce(or_, states.values())
    recording.require_on_clock("The sleep scoring", *states.values(), remedy=unscored)
    found = {k: e for k, e in states.items() if (e & rests).duration > _NEGLIGIBLE_SECONDS}
    if not found and states.keys() & _NEVER_A_REST:
        raise InputError(
            f"Sleep is scored from {scored.starts[0]:,.1f} to {scored.stops[-1]:,.1f} s, but at no "
            f"time of the rests. Check that the scoring is on the spikes' clock. {unscored}"
        )
    return found


def _require_understood(
    design: ReplayDesign, recording: Recording, states: Collection[str], rests: Intervals
) -> None:
    """Refuse a scoring in which no sleep is recognised, and some other names are not."""
    if "NREM" in states or "sleep" in states:
        return
    texts = [e for e in (*design.epochs.values(), *design.later.values()) if isinstance(e, str)]
    used = set().union(*(names_in(text, recording.epochs) for text in texts))
    unclear = {
        name: times
        for name in unclear_states(recording.epochs, recording.scoring)
        if name not in used
        and (times := recording.epochs[name])
        and np.median(times.stops - times.starts) > _LONGEST_EVENT  # unlike "NREM ripples"
    }
    remedy = (
        f"Name the state to compare, as in {option('sleep_state', next(iter(unclear), ''))}, or "
        f"call the states NREM, REM and wake. If these are not sleep states, give "
        f"{option('sleep_state', 'any')}."
    )
    recording.require_on_clock("The sleep scoring", *unclear.values(), remedy=remedy)
    if any((times & rests).duration > _NEGLIGIBLE_SECONDS for times in unclear.values()):
        raise InputError(
            f"The epochs {listing(unclear)} seem to be sleep scoring, but their names are not "
            f"understood. A change of state can pass for replay. {remedy}"
        )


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
    # The time outside REM alone is both waking and sleep.
    elif (
        "wake" not in states
        and set(states) != {"REM"}
        and all(rest & scored for rest in rests.values())
    ):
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
