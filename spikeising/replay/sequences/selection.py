"""Choosing among the tested events, and handing them to other packages."""

from typing import Any

import pandas as pd

from spikeising.errors import InputError, listing
from spikeising.inference.method import require_in_range
from spikeising.replay.parameters import LEVEL
from spikeising.spikes.intervals import Intervals

_ALWAYS_KNOWN = {"direction": ("forward", "reverse"), "kind": ("path", "place", "neither")}


class HasEvents:
    """A result whose `events` have p-values, and whose `rests` and `order` name all the choices."""

    events: pd.DataFrame
    rests: pd.DataFrame
    order: pd.DataFrame

    def replays(self, level: float = LEVEL, **wanted: str) -> pd.DataFrame:
        """Return the `events` with a p-value of at most `level`.

        Keywords choose a ``task``, ``route``, ``epoch``, ``direction`` or ``kind``.
        """
        require_in_range("level", level, 0, 1)
        is_chosen = self.events["p_value"] <= level
        names = [name for name in ("task", "route", "epoch", *_ALWAYS_KNOWN) if name in self.events]
        for name, value in wanted.items():
            if name not in names:
                raise InputError(f"Choose by {listing(names, quote=False)}, not by {name!r}.")
            listed = (
                self.order.get("task", ())
                if name in ("task", "route")
                else self.rests.get(name, ())
            )
            known = dict.fromkeys([*_ALWAYS_KNOWN.get(name, listed), *self.events[name]])
            if value not in known:
                raise InputError(f"There is no {name} {value!r}. Use one of {listing(known)}.")
            is_chosen &= self.events[name] == value
        return self.events[is_chosen]

    def intervals(self, level: float = LEVEL, **wanted: str) -> Intervals:
        """Return the times of the `replays`. pynapple takes them as ``numpy.asarray(...)``."""
        return Intervals(self.replays(level, **wanted)[["start", "stop"]].to_numpy(float))

    def to_neo(self, level: float = LEVEL, **wanted: str) -> Any:
        """Return the `replays` as a ``neo.Epoch``, labelled by direction."""
        import neo

        chosen = self.replays(level, **wanted)
        start, stop = chosen[["start", "stop"]].to_numpy(float).T
        notes = {name: chosen[name].tolist() for name in ("task", "epoch", "score", "p_value")}
        labels = chosen["direction"].to_numpy(str)
        return neo.Epoch(start, stop - start, labels, "s", "replay", array_annotations=notes)
