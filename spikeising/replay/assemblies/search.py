"""From prepared data to the groups and their verdicts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from statistics import median_low
from typing import get_args

import numpy as np

from spikeising._arrays import Floats
from spikeising._compute import progress_bar, serial_blas
from spikeising.replay.assemblies import text
from spikeising.replay.assemblies.assembly import Assembly, Verdict
from spikeising.replay.assemblies.bursts import BurstAllowance
from spikeising.replay.assemblies.candidates import Candidate
from spikeising.replay.assemblies.finders import FINDERS, Task
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.rests import GroupChange, Rests
from spikeising.replay.assemblies.significance import distinct, judged, untestable
from spikeising.replay.assemblies.units import UsableUnits, usable_units
from spikeising.replay.couplings import FittedEpochs
from spikeising.replay.notes import Caution, Note, UntestableError
from spikeising.replay.pairwise.sliding import SlidingCovariances
from spikeising.replay.prepare import Epoch, Prepared
from spikeising.replay.text import unit_list, wide_bins
from spikeising.spikes.units import UnitIds, positions
from spikeising.stats.cliques import has_triangle

# Which of two such p-values is the smaller is an accident, so the task decides the order.
_TIED_BELOW = 0.001
# Of a matrix over the units, in the networks that the task's groups hold on to.
_BYTES_PER_ENTRY = 250
_MOST_NAMED_UNITS = 12
# The mask, the groups of the task, and their changes at rest.
_N_STAGES = 3


@dataclass(frozen=True, eq=False)
class AssemblySearch:
    """The task's groups, or the user's, each tested from any baseline to the joined later rests.

    Attributes
    ----------
    data : Prepared
    parameters : AssemblyParameters
    units : UsableUnits or None
        None if there are too few units, or if an epoch is far too short.
    bin_widths : list of float
        Those of the design that fit into the epochs' intervals.
    candidates : tuple of Assembly
        The best supported first. The next three attributes have the same order.
    groups : list of Candidate
    changes : list of GroupChange
    linked : ndarray, shape (n_units, n_units), or None
        How clearly the task links each pair, from 0 to 1.
    changes_by_rest : mapping of Epoch to list of GroupChange
        If there are several later rests, the changes to each one that can be tested.
    reason : Note or None
        Why the groups could not be tested.
    """

    data: Prepared
    parameters: AssemblyParameters
    units: UsableUnits | None = None
    bin_widths: Sequence[float] = ()
    candidates: tuple[Assembly, ...] = ()
    groups: Sequence[Candidate] = ()
    changes: Sequence[GroupChange] = ()
    linked: Floats | None = None
    changes_by_rest: dict[Epoch, list[GroupChange]] = field(default_factory=dict)
    reason: Note | None = None

    @property
    def assemblies(self) -> list[Assembly]:
        """The candidates that were reactivated."""
        return [each for each in self.candidates if each.verdict in text.FINDINGS]

    def cautions(self) -> Iterator[Caution]:
        """Yield a caution for each bin width and group that could not be used as given."""
        if self.units is None:
            return
        design, unit_ids = self.data.design, self.data.recording.unit_ids

        def listed(units: Sequence[object]) -> str:
            return unit_list(units, unit_ids, _MOST_NAMED_UNITS)

        for width in design.bin_widths:
            if self.bin_widths and width not in self.bin_widths:
                yield Caution.of(text.wide_bin(width))
        for each, change in zip(self.candidates, self.changes, strict=True):
            if change.reason and not self.reason:
                yield Caution.of(
                    text.untestable_group(listed(each.units), change.reason), each.units
                )
        tested = [set(each.units) for each in self.candidates]
        for group in design.groups or ():
            lost = [unit for unit in group if unit in self.units.excluded]
            if set(group).difference(lost) not in tested:
                yield Caution.of(text.unusable_group(listed(group)), group)
            elif lost:
                yield Caution.of(text.reduced_group(listed(group), listed(lost)), group)


def search_assemblies(
    data: Prepared, parameters: AssemblyParameters | None = None
) -> AssemblySearch:
    """Find the task's groups, or take the design's, and test whether each is reactivated."""
    search = AssemblySearch(data, parameters or AssemblyParameters())
    parameters = search.parameters
    try:
        with progress_bar("Assemblies", _N_STAGES, "stage") as bar:
            units = usable_units(data, parameters.min_spikes, parameters.min_units)
            epochs = units.task, *units.compared(units.later)
            widths = [w for w in data.design.bin_widths if all(e.fits_bin_width(w) for e in epochs)]
            search = replace(search, units=units, bin_widths=widths)
            bar.update()
            with serial_blas():
                return _tested(search, units, bar.update)
    except UntestableError as error:
        return replace(search, reason=error.reason)


def _tested(
    search: AssemblySearch, units: UsableUnits, after_stage: Callable[[], object]
) -> AssemblySearch:
    later, rests = units.later, units.compared(units.later)
    if reason := next(filter(None, (rest.too_few_events for rest in rests)), None):
        raise UntestableError(reason)
    if not search.bin_widths:
        raise UntestableError(wide_bins())
    if not has_triangle(units.mask.usable):
        raise UntestableError(text.all_masked())

    named = search.data.design.groups
    groups = _named_groups(named or (), units)
    if named and not groups:
        raise UntestableError(text.no_usable_group())
    own_groups, linked = _groups_of_task(search, units)
    groups = groups or own_groups
    if not groups:
        raise UntestableError(text.no_candidate())
    after_stage()

    @cache
    def before() -> list[SlidingCovariances]:
        return [_covariances(rest, search, units) for rest in rests[:-1]]

    def changes_to(rest: Epoch) -> list[GroupChange]:
        # The fits come first, since their bins and the covariances each take much memory.
        fits = FittedEpochs(search.data, units.compared(rest), search.parameters)
        width = median_low(search.bin_widths)
        couplings = [fits.of_rest(units.recording, each, width) for each in units.compared(rest)]
        allowance = None
        if fits.balance.bursts:
            factor = fits.balance.allowance(rest)
            allowance = BurstAllowance(units.recording, rest.time, factor, search.parameters)
        covariances = [*before(), _covariances(rest, search, units)]

        def compared(links: Floats) -> Rests:
            usable = units.mask.usable
            return Rests(covariances, couplings, usable, links, search.parameters, allowance)

        weights = [each.weights for each in groups]
        if named:  # each has a background of its own, so that naming another cannot alter it
            return [compared(np.maximum(linked, np.outer(w, w))).change(w) for w in weights]
        return [*map(compared(linked).change, weights)]

    changes = changes_to(later)
    after_stage()
    members = [tuple(units.recording.unit_ids[k] for k in each.members) for each in groups]
    budgets = np.array([each.budget for each in groups])
    candidates = judged(members, changes, budgets, search.parameters)
    if not named:
        candidates = distinct(candidates)
    if reason := next(filter(None, (rest.too_short for rest in rests)), None):
        candidates = [*map(untestable, candidates)]
    elif all(each.reason for each in changes):
        reason = text.no_testable_group(str(changes[0].reason))

    parts = search.data.later if len(search.data.later) > 1 else []
    by_rest = {
        rest: changes_to(rest)
        for rest in parts
        if rest.time & later.time  # or else it precedes the task
        and not rest.reason
        and all(map(rest.fits_bin_width, search.bin_widths))
    }
    order = sorted(range(len(candidates)), key=lambda k: _rank(candidates[k]))
    return replace(
        search,
        candidates=tuple(candidates[k] for k in order),
        groups=[groups[k] for k in order],
        changes=[changes[k] for k in order],
        linked=linked,
        changes_by_rest={rest: [each[k] for k in order] for rest, each in by_rest.items()},
        reason=reason,
    )


def _groups_of_task(search: AssemblySearch, units: UsableUnits) -> tuple[list[Candidate], Floats]:
    """Return the groups of the design's finder, and how clearly the task links each pair."""
    design, usable, shared = search.data.design, units.mask.usable, search.data.shared
    widths, parameters = search.bin_widths, search.parameters

    def find() -> tuple[list[Candidate], Floats]:
        states, blocks = units.states[units.task.name], units.task.blocks
        task = Task(units.recording, states, blocks, usable, widths, parameters, shared)
        return [] if design.groups else FINDERS[design.candidates](task), task.linked

    finder = None if design.groups else design.candidates
    settings = finder, tuple(widths), design.bin_widths, usable.tobytes(), parameters
    size = _BYTES_PER_ENTRY * usable.size
    return shared.cached(find, units.recording, units.task.time, settings, size)


