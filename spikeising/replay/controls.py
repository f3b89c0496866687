"""The same analysis on altered data: where it should find nothing, and where it should succeed."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spikeising._arrays import Floats, Seed
from spikeising._compute import progress_bar
from spikeising._display import Summarised
from spikeising.errors import InputError, SpikeisingWarning
from spikeising.inference.method import require_in_range
from spikeising.replay.analysis import analyse
from spikeising.replay.assemblies.candidates import mostly_shared
from spikeising.replay.design import ReplayDesign
from spikeising.replay.result import ReplayResult, require_result
from spikeising.spikes.binned.blocks import BLOCK_SECONDS
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.times import bin_width_in_seconds
from spikeising.spikes.units import UnitIds

_PLANTED_SIZE = 6
_PLANTED_TASK_RATE = 0.4
_PARTICIPATION = 0.65
_JITTER = 0.01
_RELIABLY = 0.8
NULL_CONTROLS = ("rests swapped", "one rest split", "task relabelled")


@dataclass(frozen=True, eq=False)
class Controls(Summarised):
    """What `replay_controls` found. Printing it gives a summary.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per run: the ``control``, its ``setting``, the ``verdict``, the smallest ``p_value``
        and the reactivated ``assemblies``. ``found`` says whether there were any; for a bin width,
        any that match the original's; for a planted assembly, that one. ``note`` says why a run
        was untestable.
    analysis : int or None
        The `ReplayResult.checksum` of the analysis that they are the controls of.
    """

    table: pd.DataFrame
    analysis: int | None = None

    @property
    def sensitivity(self) -> "pd.Series[float]":
        """Fraction of the planted assemblies that were found, by their event rate in post (Hz)."""
        planted = self.table[self.table["control"] == "planted"]
        return planted.groupby(planted["setting"].astype(float))["found"].mean()

    @property
    def weakest_detectable(self) -> float | None:
        """The lowest planted rate from which 80% were found, or None if no rate was enough."""
        reliable = (self.sensitivity[::-1] >= _RELIABLY).cummin()
        return float(reliable.index[reliable].min()) if reliable.any() else None

    def __str__(self) -> str:
        lines = ["Controls that should find nothing:"]
        for name in NULL_CONTROLS:
            runs = self.table[self.table["control"] == name]
            n_untestable = int(runs["verdict"].isin(["untestable", "no verdict"]).sum())
            note = f" ({n_untestable} untestable)" if n_untestable else ""
            lines += [f"  {name}: an assembly in {runs['found'].sum()} of {len(runs)} runs{note}"]
        lines += ["Other bin widths:"]
        for run in self.table[self.table["control"] == "bin width"].to_dict("records"):
            other = ", other than the original" if run["assemblies"] else ""
            same = ", matching the original" if run["found"] else other
            lines += [f"  {1000 * run['setting']:g} ms: {run['verdict']}{same}"]
        lines += [f"Planted assemblies of {_PLANTED_SIZE} units, by event rate in post:"]
        lines += [
            f"  {rate:g} Hz: {fraction:.0%} found" for rate, fraction in self.sensitivity.items()
        ]
        if self.weakest_detectable is not None:
            lines += [
                f"This recording can reveal reactivation from {self.weakest_detectable:g} Hz."
            ]
        elif len(self.sensitivity):
            lines += ["This recording cannot reliably reveal reactivation at any of these rates."]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Controls: {len(self.table)} runs>"


class _Run(NamedTuple):
    control: str
    setting: Any
    recording: Recording
    design: ReplayDesign
    sought: Sequence[UnitIds] | None = None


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
    two, and the units relabelled during the task. Other bin widths show how robust a finding is.
    Assemblies planted into the recording's own spikes show how weak a reactivation it can reveal.

    Parameters
    ----------
    recording : Recording
    result : ReplayResult
        From `detect_replay` on this recording. Its units, epochs and settings are reused.
    n_repeats : int
        Runs of each random control: per rest, and per planted rate.
    bin_widths : list of float, quantity or str
    planted_rates : list of float
        Events per second in post. In the task they come at 0.4 Hz, and each member joins 65%.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> import spikeising as si
    >>> recording = si.read("data")
    >>> replay_controls(recording, si.detect_replay(recording), n_repeats=1, rng=0)
    <Controls: 12 runs>
    """
    require_result(result, "replay_controls", needs_verdict=True)
    require_in_range("n_repeats", n_repeats, 1, 10_000)
    for rate in planted_rates:
        require_in_range("A planted rate", rate, 0, 100)
    widths = [bin_width_in_seconds(width) for width in bin_widths]
    recording, generator = result.analysed_part(recording), np.random.default_rng(rng)
    runs = _runs(recording, result, n_repeats, widths, planted_rates, generator)
    n_runs = 1 + len(widths) + n_repeats * (3 + len(planted_rates))
    rows = []
    with progress_bar("Controls", n_runs, "run") as bar:
        for run in runs:
            rows.append(_outcome(run))
            bar.update()
    return Controls(pd.DataFrame(rows), result.checksum)


