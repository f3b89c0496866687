"""Random groups of other units that are active as often as a group's members."""

from collections.abc import Iterator, Sequence

import numpy as np

from spikeising._arrays import Floats, unwritable
from spikeising._compute import kernel

# The log-SD of the noise on rates by which units are matched. More gives more varied groups.
_LOOSENESS = 0.7
_BISECTIONS = 12
_LONG_AGO = 1e300


def rate_matched_groups(
    members: Sequence[Floats],
    outsiders: Sequence[Floats],
    window: float,
    n_groups: int,
    rng: np.random.Generator,
) -> Iterator[list[Floats]]:
    """Trains that stand in for the members; none if the outsiders have too few spikes.

    Each is of an outsider of like rate, joined by others until it has enough spikes, and thinned
    until as many windows hold a spike of it as of the member.
    """
    wanted = sorted((_active_time(train, window) for train in members if len(train)), reverse=True)
    available = np.array([_active_time(train, window) for train in outsiders])
    for _ in range(n_groups):
        is_free, group = available > 0, []
        for seconds in wanted:
            noise = rng.normal(0, _LOOSENESS, len(available))
            distance = np.abs(np.log(available.clip(window) / seconds) + noise)
            # Those that need no help come first, since joined units are less like one neuron.
            order, train = np.lexsort((distance, available < seconds)), np.zeros(0)
            for k in order[is_free[order]]:
                train, is_free[k] = np.sort(np.r_[train, outsiders[k]], kind="stable"), False
                if _active_time(train, window) >= seconds:
                    group.append(_thinned(train, seconds, window, rng))
                    break
        if len(group) == len(wanted):
            yield group


def _active_time(train: Floats, window: float) -> float:
    """The time during which a sliding window holds a spike."""
    return _active_time_of_kept(unwritable(train), np.zeros(len(train)), 1.0, window)


def _thinned(train: Floats, seconds: float, window: float, rng: np.random.Generator) -> Floats:
    draws, low, high = rng.random(len(train)), 0.0, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_enough = _active_time_of_kept(unwritable(train), draws, middle, window) >= seconds
        low, high = (low, middle) if is_enough else (middle, high)
    return train[draws < high]


@kernel
def _active_time_of_kept(train: Floats, draws: Floats, fraction: float, window: float) -> float:
    """The `_active_time` of the spikes whose random `draws` are below a `fraction`."""
    total, previous = 0.0, -np.inf
    for k in range(len(train)):
        # Without a branch, since nothing foretells whether a spike is kept.
        is_kept = draws[k] < fraction
        total += min(train[k] - previous, window) * is_kept
        previous = max(previous, train[k] - _LONG_AGO * (not is_kept))
    return total
