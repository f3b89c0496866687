"""The altered recordings and designs that the controls analyse."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spikeising.replay.altered import (
    STRETCH_SECONDS,
    random_events,
    random_times,
    relabelled,
    split_at_random,
    starting_later,
    with_assembly,
    with_echoes,
)
from spikeising.replay.design import ReplayDesign
from spikeising.replay.result import ReplayResult
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.units import UnitIds

PLANTED_SIZE = 6
_PLANTED_TASK_RATE = 0.4
_LEFT_OUT = 0.2


class Run(NamedTuple):
    """One analysis. With `sought`, only an assembly that matches one of those counts as found."""

    control: str
    setting: Any
    recording: Recording
    design: ReplayDesign
    sought: Sequence[UnitIds] | None = None


# Runs that have one task, and follow each other to share its work. Altered spikes take memory, so
# they are made only when their turn comes.
Series = Iterable[Run]


def assembly_runs(
    recording: Recording,
    result: ReplayResult,
    design: ReplayDesign,
    n_repeats: int,
    widths: Sequence[float],
    planted_rates: Sequence[float],
    rng: np.random.Generator,
) -> Iterator[Series]:
    """The controls of the test for assemblies, on the units that it analysed."""
    found = [each.units for each in result.assemblies]
    named = None if result.groups is None else tuple(each.units for each in result.candidates)
    design = replace(design, groups=named, later={})
    yield from _null_runs(recording, design, n_repeats, rng)
    members = {unit for group in named or found for unit in group}
    others = [unit for unit in recording.unit_ids if unit not in members]
    for _ in range(n_repeats):
        left_out = [others[k] for k in rng.permutation(len(others))][
            : round(_LEFT_OUT * len(others))
        ]
        kept = recording.select([unit for unit in recording.unit_ids if unit not in left_out])
        yield [Run("units left out", len(left_out), kept, design, found)]
    for offset in result.bin_width * np.arange(1, n_repeats + 1) / (n_repeats + 1):
        moved = {role: starting_later(each, offset) for role, each in result.epochs.items()}
        yield [Run("bins moved", float(offset), recording, replace(design, epochs=moved), found)]
    for width in widths:
        yield [Run("bin width", float(width), recording, replace(design, bin_widths=width), found)]
    for own_rng in rng.spawn(n_repeats):
        yield _planted_assembly(recording, result, design, planted_rates, own_rng)


def network_runs(
    recording: Recording,
    design: ReplayDesign,
    n_repeats: int,
    planted_rates: Sequence[float],
    rng: np.random.Generator,
) -> Iterator[Series]:
    """The controls of the network test."""
    design = replace(design, groups=None)
    yield from _null_runs(recording, design, n_repeats, rng)
    for own_rng in rng.spawn(n_repeats):
        yield _planted_stretches(recording, design, planted_rates, own_rng)


def _null_runs(
    recording: Recording, design: ReplayDesign, n_repeats: int, rng: np.random.Generator
) -> Iterator[Series]:
    epochs: Any = design.epochs

    def with_rests(pre: Intervals, post: Intervals) -> ReplayDesign:
        return replace(design, epochs={**epochs, "pre": pre, "post": post})

    yield [Run("rests swapped", "", recording, with_rests(epochs["post"], epochs["pre"]))]
    for role in ("pre", "post") * n_repeats:
        halves = split_at_random(epochs[role], rng)
        yield [Run("one rest split", role, recording, with_rests(*halves))]
    for _ in range(n_repeats):
        if design.groups is None:
            yield _relabelled_task(recording, design, *rng.spawn(1))
        else:  # the named groups stand for the task
            shuffled = [recording.unit_ids[k] for k in rng.permutation(recording.n_units)]
            other = dict(zip(recording.unit_ids, shuffled, strict=True))
            groups = tuple(tuple(other[unit] for unit in each) for each in design.groups)
            yield [Run("task relabelled", "", recording, replace(design, groups=groups))]


def _relabelled_task(
    recording: Recording, design: ReplayDesign, rng: np.random.Generator
) -> Series:
    yield Run("task relabelled", "", *_with_other_labels(recording, design, rng))


def _with_other_labels(
    recording: Recording, design: ReplayDesign, rng: np.random.Generator
) -> tuple[Recording, ReplayDesign]:
    """Spikes that were counted twice in the task move to another pair, which needs masking too."""
    order, units = rng.permutation(recording.n_units), recording.unit_ids
    sources = {unit: units[k] for unit, k in zip(units, order, strict=True)}
    moved = design.double_counted and design.double_counted.also_moved(sources)
    altered = relabelled(recording, Intervals(design.epochs["task"]), order)
    return altered, replace(design, double_counted=moved)


def _planted_assembly(
    recording: Recording,
    result: ReplayResult,
    design: ReplayDesign,
    rates: Sequence[float],
    rng: np.random.Generator,
) -> Series:
    taken = {unit for assembly in result.assemblies for unit in assembly.units}
    order, post = rng.permutation(recording.n_units).tolist(), result.epochs["post"]
    members = sorted(order, key=lambda i: recording.unit_ids[i] in taken)[:PLANTED_SIZE]
    group = tuple(recording.unit_ids[i] for i in members)
    design = replace(design, groups=None if design.groups is None else (group,))
    in_task = random_times(result.epochs["task"], _PLANTED_TASK_RATE, rng)
    learnt = with_assembly(recording, members, in_task, rng)
    for rate in rates:
        if result.events is None:
            in_post = random_times(post, rate, rng)
        else:
            in_post = random_events(result.events, post, rate, rng).mean(axis=1)
        yield Run("planted", rate, with_assembly(learnt, members, in_post, rng), design, [group])


def _planted_stretches(
    recording: Recording, design: ReplayDesign, rates: Sequence[float], rng: np.random.Generator
) -> Series:
    task, post = (Intervals(design.epochs[role]) for role in ("task", "post"))
    # Relabelled, the task has a pattern as rich as its own, which the rests do not hold.
    other, design = _with_other_labels(recording, design, rng)
    for rate in rates:
        if design.events is None:
            starts = random_times(post, rate, rng)
            targets = np.column_stack([starts, starts + STRETCH_SECONDS])
        else:
            targets = random_events(design.events, post, rate, rng)
        yield Run("planted", rate, with_echoes(other, task, post, targets, rng), design)
