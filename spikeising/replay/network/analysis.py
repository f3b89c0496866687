"""The test of whether a task's whole pattern of couplings comes back."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from itertools import compress, product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from spikeising._arrays import Ints, Seed
from spikeising._compute import progress_bar, serial_blas
from spikeising.replay.data_checks import cautions_for
from spikeising.replay.design import ROLES, ReplayDesign
from spikeising.replay.event_rests import EventRests
from spikeising.replay.like_with_like import like_with_like
from spikeising.replay.network.areas import Areas, origin_of
from spikeising.replay.network.behaviour import TaskParts
from spikeising.replay.network.descriptions import NOTABLY_STRONGER
from spikeising.replay.network.events import event_tables, rate_table
from spikeising.replay.network.pooling import Pooled
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.network.selection import Selection
from spikeising.replay.network.similarity import Resemblance, resemblances
from spikeising.replay.pairwise.covariances import Blocks, Covariances
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE
from spikeising.spikes.units import PAIR_DIMS, UnitIds, unit_coords

_Found = dict[tuple[Hashable, str], dict[float, Resemblance]]

# Of the effect. Units that contribute less are not worth an analysis without them.
_NOTABLE_FRACTION = 0.1
_SHRUNK = (
    "The couplings at rest are weak beside the noise of the shorter rest, so the similarities and "
    "the effect are nearer zero than longer rests would give. The verdict holds all the same."
)
_OVERSTATED = (
    "The events before the task are too weak to show a pattern clearly, so the effect may be "
    "overstated. The verdict allows for that."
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
) -> NetworkReactivation:
    """`network_reactivation`, from a design. A replay result has data checks of its own."""
    selection = _selected(recording, design, areas or Areas.of(recording))
    parts = TaskParts(selection)
    found = _resemblances(selection, parts.blocks)
    result, pooled = _tested(recording, selection, found)
    if pooled:
        result = _with_tables(result, pooled, selection)
    notes = [f"Caution: {each}" for each in (*parts.cautions(), *selection.event_rests.cautions())]
    rests = {name: selection.states[name] for name in design.rests}
    if checks_data and not result.reason:
        notes += [str(selection.mask), *_cautions(selection)]
    return replace(
        result,
        notes=(*result.notes, *notes),
        **origin_of(recording, selection.areas),
        depends_on=_depends_on(recording, selection, result),
        by_behaviour=parts.table(found),
        behaviour_rule=recording.tracking.rule if recording.tracking else None,
        event_rates=rate_table(recording, rests, selection.event_rests),
        **event_tables(selection, result),
    )


def bare_network(recording: Recording, design: ReplayDesign) -> NetworkReactivation:
    """The test alone, without behaviour, tables or data checks, as a control needs it."""
    selection = _selected(recording, design, Areas.of(recording))
    return _tested(recording, selection, _resemblances(selection, {}))[0]


def _selected(recording: Recording, design: ReplayDesign, areas: Areas) -> Selection:
    # The narrowest bins decide which time was recorded, and where the blocks lie.
    states = design.binned(areas.aligned(recording), min(design.bin_widths))
    rests = {name: states[name] for name in design.rests}
    return Selection(recording, design, areas, states, EventRests(recording, design, rests))


def _resemblances(selection: Selection, parts: Mapping[Hashable, Blocks]) -> _Found:
    """What each width shows of each task, or part of one, in each later rest."""
    if selection.reason:
        return {}
    recording, per_event = selection.recording, bool(selection.event_rests)
    tasks: dict[Hashable, Blocks] = {name: selection.blocks[name] for name in selection.tasks}

    binned = selection.design.shared.binned

    def at_rest(name: str, width: float) -> Covariances:
        if per_event:
            return selection.event_rests[name].covariances(recording, [width], [1.0])
        return binned(recording, selection.blocks[name], width)

    found: _Found = {}
    with serial_blas(), progress_bar("Network", len(selection.widths), "bin width") as bar:
        for w in selection.widths:
            # One at a time, since only the rests' are needed together.
            usable = {**tasks, **parts}.items()
            in_tasks = ((k, binned(recording, b, w)) for k, b in usable if b.hold(w))
            rests = {name: at_rest(name, w) for name in selection.rests}
            for row, each in resemblances(in_tasks, rests, selection.pairs, per_event).items():
                found.setdefault(row, {})[w] = each
            del rests  # before the next width's are made
            bar.update()
    return found


def _tested(
    recording: Recording, selection: Selection, found: _Found
) -> tuple[NetworkReactivation, Pooled | None]:
    """The verdict, and its evidence if there could be a test."""
    design = selection.design
    untested = NetworkReactivation(
        bin_widths=tuple(map(float, design.bin_widths)),
        epochs={name: each.intervals for name, each in selection.blocks.items()},
        excluded=selection.excluded,
        notes=tuple(selection.notes),
        sleep_state=design.sleep_state,
        event_kind=design.event_kind,
    )
    rows = {
        row: found.get(row, {}) if row in selection.rows else {}
        for row in product(design.tasks, design.rests[1:])
    }
    if not any(rows.values()):
        reason = selection.reason or "the task has no reliable pattern of couplings to look for"
        return replace(untested, reason=reason), None
    pooled = Pooled(rows)
    average, shrunk = pooled.average, [_SHRUNK] if pooled.is_shrunk else []
    if pooled.is_pre_faint and any(
        e.strength > NOTABLY_STRONGER for e in selection.event_rests.values()
    ):
        shrunk = [_OVERSTATED]
    tested = replace(
        untested,
        notes=(*untested.notes, *_unused_widths(selection, found), *shrunk),
        effect=average.effect.value,
        interval=average.effect.interval,
        p_value=average.p_value,
        guards=average.guards,
        degrees_of_freedom=average.effect.degrees_of_freedom,
    )
    return tested, pooled


def _with_tables(
    result: NetworkReactivation, pooled: Pooled, selection: Selection
) -> NetworkReactivation:
    units, (time_course, trend) = selection.mask.unit_ids, pooled.through_time(selection.blocks)
    in_first = (selection.areas.first & ~selection.areas.second)[selection.is_kept]
    return replace(
        result,
        table=pooled.table(),
        by_width=pooled.by_width(),
        differences=pooled.differences(),
        time_course=time_course,
        trend=trend,
        without_electrode=_without_each_electrode(pooled, selection.recording, *selection.pairs),
        couplings=_labelled(pooled, units, *selection.pairs),
        first_area=tuple(compress(units, in_first)),
    )


def _depends_on(recording: Recording, selection: Selection, found: NetworkReactivation) -> UnitIds:
    """Units that drift into reach after pre cannot be told from those that the task recruits."""
    if not found.detected:
        return ()
    is_silent = selection.nearly_silent_before([*found.trend["epoch"].unique()])
    silent = [*compress(recording.unit_ids, is_silent & selection.is_kept)]
    if found.unit_contributions[silent].sum() < _NOTABLE_FRACTION * found.effect:
        return ()
    areas = selection.areas
    others = areas._replace(first=areas.first & ~is_silent, second=areas.second & ~is_silent)
    fewer = Selection(recording, selection.design, others, selection.states, selection.event_rests)
    without = _tested(recording, fewer, _resemblances(fewer, {}))[0]
    return () if without.detected else tuple(silent)


def _unused_widths(selection: Selection, found: _Found) -> Iterator[str]:
    for width in selection.design.bin_widths:
        if width not in selection.widths:
            yield f"Bins of {1000 * width:g} ms are too wide for these epochs."
    for task in selection.tasks:
        used = {width for (name, _), widths in found.items() if name == task for width in widths}
        if unused := ", ".join(f"{1000 * w:g}" for w in selection.widths if w not in used):
            yield f"In bins of {unused} ms, {task} has no reliable pattern to look for."


def _cautions(selection: Selection) -> list[str]:
    """The data checks of each task with each later rest, without repeats."""
    (pre, *later), mask = selection.rests, selection.mask
    states = {k: selection.states[k].select(mask.unit_ids) for k in (*selection.tasks, pre, *later)}
    cautions: dict[str, str] = {}
    for task, post in product(selection.tasks, later):
        roles = dict(zip(ROLES, (states[k] for k in (pre, task, post)), strict=True))
        label = f"Caution ({task} as task, {post} as post)" if len(states) > 3 else "Caution"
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
