"""The mean of estimates from recordings that are nested in animals.

It is the summary-statistics approach to random effects (Holmes and Friston 1998): a t-interval over
the animals' plain means. Inverse-variance weights would bias it, since larger effects have larger
errors.
"""

from dataclasses import astuple, dataclass
from math import sqrt
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri, stdtr, stdtrit

from spikeising._arrays import Floats, Ints


@dataclass(frozen=True)
class Mean:
    """An estimate whose error follows Student's t; by default, the normal distribution."""

    value: float
    variance: float
    degrees_of_freedom: float = np.inf

    def __sub__(self, other: "Mean") -> "Mean":
        """Of independent means, with Welch's degrees of freedom."""
        variance = self.variance + other.variance
        terms = sum(each.variance**2 / each.degrees_of_freedom for each in (self, other))
        return Mean(self.value - other.value, variance, _welch(variance, terms))

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""
        half_width = float(stdtrit(self.degrees_of_freedom, 0.975)) * sqrt(self.variance)
        return self.value - half_width, self.value + half_width

    @property
    def p_value(self) -> float:
        """One-sided, for a value above zero."""
        return float(stdtr(self.degrees_of_freedom, -self.value / sqrt(self.variance)))

    @property
    def two_sided_p_value(self) -> float:
        """For a value other than zero."""
        return 2 * Mean(abs(self.value), self.variance, self.degrees_of_freedom).p_value


@dataclass(frozen=True, eq=False)
class Estimates:
    """One estimate for each of some recordings, or animals.

    Attributes
    ----------
    values : ndarray
    variances : ndarray
        About the true value of each.
    chance : ndarray
        The part of those that is left if the recordings are taken as they were.
    welch_terms : ndarray
        The square of that part, over its degrees of freedom.
    """

    values: Floats
    variances: Floats
    chance: Floats
    welch_terms: Floats

    @classmethod
    def of(cls, values: Floats, variances: Floats, degrees_of_freedom: Any = np.inf) -> "Estimates":
        """Of single recordings."""
        return cls(values, variances, variances, variances**2 / degrees_of_freedom)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Ints) -> "Estimates":
        return Estimates(*(each[chosen] for each in astuple(self)))

    def __sub__(self, other: "Estimates") -> "Estimates":
        errors = np.add(astuple(self)[1:], astuple(other)[1:])
        return Estimates(self.values - other.values, *errors)

    def means(self, groups: Ints) -> "Estimates":
        """That of each group, numbered from 0. The true values vary alike within all groups."""
        sizes = np.bincount(groups)
        return Estimates(
            np.bincount(groups, self.values) / sizes,
            np.bincount(groups, self.variances + self.spread(groups) ** 2) / sizes**2,
            np.bincount(groups, self.chance) / sizes**2,
            np.bincount(groups, self.welch_terms) / sizes**4,
        )

    def spread(self, groups: Ints, quantile: float | None = None) -> float:
        """The SD of the true values within groups, or a `quantile` of it (Viechtbauer 2007).

        With it, the weighted squares about the groups' means are as chance would have them (Paule
        and Mandel 1982).
        """
        if not (degrees := len(self) - groups.max() - 1):
            return 0.0
        target = degrees if quantile is None else chdtri(degrees, quantile)

        def excess(variance: float) -> float:
            weights = 1 / (self.variances + variance)
            means = np.bincount(groups, weights * self.values) / np.bincount(groups, weights)
            return float(weights @ (self.values - means[groups]) ** 2 - target)

        if excess(0) <= 0:
            return 0.0
        return sqrt(brentq(excess, 0, 2 * len(self) * self.values.var() / target, xtol=1e-30))

    @property
    def in_general(self) -> Mean:
        """The mean of the population that these were drawn from. It needs two.

        A few estimates can agree by luck, so its variance is at least that from their own errors.
        """
        variance = max(float(self.values.var(ddof=1)) / len(self), self.of_these.variance)
        return Mean(self.of_these.value, variance, len(self) - 1)

    @property
    def of_these(self) -> Mean:
        """The same value, as the mean of these very recordings."""
        total, terms = float(self.chance.sum()), float(self.welch_terms.sum())
        return Mean(float(self.values.mean()), total / len(self) ** 2, _welch(total, terms))

    @property
    def heterogeneity(self) -> tuple[float, float, float, float]:
        """The SD of the true values; its 95% interval; and its part of the variance, I²."""
        if len(self) < 2:
            return np.nan, np.nan, np.nan, np.nan
        sd, low, high = (
            self.spread(np.zeros(len(self), int), each) for each in (None, 0.025, 0.975)
        )
        weights = 1 / self.variances
        typical = (len(self) - 1) * weights.sum() / (weights.sum() ** 2 - weights @ weights)
        return sd, low, high, float(sd**2 / (sd**2 + typical))


def _welch(variance: float, terms: float) -> float:
    """The degrees of freedom of a sum of variances. Those of z-scores are infinite."""
    return variance**2 / terms if terms else np.inf
