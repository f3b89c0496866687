"""Restricting the rests to one sleep state, since a change of state can pass for replay."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np

from spikeising.errors import InputError, listing, option, warn
from spikeising.replay.design import ReplayDesign, Times
from spikeising.replay.events import LONGEST_EVENT
from spikeising.replay.parameters import Parameters
from spikeising.replay.text import OUTSIDE_SLEEP, OUTSIDE_WAKING
from spikeising.spikes.behaviour.sleep import scored_states, sleep_state_called, unclear_states
from spikeising.spikes.expressions import names_in
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

# Epochs that were written down separately can overlap by this much.
_NEGLIGIBLE_SECONDS = 2.0
_LONGEST_PAUSE = 240.0
# Unlike "sleep" and "wake", which also serve as names for the parts of a session.
_NEVER_A_REST = {"NREM", "REM"}


def in_one_state(design: ReplayDesign, recording: Recording, wanted: str) -> ReplayDesign:
    """Return the design with its rests restricted to the `wanted` state, "auto" or "any"."""
    if not isinstance(wanted, str):
        raise InputError("sleep_state is a name, such as 'NREM'; or 'auto', or 'any'.")
    if wanted.lower() == "any":
        return design
    rests = {name: recording.during(each) for name, each in design.joined(recording).rests.items()}
    all_rests = reduce(or_, rests.values())
    if wanted.lower() == "auto" and _are_pauses(all_rests, design, recording):
        return design
    states = _scored_in(design, recording, all_rests)
    if wanted.lower() == "auto":
        _require_understood(design, recording, states, all_rests)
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


def _are_pauses(rests: Intervals, design: ReplayDesign, recording: Recording) -> bool:
    """Whether the rests all lie in the brief gaps of the tasks, where the animal is awake."""
    tasks = reduce(or_, map(recording.during, design.tasks.values()))
    reach = Intervals(np.asarray(tasks) + np.array([-1, 1]) * _LONGEST_PAUSE / 2)
    return design.baseline is None and (rests - reach).duration < rests.duration / 10


def _scored_in(
    design: ReplayDesign, recording: Recording, rests: Intervals
) -> dict[str, Intervals]:
    """Return the states that are scored in the rests.

    A rest that is called "sleep" is no scoring.
    """
    roles = {each.casefold() for each in design.epochs.values() if isinstance(each, str)}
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
    texts = [e for e in design.epochs.values() if isinstance(e, str)]
    used = set().union(*(names_in(text, recording.epochs) for text in texts))
    unclear = {
        name: times
        for name in unclear_states(recording.epochs, recording.scoring)
        if name not in used
        and (times := recording.epochs[name])
        and np.median(times.stops - times.starts) > LONGEST_EVENT  # unlike "NREM ripples"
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
    """Return the state that was not scored, where only sleep or only waking was."""
    name = OUTSIDE_WAKING if "wake" in states else OUTSIDE_SLEEP
    return name, reduce(or_, rests.values()) - reduce(or_, states.values())


def _shared_state(
    states: Mapping[str, Intervals], rests: Mapping[str, Intervals]
) -> tuple[str, Intervals]:
    """Return the first state of which every rest has enough, and the time in that state."""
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
    least = min(Parameters.min_rest_seconds, *(rest.duration - 1 for rest in rests.values()))
    for state, times in choices:
        if all((rest & times).duration >= least for rest in rests.values()):
            return state, times
    amounts = "; ".join(
        f"{name} has "
        + ", ".join(f"{(rest & times).duration:.0f} s {state}" for state, times in states.items())
        for name, rest in rests.items()
    )
    raise InputError(
        f"The rests share no scored state for {Parameters.min_rest_seconds:g} s each: {amounts}. A "
        f"change of state can pass for replay. Give {option('sleep_state', 'wake')} if the animal "
        f"was awake at all other times, or {option('sleep_state', 'any')} to compare the rests all "
        "the same."
    )


def _restricted(
    design: ReplayDesign, recording: Recording, state: str, times: Intervals
) -> ReplayDesign:
    """Return the design with each rest cut down to a state.

    A later rest that lacks it is left out.
    """

    def cut(epoch: Times) -> Times:
        rest = recording.during(epoch)
        return rest & times if rest - times else epoch  # a name is better in messages

    later = {}
    for name, epoch in design.later.items():
        seconds = (recording.during(epoch) & times).duration
        if len(design.later) > 1 and seconds <= _NEGLIGIBLE_SECONDS:
            warn(f"Left out {name!r}, which has no time in the compared state ({state}).")
        else:
            later[name] = cut(epoch)
    if not later:
        raise InputError(f"No later rest has any time in {state}. Choose another state.")
    baseline = None if design.baseline is None else cut(design.baseline)
    return replace(design, baseline=baseline, later=later, sleep_state=state)
