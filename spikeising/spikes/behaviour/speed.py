"""The animal's smoothed speed, from its path or from a wheel."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from spikeising._arrays import Bools, Floats
from spikeising.spikes.behaviour.signals import longest_step

_SMOOTHING_SECONDS = 0.25
_STEPS_PER_SMOOTHING = 5
# Of the smoothing's weight. With less, too little was tracked to give a speed.
_LEAST_TRACKED = 0.25
# In cm and cm/s. No rodent moves this far this fast.
_JUMP_LENGTH, _JUMP_SPEED = 20.0, 400.0


def is_known(values: Floats) -> Bools:
    """Whether each sample has a value on every axis."""
    return np.asarray(~np.isnan(values).any(axis=1))


def extents(position: Floats) -> Floats:
    """The size of the arena along each axis, without stray samples."""
    return np.asarray(np.ptp(np.nanquantile(position, [0.001, 0.999], axis=0), axis=0))


def jumps(times: Floats, position: Floats, per_cm: float) -> Bools:
    """Whether each step is a fault of tracking, or a teleport in virtual reality."""
    length = np.linalg.norm(np.diff(position, axis=0), axis=1)
    return np.asarray(length > per_cm * np.maximum(_JUMP_LENGTH, _JUMP_SPEED * np.diff(times)))


def speed_of_path(times: Floats, position: Floats, per_cm: float) -> Floats:
    """The speed over the floor at each time, in the position's unit per second.

    Trackers disagree on which of three axes points up. The vertical axis is taken to be the one
    along which the animal moves least, so that rearing is not running.
    """
    known, speed = is_known(position), np.full(len(times), np.nan)
    gap, times, position = longest_step(times), times[known], position[known]
    counts = (np.diff(times) <= gap) & ~jumps(times, position, per_cm)
    if position.shape[1] == 3 and (sides := extents(position)).min() < sides.max() / 2:
        position = np.delete(position, sides.argmin(), axis=1)
    speed[known] = _smoothed_speed(times, np.diff(position, axis=0), counts)
    return speed


def speed_of_wheel(times: Floats, velocity: Floats) -> Floats:
    """A measured velocity of either sign, smoothed as the velocity of a path is."""
    known, speed = ~np.isnan(velocity), np.full(len(times), np.nan)
    steps, velocity = np.diff(times[known]), velocity[known]
    moves = steps * (velocity[:-1] + velocity[1:]) / 2
    speed[known] = _smoothed_speed(times[known], moves[:, None], steps <= longest_step(times))
    return speed


def _smoothed_speed(times: Floats, moves: Floats, counts: Bools) -> Floats:
    """The length of the smoothed velocity, in which jitter and head turns cancel.

        speed(t) = |Σ_k g(t − t_k) Δx_k| / Σ_k g(t − t_k) Δt_k

    Here g is a Gaussian of SD 0.25 s. The sums run over the steps k that `counts` marks, each of
    which moves the animal by Δx_k, a row of `moves`, in the time Δt_k.
    """
    steps = np.diff(times)
    # A clock that skips most of each gap keeps the grid short.
    clock = np.r_[0, np.cumsum(np.where(counts, steps, np.minimum(steps, 8 * _SMOOTHING_SECONDS)))]
    width = _SMOOTHING_SECONDS / _STEPS_PER_SMOOTHING
    edges = np.arange(0, clock[-1] + width, width)

    def smoothed(amounts: Floats) -> Floats:
        by_step = np.diff(np.interp(edges, clock, np.r_[0, np.cumsum(amounts * counts)]))
        local = gaussian_filter1d(by_step, _STEPS_PER_SMOOTHING, mode="constant")
        return np.asarray(np.interp(clock, edges[:-1] + width / 2, local))

    seconds = smoothed(steps)
    distance = np.linalg.norm([smoothed(each) for each in moves.T], axis=0)
    return np.asarray(distance / np.where(seconds >= _LEAST_TRACKED * width, seconds, np.nan))
