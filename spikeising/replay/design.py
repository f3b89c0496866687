"""What a replay analysis compares, and the fits that all its tests start from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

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
from spikeising.spikes.times import bin_width_in_seconds
from spikeising.spikes.units import UnitId

ROLES = ("pre", "task", "post")
DEFAULT_MIN_SPIKES = 50
_MIN_UNITS = 6
_MIN_SECONDS = 30.0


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
    epochs : mapping of role to str or Intervals
    trusts_method : bool
        Give verdicts even by a method of unknown error rate, so that this can be measured.
    """

    epochs: Mapping[str, str | Intervals]
    method: Any = "pseudolikelihood"
    bin_width: Any = DEFAULT_BIN_WIDTH
    min_spikes: int = DEFAULT_MIN_SPIKES
    mask_electrodes: bool = True
    mask_distance: float = DEFAULT_MASK_DISTANCE
    seed: int = 0
    trusts_method: bool = False

    def __post_init__(self) -> None:
        require_in_range("min_spikes", self.min_spikes, 1)
        require_in_range("mask_distance", self.mask_distance, 0, 100_000)
        vars(self).update(
            method=as_ising_method(self.method, REPLAY_L2),
            bin_width=bin_width_in_seconds(self.bin_width),
            min_spikes=int(self.min_spikes),
            mask_electrodes=bool(self.mask_electrodes),
        )

    def fit(self, recording: Recording) -> FittedEpochs:
        """Bin and fit every epoch, on the units that have enough spikes in all."""
        with collected_warnings() as notes:
            states = {k: binarize(recording, self.bin_width, e) for k, e in self.epochs.items()}
        require_disjoint(states)
        fits = fit_together(
            [*states.values()], self.method, self._unusable_units(states), self.seed
        )
        mask = self.mask(recording.select(fits[0].model.unit_ids), states)
        return FittedEpochs(dict(zip(states, fits, strict=True)), mask, tuple(notes))

    def mask(self, recording: Recording, states: Mapping[str, States]) -> PairMask:
        """The pairs that a sorter could have confused, during these epochs."""
        during = reduce(or_, (each.intervals for each in states.values()))
        return mask_pairs(recording, during, self.mask_distance, not self.mask_electrodes)

    def _unusable_units(self, epochs: Mapping[str, States]) -> dict[UnitId, str]:
        """The units to leave out of all epochs, or an error if too little would remain."""
        excluded: dict[UnitId, str] = {}
        for role, states in epochs.items():
            assert states.binning is not None
            name, seconds = states.epoch or role, states.binning.intervals.duration
            if seconds < _MIN_SECONDS:
                raise InputError(
                    f"Epoch {name!r} lasts {seconds:g} s, and the test needs at least "
                    f"{_MIN_SECONDS:g} s. Check the epoch's limits and their time unit."
                )
            counts = zip(states.unit_ids, states.binning.binned_spikes, strict=True)
            sparse = {u: f"only {n} spikes in {name}" for u, n in counts if n < self.min_spikes}
            excluded = sparse | constant_units(states) | excluded
        if (n_usable := states.n_units - len(excluded)) < _MIN_UNITS:
            raise InputError(
                f"Only {n_usable} of {states.n_units} units have {self.min_spikes} spikes in every "
                f"epoch, and the test needs {_MIN_UNITS}. Check the time unit of spikes and "
                f"epochs; or use longer epochs, more units or a lower {option('min_spikes')}."
            )
        return {unit: excluded[unit] for unit in states.unit_ids if unit in excluded}
