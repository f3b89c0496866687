"""Exact sums over all 2^N states. Bit i of a state's index is unit i."""

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.errors import InputError

MAX_ENUMERATED_UNITS = 24


def require_enumerable(n_units: int) -> None:
    """Refuse populations with too many states to list."""
    if n_units > MAX_ENUMERATED_UNITS:
        raise InputError(
            f"Exact enumeration is limited to {MAX_ENUMERATED_UNITS} units, and there are "
            f"{n_units}. Estimate from model.sample(...), or select fewer units."
        )


def all_log_weights(h: Floats, J: Floats, V: Floats | None) -> Floats:
    """The exponent of every state."""
    require_enumerable(len(h))
    log_weight = np.zeros(1)
    for i in range(len(h)):
        field = h[i : i + 1]  # on unit i, in each state of the units before it
        for j in range(i):
            field = np.concatenate([field, field + J[i, j]])
        log_weight = np.concatenate([log_weight, log_weight + field])
    return log_weight if V is None else log_weight + V[active_in_each_state(len(h))]


def enumerate_states(h: Floats, J: Floats, V: Floats | None = None) -> tuple[Floats, float]:
    """The probability of every state, and ln Z."""
    log_weight = all_log_weights(h, J, V)
    largest = log_weight.max()
    weight = np.exp(log_weight - largest)
    total = weight.sum()
    return weight / total, float(largest + np.log(total))


def active_in_each_state(n_units: int) -> Ints:
    """The number of active units in every state."""
    return np.asarray(np.bitwise_count(np.arange(1 << n_units, dtype=np.uint32)))


def all_active_probabilities(probabilities: Floats) -> Floats:
    """For every set of units, indexed like a state, the probability that all are active."""
    sums = probabilities.copy()
    for i in range(len(sums).bit_length() - 1):
        halves = sums.reshape(-1, 2, 1 << i)
        halves[:, 0] += halves[:, 1]
    return sums
