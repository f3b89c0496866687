"""The altered recordings and designs that the controls analyse."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spikeising.replay.controls import altered
from spikeising.replay.design import BASELINE, LATER, TASK, ReplayDesign
from spikeising.replay.result import ReplayResult
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import DoubleCounted
from spikeising.spikes.units import UnitIds

PLANTED_SIZE = 6
_PLANTED_TASK_RATE = 0.4
LEFT_OUT_FRACTION = 0.2


class Run(NamedTuple):
    """One analysis of a design that has one task and one later rest.

    With `sought`, only an assembly that matches one of those groups counts as found.
    """

    recording: Recording
    design: ReplayDesign
    double_counted: DoubleCounted
    control: str = ""
    setting: Any = ""
    sought: Sequence[UnitIds] | None = None

    def time_of(self, role: str) -> Intervals:
        """Return the time of one of the three roles."""
        return Intervals(self.design.joined(self.recording).epochs[role])

    def with_settings(self, **settings: Any) -> "Run":
        """Return the run with some attributes of its design replaced."""
        return self._replace(design=replace(self.design, **settings))

    def with_rests(self, baseline: Intervals | None, later: Intervals) -> "Run":
        """Return the run with two other rests."""
        return self.with_settings(baseline=baseline, later={LATER: later})


# Runs that have one task, and follow each other to share its work. Altered spikes take memory, so
# they are made only when their turn comes.
Series = Iterable[Run]


def analysis_runs(
    original: Run, n_repeats: int, planted_rates: Sequence[float], rng: np.random.Generator
) -> Iterator[Series]:
    """Yield the controls of one of the `ANALYSES`."""
    original = original.with_settings(groups=None)
    yield from _null_runs(original, n_repeats, rng)
    for own_rng in rng.spawn(n_repeats) if len(planted_rates) else ():
        yield _planted_stretches(original, planted_rates, own_rng)


def assembly_runs(
    original: Run,
    result: ReplayResult,
    n_repeats: int,
    widths: Sequence[float],
    planted_rates: Sequence[float],
    rng: np.random.Generator,
) -> Iterator[Series]:
    """Yield the controls of the test for assemblies, on the units that it analysed."""
    found = [each.units for each in result.assemblies]
    named = None if result.groups is None else tuple(each.units for each in result.candidates)
    original = original.with_settings(groups=named)
    yield from _null_runs(original, n_repeats, rng)

    again, unit_ids = original._replace(sought=found), original.recording.unit_ids
    members = {unit for group in named or found for unit in group}
    others = [unit for unit in unit_ids if unit not in members]
    for _ in range(n_repeats):
        drawn = rng.permutation(len(others))[: round(LEFT_OUT_FRACTION * len(others))]
        left_out = {others[k] for k in drawn}
        kept = original.recording.select([unit for unit in unit_ids if unit not in left_out])
        yield [again._replace(recording=kept, control="units left out", setting=len(left_out))]
    for offset in result.bin_width * np.arange(1, n_repeats + 1) / (n_repeats + 1):
        moved = {role: altered.starting_later(each, offset) for role, each in result.epochs.items()}
        run = again.with_rests(moved.get(BASELINE), moved[LATER]).with_settings(
            tasks={TASK: moved[TASK]}
        )
        yield [run._replace(control="bins moved", setting=float(offset))]
    for width in widths:
        yield [
            again.with_settings(bin_widths=width)._replace(
                control="bin width", setting=float(width)
            )
        ]
    for own_rng in rng.spawn(n_repeats):
        yield _planted_assembly(original, found, planted_rates, own_rng)


def _rest_runs(original: Run, n_repeats: int, rng: np.random.Generator) -> Iterator[Series]:
    """Yield the runs that compare other rests, between which the task has changed nothing."""
    swapped = original.with_rests(original.time_of(LATER), original.time_of(BASELINE))
    yield [swapped._replace(control="rests swapped")]
    for role in (BASELINE, LATER) * n_repeats:
        halves = altered.split_at_random(original.time_of(role), rng)
        yield [original.with_rests(*halves)._replace(control="one rest split", setting=role)]
    # Random blocks mix slow changes of state evenly into both halves, and these do not. The later
    # rest is not used, since real reactivation fades within it.
    first, second = altered.contiguous_halves(original.time_of(BASELINE))
    again = original._replace(control="halves of pre")
    yield [
        again.with_rests(first, second)._replace(setting="in order"),
        again.with_rests(second, first)._replace(setting="reversed"),
    ]


def _null_runs(original: Run, n_repeats: int, rng: np.random.Generator) -> Iterator[Series]:
    """Yield the runs that should find nothing."""
    if original.design.baseline is not None:
        yield from _rest_runs(original, n_repeats, rng)
    original, unit_ids = original._replace(control="task relabelled"), original.recording.unit_ids
    for _ in range(n_repeats):
        if original.design.groups is None:
            yield (_with_task_relabelled(original, own_rng) for own_rng in rng.spawn(1))
        else:  # the named groups stand for the task
            shuffled = [unit_ids[k] for k in rng.permutation(len(unit_ids))]
            other = dict(zip(unit_ids, shuffled, strict=True))
            groups = tuple(tuple(other[unit] for unit in each) for each in original.design.groups)
            yield [original.with_settings(groups=groups)]


def _with_task_relabelled(run: Run, rng: np.random.Generator) -> Run:
    """Return the run with the units' spikes in the task exchanged at random.

    Spikes that were counted twice in the task move to another pair, which needs masking too.
    """
    order, units = rng.permutation(run.recording.n_units), run.recording.unit_ids
    sources = {unit: units[k] for unit, k in zip(units, order, strict=True)}
    return run._replace(
        recording=altered.relabelled(run.recording, run.time_of(TASK), order),
        double_counted=run.double_counted.also_moved(sources),
    )


def _planted_assembly(
    run: Run, assemblies: Sequence[UnitIds], rates: Sequence[float], rng: np.random.Generator
) -> Series:
    """Yield a run at each rate, of one random group that is in none of the real `assemblies`."""
    unit_ids, taken = run.recording.unit_ids, {unit for group in assemblies for unit in group}
    order = rng.permutation(len(unit_ids)).tolist()
    members = sorted(order, key=lambda k: unit_ids[k] in taken)[:PLANTED_SIZE]
    group, rest, events = tuple(unit_ids[k] for k in members), run.time_of(LATER), run.design.events
    if run.design.groups is not None:
        run = run.with_settings(groups=(group,))
    in_task = altered.random_times(run.time_of(TASK), _PLANTED_TASK_RATE, rng)
    learnt = altered.with_assembly(run.recording, members, in_task, rng)
    for rate in rates:
        if events is None:
            at_rest = altered.random_times(rest, rate, rng)
        else:
            at_rest = altered.random_events(events, rest, rate, rng).mean(axis=1)
        planted = altered.with_assembly(learnt, members, at_rest, rng)
        yield run._replace(recording=planted, control="planted", setting=rate, sought=[group])


def _planted_stretches(run: Run, rates: Sequence[float], rng: np.random.Generator) -> Series:
    """Yield a run at each rate, with stretches of one relabelled task added to the later rest."""
    task, rest, events = run.time_of(TASK), run.time_of(LATER), run.design.events
    # Relabelled, the task has a pattern as rich as its own, which the rests do not hold.
    run = _with_task_relabelled(run, rng)
    for rate in rates:
        if events is None:
            starts = altered.random_times(rest, rate, rng)
            targets = np.column_stack([starts, starts + altered.STRETCH_SECONDS])
        else:
            targets = altered.random_events(events, rest, rate, rng)
        planted = altered.with_replayed_segments(run.recording, task, rest, targets, rng)
        yield run._replace(recording=planted, control="planted", setting=rate)
