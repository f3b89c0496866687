"""Which units and epochs have enough data for the network test."""

from collections.abc import Mapping

import numpy as np

from spikeising._arrays import Bools, Ints
from spikeising.replay.design import MIN_REST_SECONDS, MIN_SECONDS, ReplayDesign
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.units import UnitId

FEWEST_SPIKES = 10
_FEWEST_UNITS = 8
# Of a unit's later rate.
_NEARLY_SILENT = 0.1


def sparse_units(
    states: Mapping[str, States], design: ReplayDesign, is_wanted: Bools
) -> dict[UnitId, str]:
    """The wanted units that have too few spikes, each with the reason."""
    excluded = {}
    for where, names in (("at rest", design.rests), ("in the task", design.tasks)):
        counts = np.sum([_spike_counts(states[name]) for name in names], axis=0)
        for k in np.flatnonzero(is_wanted & (counts < FEWEST_SPIKES)):
            excluded[states[names[0]].unit_ids[k]] = f"only {counts[k]} spikes {where}"
    return excluded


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
        n_firing = np.count_nonzero(_spike_counts(each)[is_kept])
        if seconds < least - 1:
            reasons[name] = f"{name} lasts {seconds:.0f} s, and needs {least:g} s"
        elif name in design.rests and n_firing < is_kept.sum() / 2:
            reasons[name] = f"only {n_firing} of its {is_kept.sum()} units fire at all in {name}"
    return reasons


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
    before, *later = (_spike_counts(states[name]) / states[name].duration for name in rests)
    return np.asarray(before < _NEARLY_SILENT * np.mean(later, axis=0))


def _spike_counts(states: States) -> Ints:
    assert states.binning is not None
    return states.binning.binned_spikes
