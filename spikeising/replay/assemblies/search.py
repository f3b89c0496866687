"""From a recording to its groups and their verdicts, without any fit."""

from collections.abc import Iterator, Sequence

import numpy as np

from spikeising._arrays import Floats
from spikeising._compute import serial_blas
from spikeising.errors import listing
from spikeising.replay.assemblies.assembly import Assembly
from spikeising.replay.assemblies.candidates import Candidate, find_candidates, has_usable_triangle
from spikeising.replay.assemblies.rests import GroupChange, Rests
from spikeising.replay.assemblies.significance import judged, untestable
from spikeising.replay.assemblies.task_network import TaskNetwork
from spikeising.replay.data_checks import Caution
from spikeising.replay.design import MIN_REST_SECONDS, ROLES, ReplayDesign, part_key
from spikeising.replay.event_rests import EventRests
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.pairwise.sliding import SlidingCovariances
from spikeising.spikes.binned.blocks import BLOCK_SECONDS
from spikeising.spikes.recording import Recording
from spikeising.spikes.units import UnitIds, positions, short_names

_LOCAL_SECONDS = 1.0
_LOCAL_WIDTHS = 10
# Which of two such p-values is the smaller is an accident, so the task decides the order.
_TIED_BELOW = 0.001
# Of a matrix over the units, in the networks that the task's groups hold on to.
_BYTES_PER_ENTRY = 250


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
    event_rests : EventRests
    bin_widths : list of float
        Those of the design that fit into the epochs' intervals.
    candidates : tuple of Assembly
        The best supported first.
    groups : list of Candidate
    changes : mapping of str to list of GroupChange
        From pre to post, and to each testable part. These and `groups` follow the `candidates`.
    reason : str or None
        Why they could not be tested.
    """

    def __init__(self, recording: Recording, design: ReplayDesign) -> None:
        self.design, self.binned = design, design.prepared(recording)
        self._usable = self.binned.mask.usable
        self.recording = recording.select(self.binned.mask.unit_ids)
        self.blocks = {name: Blocks.of(each) for name, each in self.binned.all_states.items()}
        rests = {name: each for name, each in self.binned.all_states.items() if name != "task"}
        self.event_rests = EventRests(recording, design, rests)
        self.blocks |= {name: each.blocks for name, each in self.event_rests.items()}
        self.bin_widths = [w for w in design.bin_widths if all(self._holds(r, w) for r in ROLES)]
        self.groups: list[Candidate] = []
        self.changes: dict[str, list[GroupChange]] = {}
        self.candidates: tuple[Assembly, ...] = ()
        with serial_blas():
            self.reason = self._why_no_groups() or self._test()

    @property
    def assemblies(self) -> list[Assembly]:
        """The candidates that were reactivated."""
        return [each for each in self.candidates if each.verdict == "reactivated assembly"]

    def _holds(self, name: str, bin_width: float) -> bool:
        return name in self.event_rests or self.blocks[name].hold(bin_width)

    def _why_no_groups(self) -> str | None:
        if reason := self.event_rests.too_few.get("pre") or self.event_rests.too_few.get("post"):
            return reason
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
        named = None if self.design.groups is None else self._named()
        self._own_groups = [] if named == [] else self._found()
        if not (groups := self._own_groups if named is None else named):
            if self.design.groups is None:
                return "no group of three or more units is reliably coupled in the task"
            return "no group has three units with enough spikes, of which no two are masked"
        pre = self._rest("pre")
        for name in ("post", *filter(self._can_test_part, map(part_key, self.design.later))):
            self.changes[name] = self._changes(pre, self._rest(name), groups)
        units, budgets = [*map(self._units, groups)], np.array([each.budget for each in groups])
        tested = judged(units, self.changes["post"], budgets)
        if reason := self._too_short("pre") or self._too_short("post"):
            tested = [*map(untestable, tested)]
        elif all(obstacles := [each.obstacle for each in self.changes["post"]]):
            reason = f"no group can be tested; for the first, {obstacles[0]}"
        order = sorted(range(len(tested)), key=lambda k: _rank(tested[k]))
        self.candidates, self.groups = tuple(tested[k] for k in order), [groups[k] for k in order]
        self.changes = {name: [each[k] for k in order] for name, each in self.changes.items()}
        return reason

    def _can_test_part(self, name: str) -> bool:
        has_enough = not (self._too_short(name) or name in self.event_rests.too_few)
        return has_enough and all(self._holds(name, width) for width in self.bin_widths)

    def _changes(
        self, pre: SlidingCovariances, post: SlidingCovariances, groups: Sequence[Candidate]
    ) -> list[GroupChange]:
        weights = [each.weights for each in groups]
        if self.design.groups:
            return [self._named_change(pre, post, each) for each in weights]
        return [*map(Rests(pre, post, self._usable, weights).change, weights)]

    def _named_change(
        self, pre: SlidingCovariances, post: SlidingCovariances, weights: Floats
    ) -> GroupChange:
        """Of one group alone, so that naming another cannot change it."""
        # The task's own groups are no part of the background that it is measured against.
        known = [each.weights for each in self._own_groups]
        among_all = Rests(pre, post, self._usable, [weights, *known]).change(weights)
        members = np.reshape(known, (-1, len(weights)))
        counted = (members.T @ members == 0) | (np.outer(weights, weights) > 0)
        apart = Rests(pre, post, self._usable & counted, [weights]).change(weights)
        return among_all if apart.obstacle else apart._replace(specificity=among_all.specificity)

    def _rest(self, name: str) -> SlidingCovariances:
        # A width counts in proportion to its number of bins, as its precision does.
        widths, weights = self.bin_widths, [1 / width for width in self.bin_widths]
        if name in self.event_rests:
            return self.event_rests[name].covariances(self.recording, widths, weights)
        blocks, lengths = self.blocks[name], [local_seconds(widths)]
        return self.design.shared.sliding(self.recording, blocks, widths, weights, lengths)[0]

    def _found(self) -> list[Candidate]:
        task, settings = self.blocks["task"], (*self.bin_widths, self.design.bin_widths[0])
        key, size = (settings, self._usable.tobytes()), _BYTES_PER_ENTRY * self._usable.size
        return self.design.shared.recalled(self._search, self.recording, task.intervals, key, size)

    def _search(self) -> list[Candidate]:
        # Widths count alike here, so that cells which fire in turn make one group.
        widths, weights = self.bin_widths, [1.0] * len(self.bin_widths)
        # Cells that share a place or a part of the task fire together slowly, and briefly in sleep.
        lengths = sorted({local_seconds(widths), max(local_seconds(widths), BLOCK_SECONDS)})
        blocks, shared = self.blocks["task"], self.design.shared
        views = shared.sliding(self.recording, blocks, widths, weights, lengths)
        return find_candidates([TaskNetwork(each, self._usable) for each in views])

    def _named(self) -> list[Candidate]:
        n = self.recording.n_units
        distinct = dict.fromkeys(kept for _, kept in self._named_and_kept())
        members = (positions(self.recording.unit_ids, kept) for kept in distinct)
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

    def _too_short(self, name: str) -> str | None:
        if (seconds := self.binned.all_states[name].duration) >= MIN_REST_SECONDS - 1:
            return None
        return (
            f"{name} lasts {seconds:.0f} s, and each rest needs {MIN_REST_SECONDS:g} s to "
            "show how much it fluctuates"
        )

    def cautions(self) -> Iterator[Caution]:
        """What was asked for and could not be used."""
        for width in self.design.bin_widths:
            if self.bin_widths and width not in self.bin_widths:
                words = f"Bins of {1000 * width:g} ms are too wide for these epochs' intervals."
                yield Caution("bin width", words)
        tested = [set(each.units) for each in self.candidates]
        names = short_names([*self.recording.unit_ids, *self.binned.excluded])
        for each, found in zip(self.candidates, self.changes.get("post", ()), strict=True):
            if found.obstacle and not self.reason:
                listed = listing([names[unit] for unit in each.units], limit=12, quote=False)
                yield Caution(
                    "groups", f"The group {listed} is untestable: {found.obstacle}.", each.units
                )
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


def _rank(candidate: Assembly) -> tuple[float, ...]:
    if candidate.verdict == "untestable":
        return 2, -candidate.weight
    if candidate.p_value < _TIED_BELOW:
        return 0, 0, -candidate.weight
    return candidate.verdict == "not detected", candidate.p_value, candidate.p_change
