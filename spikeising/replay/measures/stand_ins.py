"""Random groups of other units that fire as often as a group's members."""

from collections.abc import Iterator, Sequence

import numpy as np

from spikeising._arrays import Floats, Ints

# The log-SD of the noise on rates by which units are matched. More gives more varied groups.
_LOOSENESS = 0.7


def rate_matched_groups(
    members: Sequence[Floats],
    outsiders: Sequence[Floats],
    window: float,
    n_groups: int,
    rng: np.random.Generator,
) -> Iterator[list[Floats]]:
    """Trains that stand in for the members; none if the outsiders have too few spikes.

    Each is of an outsider of like rate, joined by others until it has enough spikes, and thinned to
    the member's number. Spikes within one `window` of each other count as one, and stay together.
    """
    wanted = np.array([_n_bursts(train, window) for train in members])
    counts = np.array([_n_bursts(train, window) for train in outsiders])
    for _ in range(n_groups):
        is_free, group = counts > 0, []
        for n_wanted in np.sort(wanted[wanted > 0])[::-1]:
            distance = np.abs(
                np.log(counts.clip(1) / n_wanted) + rng.normal(0, _LOOSENESS, len(counts))
            )
            # Those that need no help come first, since joined units are less like one neuron.
            order = np.lexsort((distance, counts < n_wanted))
            order = order[is_free[order]]
            n_needed = int(np.cumsum(counts[order]).searchsorted(n_wanted)) + 1
            if n_needed > len(order):
                break
            is_free[order[:n_needed]] = False
            train = np.sort(np.concatenate([outsiders[k] for k in order[:n_needed]]))
            bursts = _burst_numbers(train, window)
            group.append(train[(rng.permutation(bursts[-1] + 1) < n_wanted)[bursts]])
        else:
            yield group


def _burst_numbers(train: Floats, window: float) -> Ints:
    return np.cumsum(np.diff(train, prepend=-np.inf) > window) - 1


def _n_bursts(train: Floats, window: float) -> int:
    return int(np.count_nonzero(np.diff(train, prepend=-np.inf) > window))
