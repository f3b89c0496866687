"""The outcome of a test for replay in order."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final, Literal

import numpy as np
import pandas as pd

from spikeising._display import Summarised
from spikeising._version import __version__
from spikeising.errors import InputError, listing
from spikeising.inference.method import require_in_range
from spikeising.replay.design import LEVEL
from spikeising.replay.verdict import verdict_of
from spikeising.spikes.intervals import Intervals

SequenceVerdict = Literal["replay in order", "not detected", "untestable"]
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

FINDING: Final = "replay in order"


@dataclass(frozen=True, eq=False)
class Sequences(Summarised):
    """What `detect_sequences` found. Printing it gives the verdict in words.

    With several tasks or later epochs, the first three attributes are of the average of those
    that could be tested. If none could, they are NaN, though single events may have been.

    Attributes
    ----------
    effect : float
        The rise from pre to post of the events' mean excess order, in nats. That is the evidence
        that an event's times follow the task, less that with its brief clusters reversed.
    interval : (float, float)
        The effect's 95% interval.
    p_value : float
        At most 0.05 if that lies above zero, larger events do not explain the rise, and the
        later rest's excess order is itself above zero.
    table : pandas.DataFrame
        For each ``task`` and ``post``: ``order_pre``, ``order_post``, the ``effect`` with its
        ``low`` and ``high``, a ``p_value`` that is corrected for the rows, and the ``verdict``.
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
    reason : str or None
        Why there is no verdict, if there is none.
    notes : tuple of str
    sleep_state, event_kind, epochs, source, version, name, region, guards, degrees_of_freedom
        As in `NetworkReactivation`.
    seed : int
        Pass it as `rng` to repeat the events' p-values.
    """

    effect: float = np.nan
    interval: tuple[float, float] = (np.nan, np.nan)
    p_value: float = np.nan
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    rests: pd.DataFrame = field(default_factory=pd.DataFrame)
    events: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=EVENT_COLUMNS))
    order: pd.DataFrame = field(default_factory=pd.DataFrame)
    undirected: tuple[str, ...] = ()
    reason: str | None = None
    notes: tuple[str, ...] = ()
    sleep_state: str | None = None
    event_kind: str = "burst"
    epochs: Mapping[str, Intervals] = field(default_factory=dict)
    seed: int = 0
    source: int | None = None
    version: str = __version__
    name: str | None = None
    region: str | None = None
    guards: Mapping[str, float] = field(default_factory=dict)
    degrees_of_freedom: float = np.inf

    @property
    def verdict(self) -> SequenceVerdict:
        """``"replay in order"``, ``"not detected"`` or ``"untestable"``."""
        return verdict_of(self.p_value, FINDING)

    @property
    def detected(self) -> bool:
        """Whether the verdict is ``"replay in order"``."""
        return self.verdict == "replay in order"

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
        if self.reason:
            return f"Replay in order is untestable: {self.reason}."
        opening = (
            "The task is replayed in order" if self.detected else "No replay in order detected"
        )
        if len(tested := self.table.dropna()) > 1:
            opening += " on average"
        elif len(self.table) > 1:
            task, post = tested[["task", "post"]].iloc[0]
            opening += f" for {task} in {post}, which alone could be tested"
        low, high = self.interval
        return (
            f"{opening}: effect {self.effect:+.3f} nats per {self.event_kind} (95% interval "
            f"{low:.3f} to {high:.3f}), p = {self.p_value:.2g}."
        )

    @property
    def explanation(self) -> list[str]:
        """What the `headline` rests on, in sentences."""
        lines = []
        if not self.detected and self.interval[0] > 0:
            lines += [
                "That is a rise, but larger or longer events, or a dip before, could explain it."
            ]
        for row in self.table.dropna().to_dict("records") if len(self.table) > 1 else ():
            lines += [
                f"{row['task']}, in {row['post']}: {row['verdict']}, effect {row['effect']:+.3f} "
                f"({row['low']:.3f} to {row['high']:.3f}), p = {row['p_value']:.2g}."
            ]
        for task, order in self.order.groupby("task", sort=False) if len(self.order) else ():
            both = (
                ", both ways; forward is the way of the first run"
                if task in self.undirected
                else ""
            )
            lines += [f"In {task}, {len(order)} units fire in a reliable order{both}."]
            rests: Any = self.rests[self.rests["task"] == task] if len(self.rests) else self.rests
            lines += [
                f"Of {row['n_tested']:,} tested {self.event_kind}s in {row['epoch']}, "
                f"{row['forward']:.1%} pass as forward and {row['reverse']:.1%} as reverse; with "
                f"the cells relabelled, {row['relabelled']:.1%} pass either way."
                for row in rests.dropna().to_dict("records")
            ]
        if self.sleep_state:
            lines += [f"The rests are cut down to one state: {self.sleep_state}."]
        return lines

    def __str__(self) -> str:
        return "\n  ".join([self.headline, *self.explanation, *self.notes])

    def __repr__(self) -> str:
        return f"<Sequences: {self.headline}>"
