"""What a replay analysis compares, and the fits that all its tests start from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from spikeising.comparison.epochs import require_disjoint
from spikeising.errors import InputError, collected_warnings, option
from spikeising.inference.fitting import fit_together
from spikeising.inference.method import require_in_range
from spikeising.inference.registry import as_ising_method
from spikeising.inference.result import Fit
from spikeising.inference.unusable_units import constant_units
from spikeising.models.pairs import Pairs
from spikeising.replay.calibration import REPLAY_L2
from spikeising.spikes.binned.binning import DEFAULT_BIN_WIDTH, binarize
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE, PairMask, mask_pairs
from spikeising.spikes.times import Seconds, bin_width_in_seconds
from spikeising.spikes.units import UnitId

ROLES = ("pre", "task", "post")
DEFAULT_MIN_SPIKES = 50
_MIN_UNITS = 6
MIN_SECONDS = 30.0
MIN_REST_SECONDS = 120.0
LEVEL = 0.05
DEFAULT_BIN_WIDTHS = (DEFAULT_BIN_WIDTH, 0.05, 0.1)


class FittedEpochs(NamedTuple):
    """The fit of each role on one set of units, their mask, and the warnings from binning."""

    fits: Mapping[str, Fit]
    mask: PairMask
    notes: tuple[str, ...] = ()

    @property
    def pairs(self) -> Pairs:
        """The couplings, with the mask."""
        return next(iter(self.fits.values())).model.pairs.without(self.mask.masked)


@dataclass(frozen=True, eq=False)
class ReplayDesign:
    """Everything but the spikes that decides a result. `detect_replay` describes the settings.

    Attributes
    ----------
    epochs : mapping of name to str or Intervals
    bin_widths : tuple of float
        The network pools them all. Assemblies are sought at the first.
    tasks, rests : tuple of str
        The names of the epochs by role. The first rest is the one before the tasks.
    trusts_method : bool
        Give verdicts even by a method of unknown error rate, so that this can be measured.
    """

    epochs: Mapping[str, str | Intervals]
    method: Any = "pseudolikelihood"
    bin_widths: Any = None
    min_spikes: int = DEFAULT_MIN_SPIKES
    mask_electrodes: bool = True
    mask_distance: float = DEFAULT_MASK_DISTANCE
    seed: int = 0
    trusts_method: bool = False
    tasks: tuple[str, ...] = ("task",)
    rests: tuple[str, ...] = ("pre", "post")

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
            raise InputError("Give one pre. To join two, use rec.epochs['a'] | rec.epochs['b'].")
        epochs, roles = {"pre": _by_name("pre", pre)[0][1]}, []
        for role, given in (("task", task), ("post", post)):
            n_before = len(epochs)
            for name, epoch in _by_name(role, given):
                while name in epochs:
                    name += f" ({role})"
                epochs[name] = epoch
            roles.append(tuple(epochs)[n_before:])
        return cls(epochs, tasks=roles[0], rests=("pre", *roles[1]), **settings)

    def binned(self, recording: Recording, bin_width: float) -> dict[str, States]:
        """The states of every epoch, or an error if two overlap."""
        states = {name: binarize(recording, bin_width, each) for name, each in self.epochs.items()}
        require_disjoint(states)
        return states

    def fit(self, recording: Recording) -> FittedEpochs:
        """Bin and fit every epoch, on the units that have enough spikes in all."""
        with collected_warnings() as notes:
            states = self.binned(recording, self.bin_widths[0])
        fits = fit_together([*states.values()], self.method, self.unusable_units(states), self.seed)
        mask = self.mask(recording.select(fits[0].model.unit_ids), states)
        return FittedEpochs(dict(zip(states, fits, strict=True)), mask, tuple(notes))

    def mask(self, recording: Recording, states: Mapping[str, States]) -> PairMask:
        """The pairs that a sorter could have confused, during these epochs."""
        during = reduce(or_, (each.intervals for each in states.values()))
        return mask_pairs(recording, during, self.mask_distance, not self.mask_electrodes)

    def unusable_units(self, epochs: Mapping[str, States]) -> dict[UnitId, str]:
        """The units to leave out of all epochs, or an error if too little would remain."""
        excluded: dict[UnitId, str] = {}
        for role, states in epochs.items():
            assert states.binning is not None
            name, seconds = states.epoch or role, states.binning.intervals.duration
            if seconds < MIN_SECONDS:
                raise InputError(
                    f"Epoch {name!r} lasts {seconds:g} s, and the test needs at least "
                    f"{MIN_SECONDS:g} s. Check the epoch's limits and their time unit."
                )
            counts = zip(states.unit_ids, states.binning.binned_spikes, strict=True)
            sparse = {u: f"only {n} spikes in {name}" for u, n in counts if n < self.min_spikes}
            excluded = sparse | constant_units(states) | excluded
        if (n_usable := states.n_units - len(excluded)) < _MIN_UNITS:
            raise InputError(
                f"Only {n_usable} of {states.n_units} units have {self.min_spikes} spikes in every "
                f"epoch, and the test needs {_MIN_UNITS}. Check the time unit of spikes and "
                f"epochs; or use longer epochs, more units or a lower {option('min_spikes')}. "
                "In Python, si.network_reactivation needs fewer spikes."
            )
        return {unit: excluded[unit] for unit in states.unit_ids if unit in excluded}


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
