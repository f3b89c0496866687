"""The couplings that the tests compare: by the design's method, and with the bursts balanced."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spikeising._arrays import Floats
from spikeising.inference.epoch_couplings import EpochCouplings, fit_in_pieces, method_for_pieces
from spikeising.inference.method import Method, Tunable
from spikeising.replay.events import event_strength, sparse_trains
from spikeising.replay.pairwise.covariances import Blocks, grid_offsets
from spikeising.replay.parameters import ARGUMENT, DEVELOPMENT, Parameters, recorded, tuned
from spikeising.replay.pieces import MAX_FITTED_BLOCKS, Pieces
from spikeising.replay.prepare import Epoch, Prepared, spike_counts
from spikeising.spikes.binned.events import event_counts
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording


@dataclass(frozen=True)
class CouplingParameters(Parameters):
    """The parameters that the tests of the network and of assemblies share."""

    max_piece_seconds: float = tuned(
        180.0,
        DEVELOPMENT,
        "A piece is as long as a block of the shortest rest, and no longer than this, so that slow "
        "changes of rate do not count as coupling.",
    )
    max_fitted_blocks: int = recorded(
        MAX_FITTED_BLOCKS,
        ARGUMENT,
        "More blocks would take more fits, and hardly change Student's t.",
    )
    max_piece_events: int = tuned(
        60, ARGUMENT, "A piece of events has at most this many, which take about as long."
    )
    n_grids: int = tuned(
        2, ARGUMENT, "Two spikes that an edge parts on one grid of bins may be together on another."
    )
    max_gridded_spikes: int = tuned(
        10_000_000,
        ARGUMENT,
        "To save time and memory, there are fewer grids, down to two, if all grids of a rest "
        "together would hold more spikes than this.",
    )
    burst_share: float = tuned(
        0.2,
        DEVELOPMENT,
        "Bursts are weighted so that they make up this fraction of every rest, or the fraction "
        "that they fill in the typical rest if that is larger.",
    )
    max_burst_weight: float = tuned(
        20.0,
        DEVELOPMENT,
        "That fraction is lowered if a burst would have to count more often than this.",
    )
    max_magnification: float = tuned(
        1.25,
        ARGUMENT,
        "If a later rest's bursts count up to this much more than the baseline's, co-firing "
        "must rise by that factor. Beyond it, that would cost more power than a second test per "
        "second.",
    )
    strength_exponent: float = tuned(
        1.25,
        DEVELOPMENT,
        "Co-firing must rise by the events' rise in strength, to this power. The strength is an "
        "estimate, which falls a little short when the background gets quieter.",
    )
    group_made_strength: tuple[float, float] = tuned(
        (2.0, 1.25),
        ARGUMENT,
        "If the bursts' strength rises by the first factor, but by under the second without a "
        "quarter of the units, then one group makes the bursts. That rise is the finding itself, "
        "and gets no allowance.",
    )
    min_bursts: int = tuned(
        15, DEVELOPMENT, "If a rest has fewer bursts than this, the bursts are not weighted."
    )
    drift_cosines: int = tuned(
        3, DEVELOPMENT, "Drift is judged from this many of the slowest cosines in each rest."
    )


class FittedEpochs:
    """Fits the design's method to tasks and to some rests that are to be compared.

    Unless the rests are compared within events, their bins are weighted so that population bursts
    make up the same fraction of each (direct standardisation). More bursts that hold the same
    pattern then change nothing, and the time between the bursts still counts.
    """

    def __init__(
        self,
        data: Prepared,
        rests: Sequence[Epoch],
        parameters: CouplingParameters,
        population: Recording | None = None,
    ) -> None:
        """The bursts are those of a `population`, which by default has all the units."""
        self._data, self._rests, self._parameters = data, rests, parameters
        self._population = population or data.recording
        self.n_unconverged = 0

    @cached_property
    def method(self) -> Method:
        """The design's method. Any setting that it chooses is chosen once, on the first task."""
        data = self._data
        method = method_for_pieces(data.design.method)
        if not isinstance(method, Tunable):
            return method
        states = data.tasks[0].states.select(data.active_units)
        return method.tuned(
            [states.select(np.array(states.unit_ids, object)[states.active_bins > 0])]
        )

    @property
    def are_bursts_balanced(self) -> bool:
        """Whether every rest has enough bursts to weight them. With events, bursts are not used."""
        return bool(self._bursts)

    def of_task(
        self, recording: Recording, name: Hashable, blocks: Blocks, width: float
    ) -> EpochCouplings:
        """Return the couplings of a task or a part of one, for some units and one bin width."""
        pieces = Pieces.of_time(blocks.intervals, self._piece_seconds([blocks]))
        return self._fitted(recording, name, pieces, width)

    def of_rest(self, recording: Recording, rest: Epoch, width: float) -> EpochCouplings:
        """Return the couplings of one of the rests, for some units and one bin width."""
        return self._fitted(recording, rest.name, self._pieces[rest], width)

    def blocks(self, rest: Epoch) -> Blocks:
        """Return the blocks of time to which the influences of a rest's couplings belong."""
        return self._pieces[rest].blocks

    def allowance(self, rest: Epoch) -> float:
        """Return the factor by which an old pattern could seem to have grown since the first rest.

        Stronger events or bursts show any pattern more clearly, and so does their `magnification`.
        The factor is at least 1, since an error in a smaller one could pass for replay.
        """
        exponent = self._parameters.strength_exponent
        if rest.events:
            return float(max(rest.events.strength, 1.0) ** exponent)
        if not self._bursts:
            return 1.0
        stronger = self._strength_ratios[rest]
        magnified = min(self.magnification(rest), self._parameters.max_magnification)
        return float(max(stronger**exponent, magnified, 1.0))

    def magnification(self, rest: Epoch) -> float:
        """Return the weight of a rest's bursts, divided by that of the first rest's."""
        return self._pieces[rest].burst_weight / self._pieces[self._rests[0]].burst_weight

    @cached_property
    def _bursts(self) -> dict[Epoch, Intervals]:
        if self._data.events is not None:
            return {}
        found = self._data.bursts(self._population)
        bursts = {rest: found.within(rest.time) for rest in self._rests}
        return bursts if min(map(len, bursts.values())) >= self._parameters.min_bursts else {}

    @cached_property
    def _strength_ratios(self) -> dict[Epoch, float]:
        """The strength of each rest's bursts over the first rest's, unless one group makes it."""
        trains, first = sparse_trains(self._population, self._data.rest_time), self._rests[0]

        def strength(rest: Epoch, units: Sequence[Floats]) -> float:
            return event_strength(units, rest.time, self._bursts[rest], self._parameters)

        def participation(rest: Epoch) -> Floats:
            return np.asarray((event_counts(trains, np.asarray(self._bursts[rest])) > 0).mean(0))

        large, small = self._parameters.group_made_strength
        ratios, of_first = {first: 1.0}, strength(first, trains)
        for rest in self._rests[1:]:
            ratios[rest] = strength(rest, trains) / of_first
            if ratios[rest] > large:
                by_rise = np.argsort(participation(rest) - participation(first), kind="stable")
                others = [trains[k] for k in by_rise[: 3 * len(trains) // 4].tolist()]
                if (of_others := strength(rest, others) / strength(first, others)) < small:
                    ratios[rest] = of_others
        return ratios

    @cached_property
    def _pieces(self) -> dict[Epoch, Pieces]:
        """Each rest's pieces.

        If bursts fill the fraction f of a rest, they get the share s with the weight
        s (1 − f) / (f (1 − s)).
        """
        parameters, rests = self._parameters, self._rests
        if (events := self._data.events) is not None:
            own = {rest: events.within(rest.time) for rest in rests}
            per_block = min(len(own[rest]) / _n_blocks(rest.blocks) for rest in rests)
            size = min(per_block, parameters.max_piece_events)
            return {rest: Pieces.of_events(own[rest], size, events) for rest in rests}
        seconds = self._piece_seconds([rest.blocks for rest in rests])
        if not self._bursts:
            return {rest: Pieces.of_time(rest.time, seconds) for rest in rests}
        odds = {
            rest: bursts.duration / (rest.time.duration - bursts.duration)
            for rest, bursts in self._bursts.items()
        }
        wanted = parameters.burst_share / (1 - parameters.burst_share)
        wanted = max(wanted, float(np.exp(np.log([*odds.values()]).mean())))
        wanted = min(wanted, parameters.max_burst_weight * min(odds.values()))
        return {
            rest: Pieces.of_time(rest.time, seconds, self._bursts[rest], wanted / odds[rest])
            for rest in rests
        }

    @cached_property
    def _n_grids(self) -> int:
        n_spikes = max(int(spike_counts(rest.states).sum()) for rest in self._rests)
        affordable = max(self._parameters.max_gridded_spikes // max(n_spikes, 1), 2)
        return min(self._parameters.n_grids, affordable)

    def _piece_seconds(self, epochs: Sequence[Blocks]) -> float:
        shortest = min(each.intervals.duration / _n_blocks(each) for each in epochs)
        return min(shortest, self._parameters.max_piece_seconds)

    def _fitted(
        self, recording: Recording, name: Hashable, pieces: Pieces, width: float
    ) -> EpochCouplings:
        data, n = self._data, recording.n_units
        offsets = grid_offsets(width, data.time_step, self._n_grids)
        edges = pieces.block_edges.tolist()

        def fit() -> EpochCouplings:
            piece = pieces.states(recording, width, offsets)
            return fit_in_pieces(piece, edges, self.method, data.design.seed, name, n)

        settings = pieces.key, width, offsets, id(data.design.method), data.design.seed
        found = data.shared.cached(fit, recording, pieces.time, settings, 2 * n**2 * len(edges))
        self.n_unconverged += found.n_unconverged
        return found._replace(weighted=found.weighted._replace(epoch=name))


def _n_blocks(blocks: Blocks) -> int:
    return min(len(blocks.starts), MAX_FITTED_BLOCKS)
