"""What one analysis has worked out, kept for others that meet the same spikes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.pairwise.sliding import SlidingCovariances, sliding_covariances
from spikeising.spikes.binned.binning import binarize
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.resolution import time_step
from spikeising.spikes.sorting.masking import DoubleCounted

Value = TypeVar("Value")


class _CacheEntry:
    """A value, and the spikes from which it was computed."""

    def __init__(self, value: Any, trains: Sequence[Floats], during: Intervals) -> None:
        self.value, self._trains = value, trains
        self._span = np.asarray(during).ravel()[[0, -1]]
        self._spikes: list[Floats] | None = None

    def is_of(self, trains: Sequence[Floats]) -> bool:
        """Whether these trains have the entry's spikes during its time, in the same order."""
        return len(trains) == len(self._trains) and all(
            a is b or np.array_equal(self._within(a), self._within(b))
            for a, b in zip(trains, self._trains, strict=True)
        )

    def positions(self, trains: Sequence[Floats]) -> Ints | None:
        """Return where each of these trains is among the entry's, or None if one is not."""
        own = self._spikes = self._spikes or [*map(self._within, self._trains)]
        alike, found = defaultdict(list), []
        for k, train in enumerate(own):
            alike[len(train)].append(k)
        for train in map(self._within, trains):
            left = alike[len(train)]
            if (match := next((k for k in left if np.array_equal(train, own[k])), None)) is None:
                return None
            left.remove(match)
            found.append(match)
        return np.array(found)

    def _within(self, train: Floats) -> Floats:
        return train[slice(*train.searchsorted(self._span))]


class SharedWork:
    """A cache of what depends on an epoch's spikes alone, for the controls' many similar runs.

    A covariance depends on its two trains alone. So one is reused wherever an epoch holds the same
    trains, under any names and with any left out.

    Parameters
    ----------
    max_bytes : float
        The memory to spend on couplings, covariances and groups. States and shared spikes are
        always kept.
    """

    def __init__(self, max_bytes: float = 0) -> None:
        self._max_bytes = max_bytes
        self._own: dict[Hashable, _CacheEntry] = {}
        self._inherited: dict[Hashable, _CacheEntry] = {}

    def branch(self, max_bytes: float) -> "SharedWork":
        """Return a cache that starts with this one's entries, and that another thread may use."""
        branch = SharedWork(max_bytes)
        branch._inherited = dict(self._own)
        return branch

    def double_counted(
        self, recording: Recording, kept: Recording, during: Intervals
    ) -> DoubleCounted:
        """Return the pairs of all units that share spikes, judged on the `kept` units' clock."""
        step = time_step(kept.trains, during)
        compute = partial(DoubleCounted.of, recording, during, step)
        return self.cached(compute, recording, during, ("double counted", step))

    def states(self, recording: Recording, bin_width: float, epoch: str | Intervals) -> States:
        """Return an epoch's states, as `binarize` gives them."""
        compute = partial(binarize, recording, bin_width, epoch)
        name = epoch if isinstance(epoch, str) else None  # which the states carry
        return self.cached(compute, recording, recording.during(epoch), (bin_width, name))

    def cached(
        self,
        compute: Callable[[], Value],
        recording: Recording,
        during: Intervals,
        settings: Hashable,
        size: float = 0,
    ) -> Value:
        """Return what `compute` gives, or gave earlier for the same `settings`, units and spikes.

        The value is kept if its `size` in bytes fits.
        """
        key = settings, _bounds(during), recording.unit_ids
        for known in self._candidates(key):
            if known.is_of(recording.trains):
                return cast(Value, known.value)
        self._keep(key, _CacheEntry(value := compute(), recording.trains, during), size)
        return value

    def sliding(
        self, recording: Recording, blocks: Blocks, *settings: Sequence[float]
    ) -> list[SlidingCovariances]:
        """Return an epoch's `sliding_covariances`."""
        key = tuple(map(tuple, settings)), _bounds(blocks.intervals), blocks.starts.tobytes()
        candidates, trains = self._candidates(key), recording.trains
        if same := next((known for known in candidates if known.is_of(trains)), None):
            return cast(list[SlidingCovariances], same.value)
        for known in candidates:
            if (positions := known.positions(trains)) is not None:
                found = [each.select(positions) for each in known.value]
                break
        else:
            found = sliding_covariances(recording, blocks, *settings)
        size = sum(each.by_block.nbytes for each in found)
        self._keep(key, _CacheEntry(found, trains, blocks.intervals), size)
        return found

    def _candidates(self, key: Hashable) -> list[_CacheEntry]:
        return [kept[key] for kept in (self._own, self._inherited) if key in kept]

    def _keep(self, key: Hashable, known: _CacheEntry, size: float) -> None:
        if size <= self._max_bytes and key not in self._own:
            self._own[key], self._max_bytes = known, self._max_bytes - size


def _bounds(intervals: Intervals) -> bytes:
    return np.asarray(intervals).tobytes()
