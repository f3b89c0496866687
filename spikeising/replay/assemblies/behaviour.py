"""Whether a group fires together while the animal runs, or while it is still."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spikeising._arrays import Bools
from spikeising.replay.assemblies.assembly import Assembly
from spikeising.replay.assemblies.candidates import Candidate
from spikeising.replay.assemblies.rests import GroupCofiring
from spikeising.replay.behaviour import behaviour_in, carried_by, testable_blocks
from spikeising.replay.design import LEVEL
from spikeising.replay.measures.activity import joint_events
from spikeising.replay.pairwise.sliding import sliding_covariances
from spikeising.spikes.binned.blocks import BLOCK_SECONDS
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

# Of the co-firing in the other behaviour. Less may have leaked across the starts and stops.
_LEAST_SHARE = 0.2
_FEWEST_SECONDS = 5.0


def with_behaviour(
    candidates: Sequence[Assembly],
    groups: Sequence[Candidate],
    recording: Recording,
    task: Intervals,
    usable: Bools,
    widths: Sequence[float],
) -> tuple[Assembly, ...]:
    """The candidates with their `behaviour` and their rate in each, if there is tracking."""
    if not (candidates and (parts := behaviour_in(recording, task))):
        return tuple(candidates)
    # Rates over a second would explain away the cells that share a place.
    settings = widths, [1.0] * len(widths), [max(BLOCK_SECONDS, 10 * max(widths))]
    epochs = {
        name: sliding_covariances(recording, blocks, *settings)[0]
        for name, during in parts.items()
        if (blocks := testable_blocks(recording, during, min(widths)))
        and all(map(blocks.hold, widths))
    }
    if not epochs:
        return tuple(candidates)
    cofiring = GroupCofiring(epochs, usable, [each.weights for each in groups])
    described = []
    for candidate, group in zip(candidates, groups, strict=True):
        levels = cofiring.levels(group.weights)
        shown = {name: each.value for name, each in levels.items() if each.p_value <= LEVEL / 2}
        carriers = [name for name in shown if shown[name] >= _LEAST_SHARE * max(shown.values())]
        trains = [recording.trains[k] for k in np.flatnonzero(group.weights)]
        numbers: dict[str, Any] = {f"cofiring_{name}": each.value for name, each in levels.items()}
        for name, during in parts.items():
            if during.duration >= _FEWEST_SECONDS:
                numbers[f"rate_{name}"] = len(joint_events(trains, during)) / during.duration
        described.append(replace(candidate, behaviour=carried_by(carriers), **numbers))
    return tuple(described)
