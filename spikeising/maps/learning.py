"""Learning a task's map, and deciding whether it can be used."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spikeising._arrays import read_only
from spikeising._compute import serial_blas
from spikeising.maps import validation
from spikeising.maps.from_position import from_position
from spikeising.maps.from_spikes import from_spikes, persistent_units
from spikeising.maps.runs import BIN_WIDTH, Runs
from spikeising.maps.task_map import LEAST_TRACKED, TaskMap
from spikeising.spikes.binned.coverage import recorded_part
from spikeising.spikes.epochs import epochs_by_name
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording

FEWEST_UNITS = 8
FEWEST_SECONDS = 30.0
_FEWEST_SECONDS_EACH = 5.0
# In bits per spike. Rhythms and states of the brain can tell this much about which unit fires.
LEAST_INFORMATION = 0.02
# In nats per second. With less, a replay of a few seconds of running cannot show its direction.
_LEAST_ARROW = 0.5


def learn_map(recording: Recording, task: Any = "task", *, use_position: bool = True) -> TaskMap:
    """Learn where each unit fires in a task, and how the animal moves between those places.

    The track needs no linearisation, and may fork, loop or be an open field.

    Parameters
    ----------
    recording : Recording
    task : str or Intervals, or a list or dict of them
        Several tasks, such as left and right trials, are the routes of one map. If the speed is
        known, only the time in which the animal runs is used. If not, give the runs alone.
    use_position : bool
        Whether to use the position, if the task was tracked. Otherwise the nodes are the states of
        a hidden Markov model of the spikes.

    Examples
    --------
    >>> import spikeising as si
    >>> task_map = learn_map(si.simulate(50, place_cells=si.PlaceCells(), rng=0).recording)
    >>> task_map.verdict, task_map.decoding_error < 10
    ('predicts the runs', True)
    """
    require_recording(recording)
    tasks = {
        name: recorded_part(recording, recording.during(each), BIN_WIDTH, f"The task {name!r}")
        for name, each in epochs_by_name(task if isinstance(task, str) else "task", task)
    }
    return map_of(recording, tasks, use_position)


def map_of(recording: Recording, tasks: Mapping[str, Intervals], use_position: bool) -> TaskMap:
    """Return the map of some tasks, whose time is known to have been recorded."""
    # Sorted, the units give the same map and the same tests in whatever order they were listed.
    recording, tracking = recording.select(sorted(recording.unit_ids)), recording.tracking
    covered = tracking.tracked if tracking else Intervals()
    tracked = min((time & covered).duration / max(time.duration, 1e-9) for time in tasks.values())
    if tracked < LEAST_TRACKED:
        tracking = None
    has_position = bool(tracking and tracking.has_position)
    if tracking:
        running = tracking.running()
        tasks = {name: time & running for name, time in tasks.items()}
    tasks = {name: time.at_least(2 * BIN_WIDTH) for name, time in tasks.items()}
    empty = TaskMap(
        tasks=tuple(tasks),
        length_unit=tracking.unit if tracking else None,
        used_position=has_position and use_position,
        tracked=tracked,
        seconds=sum(time.duration for time in tasks.values()),
    )
    if reason := _too_short(tasks, is_running=tracking is not None):
        return replace(empty, reason=reason)
    with serial_blas():
        return _learnt(empty, Runs.of(recording, [*tasks.values()], has_position), recording)


def _learnt(empty: TaskMap, runs: Runs, recording: Recording) -> TaskMap:
    n_tasks = len(empty.tasks)
    if empty.used_position:
        nodes = from_position(runs, n_tasks)
        units = validation.units_with_fields(runs, nodes.weights)
    elif len(units := persistent_units(runs)) >= FEWEST_UNITS:
        nodes = from_spikes(runs.of_units(units), n_tasks)
    if len(units) < FEWEST_UNITS:
        few = f"only {len(units)} place cells were found, and a map needs {FEWEST_UNITS}"
        has_enough = recording.n_units >= 2 * FEWEST_UNITS
        return replace(empty, reason=few + _remedy(empty) if has_enough else few)

    runs = runs.of_units(units)
    nodes = nodes.in_order(runs.mean_counts(nodes.weights).sum(axis=1))
    if empty.used_position:
        prediction = validation.predicted_from_position(runs, nodes)
    else:
        prediction = validation.predicted_from_spikes(runs, n_tasks)
    information, reason = prediction.information, None
    if not information.interval[0] > LEAST_INFORMATION:
        reason = (
            f"the fields of {len(units)} units do not predict their spikes in held-out runs "
            f"({information.value:.2f} bits per spike){_remedy(empty)}"
        )
    return replace(
        empty,
        unit_ids=tuple(recording.unit_ids[k] for k in units),
        rates=read_only(runs.mean_counts(nodes.weights) / BIN_WIDTH),
        moves=read_only(nodes.moves),
        place=read_only(nodes.place, int),
        position=read_only(nodes.position),
        information=information.value,
        information_interval=information.interval,
        decoding_error=prediction.error,
        chance_error=prediction.chance_error,
        is_directional=prediction.arrow.value >= _LEAST_ARROW and prediction.arrow.interval[0] > 0,
        reason=reason,
    )


def _too_short(tasks: Mapping[str, Intervals], is_running: bool) -> str | None:
    what = "the animal runs for" if is_running else "there are"
    if (seconds := sum(time.duration for time in tasks.values())) < FEWEST_SECONDS:
        return f"{what} only {seconds:.0f} s in the task, and a map needs {FEWEST_SECONDS:.0f} s"
    for name, time in tasks.items():
        if time.duration < _FEWEST_SECONDS_EACH:
            return (
                f"{what} only {time.duration:.0f} s in {name}, and a route needs "
                f"{_FEWEST_SECONDS_EACH:.0f} s"
            )
    return None


def _remedy(task_map: TaskMap) -> str:
    if not task_map.used_position:
        return ""
    return (
        ". Check that the position and the spikes share a clock, or learn the map from the spikes "
        "alone (use_position=False in Python)"
    )
