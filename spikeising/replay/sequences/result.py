"""The outcome of a test for replay in order."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._arrays import Floats, Ints
from spikeising.errors import InputError
from spikeising.maps.task_map import TaskMap
from spikeising.replay.design import LATER, TASK, ReplayDesign
from spikeising.replay.finding import Finding, verdict_of
from spikeising.replay.notes import Note
from spikeising.replay.sequences import single_events, text
from spikeising.replay.sequences.events import Event, participation
from spikeising.replay.sequences.models import EventModels, Likelihoods
from spikeising.replay.sequences.parameters import SequenceParameters
from spikeising.replay.sequences.selection import HasEvents
from spikeising.replay.text import Words
from spikeising.spikes.units import UnitIds

EVENT_COLUMNS = [
    *("task", "epoch", "time", "start", "stop", "n_units", "participation", "score", "p_value"),
    *("p_shuffles", "kind", "direction", "route", "compression", "speed", "distance"),
    *("start_place", "end_place"),
]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sequences(Finding, HasEvents):
    """What `detect_sequences` found. Printing it gives the verdict in words.

    It has all the attributes of a `Finding`. The verdict is ``"replay in order"``,
    ``"not detected"`` or ``"untestable"``. In the last case, single events may still be tested.

    Attributes
    ----------
    effect : float
        The fraction of the events that replay the task, which the tables call the ``share``; with
        ``pre``, its increase. Chance is subtracted,
        so an estimate can be negative.
    interval : (float, float)
        The effect's 95% interval, widened for replays that are clearer or fainter than assumed.
    table : pandas.DataFrame
        As in `Finding`, with the share that replays each task's route, stem included, in
        ``share_pre`` and ``share_post``, the excess order behind them in ``order_pre`` and
        ``order_post``, and the guards ``p_shuffles`` and, with ``pre``, ``p_beyond_size`` and
        ``p_order``.
    rests : pandas.DataFrame
        Each ``epoch``'s own test against chance: ``n_events``; ``n_tested``, those with enough
        cells; the ``share`` with ``low`` and ``high``, its ``p_value`` and ``verdict``;
        ``p_shuffles``, which asks for any order, even that of groups; the ``sensitivity``; and the
        fractions of the tested events that have ``passed`` at 0.05, as ``forward`` or ``reverse``,
        and with their cells ``relabelled``.
    events : pandas.DataFrame
        For each tested event: its ``epoch``, ``time``, ``start`` and ``stop``; its ``n_units`` and
        their fraction of the map's (``participation``); its ``score``, the log Bayes factor for a
        path; an uncorrected ``p_value`` for a path, and ``p_shuffles`` for any order; and its
        ``kind``, which is ``"path"``, ``"place"`` or ``"neither"``. The other columns describe its
        likeliest path, and mean little unless it is a path: ``direction``; ``route``, which may be
        ``"shared"``, and the likeliest ``task``; ``compression``, which is how many times as fast
        as the runs it is (7 to 60), and ``speed``;
        ``start_place``, ``start_x`` and so on, and the same for its ``end``; and the ``distance``
        from the animal to its start.
    routes : pandas.DataFrame
        For each ``epoch`` and two routes ``a`` and ``b``, from the paths that enter an arm: the
        ``bias``, which is ``share_a`` minus ``share_b``, with ``low``, ``high`` and a two-sided,
        uncorrected ``p_value``; and the numbers of paths on each, ``n_a`` and ``n_b``.
    task_map : TaskMap or None
    order : pandas.DataFrame
        For each ``task``, each ``unit`` with a field on it, the field's ``place``, and the ``time``
        that it takes to run there.
    seed : int
        Pass it as `rng` to repeat the events' p-values.
    design : ReplayDesign or None
        The epochs and settings, with which `replay_controls` repeats the test.
    """

    words: ClassVar[Words] = text.WORDS

    rests: pd.DataFrame = field(default_factory=pd.DataFrame)
    events: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=EVENT_COLUMNS))
    routes: pd.DataFrame = field(default_factory=pd.DataFrame)
    task_map: TaskMap | None = None
    order: pd.DataFrame = field(default_factory=pd.DataFrame)
    event_kind: str = "burst"
    seed: int = 0
    design: ReplayDesign | None = None
    # What a cohort pools: the `table` of the whole map, the effect's standard error before
    # widening, and the effect of each route's arm.
    whole_map: pd.DataFrame = field(default_factory=pd.DataFrame)
    sampling_error: float = np.nan
    route_effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    # The cells and the corrected times of all the events, end to end.
    event_cells: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    event_times: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def unit_ids(self) -> UnitIds:
        """The units of the map."""
        return self.task_map.unit_ids if self.task_map else ()

    @property
    def undirected(self) -> tuple[str, ...]:
        """The tasks, if forward cannot be told from reverse in them; otherwise none."""
        task_map = self.task_map
        return () if not task_map or task_map.reason or task_map.is_directional else task_map.tasks

    @property
    def standard_error(self) -> float:
        """The standard error of the `effect`, without the uncertainty of its scale."""
        return self.sampling_error

    @property
    def before(self) -> float:
        """The share in the rest before the task, or 0 without one."""
        return np.nan if self.reason else float(self.whole_map["share_pre"].mean())

    @property
    def averaged(self) -> pd.DataFrame:
        """The later rests that the `effect` averages. It is of the whole map."""
        return self.whole_map.dropna().reindex(columns=[TASK, LATER])

    def posterior(self, event: Any) -> xr.Dataset:
        """Return the posterior of one event under the model that tested it, in bins of 10 ms.

        `event` is a label or a row of `events`. The result is like that of `TaskMap.decode`.
        """
        label = self.event_label(event)
        task_map, row = self.task_map, self.events.loc[label]
        assert task_map is not None
        likelihoods = self._likelihoods[row["epoch"]]
        own, width = self._events[label], self._models.parameters.event_bin_width
        posterior = single_events.posteriors(self._models, [own], likelihoods)[0][:, 0]
        times = row["start"] + own.times[0] + width * np.arange(len(posterior))
        return task_map.labelled(posterior, times, width)

    def posteriors_by_place(self) -> list[tuple[float, Floats]]:
        """Return the `posterior` of every event, summed over the headings of each place.

        Each row of `events` gets the seconds from the event's start to its first bin, and an array
        of shape (n_bins, n_places).
        """
        found: dict[int, Floats] = {}
        for epoch, own in self.events.groupby("epoch").indices.items():
            events, likelihoods = [self._events[k] for k in own], self._likelihoods[epoch]
            by_place = single_events.posteriors_by_place(self._models, events, likelihoods)
            found |= dict(zip(map(int, own), by_place, strict=True))
        return [(float(self._events[k].times[0]), found[k]) for k in range(len(self.events))]

    def event_label(self, event: Any) -> int:
        """Return the label in `events` of an event, which may be given as its row."""
        if isinstance(event, pd.DataFrame) and len(event) == 1:
            event = event.index[0]
        label = event.name if isinstance(event, pd.Series) else getattr(event, "Index", event)
        if not (isinstance(label, int | np.integer) and 0 <= label < len(self.events)):
            raise InputError(
                f"Give one of the {len(self.events):,} events, by its row or its label in "
                "result.events, such as result.events['p_value'].idxmin()."
            )
        return int(label)

    @cached_property
    def _models(self) -> EventModels:
        assert self.task_map is not None
        assert isinstance(self.parameters, SequenceParameters)
        return EventModels(self.task_map, self.parameters)

    @cached_property
    def _likelihoods(self) -> dict[Any, Likelihoods]:
        return {
            epoch: self._models.likelihoods(
                participation([self._events[k] for k in own], len(self.unit_ids))
            )
            for epoch, own in self.events.groupby("epoch").indices.items()
        }

    @cached_property
    def _events(self) -> list[Event]:
        ends = self.events["n_units"].cumsum().to_numpy()[:-1]
        return [*map(Event, np.split(self.event_cells, ends), np.split(self.event_times, ends))]

    @property
    def headline(self) -> str:
        """The verdict in words."""
        return text.headline(self)

    @property
    def explanation(self) -> list[Note]:
        """What the `headline` rests on, in sentences. Each has a ``code``."""
        return list(text.explanation(self, self.task_map, self.rests, self.routes))

    def cohort_columns(self) -> dict[str, Any]:
        """Return, under ``routes``, what differs in a cohort's row for each route."""
        routes = {}
        for route, row in self.route_effects.to_dict("index").items():
            guards = {name: row[name] for name in self.guards}
            routes[route] = {name: value for name, value in row.items() if name not in guards}
            routes[route] |= {
                "guards": guards,
                "verdict": verdict_of(row["p_value"], self.words.finding),
            }
        return {"routes": routes}
