"""The same analysis on altered data: where it should find nothing, and where it should succeed."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from operator import or_
from threading import BoundedSemaphore
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Seed
from spikeising._compute import checkpoint, map_threads, progress_bar, serial_blas
from spikeising.errors import InputError, silenced_warnings
from spikeising.inference.method import RecordedMethod, require_in_range
from spikeising.inference.registry import method_name
from spikeising.replay.analyses import ANALYSES, HEADLINE
from spikeising.replay.analysis import Analysis
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.search import search_assemblies
from spikeising.replay.controls.result import Controls
from spikeising.replay.controls.runs import Run, Series, analysis_runs, assembly_runs
from spikeising.replay.design import LATER
from spikeising.replay.parameters import Parameters
from spikeising.replay.prepare import Prepared
from spikeising.replay.result import ReplayResult, require_result
from spikeising.replay.sequences.result import Sequences
from spikeising.replay.shared_work import SharedWork
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.resolution import time_step
from spikeising.spikes.sorting.masking import DoubleCounted
from spikeising.spikes.times import Seconds, bin_width_in_seconds
from spikeising.spikes.trains import ordered_checksum
from spikeising.spikes.units import mostly_shared

_SHARED_BYTES = 1e9
# Each takes the memory of an analysis.
_MOST_AT_ONCE = 4
_ASSEMBLY_COLUMNS = ["control", "setting", "verdict", "p_value", "assemblies", "found", "note"]


def replay_controls(
    recording: Recording,
    result: ReplayResult | Sequences,
    *,
    n_repeats: int = 5,
    bin_widths: Sequence[Any] = (0.01, 0.05, 0.1),
    planted_rates: Sequence[float] = (0.025, 0.05, 0.1, 0.2, 0.4),
    rng: Seed = None,
) -> Controls:
    """Repeat an analysis with its controls.

    Four negative controls should find nothing. They swap the rests, split one rest at random into
    two, compare the halves of the earlier rest, and shuffle the units' identities in the task.

    Three controls test robustness. They leave out a random fifth of the units outside the
    assemblies, shift the bins in time, and use other bin widths.

    Positive controls measure the power, by planting artificial replay in the recording's own
    spikes. That replay is an assembly, or for the network half-second excerpts of a task with
    shuffled identities. In an analysis per event, it is planted in some of the events.

    Parameters
    ----------
    recording : Recording
    result : ReplayResult or Sequences
        From `detect_replay` on this recording; or from `detect_sequences`, which gets the four
        controls that should find nothing. Its units, epochs, mask and settings are reused.
        Several tasks are joined, and so are several later rests.
    n_repeats : int
        Runs of each random control: per rest, and per planted rate.
    bin_widths : list of float, quantity or str
    planted_rates : list of float
        Events or stretches per second in post. An assembly's come at 0.4 Hz in the task, and each
        member joins 65%. Each repeat plants one group, or one relabelled task, at every rate.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> import spikeising as si
    >>> recording = si.read("data")
    >>> replay_controls(recording, si.detect_replay(recording), n_repeats=1, rng=0)
    <Controls: 16 runs>
    """
    require_in_range("n_repeats", n_repeats, 1, 10_000)
    # The runs spawn generators, which would advance a caller's SeedSequence.
    generator = np.random.default_rng(
        deepcopy(rng) if isinstance(rng, np.random.SeedSequence) else rng
    )
    if isinstance(result, Sequences):
        return _controls_of_finding(recording, result, n_repeats, generator)
    require_result(result, "replay_controls", needs_design=True)
    if isinstance(method := result.design.method, RecordedMethod):
        raise InputError(
            f"This result was loaded from a file, which cannot hold the code of its method "
            f"{method_name(method)!r}. Run detect_replay again with that method, and pass its "
            "result."
        )
    if result.reason and result.design.baseline is None and not result.has_usable_units:
        raise InputError(f"There is no test to repeat. {result.headline}")
    for rate in planted_rates:
        require_in_range("A planted rate", rate, 0, 100)
    if result.events is not None:  # nothing can be planted more often than events come
        rest = result.epochs[LATER]
        most = len(result.events.within(rest)) / rest.duration
        planted_rates = [*dict.fromkeys(min(rate, round(most, 3)) for rate in planted_rates)]
    widths = [Seconds(bin_width_in_seconds(width)) for width in bin_widths]
    analysed = result.analysed_part(recording)
    during = reduce(or_, result.epochs.values())
    found = DoubleCounted.of(recording, during, time_step(analysed.trains, during))
    original = Run(recording, result.design.joined(recording), found)
    table = pd.DataFrame(columns=_ASSEMBLY_COLUMNS)
    if result.design.baseline is not None or result.has_usable_units:
        of_members = original._replace(recording=analysed)
        series = assembly_runs(of_members, result, n_repeats, widths, planted_rates, generator)
        outcome = partial(_assembly_outcome, result.parameters)
        n_runs = _n_runs(original, n_repeats, planted_rates) + 2 * n_repeats + len(widths)
        table = _table(series, outcome, "Controls of the assemblies", n_runs)

    runs = {}
    for name, analysis in ANALYSES.items():
        own = result.network if name == HEADLINE else None
        if own is None:
            own = analysis.repeat(recording, original.design, is_quick=True, double_counted=found)
        if not own.reason:
            rates = planted_rates if analysis.finds_planted else ()
            runs[name] = _runs_of(analysis, own.parameters, original, n_repeats, rates, generator)
    return Controls(table, result.checksum, runs)


def _controls_of_finding(
    recording: Recording, found: Sequences, n_repeats: int, rng: np.random.Generator
) -> Controls:
    require_recording(recording)
    if ordered_checksum(found.source) != ordered_checksum(recording.source):
        raise InputError("Give a recording, and the result of si.detect_sequences on it.")
    if found.reason or found.design is None:
        raise InputError(f"There is no test to repeat. {found.headline}")
    during = reduce(or_, found.epochs.values())
    shared_spikes = DoubleCounted.of(recording, during, time_step(recording.trains, during))
    # Joined, tasks between which the units remap would make a blend of their maps.
    design = replace(found.design.joined(recording), tasks=found.design.tasks)
    original, name = Run(recording, design, shared_spikes), found.words.name
    runs = _runs_of(ANALYSES[name], found.parameters, original, n_repeats, (), rng)
    return Controls(pd.DataFrame(columns=_ASSEMBLY_COLUMNS), found.source, {name: runs})


def _runs_of(
    analysis: Analysis[Any],
    parameters: Parameters,
    original: Run,
    n_repeats: int,
    planted_rates: Sequence[float],
    rng: np.random.Generator,
) -> pd.DataFrame:
    series = analysis_runs(original, n_repeats, planted_rates, rng)
    label = f"Controls of the {analysis.result.words.name}"
    n_runs = _n_runs(original, n_repeats, planted_rates)
    return _table(series, partial(_outcome, analysis, parameters), label, n_runs)


def _n_runs(original: Run, n_repeats: int, planted_rates: Sequence[float]) -> int:
    """Return the number of the runs that every analysis has, for a progress bar."""
    of_rests = 0 if original.design.baseline is None else 3 + 2 * n_repeats
    return of_rests + n_repeats * (1 + len(planted_rates))


def _table(
    all_series: Iterator[Series],
    outcome: Callable[[Run, SharedWork], dict[str, Any]],
    label: str,
    n_runs: int,
) -> pd.DataFrame:
    """Return a row for each run.

    The first run has the original's epochs, and the others take what they can from its work.
    """
    (first, *others), free_slots = all_series, BoundedSemaphore(_MOST_AT_ONCE)

    def rows(series: Series, shared: SharedWork) -> list[dict[str, Any]]:
        outcomes = []
        for run in series:
            checkpoint()
            outcomes.append({"control": run.control, "setting": run.setting} | outcome(run, shared))
            bar.update()
        return outcomes

    def rows_of_branch(series: Series) -> list[dict[str, Any]]:
        with free_slots:
            return rows(series, original.branch(_SHARED_BYTES / _MOST_AT_ONCE))

    with progress_bar(label, n_runs, "run") as bar, silenced_warnings(), serial_blas():
        opening = rows(first, original := SharedWork(_SHARED_BYTES))
        # The longest come last, and would leave threads idle at the end.
        return pd.DataFrame(chain(opening, *map_threads(rows_of_branch, others[::-1])[::-1]))


def _outcome(
    analysis: Analysis[Any], parameters: Parameters, run: Run, shared: SharedWork
) -> dict[str, Any]:
    found = analysis.repeat(
        run.recording,
        run.design,
        parameters,
        is_quick=True,
        shared=shared,
        double_counted=run.double_counted,
    )
    return {
        "verdict": found.verdict,
        "effect": found.effect,
        "p_value": found.p_value,
        "found": found.detected,
        "note": " ".join([found.headline, *found.notes]) if found.reason else "",
    }


def _assembly_outcome(
    parameters: AssemblyParameters, run: Run, shared: SharedWork
) -> dict[str, Any]:
    untestable = {"verdict": "untestable", "p_value": np.nan, "assemblies": (), "found": False}
    try:
        data = Prepared(run.recording, run.design, parameters, shared, run.double_counted)
        search = search_assemblies(data, parameters)
    except InputError as error:  # the bins may be too narrow for the spikes' clock
        return untestable | {"note": str(error)}
    note = {"note": str(search.reason or "")}
    if not search.candidates:
        return untestable | note
    groups, best = tuple(assembly.units for assembly in search.assemblies), search.candidates[0]
    found = any(
        run.sought is None or any(mostly_shared(group, sought) for sought in run.sought)
        for group in groups
    )
    return {
        "verdict": best.verdict,
        "p_value": best.p_value,
        "assemblies": groups,
        "found": found,
    } | note
