"""The test of whether a task's whole pattern of couplings comes back."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import compress, product
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from spikeising._arrays import Ints, Seed
from spikeising._compute import progress_bar, serial_blas
from spikeising.models.pairs import Pairs
from spikeising.replay.data_checks import cautions_for
from spikeising.replay.design import ROLES, ReplayDesign, sparse_units
from spikeising.replay.like_with_like import like_with_like
from spikeising.replay.network.areas import Areas
from spikeising.replay.network.behaviour import TaskParts
from spikeising.replay.network.events import event_tables, rate_table
from spikeising.replay.network.pooling import Pooled, Row
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.network.selection import (
    FEWEST_SPIKES,
    nearly_silent_before,
    out_of_order,
    rests_by_event,
    unusable_epochs,
    why_too_few,
)
from spikeising.replay.network.similarity import Resemblance, resemblances
from spikeising.replay.pairwise.covariances import Blocks, Covariances, binned_covariances
from spikeising.replay.pairwise.per_event import event_covariances
from spikeising.spikes.binned.states import States
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE, PairMask
from spikeising.spikes.units import PAIR_DIMS, UnitIds, unit_coords

# Beyond one for each unit, which its own term takes up.
_FEWEST_SPARE_PAIRS = 15
# Of the effect. Units that contribute less are not worth an analysis without them.
_NOTABLE_FRACTION = 0.1
_SHRUNK = (
    "The couplings at rest are weak beside the noise of the shorter rest, so the similarities and "
    "the effect are nearer zero than longer rests would give. The verdict holds all the same."
)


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
    mask_electrodes: bool = True,
    mask_distance: float = DEFAULT_MASK_DISTANCE,
    rng: Seed = None,
) -> NetworkReactivation:
    """Measure how much more the couplings after a task resemble the task's than those before did.

    A unit is kept if it has ten spikes in the tasks and ten in the rests, so it may be silent
    before the task.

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
    masking: Any = {"mask_electrodes": mask_electrodes, "mask_distance": mask_distance}
    design = ReplayDesign.of_several(pre, task, post, bin_widths=bin_width, **masking)
    design = like_with_like(design, recording, sleep_state, events)
    return analyse_network(recording, design, areas, checks_data=True)


def analyse_network(
    recording: Recording,
    design: ReplayDesign,
    areas: Areas | None = None,
    checks_data: bool = False,
    describes: bool = True,
) -> NetworkReactivation:
    """`network_reactivation`, from a design.

    A replay result has data checks of its own, and a control needs no behaviour or event tables.
    """
    areas = areas or Areas.of(recording)
    # The narrowest bins decide which time was recorded, and where the blocks lie.
    states = design.binned(areas.aligned(recording), min(design.bin_widths))
    if describes or design.event_kind:
        design = replace(design, events=design.rest_events(recording, states))
    found = _tested(recording, design, areas, states, checks_data, describes)
    if not found.detected:
        return found
    # Units that drift into reach after pre cannot be told from those that the task recruits.
    is_silent = nearly_silent_before(states, [*found.trend["epoch"].unique()])
    silent = [unit for unit in found.unit_ids if is_silent[recording.unit_ids.index(unit)]]
    if found.unit_contributions[silent].sum() < _NOTABLE_FRACTION * found.effect:
        return found
    others = areas._replace(first=areas.first & ~is_silent, second=areas.second & ~is_silent)
    if _tested(recording, design, others, states, False, False).detected:
        return found
    return replace(found, depends_on=tuple(silent))


