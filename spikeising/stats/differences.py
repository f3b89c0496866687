"""A test of a difference between two epochs, from the spread over their blocks."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from spikeising._arrays import Floats


class Difference(NamedTuple):
    """An estimate of post minus pre, with its standard error and degrees of freedom."""

    value: float
    error: float
    freedom: float

    @property
    def p_value(self) -> float:
        """One-sided, for a rise."""
        return float(stdtr(self.freedom, -self.value / self.error)) if self.error > 0 else 1.0

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""
        half_width = float(stdtrit(self.freedom, 0.975)) * self.error
        return self.value - half_width, self.value + half_width


def block_difference(
    value: float, influences: tuple[Floats, Floats], n_bins: tuple[int, int]
) -> Difference:
    """Judge a difference by what each block of the two epochs adds to its error.

    The variance is the larger of Welch's and the pooled one: a short epoch can miss rare events
    altogether, and then its own blocks look deceptively steady.
    """
    freedoms = np.array([len(each) - 1 for each in influences])
    variances = np.array([np.sum(each**2) for each in influences]) * (freedoms + 1) / freedoms
    if not variances.any():
        return Difference(value, 0.0, float(freedoms.sum()))
    per_bin = np.average(variances * n_bins, weights=freedoms)
    variance = max(variances.sum(), per_bin * (1 / n_bins[0] + 1 / n_bins[1]))
    welch = variances.sum() ** 2 / np.sum(variances**2 / freedoms)
    return Difference(value, float(np.sqrt(variance)), float(welch))
