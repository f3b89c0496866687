"""Whether a group fires together while the animal runs, or while it is still."""

from dataclasses import replace
from typing import Any

import numpy as np

from spikeising.replay.assemblies.assembly import Assembly
from spikeising.replay.assemblies.cofiring import GroupCofiring
from spikeising.replay.assemblies.search import AssemblySearch
from spikeising.replay.behaviour import behaviour_in, carried_by, testable_blocks
from spikeising.replay.joint_events import joint_events
from spikeising.replay.pairwise.sliding import sliding_covariances
from spikeising.stats.evidence import Guard

# A rate of events from less time says nothing.
_FEWEST_SECONDS = 5.0


def with_behaviour(search: AssemblySearch) -> tuple[Assembly, ...]:
    """Return the candidates with their `behaviour` and their rate in each, if there is tracking."""
    candidates, groups, parameters = search.candidates, search.groups, search.parameters
    if search.units is None or search.linked is None:
        return candidates
    recording, task, widths = search.units.recording, search.units.task, search.bin_widths
    parts = behaviour_in(recording, task.time)
    # Rates over a second would explain away the cells that share a place.
    rate_seconds = max(parameters.block_seconds, parameters.rate_seconds(max(widths)))
    epochs = {}
    for name, during in parts.items():
        blocks = testable_blocks(recording, during, min(widths), parameters.min_task_seconds)
        if blocks and all(map(blocks.fits_bin_width, widths)):
            [epochs[name]] = sliding_covariances(
                recording, blocks, widths, [1.0] * len(widths), [rate_seconds]
            )
    if not epochs:
        return candidates
    usable = search.units.mask.usable
    cofiring = GroupCofiring(epochs, usable, search.linked, parameters)
    described = []
    for candidate, group in zip(candidates, groups, strict=True):
        levels = cofiring.levels(group.weights)
        shown = {
            name: each.value
            for name, each in levels.items()
            if Guard(each, is_two_sided=True).p_value <= parameters.level
        }
        least = parameters.min_behaviour_share * max(shown.values(), default=0)
        carriers = [name for name, value in shown.items() if value >= least]
        trains = [recording.trains[k] for k in np.flatnonzero(group.weights)]
        numbers: dict[str, Any] = {f"cofiring_{name}": each.value for name, each in levels.items()}
        for name, during in parts.items():
            if during.duration >= _FEWEST_SECONDS:
                numbers[f"rate_{name}"] = len(joint_events(trains, during)) / during.duration
        described.append(replace(candidate, behaviour=carried_by(carriers), **numbers))
    return tuple(described)
