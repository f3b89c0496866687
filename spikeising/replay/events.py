"""Rests that are compared within their events alone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from spikeising._arrays import Floats
from spikeising.replay.design import ReplayDesign, recorded_time
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.pairwise.per_event import event_covariances
from spikeising.replay.pairwise.sliding import SlidingCovariances
from spikeising.spikes.binned.binning import event_states
from spikeising.spikes.binned.events import n_firing
from spikeising.spikes.binned.grid import Grid
from spikeising.spikes.binned.states import States
from spikeising.spikes.bursts import FASTEST_RATE, FEWEST_UNITS, bursts_in
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

MIN_EVENTS = 50
_WINDOW = 0.1
_ROUNDS = 200
# Events that hardly raise the firing have no strength to compare.
_LEAST_STRENGTH = 0.01
# Ripples raise the hippocampus's firing severalfold.
_LEAST_RISE = 1.2


class EventRest(NamedTuple):
    """One rest's `states` of events, and their `event_strength` over that of pre's."""

    states: States
    blocks: Blocks
    strength: float

    def covariances(
        self, recording: Recording, widths: Sequence[float], weights: Sequence[float]
    ) -> SlidingCovariances:
        """Of the units of this recording."""
        states = self.states.select(recording.unit_ids)
        covariances = event_covariances(recording, states, widths, weights)
        covariances.strength = max(self.strength, 1)
        return covariances


class EventRests(dict[str, EventRest]):
    """The rests that have enough events, by name; none unless the design asks for events.

    Stronger events, or fewer bursts that are mere background, show any old pattern more clearly.
    So co-firing must rise by more than their strength. Weaker events earn no allowance, since an
    error in it could pass for replay.

    Attributes
    ----------
    events : Intervals or None
        Those of all the rests. Bursts have one threshold.
    too_few : mapping of str to str
        Why each other rest cannot be tested.
    """

    def __init__(
        self, recording: Recording, design: ReplayDesign, rests: Mapping[str, States]
    ) -> None:
        super().__init__()
        self.events: Intervals | None = None
        self.too_few: dict[str, str] = {}
        if (kind := design.event_kind) is None:
            return
        times, during = {name: recorded_time(each) for name, each in rests.items()}, all_time(rests)
        given = design.events
        events = self.events = (
            bursts_in(recording.trains, during) if given is None else given.within(during)
        )
        rates = recording.rates(during).to_numpy()
        is_sparse = rates < max(FASTEST_RATE, np.sort(rates)[:FEWEST_UNITS][-1] + 1e-9)
        sparse, strengths = [t for t, k in zip(recording.trains, is_sparse, strict=True) if k], []
        for name, rest in times.items():
            if len(own := events.within(rest)) < MIN_EVENTS:
                self.too_few[name] = (
                    f"{name} has {len(own)} {kind}s, and each rest needs {MIN_EVENTS}"
                )
                continue
            strengths.append(event_strength(sparse, rest, own))
            states = event_states(recording, rest, own)
            self[name] = EventRest(states, Blocks.of(states), strengths[-1] / strengths[0])

    def cautions(self) -> Iterator[str]:
        """A caution for each rest whose events raise the units' firing only slightly."""
        for name, (states, _, _) in self.items():
            assert states.binning is not None
            inside, between = (
                states.binning.binned_spikes.sum(),
                states.binning.dropped_spikes.sum(),
            )
            seconds = recorded_time(states).duration - states.duration
            if inside * seconds < _LEAST_RISE * between * states.duration:
                yield (
                    f"In {name}, the units fire hardly more within the events than between them. "
                    "The events then say little about these units."
                )


def all_time(rests: Mapping[str, States]) -> Intervals:
    """The recorded time of some binned rests together."""
    return Intervals([pair for each in rests.values() for pair in recorded_time(each)])


def event_strength(trains: Sequence[Floats], rest: Intervals, events: Intervals) -> float:
    """The mean square of the events' drive above the background, which co-firing follows.

    A burst may have been picked for a count that was high by chance. So its drive is taken to be
    what that count usually means in this rest: the counts of active units are fitted as a mixture
    of Poisson distributions (empirical Bayes).
    """
    times = Grid.over(rest, _WINDOW / 2, "A rest").bin_times()
    anywhere, in_events = (n_firing(trains, each, _WINDOW) for each in (times, events.centres))
    counts = np.arange(max(anywhere.max(), in_events.max(), 1) + 1)[:, None]
    top = np.sqrt(counts.max())
    drives = np.linspace(0.1, top, max(40, int(4 * top))) ** 2
    log_likelihood = counts * np.log(drives) - drives - gammaln(counts + 1)
    frequency = np.bincount(anywhere, minlength=len(counts)) / len(anywhere)
    posterior = softmax(log_likelihood, axis=1)
    for _ in range(_ROUNDS):
        posterior = softmax(log_likelihood + np.log(frequency @ posterior + 1e-300), axis=1)
    between = anywhere[~events.contains(times)]
    excess = (drives - (between.mean() if len(between) else 0)).clip(0)
    return max(float(np.mean((posterior @ excess**2)[in_events])), _LEAST_STRENGTH)
