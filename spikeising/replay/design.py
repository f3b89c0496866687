"""What a replay analysis compares, and the units and states that its tests start from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from spikeising._arrays import Ints
from spikeising.errors import InputError, collected_warnings, option, silenced_warnings
from spikeising.inference.method import require_in_range
from spikeising.inference.registry import as_ising_method
from spikeising.inference.unusable_units import constant_units
from spikeising.replay.shared_work import SharedWork
from spikeising.spikes.binned.binning import DEFAULT_BIN_WIDTH
from spikeising.spikes.binned.disjoint import require_disjoint
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import (
    DEFAULT_MASK_DISTANCE,
    DoubleCounted,
    PairMask,
    mask_pairs,
)
from spikeising.spikes.times import Seconds, bin_width_in_seconds
from spikeising.spikes.units import UnitId, UnitIds, as_unit_ids, positions, short_names

ROLES = ("pre", "task", "post")
DEFAULT_MIN_SPIKES = 50
_MIN_UNITS = 6
MIN_SECONDS = 30.0
MIN_REST_SECONDS = 120.0
LEVEL = 0.05
# A prior shrinks a short epoch's couplings more than a long one's, so it must be weak.
REPLAY_L2 = 0.4
DEFAULT_BIN_WIDTHS = (DEFAULT_BIN_WIDTH, 0.05, 0.1)


class BinnedEpochs(NamedTuple):
    """The states of each role and each part of post, on the units that are not `excluded`.

    `notes` are the warnings from binning.
    """

    states: Mapping[str, States]
    later: Mapping[str, States]
    excluded: Mapping[UnitId, str]
    mask: PairMask
    notes: tuple[str, ...]

    @property
    def all_states(self) -> dict[str, States]:
        """Those of the roles, and of the parts of post by their `part_key`."""
        return {**self.states, **{part_key(name): each for name, each in self.later.items()}}


def part_key(name: str) -> str:
    """What tells a part of post from the roles, whose name it may have."""
    return f"{name} in post"


@dataclass(frozen=True, eq=False)
class ReplayDesign:
    """Everything but the spikes that decides a result. `detect_replay` describes the settings.

    Attributes
    ----------
    epochs : mapping of name to str or Intervals
    bin_widths : tuple of float
        The tests pool them all. The fits are at the first.
    tasks, rests : tuple of str
        The names of the epochs by role. The first rest is the one before the tasks.
    groups : tuple of tuple, optional
        The groups of units to test, in place of the task's own.
    later : mapping of name to str or Intervals
        The parts of post, if several were given, in each of which the groups are tested too.
    sleep_state : str, optional
        The state that the rests have been cut down to.
    event_kind : {"burst", "event"}, optional
        If given, the rests are compared within events alone.
    events : Intervals, optional
        Those events. Bursts may be left to be found.
    double_counted : DoubleCounted, optional
        If the pairs that share spikes are known, they are not looked for again.
    shared : SharedWork
        By default it keeps nothing.
    """

    epochs: Mapping[str, str | Intervals]
    method: Any = "pseudolikelihood"
    bin_widths: Any = None
    min_spikes: int = DEFAULT_MIN_SPIKES
    mask_electrodes: bool = True
    mask_distance: float = DEFAULT_MASK_DISTANCE
    seed: int = 0
    groups: tuple[UnitIds, ...] | None = None
    later: Mapping[str, str | Intervals] = field(default_factory=dict)
    tasks: tuple[str, ...] = ("task",)
    rests: tuple[str, ...] = ("pre", "post")
    sleep_state: str | None = None
    event_kind: str | None = None
    events: Intervals | None = None
    double_counted: DoubleCounted | None = None
    shared: SharedWork = field(default_factory=SharedWork)

    def __post_init__(self) -> None:
        require_in_range("min_spikes", self.min_spikes, 1)
        require_in_range("mask_distance", self.mask_distance, 0, 100_000)
        vars(self).update(
            method=as_ising_method(self.method, REPLAY_L2),
            bin_widths=as_bin_widths(self.bin_widths),
            min_spikes=int(self.min_spikes),
            mask_electrodes=bool(self.mask_electrodes),
        )

    @classmethod
    def of_several(cls, pre: Any, task: Any, post: Any, **settings: Any) -> "ReplayDesign":
        """A design whose `task` and `post` may each be a list of epochs, or a mapping by name."""
        if len(_by_name("pre", pre)) > 1:
            raise InputError("Give one pre. To join two, write 'a | b'.")
        epochs, roles = {"pre": _by_name("pre", pre)[0][1]}, []
        for role, given in (("task", task), ("post", post)):
            n_before = len(epochs)
            for name, epoch in _by_name(role, given):
                while name in epochs:
                    name += f" ({role})"
                epochs[name] = epoch
            roles.append(tuple(epochs)[n_before:])
        return cls(epochs, tasks=roles[0], rests=("pre", *roles[1]), **settings)

    @classmethod
    def of_parts(
        cls, recording: Recording, pre: Any, task: Any, post: Any, **settings: Any
    ) -> "ReplayDesign":
        """A design whose `post` may be a list of epochs or a mapping by name, which are joined."""
        parts = _by_name("post", post)
        if len(parts) == 1:
            return cls({"pre": pre, "task": task, "post": parts[0][1]}, **settings)
        later: dict[str, Any] = {}
        for name, epoch in parts:
            while name in ("pre", "task", *later):
                name += " (part)"
            later[name] = epoch
        times = map(recording.during, later.values())
        return cls({"pre": pre, "task": task, "post": reduce(or_, times)}, later=later, **settings)

    def binned(self, recording: Recording, bin_width: float) -> dict[str, States]:
        """The states of every epoch, or an error if two overlap."""
        states = {
            name: self.shared.states(recording, bin_width, each)
            for name, each in self.epochs.items()
        }
        require_disjoint(states)
        return states

    def prepared(self, recording: Recording) -> BinnedEpochs:
        """Bin every epoch at the first width, on the units that have enough spikes."""
        with collected_warnings() as notes:
            states = self.binned(recording, self.bin_widths[0])
        excluded = self.unusable_units(states)
        kept = tuple(unit for unit in recording.unit_ids if unit not in excluded)
        states = {name: each.select(kept) for name, each in states.items()}
        # Any warning about the parts of post has just been given for the whole.
        with silenced_warnings():
            parts = replace(self, epochs=self.later)
            later = parts.binned(recording, self.bin_widths[0]) if self.later else {}
        mask = self.mask(recording, kept, states)
        return BinnedEpochs(states, later, excluded, mask, tuple(notes))

    def too_short(self, name: str, states: States) -> str | None:
        """The reason, if an epoch is too short for a test."""
        least = MIN_REST_SECONDS if name in self.rests else MIN_SECONDS
        if states.duration >= least - 1:
            return None
        return f"{name} lasts {states.duration:.0f} s, and needs {least:g} s"

    def mask(self, recording: Recording, units: UnitIds, states: Mapping[str, States]) -> PairMask:
        """The pairs of some units that a sorter could have confused, during these epochs."""
        during = reduce(or_, (each.intervals for each in states.values()))
        kept = recording.select(units)
        found = self.double_counted or self.shared.double_counted(recording, kept, during)
        return mask_pairs(kept, found, self.mask_distance, not self.mask_electrodes)

    def unusable_units(self, epochs: Mapping[str, States]) -> dict[UnitId, str]:
        """The units to leave out of all epochs, or an error if too little would remain."""
        for role, states in epochs.items():
            if (seconds := recorded_time(states).duration) < MIN_SECONDS:
                raise InputError(
                    f"Epoch {states.epoch or role!r} lasts {seconds:g} s, and the test needs at "
                    f"least {MIN_SECONDS:g} s. Check the epoch's limits and their time unit."
                )
        excluded = sparse_units(epochs, self.min_spikes)
        for states in epochs.values():
            excluded |= {u: why for u, why in constant_units(states).items() if "active" in why}
        if (n_usable := states.n_units - len(excluded)) < _MIN_UNITS:
            raise InputError(
                f"Only {n_usable} of {states.n_units} units have {self.min_spikes} spikes both in "
                f"the task and at rest, and the test needs {_MIN_UNITS}. Check the time unit of "
                "spikes and epochs; or use longer epochs, more units or a lower "
                f"{option('min_spikes')}. In Python, si.network_reactivation needs fewer spikes."
            )
        return {unit: excluded[unit] for unit in states.unit_ids if unit in excluded}


def recorded_time(states: States) -> Intervals:
    """The time that was binned, with any partial bins or the time between events."""
    assert states.binning is not None
    return states.binning.intervals


def spike_counts(states: States) -> Ints:
    """Each unit's spikes in the bins."""
    assert states.binning is not None
    return states.binning.binned_spikes


