"""Small loops for kernels to call. numba's own versions take much longer to compile."""

from typing import Any

from spikeising._arrays import Floats
from spikeising._compute import kernel_part, summing_part


@kernel_part
def n_up_to(ascending: Floats, value: float) -> int:
    """Return how many entries are at most `value`, as ``searchsorted(value, "right")`` does."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low


@summing_part
def inner(a: Floats, b: Floats) -> float:
    """Return the inner product, over the length of `a`."""
    result = 0.0
    for j in range(len(a)):
        result += a[j] * b[j]
    return result


@kernel_part
def add_multiple(target: Floats, factor: Any, vector: Floats) -> None:
    """Add a multiple of a vector to `target`."""
    for j in range(len(target)):
        target[j] += factor * vector[j]
