"""The ways to choose candidate groups. Each is one function from the task to weighted groups.

No finder sees the rests, so neither the groups nor their budgets can favour a result there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spikeising._arrays import Bools, Floats
from spikeising.diagnostics.drive.groups import DrivenModel, beyond_drift, self_sustaining_groups
from spikeising.diagnostics.drive.links import Links, reference_fit
from spikeising.errors import InputError, listing
from spikeising.replay.assemblies.candidates import Candidate, grown_groups, with_budgets
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.task_network import TaskNetwork
from spikeising.replay.ica import ica_members, ica_patterns
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.shared_work import SharedWork
from spikeising.spikes.binned.binning import count_spikes
from spikeising.spikes.binned.states import States
from spikeising.spikes.recording import Recording
from spikeising.stats.cliques import has_triangle


@dataclass(frozen=True, eq=False)
class Task:
    """What a finder may look at: the task's time, on the units that can be members."""

    recording: Recording
    states: States
    blocks: Blocks
    usable: Bools
    bin_widths: Sequence[float]
    parameters: AssemblyParameters
    shared: SharedWork

    @cached_property
    def networks(self) -> list[TaskNetwork]:
        """The task's couplings in the bin widths of the tests, and in bins of about 0.5 s."""
        parameters, widest = self.parameters, max(self.bin_widths)
        slow = widest * max(round(parameters.slow_width / widest), 1)
        slow_widths = [slow] if self.blocks.fits_bin_width(slow) else self.bin_widths
        slow_rates = max(parameters.block_seconds, parameters.rate_seconds(max(slow_widths)))
        # Widths count alike here, so that cells which fire in turn make one group.
        views = (self.bin_widths, parameters.rate_seconds(widest)), (slow_widths, slow_rates)
        return [
            TaskNetwork(covariances, self.usable, parameters)
            for widths, seconds in views
            for covariances in self.shared.sliding(
                self.recording, self.blocks, widths, [1.0] * len(widths), [seconds]
            )
        ]

    @property
    def linked(self) -> Floats:
        """A matrix of how clearly each pair is linked in either network, from 0 to 1."""
        z = np.max([each.z for each in self.networks], axis=0)
        return np.asarray(np.interp(z, self.parameters.link_z, (0, 1)), np.float32)


Finder = Callable[[Task], list[Candidate]]


def by_coincidences(task: Task) -> list[Candidate]:
    """Grow groups in the partial correlations of the task's coincidences."""
    return grown_groups(task.networks, task.parameters)


def by_drive(task: Task) -> list[Candidate]:
    """Take the self-sustaining groups of the task's Ising model, fitted by pseudo-likelihood."""
    fit = reference_fit(task.states)
    model, usable = fit.model, task.usable
    driven = DrivenModel(model.h, model.J * usable, Links.of(model, usable, fit))
    found = beyond_drift(self_sustaining_groups(driven), task.states, usable)
    groups = [np.bincount(members, minlength=model.n_units).astype(float) for members in found]
    return with_budgets(groups, task.networks, task.parameters)


def by_ica(task: Task) -> list[Candidate]:
    """Take the members of each independent component of the task's counts, with their weights."""
    counts, _, _ = count_spikes(task.recording, task.bin_widths[0], task.blocks.intervals)
    patterns, _, _ = ica_patterns(counts, seed=0)
    groups = [
        pattern * is_member / pattern.max()
        for pattern, is_member in zip(patterns, ica_members(patterns), strict=True)
        if has_triangle(task.usable[np.ix_(is_member, is_member)])
    ]
    return with_budgets(groups, task.networks, task.parameters)


FINDERS: dict[str, Finder] = {"coincidences": by_coincidences, "drive": by_drive, "ica": by_ica}


def require_finder(name: object) -> None:
    """Refuse anything but the name of one of the `FINDERS`."""
    if not (isinstance(name, str) and name in FINDERS):
        raise InputError(
            f"candidates is one of {listing(FINDERS)}, not {name!r}. To test groups that you "
            "already have, such as those of a drive scan, give them as groups=."
        )
