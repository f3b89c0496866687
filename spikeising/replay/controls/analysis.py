"""The same analysis on altered data: where it should find nothing, and where it should succeed."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from operator import or_
from threading import BoundedSemaphore
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Seed
from spikeising._compute import checkpoint, map_threads, progress_bar, serial_blas
from spikeising._display import Summarised
from spikeising.errors import InputError, silenced_warnings
from spikeising.inference.method import require_in_range
from spikeising.replay.analysis import network_or_reason
from spikeising.replay.assemblies.candidates import mostly_shared
from spikeising.replay.assemblies.search import AssemblySearch
from spikeising.replay.control_runs import PLANTED_SIZE, Run, Series, assembly_runs, network_runs
from spikeising.replay.network.analysis import bare_network
from spikeising.replay.result import ReplayResult, require_result
from spikeising.replay.shared_work import SharedWork
from spikeising.spikes.recording import Recording
from spikeising.spikes.resolution import time_step
from spikeising.spikes.sorting.masking import DoubleCounted
from spikeising.spikes.times import Seconds, bin_width_in_seconds

_RELIABLY = 0.8
_SHARED_BYTES = 1e9
# Each takes the memory of an analysis.
_MOST_AT_ONCE = 4
STABILITY_CONTROLS = ("units left out", "bins moved")
# A run's verdicts that are none. The second is that of earlier releases.
UNTESTED = ("untestable", "no verdict")
NULL_CONTROLS = ("rests swapped", "one rest split", "task relabelled")


@dataclass(frozen=True, eq=False)
class Controls(Summarised):
    """What `replay_controls` found. Printing it gives a summary.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per run of the test for assemblies:
        the ``control``, its ``setting``, the ``verdict``, the smallest ``p_value``
        and the reactivated ``assemblies``. ``found`` says whether there were any; for a bin width,
        units left out or bins moved, any that match the original's; for a planted assembly, that
        one. ``note`` says why a run
        was untestable.
    analysis : int or None
        The `ReplayResult.checksum` of the analysis that they are the controls of.
    network : pandas.DataFrame or None
        The runs of the network test, as in `table` and with the ``effect``. None if the result has
        no network test.
    """

    table: pd.DataFrame
    analysis: int | None = None
    network: pd.DataFrame | None = None

    @property
    def stability(self) -> dict[str, str]:
        """In words, what became of the finding with units left out and with the bins moved."""
        outcomes = {}
        for name in STABILITY_CONTROLS:
            if len(runs := self.table[self.table["control"] == name]):
                n_with_any, p = runs["assemblies"].map(bool).sum(), runs["p_value"].dropna()
                outcomes[name] = f"an assembly in {n_with_any} of {len(runs)} runs"
                if n_with_any:
                    outcomes[name] += f", matching the original in {runs['found'].sum()}"
                if n_untestable := (runs["verdict"] == "untestable").sum():
                    outcomes[name] += f" ({n_untestable} untestable)"
                if len(p):
                    outcomes[name] += f"; smallest p from {p.min():.2g} to {p.max():.2g}"
        return outcomes

    @property
    def sensitivity(self) -> "pd.Series[float]":
        """Fraction of the planted assemblies that were found, by their event rate in post (Hz)."""
        return _by_planted_rate(self.table, "found")

    @property
    def weakest_detectable(self) -> float | None:
        """The lowest planted rate from which 80% were found, or None if no rate was enough."""
        return _lowest_reliable(self.sensitivity)

    @property
    def network_sensitivity(self) -> pd.DataFrame:
        """By the rate of planted stretches (Hz): the fraction ``found``, and mean ``effect``."""
        if self.network is None:
            return pd.DataFrame(columns=["found", "effect"])
        return pd.DataFrame(
            {name: _by_planted_rate(self.network, name) for name in ("found", "effect")}
        )

    @property
    def weakest_detectable_effect(self) -> float | None:
        """The network's effect at the lowest planted rate from which 80% were found, if any."""
        planted = self.network_sensitivity
        rate = _lowest_reliable(planted["found"])
        return None if rate is None else float(planted["effect"][rate])

    def __str__(self) -> str:
        lines = []
        if self.network is not None:
            lines += ["The network's controls that should find nothing:"]
            lines += _null_lines(self.network, "reactivation")
            lines += ["Stretches of a relabelled task planted in post, by their rate:"]
            for rate, (found, effect) in self.network_sensitivity.iterrows():
                lines += [f"  {rate:g} Hz: {found:.0%} found, with an effect of {effect:+.2f}"]
            if (weakest := self.weakest_detectable_effect) is not None:
                lines += [f"This recording can reveal a network effect from about {weakest:.2f}."]
            lines += [""]
        lines += ["The assemblies' controls that should find nothing:"]
        lines += _null_lines(self.table, "an assembly")
        if stability := self.stability:
            lines += ["Controls that should change nothing:"]
            lines += [f"  {name}: {outcome}" for name, outcome in stability.items()]
        lines += ["Other bin widths:"]
        for run in self.table[self.table["control"] == "bin width"].to_dict("records"):
            other = ", other than the original" if run["assemblies"] else ""
            same = ", matching the original" if run["found"] else other
            lines += [f"  {1000 * run['setting']:g} ms: {run['verdict']}{same}"]
        lines += [f"Planted assemblies of {PLANTED_SIZE} units, by event rate in post:"]
        lines += [
            f"  {rate:g} Hz: {fraction:.0%} found" for rate, fraction in self.sensitivity.items()
        ]
        if self.weakest_detectable is not None:
            lines += [f"This recording can reveal an assembly from {self.weakest_detectable:g} Hz."]
        elif len(self.sensitivity):
            lines += ["This recording cannot reliably reveal an assembly at any of these rates."]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Controls: {len(self.table)} runs>"


