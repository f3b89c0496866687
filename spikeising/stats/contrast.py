"""Estimates whose errors come from their spread over blocks of time."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import Any, cast

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from spikeising._arrays import Floats, Ints

_MOST_CORRELATION = 0.8
# Beyond this, a p-value near 1 has no digits left.
_LARGEST_SCORE = 8.0
# With this many, Student's t is as good as normal.
_BLOCKS_OF_A_NORMAL = 10_000


@dataclass(frozen=True, eq=False)
class Contrast:
    """A number, such as a weighted sum of couplings, and how each block of time moves it.

    Contrasts can be added, subtracted and scaled. Those from one epoch then share their errors
    block by block, and those from different epochs are independent.

    Attributes
    ----------
    value : float
    influence : mapping of epoch to ndarray of shape (n_blocks,)
        What each block adds to the error of the value.
    max_degrees : float
        The most degrees of freedom that its error has, if that is fewer than the blocks give.

    Examples
    --------
    >>> x = np.array([1.0, 2.0, 6.0])
    >>> mean = Contrast(x.mean(), {"rest": (x - x.mean()) / len(x)})
    >>> round(mean.standard_error, 2), (mean - mean).standard_error
    (1.53, 0.0)
    """

    value: float
    influence: Mapping[Hashable, Floats]
    max_degrees: float = np.inf

    @classmethod
    def of_p_value(cls, p_value: float, test: Hashable) -> "Contrast":
        """Return the z-score of a one-sided p-value, with a standard error of 1."""
        n = _BLOCKS_OF_A_NORMAL
        return cls(float(normal_score(p_value)), {test: np.full(n, sqrt(n - 1) / n)})

    def __add__(self, other: "Contrast") -> "Contrast":
        influence = dict(self.influence)
        for epoch, blocks in other.influence.items():
            influence[epoch] = influence.get(epoch, 0.0) + blocks
        return Contrast(
            self.value + other.value, influence, min(self.max_degrees, other.max_degrees)
        )

    def __mul__(self, factor: float) -> "Contrast":
        scaled = {epoch: factor * blocks for epoch, blocks in self.influence.items()}
        return Contrast(factor * self.value, scaled, self.max_degrees)

    def __sub__(self, other: "Contrast") -> "Contrast":
        return self + other * -1.0

    @staticmethod
    def mean(contrasts: "Sequence[Contrast]", weights: Sequence[float] | None = None) -> "Contrast":
        """The average of some contrasts, or their weighted average."""
        weights = [1.0] * len(contrasts) if weights is None else weights
        parts = (each * (w / sum(weights)) for each, w in zip(contrasts, weights, strict=True))
        return sum(parts, Contrast(0.0, {}))

    @property
    def standard_error(self) -> float:
        """From the spread over each epoch's blocks."""
        return sqrt(sum(self._variances))

    @property
    def degrees_of_freedom(self) -> float:
        """Welch's degrees of freedom, up to `max_degrees`."""
        return min(
            float(welch_degrees_of_freedom(self._variances, self._n_blocks)), self.max_degrees
        )

    @property
    def p_value(self) -> float:
        """One-sided, for a value above zero."""
        return self.tails[0]

    @property
    def tails(self) -> tuple[float, float]:
        """The one-sided p-values, for a value above zero and for one below."""
        if not (error := self.standard_error) > 0:
            return 1.0, 1.0
        degrees, t = self.degrees_of_freedom, self.value / error
        return float(stdtr(degrees, -t)), float(stdtr(degrees, t))

    @property
    def two_sided_p_value(self) -> float:
        """For a value other than zero."""
        return min(2 * min(self.tails), 1.0)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""
        half_width = float(stdtrit(self.degrees_of_freedom, 0.975)) * self.standard_error
        return self.value - half_width, self.value + half_width

    def with_error_of_at_least(self, least: float) -> "Contrast":
        """The same contrast, with its influences enlarged if its standard error is smaller."""
        error = self.standard_error
        if not 0 < error < least:
            return self
        return Contrast(self.value, (self * (least / error)).influence, self.max_degrees)

    def allowing_for_drift(self) -> "Contrast":
        """The same contrast, with larger influences where neighbouring blocks resemble each other.

        The variance grows by (1 + r) / (1 − r), as for an autoregression whose correlation r is
        that of the blocks, corrected for their small number.
        """
        influence = {}
        for epoch, blocks in self.influence.items():
            r = float(blocks[1:] @ blocks[:-1]) / max(float(blocks @ blocks), 1e-300)
            r = np.clip(r + (1 + 3 * r) / len(blocks), 0, _MOST_CORRELATION)
            influence[epoch] = blocks * np.sqrt((1 + r) / (1 - r))
        return Contrast(self.value, influence)

    def through_time(self, epoch: Hashable, sizes: Floats) -> Floats:
        """The value that each block alone would give, to first order, from the blocks' sizes."""
        return np.asarray(self.value + self.influence[epoch] * sizes.sum() / sizes)

    @cached_property
    def _variances(self) -> list[float]:
        return [float(block_variance(blocks)) for blocks in self.influence.values()]

    @property
    def _n_blocks(self) -> list[int]:
        return [len(blocks) for blocks in self.influence.values()]


