"""From a recording to its groups and their verdicts, without any fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import comb
from typing import Any

import numpy as np

from spikeising._compute import serial_blas
from spikeising.errors import listing
from spikeising.replay.assemblies.assembly import TESTS, Assembly
from spikeising.replay.assemblies.candidates import Candidate, find_candidates, has_usable_triangle
from spikeising.replay.assemblies.rests import GroupChange, Rests
from spikeising.replay.assemblies.significance import judged
from spikeising.replay.assemblies.task_network import TaskNetwork
from spikeising.replay.data_checks import Caution
from spikeising.replay.design import MIN_REST_SECONDS, ReplayDesign, part_key
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.pairwise.sliding import SlidingCovariances, sliding_covariances
from spikeising.spikes.binned.blocks import BLOCK_SECONDS
from spikeising.spikes.recording import Recording
from spikeising.spikes.units import UnitIds, positions, short_names

_LOCAL_SECONDS = 1.0
_LOCAL_WIDTHS = 10
# With fewer possible groups of its size, even the best cannot stand out.
_MIN_GROUPS = 40


def local_seconds(bin_widths: Sequence[float]) -> float:
    """The time over which rates are followed. Brief co-firing stands out best if it is short."""
    return max(_LOCAL_SECONDS, _LOCAL_WIDTHS * max(bin_widths))


class AssemblySearch:
    """The task's groups, or the user's, tested from pre to post.

    Attributes
    ----------
    binned : BinnedEpochs
    recording : Recording
        With the units that are not excluded.
    blocks : mapping of epoch to Blocks
    bin_widths : list of float
        Those of the design that fit into the epochs' intervals.
    candidates : tuple of Assembly
        The best supported first.
    groups : list of Candidate
    changes : mapping of str to list of GroupChange
        From pre to post, and to each of its parts. These and `groups` follow the `candidates`.
    reason : str or None
        Why they could not be tested.
    """

    def __init__(self, recording: Recording, design: ReplayDesign) -> None:
        self.design, self.binned = design, design.prepared(recording)
        self._usable = self.binned.mask.usable
        self.recording = recording.select(self.binned.mask.unit_ids)
        self.blocks = {name: Blocks.of(each) for name, each in self.binned.all_states.items()}
        self.bin_widths = [
            w for w in design.bin_widths if all(each.hold(w) for each in self.blocks.values())
        ]
        self.groups: list[Candidate] = []
        self.changes: dict[str, list[GroupChange]] = {}
        self.candidates: tuple[Assembly, ...] = ()
        with serial_blas():
            self.reason = self._why_no_groups() or self._test()

    @property
    def assemblies(self) -> list[Assembly]:
        """The candidates that were reactivated."""
        return [each for each in self.candidates if each.verdict == "reactivated assembly"]

    def _why_no_groups(self) -> str | None:
        if not self.bin_widths:
            return "the bins are too wide for the epochs or their intervals"
        if not has_usable_triangle(self._usable):
            return (
                "a group needs three units that a sorter could not have confused, and of any three "
                "here two are masked; if the sorting is beyond doubt, lower the mask's distance or "
                "turn off the mask of electrodes"
            )
        return None

    def _test(self) -> str | None:
        if not (groups := self._found() if self.design.groups is None else self._named()):
            if self.design.groups is None:
                return "no group of three or more units is reliably coupled in the task"
            return "no group has three units with enough spikes, of which no two are masked"
        pre, weights = self._rest("pre"), [each.weights for each in groups]
        for name in ("post", *map(part_key, self.design.later)):
            rests = Rests(pre, self._rest(name), self._usable, weights)
            self.changes[name] = [rests.change(each) for each in weights]
        units, budgets = [*map(self._units, groups)], np.array([each.budget for each in groups])
        tested = judged(units, self.changes["post"], budgets)
        if reason := self.too_short("pre") or self.too_short("post") or self._too_large(groups):
            tested = [*map(untestable, tested)]
        order = sorted(range(len(tested)), key=lambda k: _rank(tested[k]))
        self.candidates, self.groups = tuple(tested[k] for k in order), [groups[k] for k in order]
        self.changes = {name: [each[k] for k in order] for name, each in self.changes.items()}
        return reason

    def _rest(self, name: str) -> SlidingCovariances:
        # A width counts in proportion to its number of bins, as its precision does.
        widths, weights = self.bin_widths, [1 / width for width in self.bin_widths]
        blocks, lengths = self.blocks[name], [local_seconds(widths)]
        return sliding_covariances(self.recording, blocks, widths, weights, lengths)[0]

    def _found(self) -> list[Candidate]:
        # Widths count alike here, so that cells which fire in turn make one group.
        widths, weights = self.bin_widths, [1.0] * len(self.bin_widths)
        # Cells that share a place or a part of the task fire together slowly, and briefly in sleep.
        lengths = sorted({local_seconds(widths), max(local_seconds(widths), BLOCK_SECONDS)})
        views = sliding_covariances(self.recording, self.blocks["task"], widths, weights, lengths)
        return find_candidates([TaskNetwork(each, self._usable) for each in views])

    def _named(self) -> list[Candidate]:
        n = self.recording.n_units
        members = (positions(self.recording.unit_ids, kept) for _, kept in self._named_and_kept())
        return [
            Candidate(np.bincount(each, None, n).astype(float), 1.0)
            for each in members
            if has_usable_triangle(self._usable[np.ix_(each, each)])
        ]

    def _named_and_kept(self) -> Iterator[tuple[UnitIds, UnitIds]]:
        for group in self.design.groups or ():
            yield group, tuple(unit for unit in group if unit not in self.binned.excluded)

    def _units(self, group: Candidate) -> UnitIds:
        return tuple(self.recording.unit_ids[k] for k in group.members)

    def too_short(self, name: str) -> str | None:
        """The reason, if a rest is too short to be tested."""
        if (seconds := self.binned.all_states[name].duration) >= MIN_REST_SECONDS - 1:
            return None
        return (
            f"{name} lasts {seconds:.0f} s, and each rest needs {MIN_REST_SECONDS:g} s to "
            "show how much it fluctuates"
        )

    def _too_large(self, groups: Sequence[Candidate]) -> str | None:
        if any(comb(self.recording.n_units, len(each.members)) >= _MIN_GROUPS for each in groups):
            return None
        return "too few units lie outside the groups to compare them with"

    def cautions(self) -> Iterator[Caution]:
        """What was asked for and could not be used."""
        for width in self.design.bin_widths:
            if self.bin_widths and width not in self.bin_widths:
                words = f"Bins of {1000 * width:g} ms are too wide for these epochs' intervals."
                yield Caution("bin width", words)
        tested = [set(each.units) for each in self.candidates]
        names = short_names([*self.recording.unit_ids, *self.binned.excluded])
        for group, kept in self._named_and_kept():
            whole, lost = (
                listing([names[unit] for unit in each], limit=12, quote=False)
                for each in (group, [unit for unit in group if unit not in kept])
            )
            if set(kept) not in tested:
                words = "was not tested: it lacks three unmasked units with enough spikes"
                yield Caution("groups", f"The group {whole} {words}.", group)
            elif kept != group:
                words = f"was tested without unit {lost}, for too few spikes"
                yield Caution("groups", f"The group {whole} {words}.", group)


def untestable(candidate: Assembly) -> Assembly:
    """The candidate with its effect, and without its tests."""
    blanks: dict[str, Any] = {f"p_{name}": np.nan for name in ("value", "swapped", *TESTS)}
    return replace(candidate, verdict="untestable", **blanks)


def _rank(candidate: Assembly) -> tuple[float, ...]:
    if candidate.verdict == "untestable":
        return (-candidate.weight,)
    return candidate.verdict == "not detected", candidate.p_value, candidate.p_change
