"""The outcome of a test for replay in order."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from spikeising.errors import InputError, listing
from spikeising.inference.method import require_in_range
from spikeising.replay.finding import Finding
from spikeising.replay.notes import Note
from spikeising.replay.parameters import LEVEL
from spikeising.replay.sequences import text
from spikeising.replay.text import Words
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.units import UnitIds

EVENT_COLUMNS = [
    "task",
    "epoch",
    "time",
    "start",
    "stop",
    "n_units",
    "score",
    "p_value",
    "direction",
    "compression",
]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sequences(Finding):
    """What `detect_sequences` found. Printing it gives the verdict in words.

    It has all the attributes of a `Finding`. The verdict is ``"replay in order"``,
    ``"not detected"`` or ``"untestable"``. In the last case, single events may still be tested.

    Attributes
    ----------
    effect : float
        The rise from pre to post of the events' mean excess order, in nats. That is the evidence
        that an event's times follow the task, less that with its brief clusters reversed.
    interval : (float, float)
        The effect's 95% interval.
    p_value : float
        As in `Finding`. One guard tests that larger events do not explain the rise, and the other
        that the later rest's excess order is itself above zero.
    table : pandas.DataFrame
        As in `Finding`, with ``order_pre`` and ``order_post``, and the guards ``p_beyond_size`` and
        ``p_order``.
    rests : pandas.DataFrame
        For each ``task`` and rest (``epoch``): ``n_events``; ``n_tested``, those with five of the
        ordered cells; the fractions of those that pass at 0.05 as ``forward`` and as ``reverse``;
        and the fraction that pass either way with their cells ``relabelled`` at random.
    events : pandas.DataFrame
        For each ``task`` and tested event: its ``epoch``, ``time``, ``start``, ``stop`` and
        ``n_units``; its ``score``, the log Bayes factor for order against co-firing without it;
        an uncorrected ``p_value``; and its likeliest ``direction`` and ``compression``.
    order : pandas.DataFrame
        For each ``task``, each ``unit`` that has a place in its order, and its ``time`` in it.
    undirected : tuple of str
        The tasks that run through their order both ways. Forward is then the way of the first run.
    seed : int
        Pass it as `rng` to repeat the events' p-values.
    """

    words: ClassVar[Words] = text.WORDS

    rests: pd.DataFrame = field(default_factory=pd.DataFrame)
    events: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=EVENT_COLUMNS))
    order: pd.DataFrame = field(default_factory=pd.DataFrame)
    undirected: tuple[str, ...] = ()
    event_kind: str = "burst"
    seed: int = 0

    @property
    def unit_ids(self) -> UnitIds:
        """The units that have a place in the order of some task."""
        return tuple(dict.fromkeys(self.order.get("unit", ())))

    def replays(self, level: float = LEVEL, **wanted: str) -> pd.DataFrame:
        """The `events` with a p-value of at most `level`, and any task, epoch or direction."""
        require_in_range("level", level, 0, 1)
        is_chosen = self.events["p_value"] <= level
        for name, value in wanted.items():
            if name not in ("task", "epoch", "direction"):
                raise InputError(f"Choose by task, epoch or direction, not by {name!r}.")
            known = (
                ["forward", "reverse"]
                if name == "direction"
                else [*dict.fromkeys(self.rests.get(name, ()))]
            )
            if value not in known:
                raise InputError(f"There is no {name} {value!r}. Use one of {listing(known)}.")
            is_chosen &= self.events[name] == value
        return self.events[is_chosen]

    def intervals(self, level: float = LEVEL, **wanted: str) -> Intervals:
        """The times of the `replays`. ``pynapple.IntervalSet(numpy.asarray(...))`` takes them."""
        return Intervals(self.replays(level, **wanted)[["start", "stop"]].to_numpy(float))

    def to_neo(self, level: float = LEVEL, **wanted: str) -> Any:
        """The `replays` as a ``neo.Epoch``, labelled by direction and with the other columns."""
        import neo

        chosen = self.replays(level, **wanted)
        start, stop = chosen[["start", "stop"]].to_numpy(float).T
        notes = {name: chosen[name].tolist() for name in ("task", "epoch", "score", "p_value")}
        labels = chosen["direction"].to_numpy(str)
        return neo.Epoch(start, stop - start, labels, "s", "replay", array_annotations=notes)

    @property
    def headline(self) -> str:
        """The verdict in one sentence."""
        return text.headline(self)

    @property
    def explanation(self) -> list[Note]:
        """What the `headline` rests on, in sentences. Each has a ``code``."""
        return list(text.explanation(self, self.order, self.rests, self.undirected))
