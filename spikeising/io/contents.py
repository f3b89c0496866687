"""What every reader is told, what it returns, and how that becomes a recording."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from spikeising._arrays import Ints
from spikeising.errors import InputError
from spikeising.io.quality import filter_by_quality, with_quality
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.geometry import electrodes
from spikeising.spikes.times import as_seconds
from spikeising.spikes.trains import checksum
from spikeising.spikes.units import UnitId, as_unit_ids

MAX_UNITS_READ = 50_000


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `spikeising.read` that readers use."""

    time_unit: Any = None
    sampling_rate: Any = None
    variable: str | None = None
    columns: Mapping[str, Any] | None = None
    length_unit: str | None = None
    frame_rate: Any = None
    axes: str | Sequence[str] | None = None
    bin_width: Any = None


@dataclass(frozen=True, eq=False)
class Contents:
    """All the units of a source, whatever their quality.

    Attributes
    ----------
    trains : mapping of unit id to array_like
    ticks_per_second : float
        What the times in `trains` are divided by to give seconds.
    properties : mapping of name to column
        In the order of `trains`, as is `observed`.
    default_quality : str or None
        The label of the units to keep unless the user chooses; None for all but noise.
    obeyed : collection of str
        Which of ``time_unit``, ``sampling_rate``, ``variable`` and ``columns`` the reader heeds.
    """

    trains: Mapping[UnitId, Any]
    ticks_per_second: float = 1.0
    properties: Mapping[str, Any] = field(default_factory=dict)
    epochs: Mapping[str, Any] = field(default_factory=dict)
    observed: Sequence[Intervals] | None = None
    default_quality: str | None = None
    obeyed: Collection[str] = ()

    def recording(self, quality: str | Collection[str] | None) -> Recording:
        """The recording of the units of the wanted quality."""
        columns = {name: pd.Series(each).array for name, each in self.properties.items()}
        units = with_quality(pd.DataFrame(columns, index=list(as_unit_ids(self.trains))))
        keep, quality_filter = filter_by_quality(units, quality or self.default_quality)
        units = units[keep]  # first, so that discarded clusters decide nothing
        if (found := electrodes(units)) is not None:
            units = units.assign(electrode=found)[list(dict.fromkeys(["electrode", *units]))]
        trains = {unit: t for (unit, t), k in zip(self.trains.items(), keep, strict=True) if k}
        recording = Recording.from_spike_times(
            trains, sampling_rate=self.ticks_per_second, epochs=self.epochs, units=units
        )
        if not keep.all():  # a result knows its recording by this, whichever units are chosen
            every = (np.sort(as_seconds(t, self.ticks_per_second)) for t in self.trains.values())
            recording = replace(recording, source=checksum(every))
        observed = tuple(compress(self.observed, keep)) if self.observed else None
        return replace(recording, observed=observed, quality_filter=quality_filter)


def split_by_label(labels: Ints, times: NDArray[Any]) -> dict[int, NDArray[Any]]:
    """The times of each label, in their given order, with the labels ascending."""
    codes, found = labels, np.arange(min(int(labels.max(initial=0)), MAX_UNITS_READ) + 1)
    if labels.min(initial=0) < 0 or labels.max(initial=0) > found[-1]:
        codes, found = pd.factorize(labels.astype(np.int64), sort=True)
        require_plausible_units(len(found))
    # With a row per spike and a column per label, a change of layout is a counting sort.
    rows: Any = np.arange(len(times) + 1, dtype=np.int32 if len(times) < 2**31 - 1 else np.int64)
    table = sparse.csr_array((times, codes, rows), shape=(len(times), len(found))).tocsc()
    trains = zip(found.tolist(), np.split(table.data, table.indptr[1:-1]), strict=True)
    return {label: train for label, train in trains if len(train)}


def require_plausible_units(n_units: int) -> None:
    """Refuse a count of units that only a misread file could have."""
    if n_units > MAX_UNITS_READ:
        raise InputError(
            f"There are {n_units:,} different unit ids, and the limit is {MAX_UNITS_READ:,}. "
            "Check that units and times have not changed places."
        )


def natural_order(name: UnitId) -> list[Any]:
    """A sort key that puts "u2" before "u10"."""
    if isinstance(name, int):
        return [name]
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name))]
