"""A replay analysis as one self-contained web page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from spikeising import plot
from spikeising._display import LONGEST_LIST, plural
from spikeising.errors import InputError
from spikeising.inference.method import require_in_range
from spikeising.plot.matrices import colour_limit, draw_matrix, task_order
from spikeising.plot.reactivation import pattern_drawers
from spikeising.plot.style import assembly_colour
from spikeising.plot.subjects import masked, titled_fits
from spikeising.replay.assemblies.assembly import TESTS, Assembly
from spikeising.replay.controls import NULL_CONTROLS, UNTESTED, Controls, replay_controls
from spikeising.replay.design import LEVEL
from spikeising.replay.measures.activity import activation
from spikeising.replay.measures.classical import classical_measures
from spikeising.replay.result import ReplayResult
from spikeising.replay.sequences.analysis import sequences_beside
from spikeising.replay.sequences.result import Sequences
from spikeising.report.methods import methods_and_references
from spikeising.report.rendering import Panel, panel, rendered
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.units import short_names

_DEFAULT_REPEATS = 5
# Each one in the states costs a fixed amount, and as much again for every 300 units. Beyond this,
# 95 runs would take more than about two minutes.
_MOST_WORK_FOR_CONTROLS, _UNITS_THAT_DOUBLE_WORK = 2e7, 300
_MOST_DRAWN_ASSEMBLIES = 3
_MOST_RASTERS = 5


def report_page(
    recording: Recording,
    result: ReplayResult,
    controls: Controls | int | None,
    sequences: Sequences | None = None,
) -> bytes:
    """The content of a replay analysis's report."""
    analysed = result.analysed_part(recording)
    checked = _controls(recording, result, controls)
    try:
        measures: Any = classical_measures(recording, result, rng=result.seed)
    except InputError as error:
        measures = str(error)
    if sequences is None:
        sequences = sequences_beside(recording, result)
    paragraph, references = methods_and_references(result, checked, sequences)
    return rendered(
        "replay.html",
        name=recording.name or "Unnamed recording",
        longest_list=LONGEST_LIST,
        plural=plural,
        result=result,
        names=short_names([*result.unit_ids, *result.excluded]),
        colour=assembly_colour,
        level=LEVEL,
        tests=TESTS,
        null_controls=NULL_CONTROLS,
        untested_verdicts=UNTESTED,
        controls=checked,
        measures=measures,
        network=result.network,
        reactivation=_reactivation(result),
        matrices=list(_matrices(result)),
        networks=list(_networks(result)),
        evidence=list(_evidence(result)),
        courses=list(_courses(result)),
        sequences=sequences,
        rasters=list(_rasters(recording, sequences)),
        places=list(_places(recording, result)),
        timelines=list(_timelines(analysed, result)),
        paragraph=paragraph,
        references=references,
    )


def _controls(
    recording: Recording, result: ReplayResult, wanted: Controls | int | None
) -> Controls | None:
    if isinstance(wanted, Controls):
        return wanted
    if wanted is None:
        n_ones = sum(each.matrix.nnz for each in result.states.values())
        work = n_ones * (1 + len(result.unit_ids) / _UNITS_THAT_DOUBLE_WORK)
        wanted = _DEFAULT_REPEATS if work <= _MOST_WORK_FOR_CONTROLS else 0
    require_in_range("controls", wanted, 0)
    if not wanted or result.is_from_cliques:
        return None
    return replay_controls(recording, result, n_repeats=int(wanted), rng=result.seed)


def _reactivation(result: ReplayResult) -> dict[str, list[Panel]]:
    if result.network is None or result.network.reason:
        return {}

    return {
        "evidence": [
            panel("Each rest's similarity to the task", 4.4, 3.8, partial(plot.similarity, result)),
            panel(
                "Couplings at rest against the task's",
                4.4,
                3.8,
                partial(plot.rest_against_task, result),
            ),
        ],
        "time_course": [panel("Reactivation in time", 8, 2.8, partial(plot.time_course, result))],
        "events": [
            panel(description, 4.4, 3.8, partial(draw, result))
            for description, draw in (
                ("Reactivation around the events", plot.around),
                ("Each unit's participation in the events", plot.participation),
            )
            if result.event_kind
        ],
        "patterns": [
            panel(f"The compared couplings of {role}", 4, 3.6, draw)
            for role, draw in pattern_drawers(result.network, "task").items()
        ],
    }


