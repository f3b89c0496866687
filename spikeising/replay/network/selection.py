"""Which units, pairs, epochs and bin widths have enough data for the network test."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Ints
from spikeising.inference.method import require_within_limit
from spikeising.models.pairs import Pairs
from spikeising.replay import text as shared_text
from spikeising.replay.couplings import FittedEpochs
from spikeising.replay.network import text
from spikeising.replay.network.areas import Areas
from spikeising.replay.network.parameters import NetworkParameters
from spikeising.replay.notes import Note, UntestableError
from spikeising.replay.prepare import Comparisons, Epoch, Prepared, sparse_units, spike_counts
from spikeising.spikes.recording import Recording
from spikeising.spikes.units import UnitId


class Selection(NamedTuple):
    """What the network test compares.

    Attributes
    ----------
    data : Prepared
    parameters : NetworkParameters
    areas : Areas
    compared : Comparisons
        The epochs that can be used.
    is_kept : ndarray of bool
        For each unit of the data, whether it is analysed.
    recording : Recording
        Those units, with any lag between the areas taken out.
    pairs : (ndarray, ndarray)
        The two units of each pair that counts.
    widths : list of float
        The bin widths that fit into the epochs, from the narrowest.
    fits : FittedEpochs
    """

    data: Prepared
    parameters: NetworkParameters
    areas: Areas
    compared: Comparisons
    is_kept: Bools
    recording: Recording
    pairs: tuple[Ints, Ints]
    widths: list[float]
    fits: FittedEpochs


def excluded_units(
    data: Prepared, parameters: NetworkParameters, areas: Areas
) -> dict[UnitId, str]:
    """Return the areas' units that have too few spikes. With events, only spikes in those count."""
    rests = [rest.events.states if rest.events else rest.states for rest in data.rests]
    sparse = sparse_units([task.states for task in data.tasks], rests, parameters.min_spikes)
    wanted = set(compress(data.recording.unit_ids, areas.first | areas.second))
    return {unit: reason for unit, reason in sparse.items() if unit in wanted}


def select(data: Prepared, parameters: NetworkParameters, areas: Areas) -> Selection:
    """Return what can be compared, or raise `UntestableError`."""
    if areas.lag:
        areas.require_lag_on_clock(data.time_step)
    unit_ids, excluded = data.recording.unit_ids, excluded_units(data, parameters, areas)
    is_kept = (areas.first | areas.second) & [unit not in excluded for unit in unit_ids]
    units = tuple(compress(unit_ids, is_kept))
    # A short epoch is the cause of few spikes, and so the better reason.
    data.comparisons(needs_baseline=False)
    if len(units) < parameters.min_units:
        needs = parameters.min_units, parameters.min_spikes
        raise UntestableError(shared_text.few_units(len(units), len(unit_ids), *needs))
    require_within_limit(data.design.method, len(units))
    compared = data.comparisons(
        _silent_rests(data.rests, is_kept, parameters), needs_baseline=False
    )

    outside_areas = ~areas.pairs[np.ix_(is_kept, is_kept)]
    pairs = Pairs(units).without(data.mask(units).masked | outside_areas)
    i, j = (each[pairs.listed(pairs.usable)] for each in pairs.index)
    if len(i) < (needed := len(units) + parameters.min_spare_pairs):
        raise UntestableError(text.few_pairs(len(i), len(units), needed))

    epochs = [*compared.tasks, *compared.rests]
    widths = [
        width
        for width in sorted(data.design.bin_widths)
        if all(epoch.fits_bin_width(width) for epoch in epochs)
    ]
    if not widths:
        raise UntestableError(shared_text.wide_bins())
    population = areas.aligned(data.recording).select(areas.first | areas.second)
    recording = population.select(units)
    fits = FittedEpochs(data, compared.rests, parameters, population)
    return Selection(data, parameters, areas, compared, is_kept, recording, (i, j), widths, fits)


def _silent_rests(
    rests: Sequence[Epoch], is_kept: Bools, parameters: NetworkParameters
) -> Iterator[tuple[Epoch, Note]]:
    """Yield each rest in which most of the kept units never fire, with that reason."""
    n_kept = int(is_kept.sum())
    for rest in rests:
        n_firing = int(np.count_nonzero(spike_counts(rest.states)[is_kept]))
        if n_firing < parameters.min_firing_fraction * n_kept:
            yield rest, text.silent_rest(rest.name, n_firing, n_kept)