def sparse_units(
    states: Mapping[str, States],
    fewest: int,
    tasks: Sequence[str] = ("task",),
    rests: Sequence[str] = ("pre", "post"),
) -> dict[UnitId, str]:
    """The units with too few spikes in the tasks or in the rests, each with the reason.

    The rests count together, so that a unit may be silent before the task.
    """
    excluded = {}
    for where, names in (("at rest", rests), ("in the task", tasks)):
        counts = np.sum([spike_counts(states[name]) for name in names], axis=0)
        for k in np.flatnonzero(counts < fewest):
            excluded[states[names[0]].unit_ids[k]] = f"only {counts[k]} spikes {where}"
    return excluded


def as_groups(groups: Any, unit_ids: UnitIds) -> list[UnitIds]:
    """The members of a result's assemblies, or of a list of assemblies or lists of ids."""
    groups = [groups] if isinstance(getattr(groups, "units", None), tuple) else groups
    listed = getattr(groups, "assemblies", () if groups is None else groups)
    listed = listed.values() if isinstance(listed, Mapping) else listed
    members: list[Any] = [
        getattr(g, "units", g) for g in (listed if np.iterable(listed) else [listed])
    ]
    if not all(isinstance(each, Iterable) and not isinstance(each, str) for each in members):
        raise InputError("groups is a list of groups. For one group, give [[a, b, c]].")
    # Results print ids without the prefix that all share.
    printed = {name: unit for unit, name in short_names(unit_ids).items() if name not in unit_ids}
    members = [[printed.get(u, u) if isinstance(u, str) else u for u in each] for each in members]
    return [as_unit_ids(unit_ids[k] for k in positions(unit_ids, each)) for each in members]


def as_bin_widths(given: Any) -> tuple[float, ...]:
    """One bin width, several, or None for the default ones, in seconds and each once."""
    if given is None:
        return DEFAULT_BIN_WIDTHS
    listed = given if isinstance(given, list | tuple) or np.ndim(given) else [given]
    if not len(listed):
        raise InputError("The list of bin widths is empty. Give at least one.")
    return tuple(dict.fromkeys(Seconds(bin_width_in_seconds(each)) for each in listed))


def _is_whole_epoch(item: Any) -> bool:
    return isinstance(item, str | Intervals) or np.ndim(item) == 2


def _by_name(role: str, given: Any) -> list[tuple[str, Any]]:
    """The epochs that were given for a role. A list of (start, stop) is one epoch."""
    if isinstance(given, Mapping):
        named = [(str(name), each) for name, each in given.items()]
    elif isinstance(given, list | tuple) and all(map(_is_whole_epoch, given)):
        named = [(e if isinstance(e, str) else f"{role} {k}", e) for k, e in enumerate(given, 1)]
    else:
        named = [(role, given)]
    if not named:
        raise InputError(f"{role} is empty. Give at least one epoch.")
    return named