def _null_lines(table: pd.DataFrame, finding: str) -> Iterator[str]:
    for name in NULL_CONTROLS:
        runs = table[table["control"] == name]
        n_untestable = int(runs["verdict"].isin(UNTESTED).sum())
        note = f" ({n_untestable} untestable)" if n_untestable else ""
        yield f"  {name}: {finding} in {runs['found'].sum()} of {len(runs)} runs{note}"


def _by_planted_rate(table: pd.DataFrame, column: str) -> "pd.Series[float]":
    planted = table[table["control"] == "planted"]
    return planted.groupby(planted["setting"].astype(float))[column].mean()


def _lowest_reliable(found: "pd.Series[float]") -> float | None:
    reliable = (found[::-1] >= _RELIABLY).cummin()
    return float(reliable.index[reliable].min()) if reliable.any() else None


def replay_controls(
    recording: Recording,
    result: ReplayResult,
    *,
    n_repeats: int = 5,
    bin_widths: Sequence[Any] = (0.01, 0.05, 0.1),
    planted_rates: Sequence[float] = (0.025, 0.05, 0.1, 0.2, 0.4),
    rng: Seed = None,
) -> Controls:
    """Repeat an analysis with its controls.

    Three should find nothing: the rests swapped, the blocks of one rest randomly assigned to
    two, and the units relabelled during the task. Three show how robust a finding is: a random
    fifth of the units outside the assemblies left out, the bins moved, and other bin widths.
    Assemblies planted into the recording's own spikes show how weak a reactivation it can reveal.
    For the network, half-second stretches of a relabelled task are planted instead.
    If the analysis was per event, its events are kept, and both are planted into some of them.

    Parameters
    ----------
    recording : Recording
    result : ReplayResult
        From `detect_replay` on this recording. Its units, epochs, mask and settings are reused.
    n_repeats : int
        Runs of each random control: per rest, and per planted rate.
    bin_widths : list of float, quantity or str
    planted_rates : list of float
        Events or stretches per second in post. An assembly's come at 0.4 Hz in the task, and each
        member joins 65%. Each repeat plants one group, or one relabelled task, at every rate.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> import spikeising as si
    >>> recording = si.read("data")
    >>> replay_controls(recording, si.detect_replay(recording), n_repeats=1, rng=0)
    <Controls: 14 runs>
    """
    require_result(result, "replay_controls", needs_current=True)
    require_in_range("n_repeats", n_repeats, 1, 10_000)
    for rate in planted_rates:
        require_in_range("A planted rate", rate, 0, 100)
    if result.events is not None:  # nothing can be planted more often than events come
        post = result.epochs["post"]
        most = len(result.events.within(post)) / post.duration
        planted_rates = [*dict.fromkeys(min(rate, round(most, 3)) for rate in planted_rates)]
    widths = [Seconds(bin_width_in_seconds(width)) for width in bin_widths]
    # The runs spawn generators, which would advance a caller's SeedSequence.
    seed = deepcopy(rng) if isinstance(rng, np.random.SeedSequence) else rng
    analysed, generator = result.analysed_part(recording), np.random.default_rng(seed)
    during = reduce(or_, result.epochs.values())
    found = DoubleCounted.of(recording, during, time_step(analysed.trains, during))
    design = replace(result.design, double_counted=found)
    runs = assembly_runs(analysed, result, design, n_repeats, widths, planted_rates, generator)
    n_shared = 1 + n_repeats * (3 + len(planted_rates))
    table = _table(runs, _outcome, "Controls", n_shared + 2 * n_repeats + len(widths))
    if result.network is None or result.network.reason:
        return Controls(table, result.checksum)
    runs = network_runs(recording, design, n_repeats, planted_rates, generator)
    network = _table(runs, _network_outcome, "Network controls", n_shared)
    return Controls(table, result.checksum, network)


