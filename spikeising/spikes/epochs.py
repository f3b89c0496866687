"""A recording's named epochs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spikeising.errors import InputError, listing, option
from spikeising.spikes.intervals import Intervals, bounds_in_seconds


class UnknownEpochError(InputError, KeyError):
    """An epoch name that the recording does not have."""

    __str__ = InputError.__str__  # KeyError would quote the message


class Epochs(dict[str, Intervals]):
    """Intervals by name, which may be looked up in any letter case."""

    @classmethod
    def of(cls, epochs: Mapping[str, Any], ticks: float) -> "Epochs":
        """From any forms of intervals, with bare numbers at `ticks` per second."""
        if not isinstance(epochs, Mapping):
            raise InputError("epochs must map names to intervals, such as {'pre': [(0, 600)]}.")
        named = cls()
        for name, pairs in epochs.items():
            try:
                named[str(name)] = Intervals(bounds_in_seconds(pairs, ticks))
            except InputError as error:
                raise InputError(f"Epoch {name!r}: {error}") from None
        return named

    def __missing__(self, name: str) -> Intervals:
        alike = [each for each in self if each.casefold() == str(name).casefold()]
        if len(alike) == 1:
            return self[alike[0]]
        if self:
            known = f"Its epochs are {listing(self)}. {option('epochs')} can name several files."
        else:
            known = f"It has none: give them with {option('epochs')}."
        raise UnknownEpochError(f"The recording has no epoch {name!r}. {known}")


def _is_whole_epoch(item: Any) -> bool:
    return isinstance(item, str | Intervals) or np.ndim(item) == 2


def epochs_by_name(role: str, given: Any) -> list[tuple[str, Any]]:
    """Return the epochs that were given for a role. A list of (start, stop) is one epoch."""
    if isinstance(given, Mapping):
        named = [(str(name), each) for name, each in given.items()]
    elif isinstance(given, list | tuple) and all(map(_is_whole_epoch, given)):
        named = [(e if isinstance(e, str) else f"{role} {k}", e) for k, e in enumerate(given, 1)]
    else:
        named = [(role, given)]
    if given is None or not named:
        raise InputError(f"{role} is empty. Give at least one epoch.")
    return named
