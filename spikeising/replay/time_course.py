"""Reactivation through a rest: a smoothed curve, its trend and its decay."""

import numpy as np
from scipy.special import stdtr, stdtrit

from spikeising._arrays import Floats
from spikeising.stats.drift import slow_components, with_excess

_SMOOTHING_BLOCKS = 1.5
_N_DECAY_TIMES = 200


def smoothed(values: Floats) -> dict[str, Floats]:
    """Return the Gaussian-weighted local mean of blocks' values, with a pointwise 95% band."""
    n = len(values)
    distance = np.subtract.outer(np.arange(n), np.arange(n))
    weights = np.exp(-((distance / _SMOOTHING_BLOCKS) ** 2) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    # Successive differences show the noise, whatever the trend. They are worth 2/3 as many values.
    variance, degrees = float(np.mean(np.diff(values) ** 2) / 2), 2 * (n - 1) / 3
    # Blocks may resemble their neighbours, which shows in cosines as slow as the smoothing.
    slow = slow_components(values, n // 6, may_fade=False, skipped=n // 6)
    if len(slow):
        variance, degrees = with_excess(variance, degrees, float(np.mean(slow**2)), len(slow))
    half_width = stdtrit(degrees, 0.975) * np.sqrt(variance) * np.linalg.norm(weights, axis=1)
    mean = weights @ values
    return {"smoothed": mean, "low": mean - half_width, "high": mean + half_width}


def trend(minutes: Floats, values: Floats, n_cosines: int, may_fade: bool) -> dict[str, float]:
    """Return the least-squares slope, with an error that allows for unequal noise and for drift.

    The error is the larger of HC3's and of that from the residuals' `slow_components`. The slowest
    cosine is not used, since it is nearly the slope itself.
    """
    x, degrees = minutes - minutes.mean(), len(values) - 2.0
    slope = float(x @ values / (x @ x))
    leverage = 1 / len(x) + x**2 / (x @ x)
    residuals = (values - values.mean() - slope * x) / (1 - leverage)
    variance = float(np.linalg.norm(x * residuals) / (x @ x)) ** 2
    if len(slow := slow_components(residuals, n_cosines, may_fade, skipped=1)):
        slow_variance = float(np.mean(slow**2) / (x @ x))
        variance, degrees = with_excess(variance, degrees, slow_variance, len(slow))
    error = max(np.sqrt(variance), 1e-300)
    half_width = float(stdtrit(degrees, 0.975)) * error
    p_value = float(2 * stdtr(degrees, -abs(slope) / error))
    return {
        "slope": slope,
        "low": slope - half_width,
        "high": slope + half_width,
        "p_value": p_value,
    }


def decay_time(seconds: Floats, values: Floats, baseline: Floats) -> tuple[float, float, float]:
    """Return τ of the fit y = c + A·exp(−t/τ), and its 95% profile interval.

    `seconds` count from the start of the rest. `baseline` holds the blocks of the rest before the
    task, which are fitted by c alone; there may be none. All three numbers are NaN if the data do
    not bound τ.
    """
    times = np.geomspace(seconds[0] / 2, 5 * seconds[-1], _N_DECAY_TIMES)
    y = np.r_[values, baseline] - np.r_[values, baseline].mean()
    curves = np.pad(np.exp(-seconds / times[:, None]), ((0, 0), (0, len(baseline))))
    curves -= curves.mean(axis=1, keepdims=True)
    amplitudes = np.maximum(curves @ y / np.sum(curves**2, axis=1), 0)
    squares = np.sum((y - amplitudes[:, None] * curves) ** 2, axis=1)
    best = int(squares.argmin())
    # The early blocks decide τ, and are the noisiest, so the noise is judged mostly on them.
    residuals, weights = y - amplitudes[best] * curves[best], curves[best] ** 2
    noise = max(squares[best] / (len(y) - 3), np.average(residuals**2, weights=weights))
    degrees = max(weights.sum() ** 2 / np.sum(weights**2) - 2, 3)
    is_plausible = squares <= squares[best] + stdtrit(degrees, 0.975) ** 2 * noise
    if is_plausible[0] or is_plausible[-1]:
        return np.nan, np.nan, np.nan
    return float(times[best]), float(times[is_plausible][0]), float(times[is_plausible][-1])
