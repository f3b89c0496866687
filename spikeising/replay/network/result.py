"""The outcome of a test of the whole network."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final, Literal

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._display import Summarised
from spikeising._version import __version__
from spikeising.errors import InputError, listing, option
from spikeising.models.pairs import Pairs
from spikeising.replay.behaviour import carried_by
from spikeising.replay.design import LEVEL
from spikeising.replay.network.descriptions import (
    behaviour_clause,
    behaviour_lines,
    rate_line,
    state_line,
)
from spikeising.replay.verdict import verdict_of
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.units import UnitId, UnitIds, as_unit_ids, short_names

NetworkVerdict = Literal["reactivation", "not detected", "untestable"]

FINDING: Final = "reactivation"


@dataclass(frozen=True, eq=False)
class NetworkReactivation(Summarised):
    """What `network_reactivation` found. Printing it gives the verdict in words.

    With several tasks or later epochs, the first three attributes are of their average. If the
    verdict is ``"untestable"``, they are NaN and the tables are empty.

    Attributes
    ----------
    effect : float
        The similarity of the task's couplings to those after it, less that to those before.
        A similarity is a cosine: 0 for unrelated patterns and 1 for the same. It is corrected
        for noise, so an estimate can pass 1.
    interval : (float, float)
        The effect's 95% interval. It covers chance in time, not in which cells were recorded.
    p_value : float
        At most 0.05 if that interval lies above zero and the task's pairs also fire together more.
    table : pandas.DataFrame
        A row for each ``task`` and ``post``: ``similarity_pre`` and ``similarity_post``, each with
        ``_low`` and ``_high``; the ``effect``, its ``standard_error``, ``low`` and ``high``; the
        two tests ``p_effect`` and ``p_cofiring``; the larger of those as ``p_value``, corrected
        for the number of rows; and the ``verdict``. Per event there is a third test,
        ``p_similarity``, that the later similarity lies above zero.
    by_behaviour : pandas.DataFrame
        With tracking, the same for the running and the still part of each task: the ``behaviour``,
        its ``seconds`` and ``fraction``, and any ``reason`` why it is untestable. Its rows are
        corrected together.
    behaviour_rule : str or None
        The speeds that told them apart, in words.
    by_width : pandas.DataFrame
        The same for each ``bin_width`` alone, uncorrected and without verdicts.
    differences : pandas.DataFrame
        For each two rows of the table, the ``difference`` of their effects (b less a), its ``low``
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
    sleep_state : str or None
        The state within which the rests were compared, if sleep was scored.
    event_kind : {"burst", "event", None}
        Whether the effect is per population burst, per given event, or per second of rest.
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
    reason : str or None
        Why there is no test, if there is none.
    excluded : mapping of unit id to str
        Units that were left out, and why.
    notes : tuple of str
        Which pairs counted, any bin width or epoch that could not be used, and the data checks.
    depends_on : tuple
        The units that are nearly silent before the task, if the verdict needs them.
    first_area : tuple
        With ``between=``, the units of its first area.
    epochs : mapping of name to Intervals
        The time that was analysed.
    source, version
        The recording's checksum, and the release of spikeising.
    name, region : str or None
        The recording's name, and the areas of its units, if it has them.
    guards : mapping of str to float
        The z-score of each test that the verdict needs besides the effect's. A cohort pools them.
    degrees_of_freedom : float
        Those of the `interval`.
    """

    effect: float = np.nan
    interval: tuple[float, float] = (np.nan, np.nan)
    p_value: float = np.nan
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    by_width: pd.DataFrame = field(default_factory=pd.DataFrame)
    differences: pd.DataFrame = field(default_factory=pd.DataFrame)
    time_course: pd.DataFrame = field(default_factory=pd.DataFrame)
    trend: pd.DataFrame = field(default_factory=pd.DataFrame)
    without_electrode: pd.DataFrame = field(default_factory=pd.DataFrame)
    couplings: xr.Dataset = field(default_factory=xr.Dataset)
    bin_widths: tuple[float, ...] = ()
    reason: str | None = None
    excluded: Mapping[UnitId, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    depends_on: UnitIds = ()
    first_area: UnitIds = ()
    epochs: Mapping[str, Intervals] = field(default_factory=dict)
    source: int | None = None
    version: str = __version__
    by_behaviour: pd.DataFrame = field(default_factory=pd.DataFrame)
    behaviour_rule: str | None = None
    sleep_state: str | None = None
    event_kind: str | None = None
    event_rates: pd.DataFrame = field(default_factory=pd.DataFrame)
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    around_events: pd.DataFrame = field(default_factory=pd.DataFrame)
    participation: pd.DataFrame = field(default_factory=pd.DataFrame)
    name: str | None = None
    region: str | None = None
    guards: Mapping[str, float] = field(default_factory=dict)
    degrees_of_freedom: float = np.inf

    @property
    def verdict(self) -> NetworkVerdict:
        """``"reactivation"``, ``"not detected"`` or ``"untestable"``."""
        return verdict_of(self.p_value, FINDING)

    @property
    def detected(self) -> bool:
        """Whether the verdict is ``"reactivation"``."""
        return self.verdict == "reactivation"

    @property
    def behaviour(self) -> str | None:
        """Which part of the task is reactivated, taken alone; None if no part was tested.

        It is ``"running"``, ``"still"``, ``"both"`` or ``"neither"``.
        """
        if (table := self.by_behaviour).empty or table["p_value"].isna().all():
            return None
        return carried_by(table["behaviour"][table["verdict"] == "reactivation"].tolist())

    @property
    def similarity(self) -> tuple[float, float]:
        """The similarity to the task before it and after it, which differ by the `effect`."""
        before = np.nan if self.reason else float(self.table["similarity_pre"].mean())
        return before, before + self.effect

    @property
    def unit_ids(self) -> UnitIds:
        """The units that were analysed."""
        return () if self.reason else as_unit_ids(self.couplings["unit"].values)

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
        if self.reason:
            return f"The network is untestable: {self.reason}."
        opening = (
            "The task's network is reactivated"
            if self.detected
            else "No reactivation of the network detected"
        )
        if self.event_kind:
            opening += f" per {self.event_kind}"
        if len(self.table) > 1:
            opening += " on average"
        if self.depends_on:
            opening += ", unless units drifted into reach"
        low, high = self.interval
        text = (
            f"{opening}: effect {self.effect:+.2f} (95% interval {low:.2f} to "
            f"{high:.2f}), p = {self.p_value:.2g}."
        )
        if len(self.table) > 1:
            n_found = (self.table["verdict"] == "reactivation").sum()
            text += f" Taken alone, {n_found} of {len(self.table)} rows are reactivated."
        clause = behaviour_clause(self.behaviour, self.by_behaviour, self.detected)
        return f"{text} {clause}".rstrip()

    @property
    def explanation(self) -> list[str]:
        """What the `headline` means, in sentences."""
        context = [
            *behaviour_lines(self.by_behaviour),
            *state_line(self.sleep_state, self.event_rates),
            *rate_line(self.event_rates, self.event_kind),
        ]
        if self.reason:
            return context if self.sleep_state or len(self.event_rates) else []
        before, after = self.similarity
        lines = [
            f"The couplings' similarity to the task's is {before:.2f} before it and "
            f"{after:.2f} after."
        ]
        if self.depends_on:
            names = short_names(self.unit_ids)
            units = listing([names[unit] for unit in self.depends_on], quote=False)
            lines += [
                f"Without the units that are nearly silent before the task ({units}), nothing is "
                "detected. The task may have recruited them, or the sorter may have lacked them "
                "then: check that their waveforms are there from the start."
            ]
        elif self.detected and self.event_kind:
            lines += [
                f"The average {self.event_kind} holds more of the task's pattern, beyond "
                "any change in their number and strength."
            ]
        elif self.detected:
            lines += [
                "There is more of the task's pattern per second of rest. That can be new replay, "
                "or more ripples that carry a pattern that was there before. "
                f"{option('events', 'bursts')} tells them apart."
            ]
        elif self.interval[0] > 0 and self.table["p_cofiring"].max() <= LEVEL and self.event_kind:
            lines += ["That is a rise, but the later rest was not shown to resemble the task."]
        elif self.interval[0] > 0 and self.event_kind:
            lines += [
                f"That is a rise, but no more co-firing than stronger {self.event_kind}s explain."
            ]
        elif self.interval[0] > 0:
            lines += [
                "That is a rise, but the task's pairs were not shown to fire together more often. "
                "A quieter background, or other patterns that fade, can do the same."
            ]
        elif self.interval[1] < 0:
            lines += ["The earlier rest resembles the task more than the later one does."]
        else:
            lines += [f"An effect of up to {self.interval[1]:.2f} cannot be ruled out."]
        for row in self.trend.dropna().to_dict("records"):
            of_task = f" of {row['task']!r}" if self.table["task"].nunique() > 1 else ""
            time, low, high = (row[f"decay_{name}"] / 60 for name in ("time", "low", "high"))
            lines += [
                f"Reactivation{of_task} fades in {row['epoch']!r}, with a decay time of "
                f"{time:.1f} min (95% interval {low:.1f} to {high:.1f})."
            ]
        return lines + context

    def __str__(self) -> str:
        lines = self.explanation
        if len(self.table) > 1:
            lines += [
                f"{row['task']}, in {row['post']}: {row['verdict']}, effect {row['effect']:+.2f} "
                f"({row['low']:.2f} to {row['high']:.2f}), p = {row['p_value']:.2g}"
                for row in self.table.dropna().to_dict("records")
            ]
            lines += [
                "Unlike its interval, a row's p also asks for more co-firing, and is corrected for "
                "the number of rows."
            ]
        if not self.reason:
            widths = ", ".join(f"{1000 * each:g}" for each in self.by_width["bin_width"].unique())
            n_pairs = int(self.couplings["contribution"].count()) // 2
            within = ""
            if self.event_kind and len(self.event_rates):
                counts = " and ".join(f"{n:,}" for n in self.event_rates["n_events"])
                within = f", within {counts} {self.event_kind}s"
            pairs = f"{n_pairs:,} pairs of {len(self.unit_ids)} units"
            lines += [f"From {pairs}, in bins of {widths} ms{within}."]
        return "\n  ".join(
            [self.headline, *lines, *filter(None, [self.behaviour_rule]), *self.notes]
        )

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        shown = [
            "task",
            "post",
            "bin_width",
            "similarity_pre",
            "similarity_post",
            "effect",
            "low",
            "high",
        ]
        return str(self), None if self.reason else self.by_width[shown]

    def __repr__(self) -> str:
        return f"<NetworkReactivation: {self.headline}>"


def as_network(value: object, function: str) -> NetworkReactivation:
    """A tested network result, which may be given as the replay result that holds it."""
    network = getattr(value, "network", value)
    if network is None:
        raise InputError("This result is from an earlier release. Run si.detect_replay again.")
    if not isinstance(network, NetworkReactivation):
        raise InputError(
            f"{function} takes results of network_reactivation or detect_replay, not "
            f"{type(value).__name__}."
        )
    if network.reason:
        raise InputError(f"{function} has nothing to show. {network.headline}")
    return network
