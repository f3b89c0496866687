"""Random processes on a fine grid of time."""

import numpy as np

from spikeising._arrays import Bools, Floats
from spikeising._compute import kernel

STEP = 0.01
THETA_HZ = 8.0
_DOWN_SECONDS = 0.2


def ornstein_uhlenbeck(n_steps: int, steps_per_tau: float, rng: np.random.Generator) -> Floats:
    """A stationary Gaussian process with unit variance."""
    return _autoregress(rng.standard_normal(n_steps), np.exp(-1 / steps_per_tau))


@kernel
def _autoregress(noise: Floats, memory: float) -> Floats:
    for t in range(1, len(noise)):
        noise[t] = memory * noise[t - 1] + np.sqrt(1 - memory**2) * noise[t]
    return noise


def log_normal(process: Floats, sd: float) -> Floats:
    """A factor with mean 1 and the given log-SD, from a process with unit variance."""
    return np.asarray(np.exp(sd * process.astype(np.float32, copy=False) - sd**2 / 2))


def slow_factor(n_steps: int, sd: float, tau: float, rng: np.random.Generator) -> Floats:
    """A log-normal factor that changes once a second, with time constant `tau` seconds."""
    per_second = round(1 / STEP)
    factor = log_normal(ornstein_uhlenbeck(n_steps // per_second + 1, tau, rng), sd)
    return np.repeat(factor, per_second)[:n_steps]


def down_states(n_steps: int, fraction: float, rng: np.random.Generator) -> Bools:
    """Silent periods of 200 ms on average, whose frequency drifts with sleep depth."""
    recovery = STEP / _DOWN_SECONDS
    onset = recovery * fraction / (1 - fraction) * slow_factor(n_steps, 0.3, 120.0, rng)
    return _switch(rng.random(n_steps), onset, recovery)


@kernel
def _switch(uniform: Floats, onset: Floats, recovery: float) -> Bools:
    down = np.zeros(len(uniform), np.bool_)
    for t in range(1, len(down)):
        down[t] = uniform[t] > recovery if down[t - 1] else uniform[t] < onset[t]
    return down


def poisson_times(profile: Floats, mean_rate: float, rng: np.random.Generator) -> Floats:
    """Sorted event times whose rate follows `profile` on the grid and averages `mean_rate` Hz."""
    levels = np.sort(rng.random(rng.poisson(mean_rate * len(profile) * STEP)))
    return _quantiles(profile, levels * profile.sum(dtype=np.float64)) * STEP


@kernel
def _quantiles(density: Floats, levels: Floats) -> Floats:
    """Where the running integral of a stepwise density reaches each ascending level."""
    positions, step, below = np.empty(len(levels)), 0, 0.0
    for k, level in enumerate(levels):
        while step < len(density) - 1 and below + density[step] <= level:
            below += density[step]
            step += 1
        positions[k] = step + min((level - below) / density[step], 1.0)
    return positions


@kernel
def refractory(times: Floats, period: float) -> Floats:
    """Sorted times without those that follow a kept one by less than `period`."""
    kept = np.ones(len(times), np.bool_)
    last = -np.inf
    for k in range(len(times)):
        kept[k] = times[k] - last >= period
        if kept[k]:
            last = times[k]
    return times[kept]
