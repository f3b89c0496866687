"""Standard errors that allow for changes of state which outlast a block of time."""

from collections.abc import Collection, Hashable

import numpy as np
from scipy.fft import dct

from spikeising._arrays import Floats
from spikeising.stats.contrast import Contrast, block_variance

# Without drift, five cosines exceed this ratio in one series of thirteen.
_CLEAR_DRIFT = 2.0
# For drift whose time constant is a fifth of an epoch, this about doubles the variance, as it must.
_BEYOND_THE_COSINES = 1.5


def slow_components(values: Floats, n_cosines: int, may_fade: bool, skipped: int = 0) -> Floats:
    """Return the coefficients of the slowest cosines in a series of n values x_b,

        c_j = √(2/n) · Σ_b x_b cos(π j (b + ½) / n),    j = 1, …, n_cosines,

    after the first `skipped`. Each c_j² estimates the long-run variance of the series (Lazarus,
    Lewis, Stock and Watson 2018). A decay makes every c_j positive, whereas drift gives either
    sign equally often. So if the series `may_fade`, only the negative coefficients are returned.
    """
    coefficients = np.asarray(dct(values, norm="ortho"))[1 + skipped : 1 + skipped + n_cosines]
    return coefficients[coefficients < 0] if may_fade else coefficients


def with_excess(
    variance: float, degrees: float, slow_variance: float, slow_degrees: float
) -> tuple[float, float]:
    """Return the larger of two estimates of a variance, and its degrees of freedom.

    The `slow_variance` has few degrees of freedom. Only its excess counts as uncertain, so a steady
    series loses little power. The two parts are combined by Satterthwaite's formula.
    """
    excess = slow_variance - variance
    if not (excess > 0 and variance > 0 and slow_degrees):
        return variance, degrees
    return slow_variance, slow_variance**2 / (variance**2 / degrees + excess**2 / slow_degrees)


def allowing_for_slow_drift(
    contrast: Contrast,
    n_cosines: int,
    steady: Collection[Hashable] = (),
    fading: Collection[Hashable] = (),
) -> Contrast:
    """Return the contrast with a standard error that covers slow changes within some epochs.

    Let F be the mean square of the `slow_components` of the blocks' influences, in multiples of the
    influences' own variance. Without drift, F is about 1. The variance of the contrast is
    multiplied by max(F, 1) + 1.5 · max(F − 2, 0). The second term applies only to clear drift,
    which is stronger still at the time scale of a whole epoch than in any cosine within it.

    The epochs are those that should be `steady`, and those in which the quantity may be `fading`,
    as reactivation does after a task.
    """
    ratios: list[float] = []
    for epoch, blocks in contrast.influence.items():
        if (epoch in steady or epoch in fading) and (white := block_variance(blocks)) > 0:
            slow = slow_components(blocks, n_cosines, epoch in fading)
            ratios.extend(len(blocks) * slow**2 / white)
    ratio = float(np.mean(ratios)) if ratios else 1.0
    factor = ratio + _BEYOND_THE_COSINES * max(ratio - _CLEAR_DRIFT, 0)
    own = contrast.standard_error**2
    variance, degrees = with_excess(own, contrast.degrees_of_freedom, factor * own, len(ratios))
    widened = contrast.with_error_of_at_least(np.sqrt(variance))
    return Contrast(contrast.value, widened.influence, degrees)
