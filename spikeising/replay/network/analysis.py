"""The test of whether a task's whole pattern of couplings comes back."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from itertools import compress, product
from typing import Any

import numpy as np

from spikeising._arrays import Seed
from spikeising._compute import progress_bar, serial_blas
from spikeising.replay.analysis import Analysis
from spikeising.replay.network import text
from spikeising.replay.network.areas import Areas
from spikeising.replay.network.behaviour import TaskParts
from spikeising.replay.network.events import rate_table
from spikeising.replay.network.parameters import NetworkParameters
from spikeising.replay.network.pooling import Pooled, over_widths
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.network.selection import Selection, excluded_units, select
from spikeising.replay.network.similarity import Similarity, similarities
from spikeising.replay.network.tables import network_tables
from spikeising.replay.notes import Note, UntestableError
from spikeising.replay.pairwise.covariances import Blocks, Covariances
from spikeising.replay.prepare import Epoch, Prepared, design_for, spike_counts
from spikeising.replay.regions import region_of
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE
from spikeising.spikes.units import UnitIds

# By a task or a part of one, and by a later rest; and then by the bin width.
_Similarities = dict[tuple[Hashable, str], dict[float, Similarity]]


def network_reactivation(
    recording: Recording,
    pre: Any = "pre",
    task: Any = "task",
    post: Any = "post",
    *,
    events: Any = None,
    sleep_state: str = "auto",
    bin_width: Any = None,
    between: Any = None,
    within: Any = None,
    lag: Any = 0.0,
    min_spikes: int | None = None,
    mask_electrodes: bool = True,
    mask_distance: float = DEFAULT_MASK_DISTANCE,
    rng: Seed = None,
) -> NetworkReactivation:
    """Measure how much more the couplings after a task resemble the task's than those before did.

    Parameters
    ----------
    recording : Recording
    pre : str or Intervals
        The rest before the task. Any epoch may be written as for `Recording.during`.
    task, post : str or Intervals, or a list or a mapping by name of several
        Each task is compared with each `post` that does not end before it. No two epochs may
        overlap. If the recording has tracking, its running and still parts are also tested apart.
    events : str or Intervals, optional
        Compare the rests within ripples alone, each weighing the same; or within the population
        bursts of `find_bursts`, with ``"bursts"``. Each rest needs 50.
    sleep_state : str
        If sleep was scored, the rests are by default cut down to one state that all have: NREM,
        or else wake, or else REM. Give another state or epoch, or ``"any"`` for the whole rests.
    bin_width : float, quantity or str, or a list of them
        By default, 25, 50 and 100 ms are pooled, in proportion to their number of bins.
    between : (area, area), optional
        Count only pairs with a unit in each, by ``recording.units["area"]``.
    within : area, optional
        Use only the units of one area. Wherever an area is asked for, a list of them will do.
    lag : float, quantity or str
        With `between`, the seconds by which the second area follows the first, in every epoch.
    min_spikes : int, optional
        The spikes that a unit needs in the tasks, and in the rests together; by default 10. A
        unit may therefore be silent before the task.
    mask_electrodes, mask_distance
        As in `detect_replay`.
    rng : int or numpy.random.Generator, optional
        Accepted as everywhere, though nothing here is random.

    Examples
    --------
    >>> import spikeising as si
    >>> recording = si.simulate(50, place_cells=si.PlaceCells(), rng=0).recording
    >>> network_reactivation(recording).verdict
    'reactivation'
    """
    require_recording(recording)
    areas = Areas.of(recording, between, within, lag)
    design = design_for(
        recording,
        pre,
        task,
        post,
        sleep_state=sleep_state,
        events=events,
        bin_widths=bin_width,
        min_spikes=min_spikes,
        mask_electrodes=mask_electrodes,
        mask_distance=mask_distance,
    )
    return NETWORK.alone(Prepared(recording, design), areas=areas)


def describe_network(
    data: Prepared, parameters: NetworkParameters, areas: Areas | None = None
) -> NetworkReactivation:
    """Return the network's verdict with all its tables, and the same test of each behaviour."""
    recording = data.recording
    areas = areas or Areas.of(recording)
    try:
        selection = select(data, parameters, areas)
    except UntestableError as error:
        result = NetworkReactivation(reason=error.reason)
    else:
        parts = TaskParts(selection)
        found = _similarities(selection, parts.blocks)
        result = _verdict(selection, found)
        if not result.reason:
            result = _with_tables(result, selection, found)
            result = replace(result, depends_on=_depends_on(result, selection))
        result = replace(result, by_behaviour=parts.table(found)).with_cautions(parts.cautions())
    return replace(
        result,
        notes=(*filter(None, [areas.note]), *result.notes),
        bin_widths=tuple(map(float, data.design.bin_widths)),
        excluded=excluded_units(data, parameters, areas),
        region=region_of(recording, areas.first, areas.second),
        behaviour_rule=recording.tracking.rule if recording.tracking else None,
        event_rates=rate_table(data),
    )