def normal_score(p_value: Any) -> Any:
    """The z-score that has this one-sided p-value."""
    return np.clip(-ndtri(p_value), -_LARGEST_SCORE, _LARGEST_SCORE)


def block_mean(values: Floats, edges: Ints, epoch: Hashable) -> Contrast:
    """The mean of a value for each bin, whose blocks start at `edges`."""
    mean = float(np.mean(values))
    return Contrast(mean, {epoch: np.add.reduceat(values - mean, edges[:-1]) / len(values)})


def weighted_sum(weights: Floats, values: Floats, influence: Floats, epoch: Hashable) -> Contrast:
    """Of estimates from one epoch, whose influences have the shape (n_blocks, n_values)."""
    by_block = (influence @ weights.astype(influence.dtype)).astype(np.float64)
    return Contrast(float(weights @ values), {epoch: by_block})


def change(
    before: Contrast, after: Contrast, sizes: tuple[float, float], least: float = 0.0
) -> Contrast:
    """The change in one quantity between epochs of two sizes.

    Its standard error is no less than `least`, nor than that of the `pooled_variance`.
    """
    difference = after - before
    variances = after.standard_error**2, before.standard_error**2
    pooled = pooled_variance(variances, difference._n_blocks, sizes[::-1])
    return difference.with_error_of_at_least(max(sqrt(pooled), least))


def block_variance(influence: Floats) -> Floats:
    """The variance of estimates, from their blocks' influences along the first axis."""
    squares: Any
    if influence.ndim == 1 and influence.dtype == np.float64:  # a tenth of the time
        squares = influence.dot(influence)
    else:
        squares = np.einsum("b...,b...->...", influence, influence, dtype=np.float64)
    return cast(Floats, squares * (len(influence) / max(len(influence) - 1, 1)))


def bootstrap_factors(n_blocks: int, n_resamples: int, rng: np.random.Generator) -> Ints:
    """Return the factors on the blocks' influences in a bootstrap, shape (n_resamples, n_blocks).

    Each resample draws the blocks with replacement. A block that is drawn k times has the factor
    k − 1, so the factors times the influences are the estimate's change, to first order.
    """
    return rng.multinomial(n_blocks, np.full(n_blocks, 1 / n_blocks), n_resamples) - 1


def pooled_variance(variances: Any, n_blocks: Any, n_bins: Any) -> Any:
    """The variance of a difference if both epochs, along the first axis, vary alike per bin.

    A short epoch can miss rare events altogether, and then its own blocks look deceptively steady.
    """
    epochs = zip(variances, n_blocks, n_bins, strict=True)
    per_bin = sum(each * size * (n - 1) for each, n, size in epochs) / sum(n - 1 for n in n_blocks)
    return per_bin * sum(1 / size for size in n_bins)


def welch_test(
    changes: Floats, variances: Floats, n_blocks: Any, n_bins: Any
) -> tuple[Floats, Floats]:
    """Each change's standard error, no less than the pooled one, and its two-sided p-value.

    The two epochs lie along the first axis of `variances`. A change without variance has p = 1.
    """
    error = np.sqrt(np.maximum(variances.sum(axis=0), pooled_variance(variances, n_blocks, n_bins)))
    t = changes / np.where(error > 0, error, np.inf)
    return error, 2 * stdtr(welch_degrees_of_freedom(variances, n_blocks), -np.abs(t))


def welch_degrees_of_freedom(variances: Any, n_blocks: Any) -> Any:
    """Those of a sum of independent estimates, whose variances lie along the first axis."""
    spread = sum(each**2 / max(n - 1, 1) for each, n in zip(variances, n_blocks, strict=True))
    return np.maximum(sum(variances) ** 2 / (spread + (spread == 0)), 1)
