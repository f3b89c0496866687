"""The outcome of a test of the whole network."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from spikeising.errors import InputError
from spikeising.inference.settings import described_method
from spikeising.models.pairs import Pairs
from spikeising.replay.behaviour import carried_by
from spikeising.replay.finding import Finding
from spikeising.replay.network import text
from spikeising.replay.notes import Caution, Note
from spikeising.replay.parameters import LEVEL
from spikeising.replay.text import Words
from spikeising.spikes.units import UnitId, UnitIds, as_unit_ids

# An effect depends on some units if the other pairs give less than this fraction of it, per pair.
_LEAST_KEPT = 0.5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NetworkReactivation(Finding):
    """What `network_reactivation` found. Printing it gives the verdict in words.

    It has all the attributes of a `Finding`. The verdict is ``"reactivation"``, ``"not detected"``
    or ``"untestable"``, and in the last case the tables are empty. Without a rest before the task,
    a finding is called ``"presence"``.

    Attributes
    ----------
    effect : float
        The similarity of the task's couplings to those after it, minus the similarity to those
        before it. A similarity is a cosine: 0 for unrelated patterns and 1 for the same. It is
        corrected for noise, so an estimate can exceed 1.
    interval : (float, float)
        The effect's 95% interval. It reflects variation over time, with slow drift, and not
        the choice of cells.
    table : pandas.DataFrame
        As in `Finding`, with ``similarity_pre`` and ``similarity_post``. The guard ``p_cofiring``
        tests that the task's pairs fire together more, by more than stronger bursts explain.
        Without a rest before the task, ``similarity_pre`` is the level of chance, 0, and the guard
        ``p_relabelling`` compares the similarity with that of relabelled cells.
    method, method_settings
        The name and the settings of the Ising method whose couplings were compared.
    are_bursts_balanced : bool
        Whether the rests were weighted so that population bursts make up the same fraction of each.
        If they were not, and there are no ``events=``, the effect is per second of rest.
    per_second : pandas.DataFrame
        A description, for each row of the table: the co-firing per second along the task's pattern
        ``before`` and ``after``, as a fraction of that in the task, and the ``rise`` with its
        ``low`` and ``high``. It is of the whole rests, so more bursts raise it too.
    by_behaviour : pandas.DataFrame
        With tracking, a `table` of the running and still parts of each task: the ``behaviour``,
        its ``seconds`` and ``fraction``, and any ``reason`` why it is untestable. Its rows are
        corrected together.
    behaviour_rule : str or None
        The speeds that define running and stillness, in words.
    by_width : pandas.DataFrame
        The columns of `table` for each ``bin_width``, uncorrected and without verdicts.
    differences : pandas.DataFrame
        For each two rows of the table, the ``difference`` of their effects (b minus a), its ``low``
        and ``high``, and a two-sided ``p_value``, corrected for their number.
    time_course : pandas.DataFrame
        For each ``task``, rest (``epoch``) and block: its middle ``time`` in seconds, its
        ``reactivation``, whose mean is the rest's similarity, and that ``smoothed``, with a 95%
        band from ``low`` to ``high``.
    trend : pandas.DataFrame
        For each ``task`` and rest: the ``slope`` per minute, its ``low``, ``high`` and two-sided
        ``p_value``; and where it falls, any ``decay_time`` in seconds, with ``decay_low`` and
        ``decay_high``.
    without_electrode : pandas.DataFrame
        The ``effect`` without the ``n_units`` of each ``electrode``; or without each unit, where
        electrodes are unknown.
    couplings : xarray.Dataset
        Each epoch's ``coupling`` as it was compared, and each pair's ``contribution``, averaged
        over the bin widths. They are NaN for the pairs that do not count.
    event_rates : pandas.DataFrame
        For each rest, of the events or else of population bursts: its ``seconds``, ``n_events``,
        their ``rate`` in Hz, its ``ratio`` to pre's with a 95% interval from ``ratio_low`` to
        ``ratio_high``, and the mean ``event_length``. With ``events=``, their ``strength``
        is the co-firing that their drive alone would give, relative to pre's.
    events : pandas.DataFrame
        With ``events=``, a row for each ``task`` and event: its ``epoch``, ``start``, ``stop``,
        ``n_units`` and ``score``. That is its co-firing along the task's pattern, beyond what its
        size explains, in standard deviations of pre's events. It ranks events and is no test.
    around_events : pandas.DataFrame
        The ``mean`` score and its standard ``error`` at each ``lag`` from the events' centres.
    participation : pandas.DataFrame
        The fraction of each rest's events in which each unit fires.
    bin_widths : tuple of float
        Those that were asked for, in seconds.
    excluded : mapping of unit id to str
        Units that were left out, and why.
    depends_on : tuple
        The units that are nearly silent before the task, if the verdict needs them.
    first_area : tuple
        With ``between=``, the units of its first area.
    """

    words: ClassVar[Words] = text.WORDS

    method: str = ""
    method_settings: Mapping[str, Any] = field(default_factory=dict)
    are_bursts_balanced: bool = False
    per_second: pd.DataFrame = field(default_factory=pd.DataFrame)
    by_width: pd.DataFrame = field(default_factory=pd.DataFrame)
    differences: pd.DataFrame = field(default_factory=pd.DataFrame)
    time_course: pd.DataFrame = field(default_factory=pd.DataFrame)
    trend: pd.DataFrame = field(default_factory=pd.DataFrame)
    without_electrode: pd.DataFrame = field(default_factory=pd.DataFrame)
    couplings: xr.Dataset = field(default_factory=xr.Dataset)
    bin_widths: tuple[float, ...] = ()
    excluded: Mapping[UnitId, str] = field(default_factory=dict)
    depends_on: UnitIds = ()
    first_area: UnitIds = ()
    by_behaviour: pd.DataFrame = field(default_factory=pd.DataFrame)
    behaviour_rule: str | None = None
    event_rates: pd.DataFrame = field(default_factory=pd.DataFrame)
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    around_events: pd.DataFrame = field(default_factory=pd.DataFrame)
    participation: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def behaviour(self) -> str | None:
        """Which part of the task is reactivated, taken alone; None if no part was tested.

        It is ``"running"``, ``"still"``, ``"both"`` or ``"neither"``.
        """
        if (table := self.by_behaviour).empty or table["p_value"].isna().all():
            return None
        return carried_by(table["behaviour"][table["p_value"] <= LEVEL].tolist())

    @property
    def similarity(self) -> tuple[float, float]:
        """The similarity to the task before it and after it, which differ by the `effect`."""
        return self.before, self.before + self.effect

    @property
    def unit_ids(self) -> UnitIds:
        """The units that were analysed."""
        return as_unit_ids(self.couplings["unit"].values) if "unit" in self.couplings.coords else ()

    @property
    def pair_contributions(self) -> pd.DataFrame:
        """Each pair's ``contribution`` to the effect, the largest first. They sum to it."""
        if self.reason:
            return pd.DataFrame(columns=["unit_i", "unit_j", "contribution"])
        pairs = Pairs(self.unit_ids)
        table = pairs.labels.assign(
            contribution=pairs.listed(self.couplings["contribution"].values)
        )
        return table.dropna().sort_values("contribution", ascending=False, ignore_index=True)

    @property
    def unit_contributions(self) -> "pd.Series[float]":
        """Half of what each unit's pairs contribute, the largest first. They sum to the effect."""
        halves = [] if self.reason else np.nansum(self.couplings["contribution"].values, 0) / 2
        units = pd.Index(self.unit_ids, name="unit")
        return pd.Series(halves, units, float, "contribution").sort_values(ascending=False)

    @property
    def headline(self) -> str:
        """The verdict, and the behaviour that it belongs to."""
        behaviour = text.behaviour_clause(self.behaviour, self.by_behaviour, self.detected)
        return text.headline(self, self._is_per_second, bool(self.depends_on), behaviour)

    @property
    def _is_per_second(self) -> bool:
        return self.has_baseline and not (self.event_kind or self.are_bursts_balanced)

    @property
    def explanation(self) -> list[Note]:
        """What the `headline` means, in sentences. Each has a ``code``."""
        context = [
            *text.behaviour_lines(self.by_behaviour, self.has_baseline),
            text.state_line(self.sleep_state, self.event_rates),
            *text.rate_line(self.event_rates, self.event_kind),
        ]
        if self.reason:
            return context if self.sleep_state or len(self.event_rates) else []
        return [
            text.similarity_defined(),
            *text.relabelling_lines(self.table),
            *(() if self.depends_on else text.meaning(self, self._is_per_second)),
            *text.per_second_lines(self.per_second, self.has_baseline),
            *text.decay_lines(self.trend),
            *context,
        ]

    def cohort_columns(self) -> dict[str, Any]:
        """Return what the network adds to a recording's row in a cohort."""
        return {
            "method": described_method(self.method, self.method_settings),
            "is_per_second": self._is_per_second,
            "depends_on_silent_units": bool(self.depends_on),
            "event_ratio": self.event_rates.get("ratio", pd.Series([np.nan])).mean(),
            "bin_widths": sorted(round(width, 9) for width in self.bin_widths),
        }

    @property
    def details(self) -> list[str]:
        """The `explanation`, each row's result, what was analysed, and the `notes`."""
        lines = [*super().details, *text.row_lines(self.table, self.has_baseline)]
        if not self.reason:
            n_pairs = int(self.couplings["contribution"].count()) // 2
            widths = self.by_width["bin_width"].unique().tolist()
            lines += [text.extent(self, self.method, n_pairs, widths, self.event_rates)]
        return [*lines, *filter(None, [self.behaviour_rule])]

    def _advice_on_units(self, unstable: UnitIds) -> list[Caution]:
        """Return one caution if the finding depends on a few doubtful units."""
        if self.depends_on:
            return [Caution.of(text.silent_units(self.depends_on, self.unit_ids), self.depends_on)]
        if self.detected and (fragile := text.one_electrode(self.effect, self.without_electrode)):
            return [Caution.of(fragile)]
        if self.detected and 0 < len(unstable) < len(self.unit_ids) - 1:
            parts = self.couplings["contribution"].values
            is_stable = np.array([unit not in unstable for unit in self.unit_ids])
            kept = parts[np.outer(is_stable, is_stable) & ~np.isnan(parts)]
            if kept.sum() < _LEAST_KEPT * len(kept) * np.nanmean(parts):
                return [Caution.of(text.needs_unstable_units(unstable, self.unit_ids), unstable)]
        return super()._advice_on_units(unstable)


def as_network(value: object, function: str) -> NetworkReactivation:
    """Return a tested network result, which may be given as the replay result that holds it."""
    network = getattr(value, "network", None) or value
    if not isinstance(network, NetworkReactivation):
        raise InputError(
            f"{function} takes results of network_reactivation or detect_replay, not "
            f"{type(value).__name__}."
        )
    if network.reason:
        raise InputError(f"{function} has nothing to show. {network.headline}")
    return network
