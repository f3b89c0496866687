"""The test of whether a task's whole pattern of couplings comes back."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from itertools import compress, product
from typing import Any

import numpy as np

from spikeising._arrays import Seed, resolve_seed
from spikeising._compute import progress_bar, serial_blas
from spikeising.inference.epoch_couplings import DEFAULT_METHOD
from spikeising.inference.method import Method
from spikeising.inference.registry import method_name
from spikeising.inference.settings import method_settings
from spikeising.replay.analysis import Analysis
from spikeising.replay.network import text
from spikeising.replay.network.areas import Areas
from spikeising.replay.network.behaviour import TaskParts
from spikeising.replay.network.events import rate_table
from spikeising.replay.network.evidence import over_widths
from spikeising.replay.network.parameters import NetworkParameters
from spikeising.replay.network.pooling import Pooled
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.network.selection import Selection, excluded_units, select
from spikeising.replay.network.similarity import Similarity, similarities
from spikeising.replay.network.tables import network_tables
from spikeising.replay.notes import Caution, Note, UntestableError
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.prepare import Prepared, design_for, spike_counts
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
    method: str | Method = DEFAULT_METHOD,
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
    pre : str, Intervals or None
        The rest before the task. Any epoch may be written as for `Recording.during`. With None,
        the test is whether the task's pattern is present in `post` beyond chance, which does not
        show that the task created the pattern.
    task, post : str or Intervals, or a list or a mapping by name of several
        Each task is compared with each `post` that does not end before it. No two epochs may
        overlap. If the recording has tracking, its running and still parts are also tested apart.
    method : str or Method
        The Ising method whose couplings are compared, such as ``"bethe"``, ``"trw"``,
        ``"pseudolikelihood"``, ``"boltzmann"`` or your own. It is fitted to pieces of equal length.
        Settings that you leave open are ``shrinkage=0.5`` for the closed forms, and ``l2=16`` for
        pseudo-likelihood.
    events : str or Intervals, optional
        Compare the rests within ripples alone, each weighing the same; or within the population
        bursts of `find_bursts`, with ``"bursts"``. Each rest needs 50. By default the whole
        rests are compared, weighted so that bursts make up the same fraction of each.
    sleep_state : str
        If sleep was scored, the rests are by default restricted to one state that all have: NREM,
        or else sleep, wake or REM. Give another state or epoch, or ``"any"`` for the whole rests.
    bin_width : float, quantity or str, or a list of them
        By default, 25, 50 and 100 ms are pooled, in proportion to their number of bins. For
        binned counts, these are rounded to whole multiples of the counts' own width.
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
        For a `method` that samples.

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
        method=method,
        seed=resolve_seed(rng),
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
        cautions = [*parts.cautions()]
        if selection.fits.n_unconverged:
            cautions.append(Caution.of(text.unconverged(selection.fits.n_unconverged)))
        result = replace(result, by_behaviour=parts.table(found)).with_cautions(cautions)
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
    recording, fits, compared = selection.recording, selection.fits, selection.compared
    tasks: dict[Hashable, Blocks] = {task.name: task.blocks for task in compared.tasks}
    tasks |= parts
    baseline = compared.baseline.name if compared.baseline else None
    allowances = {rest.name: fits.balance.allowance(rest) for rest in compared.rests}

    found: _Similarities = {}
    with serial_blas(), progress_bar("Network", len(selection.widths), "bin width") as bar:
        for width in selection.widths:
            # The tasks are fitted one at a time, to save memory.
            in_tasks = (
                (name, fits.of_task(recording, name, blocks, width))
                for name, blocks in tasks.items()
                if blocks.fits_bin_width(width)
            )
            rests = {rest.name: fits.of_rest(recording, rest, width) for rest in compared.rests}
            by_pair = similarities(
                in_tasks, rests, baseline, allowances, selection.pairs, selection.parameters
            )
            for pair, similarity in by_pair.items():
                found.setdefault(pair, {})[width] = similarity
            del rests  # before the next width's are made
            bar.update()
    return found


def _verdict(selection: Selection, found: _Similarities) -> NetworkReactivation:
    data, compared, fits = selection.data, selection.compared, selection.fits
    evidence = dict.fromkeys(product(data.design.tasks, data.design.later))
    for task, rest in compared.pairs:
        by_width = found.get((task.name, rest.name), {})
        evidence[task.name, rest.name] = over_widths(by_width, rest, selection)
    described: dict[str, Any] = {
        "notes": tuple(compared.notes),
        "method": method_name(fits.method),
        "method_settings": method_settings(fits.method),
        "are_bursts_balanced": bool(fits.balance.bursts),
    }
    if not any(evidence.values()):
        return NetworkReactivation(reason=text.no_pattern(), **described)
    return NetworkReactivation.of(evidence, compared.baseline is not None, **described)


def _with_tables(
    result: NetworkReactivation, selection: Selection, found: _Similarities
) -> NetworkReactivation:
    compared = selection.compared
    rows = {(task, rest): found.get((task.name, rest.name), {}) for task, rest in compared.pairs}
    pooled = Pooled(selection, rows)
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
    if not (result.detected and selection.compared.baseline):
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