def _runs(
    recording: Recording,
    result: ReplayResult,
    n_repeats: int,
    widths: Sequence[float],
    planted_rates: Sequence[float],
    rng: np.random.Generator,
) -> Iterator[_Run]:
    design, epochs = result.design, result.epochs

    def with_rests(pre: Intervals, post: Intervals) -> ReplayDesign:
        return replace(design, epochs={**epochs, "pre": pre, "post": post})

    yield _Run("rests swapped", "", recording, with_rests(epochs["post"], epochs["pre"]))
    for role in ("pre", "post") * n_repeats:
        yield _Run(
            "one rest split", role, recording, with_rests(*split_at_random(epochs[role], rng))
        )
    for _ in range(n_repeats):
        yield _Run("task relabelled", "", _relabelled(recording, epochs["task"], rng), design)
    found = [each.units for each in result.assemblies]
    for width in widths:
        yield _Run("bin width", width, recording, replace(design, bin_width=width), found)
    for rate in list(planted_rates) * n_repeats:
        planted, members = _planted(recording, result, rate, rng)
        yield _Run("planted", rate, planted, design, [members])


def _outcome(run: _Run) -> dict[str, Any]:
    row = {"control": run.control, "setting": run.setting}
    try:
        with warnings.catch_warnings(action="ignore", category=SpikeisingWarning):
            result = analyse(run.recording, run.design)
    except InputError as error:  # half a rest may leave too little data
        empty = {"verdict": "untestable", "p_value": np.nan, "assemblies": (), "found": False}
        return row | empty | {"note": str(error)}
    groups = tuple(assembly.units for assembly in result.assemblies)
    found = any(
        run.sought is None or any(mostly_shared(group, sought) for sought in run.sought)
        for group in groups
    )
    return row | {
        "verdict": result.verdict,
        "p_value": result.candidates[0].p_value if result.candidates else np.nan,
        "assemblies": groups,
        "found": found,
        "note": result.reason or "",
    }


def split_at_random(epoch: Intervals, rng: np.random.Generator) -> tuple[Intervals, Intervals]:
    """Randomly assign an epoch's 30 s blocks to two epochs."""
    blocks = [
        (start, min(start + BLOCK_SECONDS, stop))
        for first, stop in epoch
        for start in np.arange(first, stop, BLOCK_SECONDS)
    ]
    shuffled = rng.permutation(blocks)
    return Intervals(shuffled[::2]), Intervals(shuffled[1::2])


def _relabelled(recording: Recording, task: Intervals, rng: np.random.Generator) -> Recording:
    others = [recording.trains[i] for i in rng.permutation(recording.n_units)]
    trains = (
        np.sort(np.r_[own[~task.contains(own)], other[task.contains(other)]])
        for own, other in zip(recording.trains, others, strict=True)
    )
    return replace(recording, trains=tuple(trains))


def _planted(
    recording: Recording, result: ReplayResult, rate: float, rng: np.random.Generator
) -> tuple[Recording, UnitIds]:
    taken = {unit for assembly in result.assemblies for unit in assembly.units}
    order = rng.permutation(recording.n_units).tolist()
    members = sorted(order, key=lambda i: recording.unit_ids[i] in taken)[:_PLANTED_SIZE]
    events = np.r_[
        _random_times(result.epochs["task"], _PLANTED_TASK_RATE, rng),
        _random_times(result.epochs["post"], rate, rng),
    ]
    trains = list(recording.trains)
    for i in members:
        added = rng.normal(events[rng.random(len(events)) < _PARTICIPATION], _JITTER)
        trains[i] = np.sort(np.r_[trains[i], added])
    return replace(recording, trains=tuple(trains)), tuple(recording.unit_ids[i] for i in members)


def _random_times(epoch: Intervals, rate: float, rng: np.random.Generator) -> Floats:
    return np.concatenate([rng.uniform(a, b, rng.poisson(rate * (b - a))) for a, b in epoch])