def network_verdict(
    data: Prepared, parameters: NetworkParameters, areas: Areas | None = None
) -> NetworkReactivation:
    """Return the network's verdict alone, or raise `UntestableError`."""
    selection = select(data, parameters, areas or Areas.of(data.recording))
    return _verdict(selection, _similarities(selection, {}))


NETWORK = Analysis(NetworkReactivation, describe_network, NetworkParameters(), network_verdict)


def _similarities(selection: Selection, parts: Mapping[Hashable, Blocks]) -> _Similarities:
    """Return what each width shows of each task, and of each of its `parts`, in each later rest."""
    recording, shared = selection.recording, selection.data.shared
    tasks: dict[Hashable, Blocks] = {task.name: task.blocks for task in selection.compared.tasks}
    tasks |= parts
    is_per_event = selection.data.events is not None

    def at_rest(rest: Epoch, width: float) -> Covariances:
        if rest.events:
            return rest.events.covariances(recording, [width], [1.0])
        return shared.binned(recording, rest.blocks, width)

    found: _Similarities = {}
    with serial_blas(), progress_bar("Network", len(selection.widths), "bin width") as bar:
        for width in selection.widths:
            # The tasks' covariances are made one at a time, to save memory.
            in_tasks = (
                (name, shared.binned(recording, blocks, width))
                for name, blocks in tasks.items()
                if blocks.fits_bin_width(width)
            )
            rests = {rest.name: at_rest(rest, width) for rest in selection.compared.rests}
            by_pair = similarities(
                in_tasks, rests, selection.pairs, selection.parameters, is_per_event
            )
            for pair, similarity in by_pair.items():
                found.setdefault(pair, {})[width] = similarity
            del rests  # before the next width's are made
            bar.update()
    return found


def _verdict(selection: Selection, found: _Similarities) -> NetworkReactivation:
    data, compared = selection.data, selection.compared
    evidence = dict.fromkeys(product(data.design.tasks, data.design.later))
    for task, rest in compared.pairs:
        evidence[task.name, rest.name] = over_widths(found.get((task.name, rest.name), {}))
    if not any(evidence.values()):
        return NetworkReactivation(reason=text.no_pattern(), notes=tuple(compared.notes))
    return NetworkReactivation.of(evidence, notes=tuple(compared.notes))


def _with_tables(
    result: NetworkReactivation, selection: Selection, found: _Similarities
) -> NetworkReactivation:
    compared = selection.compared
    rows = {(task, rest): found.get((task.name, rest.name), {}) for task, rest in compared.pairs}
    pooled = Pooled(compared.baseline, rows)
    notes = [*result.notes, *_unused_widths(selection, found)]
    strengths = [rest.events.strength for rest in selection.data.rests if rest.events]
    if pooled.is_baseline_floored and max(strengths, default=0) > text.NOTABLY_STRONGER:
        notes.append(text.overstated())
    elif pooled.is_later_floored:
        notes.append(text.shrunk())
    return replace(result, notes=tuple(notes), **network_tables(pooled, selection, result.table))


def _unused_widths(selection: Selection, found: _Similarities) -> Iterator[Note]:
    for width in selection.data.design.bin_widths:
        if width not in selection.widths:
            yield text.wide_bin(width)
    for task in selection.compared.tasks:
        used = {
            width for (name, _), widths in found.items() if name == task.name for width in widths
        }
        if unused := [width for width in selection.widths if width not in used]:
            yield text.no_pattern_at(task.name, unused)


def _depends_on(result: NetworkReactivation, selection: Selection) -> UnitIds:
    """Return the units that are nearly silent before the task, if the finding needs them.

    Units that drift into the electrode's reach cannot be told from those that the task recruits.
    """
    if not result.detected:
        return ()
    data, parameters, areas = selection.data, selection.parameters, selection.areas
    tested = [rest for rest in selection.compared.rests if rest.name in {*result.trend["epoch"]}]
    before, *later = (spike_counts(rest.states) / rest.states.duration for rest in tested)
    is_silent = before < parameters.silent_fraction * np.mean(later, axis=0)
    silent = [*compress(data.recording.unit_ids, is_silent & selection.is_kept)]
    if result.unit_contributions[silent].sum() < parameters.notable_fraction * result.effect:
        return ()
    others = areas._replace(first=areas.first & ~is_silent, second=areas.second & ~is_silent)
    try:
        is_needed = not network_verdict(data, parameters, others).detected
    except UntestableError:
        is_needed = True
    return tuple(silent) if is_needed else ()