def _named_groups(named: Sequence[UnitIds], units: UsableUnits) -> list[Candidate]:
    """Return the user's groups without their excluded units, if three unmasked ones remain."""
    kept = dict.fromkeys(tuple(u for u in group if u not in units.excluded) for group in named)
    members = (positions(units.recording.unit_ids, each) for each in kept)
    return [
        Candidate(np.bincount(each, minlength=units.recording.n_units).astype(float), 1.0)
        for each in members
        if has_triangle(units.mask.usable[np.ix_(each, each)])
    ]


def _covariances(rest: Epoch, search: AssemblySearch, units: UsableUnits) -> SlidingCovariances:
    # A width counts in proportion to its number of bins, as its precision does.
    widths, weights = search.bin_widths, [1 / width for width in search.bin_widths]
    if rest.events:
        return rest.events.covariances(units.recording, widths, weights)
    lengths = [search.parameters.rate_seconds(max(widths))]
    return search.data.shared.sliding(units.recording, rest.blocks, widths, weights, lengths)[0]


def _rank(candidate: Assembly) -> tuple[float, ...]:
    """Return a sort key: by verdict, from findings to the untestable, and then by evidence."""
    verdict = get_args(Verdict).index(candidate.verdict)
    if candidate.verdict == "untestable":
        return verdict, -candidate.weight
    # The false discovery rate gives several groups one p-value.
    return verdict, max(candidate.p_value, _TIED_BELOW), -candidate.weight