def _tested(
    recording: Recording,
    design: ReplayDesign,
    areas: Areas,
    states: Mapping[str, States],
    checks_data: bool,
    describes: bool,
) -> NetworkReactivation:
    aligned = areas.aligned(recording)
    event_states, short_of_events = rests_by_event(aligned, design, states)
    compared = {**states, **event_states}
    wanted = set(compress(recording.unit_ids, areas.first | areas.second))
    too_few = sparse_units(compared, FEWEST_SPIKES, design.tasks, design.rests)
    excluded = {unit: reason for unit, reason in too_few.items() if unit in wanted}
    is_kept = (areas.first | areas.second) & [unit not in excluded for unit in recording.unit_ids]
    units = tuple(recording.unit_ids[k] for k in np.flatnonzero(is_kept))
    blocks, notes = {name: Blocks.of(each) for name, each in compared.items()}, [areas.note]
    epochs = {name: each.intervals for name, each in blocks.items()}

    def result(**found: Any) -> NetworkReactivation:
        if describes and design.events is not None:
            in_time = {name: Blocks.of(states[name]) for name in design.rests}
            found["event_rates"] = rate_table(design.events, in_time)
        return NetworkReactivation(
            bin_widths=tuple(map(float, design.bin_widths)),
            epochs=epochs,
            excluded=excluded,
            notes=tuple(filter(None, notes)),
            source=recording.source,
            behaviour_rule=recording.tracking.rule if recording.tracking else None,
            sleep_state=design.sleep_state,
            event_kind=design.event_kind,
            **found,
        )

    unusable = short_of_events | unusable_epochs(states, design, is_kept)
    if reason := why_too_few(is_kept):
        return result(reason=reason)
    for role in (design.rests[:1], design.tasks, design.rests[1:]):
        if set(role) <= unusable.keys():
            return result(reason=unusable[role[0]])
    notes += [f"Not tested: {reason}." for reason in unusable.values()]
    mask = design.mask(recording.select(units), states)
    pairs = Pairs(units).without(mask.masked | ~areas.pairs[np.ix_(is_kept, is_kept)])
    i, j = (each[pairs.listed(pairs.usable)] for each in pairs.index)
    if len(i) < (needed := len(units) + _FEWEST_SPARE_PAIRS):
        return result(reason=f"only {len(i)} pairs of its {len(units)} units count, not {needed}")

    kept = aligned.select(units)
    usable = {name: each for name, each in blocks.items() if name not in unusable}
    by_event = {name: each.select(units) for name, each in event_states.items() if name in usable}
    in_bins = [each for name, each in usable.items() if name not in by_event]
    widths = [w for w in sorted(design.bin_widths) if all(each.hold(w) for each in in_bins)]
    if not widths:
        return result(reason="the bins are too wide for the epochs or their intervals")
    tasks = {name: usable[name] for name in design.tasks if name in usable}
    rests = {name: by_event.get(name, usable[name]) for name in design.rests if name in usable}
    parts = TaskParts(kept, tasks if describes else {}, widths[0])
    found = _resemblances(kept, tasks | parts.blocks, rests, widths, (i, j))
    rows = {row: found.get(row, {}) for row in product(design.tasks, design.rests[1:])}
    unused = [*_unused_widths(design, usable, widths, rows)]
    for task, post in out_of_order(epochs, [*rows]):
        del rows[task, post]
        notes.append(f"Not tested: {post} comes before {task}.")
    by_behaviour = parts.table([row for row in rows if set(row) <= usable.keys()], found)
    if not any(rows.values()):
        reason = "the task has no reliable pattern of couplings to look for"
        return result(reason=reason, by_behaviour=by_behaviour)
    pooled = Pooled({row: rows.get(row, {}) for row in product(design.tasks, design.rests[1:])})
    notes += [*unused, _SHRUNK if pooled.is_shrunk else None]
    if checks_data:
        notes += [str(mask), *_cautions(states, design, usable, mask)]
    average, (time_course, trend) = pooled.average, pooled.through_time(blocks)
    couplings = _labelled(pooled, units, i, j)
    return result(
        effect=average.effect.value,
        interval=average.effect.interval,
        p_value=average.p_value,
        table=pooled.table(),
        by_width=pooled.by_width(),
        differences=pooled.differences(),
        time_course=time_course,
        trend=trend,
        without_electrode=_without_each_electrode(pooled, kept, i, j),
        couplings=couplings,
        first_area=tuple(compress(units, (areas.first & ~areas.second)[is_kept])),
        by_behaviour=by_behaviour,
        **(event_tables(kept, by_event, couplings, median_low(widths)) if describes else {}),
    )


