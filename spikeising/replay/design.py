"""What a replay analysis compares: its epochs by role, and the user's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any, TypeAlias

import numpy as np

from spikeising.errors import InputError
from spikeising.inference.epoch_couplings import DEFAULT_METHOD, method_with_couplings
from spikeising.inference.method import require_in_range
from spikeising.spikes.binned.binning import DEFAULT_BIN_WIDTH, suits_clock
from spikeising.spikes.epochs import epochs_by_name
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE
from spikeising.spikes.times import Seconds, bin_width_in_seconds
from spikeising.spikes.units import UnitIds

Times: TypeAlias = str | Intervals

# What results call the only epoch of a role, or all of that role's epochs together.
ROLES = BASELINE, TASK, LATER = "pre", "task", "post"
DEFAULT_BIN_WIDTHS = (DEFAULT_BIN_WIDTH, 0.05, 0.1)
DEFAULT_FINDER = "coincidences"
# Limits that were rounded, and partial bins, must not make an epoch too short or too early.
SLACK_SECONDS = 1.0
# A step of a whole second is what sample numbers give if they are read as seconds.
_COARSEST_ADAPTED_STEP = 0.9


@dataclass(frozen=True, eq=False)
class ReplayDesign:
    """The epochs and the settings of an analysis. `detect_replay` describes the settings.

    Attributes
    ----------
    baseline : str, Intervals or None
        The rest before the tasks, if there is one.
    tasks, later : mapping of name to str or Intervals
        The tasks, and the rests after them.
    method : Method
        The Ising method whose couplings are compared, with its settings.
    bin_widths : tuple of float
    min_spikes : int or None
        None leaves each analysis its own number.
    groups : tuple of tuple, optional
        The groups of units to test as assemblies, in place of the task's own.
    candidates : str
        The name of the finder that chooses the task's own groups.
    sleep_state : str, optional
        The state to which the rests have been restricted.
    event_kind : {"burst", "event"}, optional
        If this is given, the rests are compared within events alone.
    events : Intervals, optional
        Those events. Bursts may be left to be found.
    """

    baseline: Times | None
    tasks: Mapping[str, Times]
    later: Mapping[str, Times]
    bin_widths: Any = None
    min_spikes: int | None = None
    mask_electrodes: bool = True
    mask_distance: float = DEFAULT_MASK_DISTANCE
    seed: int = 0
    groups: tuple[UnitIds, ...] | None = None
    sleep_state: str | None = None
    event_kind: str | None = None
    events: Intervals | None = None
    method: Any = DEFAULT_METHOD
    candidates: str = DEFAULT_FINDER

    def __post_init__(self) -> None:
        if self.min_spikes is not None:
            require_in_range("min_spikes", self.min_spikes, 1)
        require_in_range("mask_distance", self.mask_distance, 0, 100_000)
        vars(self).update(
            method=method_with_couplings(self.method),
            bin_widths=as_bin_widths(self.bin_widths),
            min_spikes=None if self.min_spikes is None else int(self.min_spikes),
            mask_electrodes=bool(self.mask_electrodes),
        )

    @classmethod
    def of(
        cls, pre: Any = BASELINE, task: Any = TASK, post: Any = LATER, **settings: Any
    ) -> "ReplayDesign":
        """Return the design of a user's arguments.

        `task` and `post` may each be one epoch, a list of epochs, or a mapping of them by name.
        """
        baseline = None
        if pre is not None:
            (_, baseline), *others = epochs_by_name(BASELINE, pre)
            if others:
                raise InputError("Give one pre. To join two, write 'a | b'.")
        tasks: dict[str, Times] = {}
        later: dict[str, Times] = {}
        for role, given, epochs in ((TASK, task, tasks), (LATER, post, later)):
            for name, epoch in epochs_by_name(role, given):
                while name in (BASELINE, *tasks, *later):
                    name += f" ({role})"
                epochs[name] = epoch
        return cls(baseline, tasks, later, **settings)

    @property
    def rests(self) -> dict[str, Times]:
        """Every rest by name, beginning with any baseline."""
        return {**self._named_baseline, **self.later}

    @property
    def epochs(self) -> dict[str, Times]:
        """Every epoch by name, in the order of their roles."""
        return {**self._named_baseline, **self.tasks, **self.later}

    @property
    def _named_baseline(self) -> dict[str, Times]:
        return {} if self.baseline is None else {BASELINE: self.baseline}

    def joined(self, recording: Recording) -> "ReplayDesign":
        """Return the design in which all tasks are one epoch, and all later rests another.

        A rest that ends before any task has begun is left out, unless every rest does.
        """
        task = _joined(self.tasks, recording)
        start = recording.during(task).starts.min(initial=np.inf)
        following = {
            name: rest
            for name, rest in self.later.items()
            if recording.during(rest).stops.max(initial=-np.inf) > start + SLACK_SECONDS
        }
        later = _joined(following or self.later, recording)
        return replace(self, tasks={TASK: task}, later={LATER: later})


def baseline_from_text(typed: str) -> str | None:
    """Return the rest before the task as a command or a manifest names it; "none" means none."""
    return None if typed.strip().casefold() == "none" else typed


def as_bin_widths(given: Any) -> tuple[float, ...]:
    """Return one bin width, several, or for None the default ones, in seconds and each once."""
    if given is None:
        return DEFAULT_BIN_WIDTHS
    listed = given if isinstance(given, list | tuple) or np.ndim(given) else [given]
    if not len(listed):
        raise InputError("The list of bin widths is empty. Give at least one.")
    return tuple(dict.fromkeys(Seconds(bin_width_in_seconds(each)) for each in listed))


def bin_widths_for(time_step: float) -> tuple[float, ...]:
    """Return the default bin widths, made whole multiples of the step of a coarse clock.

    A still coarser clock is more likely a wrong time unit, which binning then points out.
    """
    if time_step > _COARSEST_ADAPTED_STEP:
        return DEFAULT_BIN_WIDTHS
    widths = (
        width if suits_clock(width, time_step) else time_step * max(round(width / time_step), 1)
        for width in DEFAULT_BIN_WIDTHS
    )
    return tuple(dict.fromkeys(round(width, 12) for width in widths))


def _joined(epochs: Mapping[str, Times], recording: Recording) -> Times:
    first, *others = epochs.values()
    return reduce(or_, map(recording.during, epochs.values())) if others else first
