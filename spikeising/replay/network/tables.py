"""Which units and pairs carry the network's effect."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from spikeising.replay.design import LATER, TASK
from spikeising.replay.network.events import event_tables
from spikeising.replay.network.pooling import Pooled
from spikeising.replay.network.selection import Selection
from spikeising.spikes.units import PAIR_DIMS, unit_coords


def network_tables(pooled: Pooled, selection: Selection, table: pd.DataFrame) -> dict[str, Any]:
    """Return the attributes that describe a tested network, given its `table` of verdicts."""
    detected = table[table["p_value"] <= selection.parameters.level]
    time_course, trend = pooled.through_time([*zip(detected[TASK], detected[LATER], strict=True)])
    couplings, areas = _labelled_couplings(pooled, selection), selection.areas
    is_in_first = (areas.first & ~areas.second)[selection.is_kept]
    return {
        "by_width": pooled.by_width(),
        "differences": pooled.differences(),
        "time_course": time_course,
        "trend": trend,
        "without_electrode": _without_each_electrode(pooled, selection),
        "couplings": couplings,
        "per_second": pooled.per_second(),
        "first_area": tuple(compress(selection.recording.unit_ids, is_in_first)),
        **event_tables(selection, couplings),
    }


def _without_each_electrode(pooled: Pooled, selection: Selection) -> pd.DataFrame:
    """Return the effect without each electrode. A unit on no known electrode stands alone."""
    recording, (i, j) = selection.recording, selection.pairs
    names = np.array([f"unit {unit}" for unit in recording.unit_ids], object)
    if (electrodes := recording.electrodes) is not None:
        is_known = electrodes.notna().to_numpy()
        names[is_known] = [
            f"{e:g}" if isinstance(e, float) else str(e) for e in electrodes[is_known]
        ]
    number, labels = pd.factorize(names)
    # Row e of `dropped` marks the pairs that have a unit on electrode e.
    is_apart, pair = number[i] != number[j], np.arange(len(i))
    entries = np.r_[number[i], number[j][is_apart]], np.r_[pair, pair[is_apart]]
    dropped = sparse.csr_array((np.ones(len(entries[0])), entries), (len(labels), len(i)))
    has_others = dropped.sum(axis=1) < len(i)
    effects = np.where(has_others, pooled.effects_without(dropped), np.nan)
    return pd.DataFrame(
        {"electrode": labels.tolist(), "n_units": np.bincount(number), "effect": effects}
    )


def _labelled_couplings(pooled: Pooled, selection: Selection) -> xr.Dataset:
    couplings, units, (i, j) = pooled.couplings(), selection.recording.unit_ids, selection.pairs
    full = np.full((len(couplings) + 1, len(units), len(units)), np.nan)
    full[:, i, j] = full[:, j, i] = [*couplings.values(), pooled.contributions()]
    variables = {
        "coupling": (("epoch", *PAIR_DIMS), full[:-1].astype(np.float32)),
        "contribution": (PAIR_DIMS, full[-1].copy()),
    }
    return xr.Dataset(variables, {**unit_coords(units), "epoch": [*couplings]})
