"""The outcome of a replay analysis."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Literal, TypeAlias

import pandas as pd

from spikeising.inference.catalogue import method_name
from spikeising.inference.result import Fit
from spikeising.spikes.units import UnitId, UnitIds, short_names

Verdict: TypeAlias = Literal[
    "reactivated assembly", "change not shown to be group-wide", "not detected", "untestable"
]

ROLES = ("pre", "task", "post")
LEVEL = 0.05
TESTS = ("change", "specificity", "cofiring", "group_wide")


@dataclass(frozen=True)
class Assembly:
    """A group of units found in the task, and the evidence that it was reactivated.

    Attributes
    ----------
    units : tuple
        The members' ids.
    verdict : str
    p_value : float
        The overall p-value, corrected for the number of candidates.
    effect, effect_low, effect_high : float
        θ, the rise of the group's couplings from pre to post beyond that of its members' other
        couplings, with its 95% interval.
    cofiring_pre, cofiring_post : float
        Excess coincidences per second, summed over the group's pairs.
    p_change, p_specificity, p_cofiring, p_group_wide : float
        The four tests, one-sided and uncorrected: θ is positive; random groups change less;
        excess co-firing rose; θ stays positive without any one member.
    """

    units: UnitIds
    verdict: Verdict
    p_value: float
    effect: float
    effect_low: float
    effect_high: float
    cofiring_pre: float
    cofiring_post: float
    p_change: float
    p_specificity: float
    p_cofiring: float
    p_group_wide: float

    @property
    def failed(self) -> tuple[str, ...]:
        """The tests that it failed, or ``"correction"`` if it passed each but not by enough."""
        failed = tuple(test for test in TESTS if getattr(self, f"p_{test}") > LEVEL)
        return failed or (("correction",) if self.p_value > LEVEL else ())

    def __repr__(self) -> str:
        return f"<Assembly {list(self.units)}: {self.verdict}, p = {self.p_value:.2g}>"


@dataclass(frozen=True, eq=False)
class ReplayResult:
    """What `detect_replay` found. Printing it gives the verdict in words.

    Attributes
    ----------
    candidates : tuple of Assembly
        Every group found in the task, the best supported first.
    fits : mapping of str to Fit
        The fits of ``"pre"``, ``"task"`` and ``"post"``, on the same units.
    min_spikes : int
        Spikes that a unit needed in every epoch.
    seed : int
        Pass it as `rng` to repeat the analysis.
    """

    candidates: tuple[Assembly, ...]
    fits: Mapping[str, Fit]
    min_spikes: int
    seed: int

    @property
    def assemblies(self) -> list[Assembly]:
        """The candidates that were reactivated."""
        return [each for each in self.candidates if each.verdict == "reactivated assembly"]

    @property
    def verdict(self) -> Verdict:
        """The best verdict of any candidate; ``"untestable"`` if the task yields none."""
        return self.candidates[0].verdict if self.candidates else "untestable"

    @property
    def unit_ids(self) -> UnitIds:
        """The units that were analysed."""
        return self.fits["task"].model.unit_ids

    @property
    def excluded(self) -> Mapping[UnitId, str]:
        """Units that were left out of all three epochs, and why."""
        return self.fits["task"].excluded

    @property
    def table(self) -> pd.DataFrame:
        """One row per candidate, numbered from 1: the fields of `Assembly`, and ``failed``."""
        rows = [{**asdict(each), "failed": ", ".join(each.failed)} for each in self.candidates]
        columns = [*(field.name for field in fields(Assembly)), "failed"]
        index = pd.RangeIndex(1, len(rows) + 1, name="candidate")
        return pd.DataFrame(rows, index=index, columns=columns)

    @property
    def headline(self) -> str:
        """The verdict in one sentence."""
        if not self.candidates:
            return "Untestable: no group of three or more units is reliably coupled in the task."
        among = f"among {_count(len(self.candidates), 'candidate group')} from the task"
        if self.assemblies:
            found = _count(len(self.assemblies), "reactivated assembly", "reactivated assemblies")
            return f"{found} {among}."
        return f"No reactivated assembly detected {among}."

    def __str__(self) -> str:
        lines = [self.headline]
        names = short_names([*self.unit_ids, *self.excluded])
        for number, each in enumerate(self.candidates, 1):
            members = ", ".join(names[unit] for unit in each.units)
            if each.verdict == "reactivated assembly":
                lines += [
                    f"  {number}. Units {members}",
                    f"     couplings rose by {each.effect:.2f} (95% interval {each.effect_low:.2f} "
                    f"to {each.effect_high:.2f}), p = {each.p_value:.2g}",
                ]
            elif each.verdict != "not detected":
                lines += [f"  {number}. Units {members}: {each.verdict}"]
        if self.candidates and not self.assemblies:
            lines += ["The test is conservative, so this is not evidence that there was no replay."]
        task = self.fits["task"]
        lines += [
            f"Analysed {len(self.unit_ids)} units in {1000 * (task.bin_width or 0):g} ms bins by "
            f"{method_name(task.method)}, with seed {self.seed}."
        ]
        if self.excluded:
            units = ", ".join(names[unit] for unit in self.excluded)
            lines += [
                f"Left out {_count(len(self.excluded), 'unit')} with fewer than {self.min_spikes} "
                f"spikes in an epoch, or always active: {units}."
            ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<ReplayResult: {self.headline}>"


def _count(n: int, singular: str, plural: str | None = None) -> str:
    return f"{n} {singular if n == 1 else plural or singular + 's'}"
