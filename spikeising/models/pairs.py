"""Which couplings a model has, and which of them count."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spikeising._arrays import Bools, Ints
from spikeising.spikes.units import PAIR_DIMS, STATE_DIMS, UnitIds


@dataclass(frozen=True, eq=False)
class Pairs:
    """The couplings of a model, in the order in which every vector of them is listed.

    Attributes
    ----------
    unit_ids : tuple
    directed : bool
        Whether the coupling from i to j is another than that from j to i.
    n_states : int or None
        If given, a pair has a coupling for each two states other than 0.
    masked : ndarray of bool, shape (N, N), or None
        Pairs that are listed, but carry no evidence.
    with_own : bool
        Whether each unit has a coupling from itself.
    lags : tuple of int, or None
        If given, a pair has a coupling for each.

    Examples
    --------
    >>> Pairs(("a", "b", "c")).listed(np.arange(9).reshape(3, 3))
    array([1, 2, 5])
    >>> len(Pairs(("a", "b", "c"), directed=True))
    6
    """

    unit_ids: UnitIds
    directed: bool = False
    n_states: int | None = None
    masked: Bools | None = None
    with_own: bool = False
    lags: tuple[int, ...] | None = None

    @cached_property
    def index(self) -> tuple[Ints, ...]:
        """The position of each coupling along each of the `dims`."""
        every = ~np.eye(len(self.unit_ids), dtype=bool) | self.with_own
        i, j = np.nonzero(every if self.directed else np.triu(every))
        if self.lags is not None:
            pair, lag = np.indices((len(i), len(self.lags))).reshape(2, -1)
            return i[pair], j[pair], lag
        if self.n_states is None:
            return i, j
        pair, a, b = np.indices((len(i), self.n_states - 1, self.n_states - 1)).reshape(3, -1)
        return i[pair], j[pair], a + 1, b + 1

    def __len__(self) -> int:
        return len(self.index[0])

    @property
    def dims(self) -> tuple[str, ...]:
        """The names of the axes of a full array of couplings."""
        if self.lags is not None:
            return (*PAIR_DIMS, "lag")
        return PAIR_DIMS if self.n_states is None else (*PAIR_DIMS, *STATE_DIMS)

    @property
    def labels(self) -> pd.DataFrame:
        """A row for each coupling, with its units' ids and any states or lag."""
        ids, (i, j, *states) = pd.Index(self.unit_ids), self.index
        if self.lags is not None:
            states = [np.take(self.lags, states[0])]
        return pd.DataFrame(dict(zip(self.dims, [ids[i], ids[j], *states], strict=True)))

    @cached_property
    def usable(self) -> Bools:
        """Whether each two units count, as a matrix whose diagonal is False."""
        others = ~np.eye(len(self.unit_ids), dtype=bool)
        return others if self.masked is None else others & ~self.masked

    def without(self, masked: Bools) -> "Pairs":
        """The same couplings, with these pairs masked too."""
        return replace(self, masked=masked if self.masked is None else masked | self.masked)

    def listed(self, array: NDArray[Any]) -> NDArray[Any]:
        """The entry of each coupling, from a full array or from a matrix of units × units."""
        return np.asarray(array[self.index[: array.ndim]])

    def counted(self, array: NDArray[Any]) -> NDArray[Any]:
        """`listed`, without the masked pairs."""
        return np.asarray(self.listed(array)[self.listed(self.usable)])

    def full(self, values: NDArray[Any], fill: float = 0) -> NDArray[Any]:
        """The inverse of `listed`: an array along the `dims`, with `fill` where there is none."""
        i, j, *states = self.index
        shape = [len(self.unit_ids)] * 2 + [self.n_states or len(self.lags or ())] * len(states)
        array = np.full(shape, fill, values.dtype)
        array[i, j, *states] = values
        if not self.directed:
            array[j, i, *states[::-1]] = values
        return array
