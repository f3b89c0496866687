"""The events of each rest, such as ripples, within which the rests can be compared."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from spikeising._arrays import Floats
from spikeising.errors import InputError, option
from spikeising.replay.design import ReplayDesign
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.pairwise.per_event import event_covariances
from spikeising.replay.pairwise.sliding import SlidingCovariances
from spikeising.replay.parameters import Parameters
from spikeising.spikes.binned.events import given_events, means_bursts, n_firing
from spikeising.spikes.binned.grid import Grid
from spikeising.spikes.binned.states import States
from spikeising.spikes.bursts import FASTEST_RATE, FEWEST_UNITS
from spikeising.spikes.clock import require_extra_firing
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

LONGEST_EVENT = 1.0
_ROUNDS = 200
# Ripples raise the hippocampus's firing severalfold.
_LEAST_RISE = 1.2


class RestEvents(NamedTuple):
    """One rest's events, with one state for each, and their `event_strength` over the baseline's.

    Stronger events, or fewer bursts that are mere background, show any old pattern more clearly.
    So co-firing must rise by more than the `strength`. Weaker events earn no allowance, since an
    error in the allowance could pass for replay.
    """

    states: States
    blocks: Blocks
    strength: float

    def covariances(
        self, recording: Recording, widths: Sequence[float], weights: Sequence[float]
    ) -> SlidingCovariances:
        """Return the covariances of a recording's units within the events."""
        states = self.states.select(recording.unit_ids)
        return event_covariances(recording, states, widths, weights, max(self.strength, 1))

    @property
    def raise_the_firing(self) -> bool:
        """Whether the units fire clearly more within the events than between them."""
        binning = self.states.binning
        assert binning is not None
        inside, between = binning.binned_spikes.sum(), binning.dropped_spikes.sum()
        seconds_between = binning.intervals.duration - self.states.duration
        return bool(inside * seconds_between >= _LEAST_RISE * between * self.states.duration)


def with_events(design: ReplayDesign, recording: Recording, events: Any) -> ReplayDesign:
    """Return the design with the events that the user asked for, once they have been checked."""
    if events is None:
        return design
    if means_bursts(recording, events):
        return replace(design, event_kind="burst")
    given = given_events(recording, events)
    recording.require_on_clock("The list of events", given)
    rests = {name: recording.during(epoch) for name, epoch in design.rests.items()}
    joined = design.joined(recording).rests
    for name, epoch in joined.items():
        if not given.within(recording.during(epoch)):
            raise InputError(
                f"None of the {len(given):,} events lies wholly within {name}. Check their time "
                "unit, and that they share the spikes' clock."
            )
    if (length := np.median(given.stops - given.starts)) > LONGEST_EVENT:
        raise InputError(
            f"The median event lasts {length:.3g} s, and ripples or bursts last under "
            f"{LONGEST_EVENT:g} s. Check their time unit. For a sleep state, give "
            f"{option('sleep_state')} instead."
        )
    remedy = (
        "If they are right, these units do not respond to them: compare the whole rests, or give "
        f"{option('events', 'bursts')}."
    )
    running = recording.running_time
    for name, rest in rests.items():
        # A rest with fewer events is not tested.
        if len(own := given.within(rest & running)) >= Parameters.min_events:
            what = f"The {len(own):,} events in {name}"
            require_extra_firing(what, own, recording.trains, rest & running, remedy)
    return replace(design, event_kind="event", events=given)


def sparse_trains(recording: Recording, rests: Intervals) -> list[Floats]:
    """Return the trains of the units that fire little at rest, or else of the slowest few."""
    rates = recording.rates(rests).to_numpy()
    limit = max(FASTEST_RATE, np.sort(rates)[:FEWEST_UNITS][-1] + 1e-9)
    return [train for train, rate in zip(recording.trains, rates, strict=True) if rate < limit]


def event_strength(
    trains: Sequence[Floats], rest: Intervals, events: Intervals, parameters: Parameters
) -> float:
    """Return the mean square of the events' drive above the background, which co-firing follows.

    The number of active units k in a window is taken to be Poisson with a drive λ. A burst may
    have been picked for a count that was high by chance, so λ is not taken to be k. Instead, the
    distribution of λ is fitted to all the windows of the rest (empirical Bayes), and

        strength = mean over the events of E[max(λ − λ₀, 0)² | k],

    where λ₀ is the mean count between the events.
    """
    window = parameters.strength_window
    span = np.array([rest.starts[0] - window, rest.stops[-1] + window])
    trains = [train[slice(*train.searchsorted(span))] for train in trains]
    times = Grid.over(rest, window / 2, "A rest").bin_times()
    anywhere, in_events = (n_firing(trains, each, window) for each in (times, events.centres))
    counts = np.arange(max(anywhere.max(), in_events.max(), 1) + 1)[:, None]
    top = np.sqrt(counts.max())
    drives = np.linspace(0.1, top, max(40, int(4 * top))) ** 2
    log_likelihood = counts * np.log(drives) - drives - gammaln(counts + 1)
    frequency = np.bincount(anywhere, minlength=len(counts)) / len(anywhere)
    likelihood, prior = softmax(log_likelihood, axis=1), np.ones(len(drives))
    for _ in range(_ROUNDS):
        prior = prior * ((frequency / (likelihood @ prior)) @ likelihood) + 1e-300
    posterior = softmax(log_likelihood + np.log(prior), axis=1)
    between = anywhere[~events.contains_ascending(times)]
    excess = (drives - (between.mean() if len(between) else 0)).clip(0)
    return max(float(np.mean((posterior @ excess**2)[in_events])), parameters.min_strength)
