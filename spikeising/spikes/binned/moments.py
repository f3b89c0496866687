"""Firing and co-firing probabilities: all that a pairwise model needs to know of the data."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spikeising._arrays import Floats, is_symmetric, read_only
from spikeising.errors import InputError
from spikeising.spikes.units import UnitId, UnitIds, as_unit_ids, positions


@dataclass(frozen=True, eq=False, init=False)
class Moments:
    """A Moments holds the firing probability of each unit and the co-firing of each pair.

    These probabilities are the first and second moments of 0/1 states.

    Parameters
    ----------
    cofiring : array_like, shape (N, N)
        P(x_i = 1 and x_j = 1), the probability that units i and j are active in the same bin. The
        diagonal holds the firing probabilities.
    n_bins : int, optional
        The number of bins that were averaged. Leave it out for exact moments.
    unit_ids : sequence, optional

    Examples
    --------
    >>> Moments([[0.5, 0.25], [0.25, 0.5]]).correlation
    array([[1., 0.],
           [0., 1.]])
    """

    cofiring: Floats
    n_bins: int | None
    unit_ids: UnitIds

    def __init__(
        self, cofiring: ArrayLike, n_bins: int | None = None, unit_ids: Iterable[Any] | None = None
    ) -> None:
        both = np.asarray(cofiring, dtype=np.float64)
        if both.ndim != 2 or both.shape[0] != both.shape[1]:
            raise InputError(f"cofiring must be a square matrix, not of shape {both.shape}.")
        p = np.diag(both)
        pair_table = (both, p - both, 1 - p - p[:, None] + both)
        if not (is_symmetric(both) and all(np.all(cell >= -1e-9) for cell in pair_table)):
            raise InputError(
                "No 0/1 states have these co-firing probabilities. Give the symmetric matrix "
                "x.T @ x / n_bins, not a covariance and not ±1 moments."
            )
        if n_bins is not None and n_bins < 1:
            raise InputError(f"n_bins must be at least 1, not {n_bins}.")
        object.__setattr__(self, "cofiring", read_only((both + both.T) / 2))
        object.__setattr__(self, "n_bins", n_bins)
        object.__setattr__(self, "unit_ids", as_unit_ids(unit_ids, len(both)))

    @classmethod
    def unchecked(cls, cofiring: Floats, n_bins: int | None, unit_ids: UnitIds) -> "Moments":
        """Wrap a symmetric matrix that is known to be valid, without a check or a copy."""
        cofiring.flags.writeable = False
        moments = object.__new__(cls)
        vars(moments).update(cofiring=cofiring, n_bins=n_bins, unit_ids=unit_ids)
        return moments

    @property
    def n_units(self) -> int:
        """Return the number of units."""
        return len(self.unit_ids)

    @property
    def firing(self) -> Floats:
        """Return each unit's probability of being active in a bin, P(x_i = 1), shape (N,)."""
        return np.diag(self.cofiring)

    @property
    def covariance(self) -> Floats:
        """Return the covariance of the 0/1 states, shape (N, N), normalised by n_bins."""
        chance = np.outer(self.firing, self.firing)
        return np.subtract(self.cofiring, chance, out=chance)

    @property
    def correlation(self) -> Floats:
        """Return the Pearson correlations, shape (N, N); NaN for a unit that never varies."""
        covariance = self.covariance
        deviation = np.sqrt(np.diag(covariance))
        scale = np.outer(deviation, deviation)
        return covariance / np.where(scale > 0, scale, np.nan)

    def select(self, units: Iterable[UnitId]) -> "Moments":
        """Return the moments of only the given unit ids, in the given order."""
        kept = positions(self.unit_ids, units)
        ids = tuple(self.unit_ids[i] for i in kept)
        return Moments.unchecked(self.cofiring[np.ix_(kept, kept)], self.n_bins, ids)

    def __repr__(self) -> str:
        origin = "exact" if self.n_bins is None else f"from {self.n_bins:,} bins"
        return f"<Moments: {self.n_units} units, {origin}>"