def _resemblances(
    recording: Recording,
    tasks: Mapping[str, Blocks],
    rests: Mapping[str, Blocks | States],
    widths: list[float],
    pairs: tuple[Ints, Ints],
) -> dict[Row, dict[float, Resemblance]]:
    """What each width shows of each task and later rest. A rest may be the states of its events."""

    def covariances(epochs: Mapping[str, Blocks | States], w: float) -> dict[str, Covariances]:
        return {
            name: event_covariances(recording, each, [w], [1.0])
            if isinstance(each, States)
            else binned_covariances(recording, each, w)
            for name, each in epochs.items()
            if isinstance(each, States) or each.hold(w)
        }

    per_event = any(isinstance(each, States) for each in rests.values())
    rows: dict[Row, dict[float, Resemblance]] = {}
    with serial_blas(), progress_bar("Network", len(widths), "bin width") as bar:
        for w in widths:
            found = resemblances(covariances(tasks, w), covariances(rests, w), pairs, per_event)
            for row, each in found.items():
                rows.setdefault(row, {})[w] = each
            bar.update()
    return rows


def _unused_widths(
    design: ReplayDesign, epochs: Collection[str], widths: list[float], rows: Mapping[Row, Any]
) -> Iterator[str]:
    for width in design.bin_widths:
        if width not in widths:
            yield f"Bins of {1000 * width:g} ms are too wide for these epochs."
    for task in (name for name in design.tasks if name in epochs):
        used = {width for (name, _), found in rows.items() if name == task for width in found}
        if unused := ", ".join(f"{1000 * width:g}" for width in widths if width not in used):
            yield f"In bins of {unused} ms, {task} has no reliable pattern to look for."


def _cautions(
    states: Mapping[str, States], design: ReplayDesign, epochs: Collection[str], mask: PairMask
) -> list[str]:
    """The data checks of each task with each later rest, without repeats."""
    tasks, (pre, *later) = (
        [k for k in role if k in epochs] for role in (design.tasks, design.rests)
    )
    selected = {name: states[name].select(mask.unit_ids) for name in epochs}
    cautions: dict[str, str] = {}
    for task, post in product(tasks, later):
        roles = dict(zip(ROLES, (selected[k] for k in (pre, task, post)), strict=True))
        label = f"Caution ({task} as task, {post} as post)" if len(epochs) > 3 else "Caution"
        for each in cautions_for(roles, mask):
            cautions.setdefault(each.message, f"{label}: {each.message}")
    return [*cautions.values()]


def _without_each_electrode(pooled: Pooled, recording: Recording, i: Ints, j: Ints) -> pd.DataFrame:
    names = np.array([f"unit {unit}" for unit in recording.unit_ids], object)
    if (electrodes := recording.electrodes) is not None:
        is_known = electrodes.notna().to_numpy()
        names[is_known] = [
            f"{e:g}" if isinstance(e, float) else str(e) for e in electrodes[is_known]
        ]
    number, labels = pd.factorize(names)
    is_apart, pair = number[i] != number[j], np.arange(len(i))
    entries = np.r_[number[i], number[j][is_apart]], np.r_[pair, pair[is_apart]]
    dropped = sparse.csr_array((np.ones(len(entries[0])), entries), (len(labels), len(i)))
    has_others = dropped.sum(axis=1) < len(i)
    effects = np.where(has_others, pooled.effects_without(dropped), np.nan)
    return pd.DataFrame(
        {"electrode": labels.tolist(), "n_units": np.bincount(number), "effect": effects}
    )


def _labelled(pooled: Pooled, units: UnitIds, i: Ints, j: Ints) -> xr.Dataset:
    couplings = pooled.couplings()
    full = np.full((len(couplings) + 1, len(units), len(units)), np.nan)
    full[:, i, j] = full[:, j, i] = [*couplings.values(), pooled.contributions()]
    variables = {
        "coupling": (("epoch", *PAIR_DIMS), full[:-1].astype(np.float32)),
        "contribution": (PAIR_DIMS, full[-1].copy()),
    }
    return xr.Dataset(variables, {**unit_coords(units), "epoch": [*couplings]})
