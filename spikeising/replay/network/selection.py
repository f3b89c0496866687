"""Which units and epochs have enough data for the network test."""

from collections.abc import Mapping

import numpy as np

from spikeising._arrays import Bools
from spikeising.replay.design import (
    MIN_REST_SECONDS,
    MIN_SECONDS,
    ReplayDesign,
    recorded_time,
    spike_counts,
)
from spikeising.spikes.binned.binning import event_states
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

FEWEST_SPIKES = 10
_FEWEST_UNITS = 8
# Of a unit's later rate.
_NEARLY_SILENT = 0.1


def why_too_few(is_kept: Bools) -> str | None:
    """The reason, if these units are too few."""
    if is_kept.sum() >= _FEWEST_UNITS:
        return None
    return (
        f"it needs {_FEWEST_UNITS} units with {FEWEST_SPIKES} spikes both in the task and at rest, "
        f"and has only {is_kept.sum()} of {len(is_kept)}"
    )


def unusable_epochs(
    states: Mapping[str, States], design: ReplayDesign, is_kept: Bools
) -> dict[str, str]:
    """The epochs that are too short, or rests in which most units never fire, with the reasons."""
    reasons = {}
    for name, each in states.items():
        least, seconds = MIN_REST_SECONDS if name in design.rests else MIN_SECONDS, each.duration
        n_firing = np.count_nonzero(spike_counts(each)[is_kept])
        if seconds < least - 1:
            reasons[name] = f"{name} lasts {seconds:.0f} s, and needs {least:g} s"
        elif name in design.rests and n_firing < is_kept.sum() / 2:
            reasons[name] = f"only {n_firing} of its {is_kept.sum()} units fire at all in {name}"
    return reasons


def rests_by_event(
    recording: Recording, design: ReplayDesign, states: Mapping[str, States]
) -> tuple[dict[str, States], dict[str, str]]:
    """If the design asks for events: each rest's states of them, or why it has too few."""
    found, reasons = {}, {}
    if design.event_kind and design.events is not None:
        for name in design.rests:
            events = design.events.within(rest := recorded_time(states[name]))
            if reason := design.too_few_events(name, events):
                reasons[name] = reason
            else:
                found[name] = event_states(recording, rest, events)
    return found, reasons


def out_of_order(
    epochs: Mapping[str, Intervals], rows: list[tuple[str, str]]
) -> list[tuple[str, str]]:
    """The tasks and rests whose rest ends before the task; none if all do, as in a control."""
    early = [
        (task, post) for task, post in rows if epochs[post].stops[-1] <= epochs[task].starts[0] + 1
    ]
    return early if len(early) < len(rows) else []


def nearly_silent_before(states: Mapping[str, States], rests: list[str]) -> Bools:
    """Whether each unit has under a tenth of its later rate in the first rest."""
    before, *later = (spike_counts(states[name]) / states[name].duration for name in rests)
    return np.asarray(before < _NEARLY_SILENT * np.mean(later, axis=0))
