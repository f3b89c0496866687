"""Checks that epochs can be compared."""

from collections.abc import Mapping
from itertools import combinations

from spikeising.errors import InputError
from spikeising.spikes.binned.base import Binned
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.trains import is_same_recording

# Epoch tables are often rounded, so that neighbours overlap by a hair.
_NEGLIGIBLE_SECONDS = 1e-3


def shared_time(a: Binned, b: Binned) -> Intervals:
    """The time that two sets of bins share, if they are known to be of one recording."""
    if not is_same_recording(a.source, b.source):
        return Intervals()
    shared = a.intervals & b.intervals
    return shared if shared.duration > _NEGLIGIBLE_SECONDS else Intervals()


def require_disjoint(epochs: Mapping[str, Binned]) -> None:
    """Refuse epochs of one recording that share time, since their errors would not add."""
    for (name_a, a), (name_b, b) in combinations(epochs.items(), 2):
        if shared := shared_time(a, b):
            raise InputError(
                f"Epochs {a.epoch or name_a!r} and {b.epoch or name_b!r} overlap for "
                f"{shared.duration:g} s, from {shared.starts[0]:g} s. Compared epochs must not "
                "share time: correct their limits, or subtract one from the other."
            )
