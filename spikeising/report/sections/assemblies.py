"""The figures and tables of the assemblies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import or_
from typing import Any

import pandas as pd

from spikeising import plot
from spikeising.plot.reactivation import chosen_task, pattern_drawers
from spikeising.plot.style import assembly_colour
from spikeising.replay.assemblies.assembly import Assembly
from spikeising.replay.measures.activity import Activation
from spikeising.replay.result import ReplayResult
from spikeising.report.rendering import Panel, panel
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

MOST_DRAWN = 3
_MOST_MAPS = 6


def assembly_panels(
    recording: Recording, result: ReplayResult, activations: Sequence[Activation]
) -> dict[str, list[Panel]]:
    """Return the figures of the assemblies by name. `activations` are those of the first few."""
    return {
        "members": list(_members(result)),
        "matrices": list(_matrices(result)),
        "evidence": list(_evidence(result)),
        "courses": list(_courses(result)),
        "places": list(_places(recording, result)) if result.assemblies else [],
        "spikes": [_spikes(recording, result)],
        "joint_events": list(_joint_events(activations)),
    }


def _candidates(result: ReplayResult) -> pd.DataFrame:
    table = result.table
    return table.assign(units=[" | ".join(map(str, units)) for units in table["units"]])


def _assemblies(result: ReplayResult) -> pd.DataFrame:
    return _candidates(result).iloc[: len(result.assemblies)].drop(columns="failed")


# Each table is indexed by candidate.
TABLES: dict[str, Callable[[ReplayResult], pd.DataFrame]] = {
    "assemblies.csv": _assemblies,
    "candidates.csv": _candidates,
    "members.csv": lambda result: result.members,
}


def _members(result: ReplayResult) -> Iterator[Panel]:
    """Draw the assemblies' members, if some belong to more than one assembly."""
    if not result.overlaps["is_duplicate"].all():
        draw, n = partial(plot.members, result), len(result.assemblies)
        yield panel("The members of the assemblies", 8, min(1.7 + 0.3 * n, 9), draw)


def _matrices(result: ReplayResult) -> Iterator[Panel]:
    """Draw the network's couplings again, with the assemblies' members first."""
    members = [each.units for each in result.assemblies]
    if result.reason or not members or not set(result.unit_ids) <= set(result.network.unit_ids):
        return
    task = chosen_task(result.network, None)
    for epoch, draw in pattern_drawers(result.network, task, members).items():
        yield panel(f"The assemblies among the couplings of {epoch}", 4, 3.7, draw)


def _drawn(result: ReplayResult) -> Sequence[Assembly]:
    """Return the first assemblies, or else the best candidate."""
    if result.assembly_reason:
        return ()
    return (result.assemblies or result.candidates[:1])[:MOST_DRAWN]


def _courses(result: ReplayResult) -> Iterator[Panel]:
    for number, each in enumerate(_drawn(result), 1):
        draw = partial(plot.cofiring, result, each)
        yield panel(f"Co-firing of candidate {number} in time", 5, 2.6, draw)


def _evidence(result: ReplayResult) -> Iterator[Panel]:
    for number, each in enumerate(_drawn(result), 1):
        draw = partial(plot.null, result, each)
        yield panel(f"Candidate {number} among random groups", 4.2, 3.8, draw)


def _places(recording: Recording, result: ReplayResult) -> Iterator[Panel]:
    """Draw the whole span of the task, so that the stops show even if only runs were analysed."""
    task, tracking = result.epochs["task"], recording.tracking
    if not (tracking and tracking.has_position and tracking.tracked & task):
        return
    rests = (time for role, time in result.epochs.items() if role != "task")
    during = Intervals([task.starts[0], task.stops[-1]]) - reduce(or_, rests)

    def draw(index: int, ax: Any) -> None:
        assembly, colour = result.assemblies[index], assembly_colour(index)
        plot.places(recording, assembly, during=during, colour=colour, ax=ax)
        ax.set_title(f"Assembly {index + 1}")

    for index in range(min(len(result.assemblies), _MOST_MAPS)):
        yield panel(f"The places of assembly {index + 1}'s events", 4.2, 4.2, partial(draw, index))


def _spikes(recording: Recording, result: ReplayResult) -> Panel:
    shown = replace(result.analysed_part(recording), epochs=result.epochs)
    during = reduce(or_, result.epochs.values())
    return panel("Spikes", 5, 3.4, partial(plot.raster, shown, groups=result, during=during))


def _joint_events(activations: Sequence[Activation]) -> Iterator[Panel]:
    def draw(index: int, ax: Any) -> None:
        plot.activation(activations[index], colour=assembly_colour(index), ax=ax)
        ax.set_ylabel(f"Assembly {index + 1}\n{ax.get_ylabel()}")

    for index in range(len(activations)):
        yield panel(f"Joint events of assembly {index + 1}", 5, 2.8, partial(draw, index))