def _table(
    all_series: Iterator[Series],
    outcome: Callable[[Run], Any],
    label: str,
    n_runs: int,
) -> pd.DataFrame:
    """The first run has the original's epochs, and the others take what they can from its work."""
    (first, *others), room = all_series, BoundedSemaphore(_MOST_AT_ONCE)

    def rows(series: Series, shared: SharedWork) -> list[Any]:
        outcomes = []
        for run in series:
            checkpoint()
            outcomes.append(outcome(run._replace(design=replace(run.design, shared=shared))))
            bar.update()
        return outcomes

    def rows_of_branch(series: Series) -> list[Any]:
        with room:
            return rows(series, original.branch(_SHARED_BYTES / _MOST_AT_ONCE))

    with progress_bar(label, n_runs, "run") as bar, silenced_warnings(), serial_blas():
        opening = rows(first, original := SharedWork(_SHARED_BYTES))
        # The longest come last, and would leave threads idle at the end.
        return pd.DataFrame(chain(opening, *map_threads(rows_of_branch, others[::-1])[::-1]))


def _outcome(run: Run) -> dict[str, Any]:
    row = {"control": run.control, "setting": run.setting}
    try:
        result = AssemblySearch(run.recording, run.design)
    except InputError as error:  # half a rest may leave too little data
        empty = {"verdict": "untestable", "p_value": np.nan, "assemblies": (), "found": False}
        return row | empty | {"note": str(error)}
    groups = tuple(assembly.units for assembly in result.assemblies)
    found = any(
        run.sought is None or any(mostly_shared(group, sought) for sought in run.sought)
        for group in groups
    )
    return row | {
        "verdict": result.candidates[0].verdict if result.candidates else "untestable",
        "p_value": result.candidates[0].p_value if result.candidates else np.nan,
        "assemblies": groups,
        "found": found,
        "note": result.reason or "",
    }


def _network_outcome(run: Run) -> dict[str, Any]:
    network = network_or_reason(bare_network, run.recording, run.design)
    row = {"control": run.control, "setting": run.setting, "verdict": network.verdict}
    note = " ".join([network.headline, *network.notes]) if network.reason else ""
    numbers = {"effect": network.effect, "p_value": network.p_value}
    return row | numbers | {"found": network.detected, "note": note}
