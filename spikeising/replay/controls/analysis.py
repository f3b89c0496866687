"""The same analysis on altered data: where it should find nothing, and where it should succeed."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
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
from spikeising.replay.assemblies.candidates import mostly_shared
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.search import search_assemblies
from spikeising.replay.controls.result import Controls
from spikeising.replay.controls.runs import Run, Series, analysis_runs, assembly_runs
from spikeising.replay.design import LATER
from spikeising.replay.parameters import Parameters
from spikeising.replay.prepare import Prepared
from spikeising.replay.result import ReplayResult, require_result
from spikeising.replay.shared_work import SharedWork
from spikeising.spikes.recording import Recording
from spikeising.spikes.resolution import time_step
from spikeising.spikes.sorting.masking import DoubleCounted
from spikeising.spikes.times import Seconds, bin_width_in_seconds

_SHARED_BYTES = 1e9
# Each takes the memory of an analysis.
_MOST_AT_ONCE = 4
_ASSEMBLY_COLUMNS = ["control", "setting", "verdict", "p_value", "assemblies", "found", "note"]


def replay_controls(
    recording: Recording,
    result: ReplayResult,
    *,
    n_repeats: int = 5,
    bin_widths: Sequence[Any] = (0.01, 0.05, 0.1),
    planted_rates: Sequence[float] = (0.025, 0.05, 0.1, 0.2, 0.4),
    rng: Seed = None,
) -> Controls:
    """Repeat an analysis with its controls.

    Four should find nothing: the rests swapped, the blocks of one rest randomly assigned to two,
    the first and the second half of the rest before the task, and the units relabelled during the
    task. Three show how robust a finding is: a random fifth of the units outside the assemblies
    left out, the bins moved, and other bin widths.
    Assemblies planted into the recording's own spikes show how weak a reactivation it can reveal.
    For the network, half-second stretches of a relabelled task are planted instead.
    If the analysis was per event, its events are kept, and both are planted into some of them.

    Parameters
    ----------
    recording : Recording
    result : ReplayResult
        From `detect_replay` on this recording. Its units, epochs, mask and settings are reused.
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
    require_result(result, "replay_controls", needs_design=True)
    if isinstance(method := result.design.method, RecordedMethod):
        raise InputError(
            f"This result was loaded from a file, which cannot hold the code of its method "
            f"{method_name(method)!r}. Run detect_replay again with that method, and pass its "
            "result."
        )
    if result.reason and result.design.baseline is None:
        raise InputError(f"There is no test to repeat. {result.headline}")
    require_in_range("n_repeats", n_repeats, 1, 10_000)
    for rate in planted_rates:
        require_in_range("A planted rate", rate, 0, 100)
    if result.events is not None:  # nothing can be planted more often than events come
        rest = result.epochs[LATER]
        most = len(result.events.within(rest)) / rest.duration
        planted_rates = [*dict.fromkeys(min(rate, round(most, 3)) for rate in planted_rates)]
    widths = [Seconds(bin_width_in_seconds(width)) for width in bin_widths]
    # The runs spawn generators, which would advance a caller's SeedSequence.
    seed = deepcopy(rng) if isinstance(rng, np.random.SeedSequence) else rng
    analysed, generator = result.analysed_part(recording), np.random.default_rng(seed)
    during = reduce(or_, result.epochs.values())
    found = DoubleCounted.of(recording, during, time_step(analysed.trains, during))
    original = Run(recording, result.design.joined(recording), found)
    n_shared = n_repeats * (1 + len(planted_rates))
    table = pd.DataFrame(columns=_ASSEMBLY_COLUMNS)
    if result.design.baseline is not None:
        n_shared += 3 + 2 * n_repeats
        of_members = original._replace(recording=analysed)
        series = assembly_runs(of_members, result, n_repeats, widths, planted_rates, generator)
        outcome = partial(_assembly_outcome, result.parameters)
        n_runs = n_shared + 2 * n_repeats + len(widths)
        table = _table(series, outcome, "Controls of the assemblies", n_runs)

    runs = {}
    for name, analysis in ANALYSES.items():
        own = result.network if name == HEADLINE else None
        if analysis.has_controls and not (own and own.reason):
            series = analysis_runs(original, n_repeats, planted_rates, generator)
            outcome = partial(_outcome, analysis, own.parameters if own else None)
            runs[name] = _table(series, outcome, f"Controls of the {name}", n_shared)
    return Controls(table, result.checksum, runs)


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
    analysis: Analysis[Any], parameters: Parameters | None, run: Run, shared: SharedWork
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
