"""The test of whether a task's whole pattern of couplings comes back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from spikeising._arrays import Bools, Ints, Seed
from spikeising._compute import progress_bar, serial_blas
from spikeising.errors import listing
from spikeising.models.pairs import Pairs
from spikeising.replay.design import MIN_REST_SECONDS, MIN_SECONDS, ReplayDesign
from spikeising.replay.network.areas import Areas
from spikeising.replay.network.covariances import Blocks, Covariances
from spikeising.replay.network.pooling import Pooled
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.network.similarity import resemblance
from spikeising.spikes.binned.states import States
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE
from spikeising.spikes.units import PAIR_DIMS, UnitId, UnitIds, unit_coords

FEWEST_SPIKES = 10
_FEWEST_UNITS = 8
# Beyond one for each unit, which its own term takes up.
_FEWEST_SPARE_PAIRS = 15


def network_reactivation(
    recording: Recording,
    pre: Any = "pre",
    task: Any = "task",
    post: Any = "post",
    *,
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
        The rest before the task. Use the same sleep state before and after.
    task, post : str or Intervals, or a list or a mapping by name of several
        Each task is compared with each later epoch. No two epochs may overlap.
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
    return analyse_network(recording, design, areas)


def analyse_network(
    recording: Recording, design: ReplayDesign, areas: Areas | None = None
) -> NetworkReactivation:
    """`network_reactivation`, from a design."""
    areas = areas or Areas.of(recording)
    aligned, notes = areas.aligned(recording), [areas.note] if areas.note else []
    # The narrowest bins decide which time was recorded, and where the blocks lie.
    states = design.binned(aligned, min(design.bin_widths))
    excluded = _sparse_units(states, design, areas.first | areas.second)
    is_kept = (areas.first | areas.second) & [unit not in excluded for unit in recording.unit_ids]
    units = tuple(recording.unit_ids[k] for k in np.flatnonzero(is_kept))
    facts: Any = {"bin_widths": tuple(map(float, design.bin_widths)), "excluded": excluded}

    def untestable(reason: str) -> NetworkReactivation:
        return NetworkReactivation(reason=reason, notes=tuple(notes), **facts)

    if reason := _too_little(states, design, is_kept):
        return untestable(reason)
    mask = design.mask(recording.select(units), states)
    pairs = Pairs(units).without(mask.masked | ~areas.pairs[np.ix_(is_kept, is_kept)])
    i, j = (each[pairs.listed(pairs.usable)] for each in pairs.index)
    if len(i) < (needed := len(units) + _FEWEST_SPARE_PAIRS):
        return untestable(
            f"only {len(i)} pairs of its {len(units)} units count, and it needs {needed}"
        )

    blocks, kept, by_width = (
        {k: Blocks.of(each) for k, each in states.items()},
        aligned.select(units),
        {},
    )
    with serial_blas(), progress_bar("Network", len(design.bin_widths), "bin width") as bar:
        for width in sorted(design.bin_widths):
            if all(each.hold(width) for each in blocks.values()):
                tasks, rests = (
                    {name: Covariances(kept, blocks[name], width) for name in role}
                    for role in (design.tasks, design.rests)
                )
                by_width[width] = resemblance(tasks, rests, (i, j))
            else:
                notes.append(f"Bins of {1000 * width:g} ms are too wide for these epochs.")
            bar.update()
    if not by_width:
        return untestable("the bins are too wide for the epochs or their intervals")
    pooled = Pooled(by_width, design.tasks, design.rests)
    if not pooled.widths:
        return untestable("the task has no reliable pattern of couplings to look for")
    for name in design.tasks:
        if unused := [1000 * w for w in by_width if w not in pooled.widths.get(name, ())]:
            widths = listing((f"{each:g}" for each in unused), quote=False)
            notes.append(f"In bins of {widths} ms, {name} has no reliable pattern to look for.")

    average, (time_course, trend) = pooled.average, pooled.through_time(blocks)
    return NetworkReactivation(
        effect=average.effect.value,
        interval=average.effect.interval,
        p_value=average.p_value,
        table=pooled.table(),
        by_width=pooled.by_width(),
        differences=pooled.differences(),
        time_course=time_course,
        trend=trend,
        without_electrode=_without_each_electrode(pooled, kept, i, j),
        couplings=_labelled(pooled, units, i, j),
        notes=tuple(notes),
        **facts,
    )


def _spike_counts(states: States) -> Ints:
    assert states.binning is not None
    return states.binning.binned_spikes


def _sparse_units(
    states: Mapping[str, States], design: ReplayDesign, is_wanted: Bools
) -> dict[UnitId, str]:
    excluded = {}
    for where, names in (("at rest", design.rests), ("in the task", design.tasks)):
        counts = np.sum([_spike_counts(states[name]) for name in names], axis=0)
        for k in np.flatnonzero(is_wanted & (counts < FEWEST_SPIKES)):
            excluded[states[names[0]].unit_ids[k]] = f"only {counts[k]} spikes {where}"
    return excluded


def _too_little(states: Mapping[str, States], design: ReplayDesign, is_kept: Bools) -> str | None:
    """Why there can be no test, if the units or the epochs are too few or too short."""
    for name, each in states.items():
        least = MIN_REST_SECONDS if name in design.rests else MIN_SECONDS
        if each.duration < least - 1:
            seconds = each.duration
            return f"{name} lasts {seconds:.0f} s, and needs {least:g} s to show its fluctuation"
    if is_kept.sum() < _FEWEST_UNITS:
        return (
            f"only {is_kept.sum()} units have {FEWEST_SPIKES} spikes both in the task and at rest, "
            f"and it needs {_FEWEST_UNITS}"
        )
    for name in design.rests:
        if (n_firing := np.count_nonzero(_spike_counts(states[name])[is_kept])) < is_kept.sum() / 2:
            return f"only {n_firing} of its {is_kept.sum()} units fire at all in {name}"
    return None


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