def _matrices(result: ReplayResult) -> Iterator[Panel]:
    titled, groups = titled_fits(result, None)
    matrices = [masked(fit.model.J, result.mask) for _, fit in titled]
    limit, order = colour_limit(*matrices), task_order(result)

    def draw(title: str, matrix: Any, ax: Any) -> None:
        image = draw_matrix(ax, matrix, result.unit_ids, groups, limit, order)
        ax.set_title(title)
        ax.figure.colorbar(image, ax=ax, label="J (log odds)", extend="both", shrink=0.7)

    for role, (title, _), matrix in zip(result.fits, titled, matrices, strict=True):
        yield panel(f"Coupling matrix of {role}", 4, 3.7, partial(draw, title, matrix))


def _networks(result: ReplayResult) -> Iterator[Panel]:
    if not result.fits["task"].has_errors:  # by which the edges are chosen
        return
    (titled, groups), layout = titled_fits(result, None), plot.network_layout(result)

    def draw(title: str, fit: Any, ax: Any) -> None:
        plot.network(fit, groups=groups, layout=layout, mask=result.mask, ax=ax).set_title(title)

    for role, (title, fit) in zip(result.fits, titled, strict=True):
        yield panel(f"Coupling network of {role}", 4, 4.8, partial(draw, title, fit))


def _drawn(result: ReplayResult) -> Sequence[Assembly]:
    """The first assemblies, or else the best candidate."""
    if result.reason or result.is_from_cliques:
        return ()
    return (result.assemblies or result.candidates[:1])[:_MOST_DRAWN_ASSEMBLIES]


def _courses(result: ReplayResult) -> Iterator[Panel]:
    for number, each in enumerate(_drawn(result), 1):
        draw = partial(plot.cofiring, result, each)
        yield panel(f"Co-firing of candidate {number} in time", 8, 2.6, draw)


def _evidence(result: ReplayResult) -> Iterator[Panel]:
    for number, each in enumerate(_drawn(result), 1):
        draw = partial(plot.null, result, each)
        yield panel(f"Candidate {number} among random groups", 4.2, 3.8, draw)


def _places(recording: Recording, result: ReplayResult) -> Iterator[Panel]:
    """In the whole span of the task, so that the stops show even if only runs were analysed."""
    task, tracking = result.epochs["task"], recording.tracking
    if not (tracking and tracking.has_position and tracking.tracked & task):
        return
    during = (
        Intervals([task.starts[0], task.stops[-1]]) - result.epochs["pre"] - result.epochs["post"]
    )

    def draw(index: int, ax: Any) -> None:
        assembly, colour = result.assemblies[index], assembly_colour(index)
        plot.places(recording, assembly, during=during, colour=colour, ax=ax)
        ax.set_title(f"Assembly {index + 1}")

    for index in range(len(result.assemblies)):
        yield panel(f"The places of assembly {index + 1}'s events", 4.2, 4.2, partial(draw, index))


def _rasters(recording: Recording, sequences: Sequences) -> Iterator[Panel]:
    def draw(task: str, n_events: int, ax: Any) -> None:
        figure = ax.figure
        ax.remove()
        axes = figure.subplots(1, 1 + n_events, width_ratios=[2] + [1] * n_events)
        plot.sequences(recording, sequences, task=task, axes=axes)

    later = sequences.events[sequences.events["epoch"] != "pre"]
    for task, n in later["task"].value_counts(sort=False).items():
        yield panel(
            f"The best events for {task}", 9, 3.6, partial(draw, str(task), min(n, _MOST_RASTERS))
        )


def _timelines(recording: Recording, result: ReplayResult) -> Iterator[Panel]:
    shown = replace(recording, epochs=result.epochs)
    during = result.epochs["pre"] | result.epochs["task"] | result.epochs["post"]
    yield panel("Spikes", 8, 3.8, partial(plot.raster, shown, groups=result, during=during))
    for index, each in enumerate(result.assemblies[:_MOST_DRAWN_ASSEMBLIES]):
        activity = activation(recording, each, epochs=result.epochs)
        draw = partial(
            plot.activation, activity, epochs=result.epochs, colour=assembly_colour(index)
        )
        yield panel(f"Joint events of assembly {index + 1}", 8, 2.4, draw)
