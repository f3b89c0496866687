"""Noticing that a fitted model falls into activity far above that of its data.

Pairwise models of real populations often have such a second mode (Rostami, Porta Mana, Grün and
Helias 2017). Methods that never sample cannot see it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.spikes.binned.moments import Moments

# In fewer draws, one long burst of a sound model can pass for a runaway.
FEWEST_JUDGED_DRAWS = 100_000

_BUSY_QUANTILE = 0.999
_MOST_BUSY_TIME = 0.02
_MOST_EXTRA_BUSY_FIRING = 0.2
_LARGEST_RATIO = 1.5
_FEWEST_BUSY_BINS = 20
_STANDARD_ERRORS = 4
# Busy bins that have just one unit more than the data's are a bias, not another mode.
_LEAST_OVERSHOOT = 1.5
_PLAIN_RATIO, _PLAIN_EXCESS = 3, 1000


class DataActivity(NamedTuple):
    """How many units were active at once in the data that a model was fitted to.

    Attributes
    ----------
    mean : float
    n_bins : int or None
        None for exact moments.
    busy_above : int
        A bin is busy if it has more active units than this, the data's 99.9th percentile.
    busy_firing : float
        The fraction of the data's firing that lies in busy bins.
    """

    mean: float
    n_bins: int | None
    busy_above: int
    busy_firing: float

    @classmethod
    def of_distribution(cls, probabilities: Floats, n_bins: int) -> "DataActivity":
        """From the probability of each number of active units."""
        firing = probabilities * np.arange(len(probabilities))
        busy_above = int(np.searchsorted(np.cumsum(probabilities), _BUSY_QUANTILE))
        mean = float(firing.sum())
        return cls(mean, n_bins, busy_above, float(firing[busy_above + 1 :].sum()) / (mean or 1))

    @classmethod
    def of_bins(cls, n_active: NDArray[Any]) -> "DataActivity":
        """From the number of active units in each bin."""
        return cls.of_distribution(distribution(n_active), len(n_active))

    @classmethod
    def of_moments(cls, moments: Moments) -> "DataActivity":
        """Moments give only the mean, so no bin counts as busy."""
        return cls(float(moments.firing.sum()), moments.n_bins, moments.n_units, 0.0)

    def can_judge(self, n_active: NDArray[Any]) -> bool:
        """Whether draws with these numbers of active units are many, or run away beyond doubt."""
        excess = n_active.sum() - _PLAIN_RATIO * self.mean * len(n_active)
        return bool(len(n_active) >= FEWEST_JUDGED_DRAWS or excess > _PLAIN_EXCESS)

    def is_left_by(self, probabilities: Floats) -> bool:
        """Whether a model with this probability of each number of active units runs away."""
        firing = probabilities * np.arange(len(probabilities))
        mean, n_bins, busy = firing.sum(), self.n_bins or np.inf, slice(self.busy_above + 1, None)
        if mean - self.mean <= _STANDARD_ERRORS * np.sqrt(mean / n_bins):
            return False
        if mean > _LARGEST_RATIO * self.mean:
            return True
        busy_time, busy_firing = probabilities[busy].sum(), firing[busy].sum()
        if busy_time <= _FEWEST_BUSY_BINS / n_bins:
            return False
        is_far = busy_firing / busy_time > self.busy_above + _LEAST_OVERSHOOT
        extra_firing = busy_firing / mean - self.busy_firing
        is_often = busy_time > _MOST_BUSY_TIME or extra_firing > _MOST_EXTRA_BUSY_FIRING
        return bool(is_far and is_often)

    def is_plainly_left_by(self, probabilities: Floats) -> bool:
        """Whether a model runs away so far that no further samples could change that verdict."""
        mean = probabilities @ np.arange(len(probabilities))
        return bool(mean > _PLAIN_RATIO * self.mean) and self.is_left_by(probabilities)

    def require_kept_by(self, probabilities: Floats, remedy: str) -> None:
        """Refuse a model that runs away."""
        if self.is_left_by(probabilities):
            mean = probabilities @ np.arange(len(probabilities))
            raise InputError(
                "The fitted model runs away: it falls into activity far above the data's, and has "
                f"{mean:.3g} active units per bin against {self.mean:.3g}. Its samples, entropy "
                f"and likelihood would not describe the data. {remedy}"
            )


def distribution(n_active: NDArray[Any], weights: Floats | None = None) -> Floats:
    """The probability of each number of active units, from that number in each state."""
    counts = np.bincount(n_active, weights)
    return np.asarray(counts / counts.sum())
