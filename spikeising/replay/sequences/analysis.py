"""The test of whether an epoch's events replay paths through the task's map."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from spikeising._arrays import Seed, resolve_seed
from spikeising._compute import serial_blas
from spikeising.inference.method import require_in_range
from spikeising.maps.learning import map_of
from spikeising.maps.task_map import TaskMap
from spikeising.replay.analysis import Analysis, parameters_for
from spikeising.replay.design import ReplayDesign
from spikeising.replay.notes import Note, UntestableError
from spikeising.replay.prepare import Comparisons, Epoch, Prepared, design_for, sparse_units
from spikeising.replay.sequences import routes, tables, text, verdicts
from spikeising.replay.sequences.epochs import ScoredEpoch
from spikeising.replay.sequences.events import events_in
from spikeising.replay.sequences.models import EventModels
from spikeising.replay.sequences.parameters import SequenceParameters
from spikeising.replay.sequences.result import Sequences
from spikeising.replay.text import coarse_clock, few_units, not_tested
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE, is_too_coarse


def detect_sequences(
    recording: Recording,
    pre: Any = "pre",
    task: Any = "task",
    post: Any = "post",
    *,
    events: Any = "bursts",
    use_position: bool = True,
    min_cells: int = SequenceParameters.min_cells,
    min_participation: float = 0.0,
    sleep_state: str = "auto",
    min_spikes: int | None = None,
    mask_electrodes: bool = True,
    mask_distance: float = DEFAULT_MASK_DISTANCE,
    rng: Seed = None,
) -> Sequences:
    """Estimate the fraction of ripples that replay a path through the task, and decode each one.

    Every rest is tested against chance. With `pre`, the verdict is about the increase.

    Parameters
    ----------
    recording : Recording
    pre : str, Intervals or None
        The rest before the task, if there is one.
    task : str or Intervals, or a list or dict of them
        The runs, as for `learn_map`. Several tasks are the routes of one map.
    post : str or Intervals, or a list or dict of them
        Rests after the task, or pauses within it. For those, give ``task="task & running"`` and
        ``post="task & still"``.
    events : str or Intervals
        Ripples; by default the population bursts of `find_bursts`.
    use_position : bool
        Whether to learn the map from the position, if the task was tracked.
    min_cells : int
        How many place cells must fire in an event for it to be tested; at least 3.
    min_participation : float
        The fraction of the place cells that must also fire in the event.
    min_spikes : int, optional
        The spikes that a unit needs in the tasks, and in the rests together. By default, every
        place cell is used.
    sleep_state, mask_electrodes, mask_distance
        As in `network_reactivation`.
    rng : int or numpy.random.Generator, optional
        For the p-values of single events. The verdict does not depend on it.

    Examples
    --------
    >>> import spikeising as si
    >>> cells = si.PlaceCells({"post": 0.3}, one_way=True)
    >>> detect_sequences(si.simulate(50, place_cells=cells, rng=0).recording, rng=0).verdict
    'replay in order'
    """
    require_in_range("min_cells", min_cells, 3)
    require_in_range("min_participation", min_participation, 0, 1)
    design = design_for(
        recording,
        pre,
        task,
        post,
        sleep_state=sleep_state,
        events=events,
        min_spikes=min_spikes,
        mask_electrodes=mask_electrodes,
        mask_distance=mask_distance,
        seed=resolve_seed(rng),
    )
    parameters = parameters_for(design, SequenceParameters()).varied(
        use_position=bool(use_position),
        min_cells=int(min_cells),
        min_participation=float(min_participation),
    )
    return SEQUENCES.alone(Prepared(recording, design), parameters=parameters)


def find_sequences(
    data: Prepared, parameters: SequenceParameters, is_quick: bool = False
) -> Sequences:
    """Return the verdict and, unless the test `is_quick`, the events and the routes."""
    if is_too_coarse(data.time_step):
        raise UntestableError(coarse_clock(data.time_step))
    if data.events is None:
        data = data.with_design(replace(data.design, event_kind="burst"))
    if all(task.reason for task in data.tasks):
        raise UntestableError(cast(Note, data.tasks[0].reason))
    task_map = _task_map(data, parameters)
    known: dict[str, Any] = {
        "task_map": task_map,
        "design": _as_recorded(data),
        "event_kind": data.design.event_kind,
        "seed": data.design.seed,
    }
    if task_map.reason:
        return Sequences(reason=Note(task_map.reason, "no map"), **known)

    with serial_blas():
        models = EventModels(task_map, parameters)
        scored = _scored(data, models)
        unusable = [(rest, own.reason) for rest, own in scored.items() if own.reason]
        try:
            compared = data.comparisons(unusable, needs_baseline=False)
            found = verdicts.overall(data, compared, scored, verdicts.whole_task(task_map))
        except UntestableError as error:  # single events may still be tested
            found = Sequences(reason=error.reason)
        if not is_quick:
            known |= tables.described(data.recording, [*scored.values()], models, data.design.seed)
        found = replace(found, **known)
        if is_quick or found.reason or len(data.tasks) == 1:
            return found
        return _with_routes(found, data, compared, scored, task_map)


SEQUENCES = Analysis(
    Sequences,
    find_sequences,
    SequenceParameters(),
    partial(find_sequences, is_quick=True),
    finds_planted=False,  # stretches of the task, as the controls plant them, are too slow
)


def _as_recorded(data: Prepared) -> ReplayDesign:
    """Return the design with each epoch as the time that was analysed."""
    tasks, later = ({each.name: each.time for each in role} for role in (data.tasks, data.later))
    baseline = data.baseline.time if data.baseline else None
    return replace(data.design, baseline=baseline, tasks=tasks, later=later)


def _task_map(data: Prepared, parameters: SequenceParameters) -> TaskMap:
    tasks, rests = ([epoch.states for epoch in role] for role in (data.tasks, data.rests))
    sparse, recording = sparse_units(tasks, rests, parameters.min_spikes), data.recording
    if len(sparse) == recording.n_units:
        needs = parameters.min_fields, parameters.min_spikes
        raise UntestableError(few_units(0, recording.n_units, *needs))
    if sparse:
        recording = recording.select([unit for unit in recording.unit_ids if unit not in sparse])
    times = {task.name: task.time for task in data.tasks if not task.reason}
    learn = partial(map_of, recording, times, parameters.use_position)
    settings = "map", tuple(times.items()), parameters.use_position
    return data.shared.cached(learn, recording, data.joined[0].time, settings)


def _scored(data: Prepared, models: EventModels) -> dict[Epoch, ScoredEpoch]:
    assert data.events is not None
    task_map, scored = models.task_map, {}
    trains, masked = (
        data.recording.select(task_map.unit_ids).trains,
        ~data.mask(task_map.unit_ids).usable,
    )
    np.fill_diagonal(masked, False)
    for rest in data.rests:
        bounds = np.asarray(data.events.within(rest.time))
        events = events_in(trains, bounds, masked, task_map.rates, models.parameters)
        scored[rest] = ScoredEpoch(rest, bounds, events, models)
    return scored


def _with_routes(
    found: Sequences,
    data: Prepared,
    compared: Comparisons,
    scored: verdicts.Scored,
    task_map: TaskMap,
) -> Sequences:
    """Return the finding with a test of each task's route, and the bias between their arms."""
    shares = {rest: routes.route_shares(own) for rest, own in scored.items() if not own.reason}
    lacking = [task for task in task_map.tasks if not any(task in own for own in shares.values())]
    return replace(
        found,
        table=verdicts.by_task(data, compared, scored, task_map),
        routes=routes.biases(scored, shares, found.events),
        route_effects=routes.route_effects(compared, scored, shares),
        notes=(*found.notes, *(not_tested(text.no_arm(task)) for task in lacking)),
    )
