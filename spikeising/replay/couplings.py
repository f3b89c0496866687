"""The couplings that the tests compare: by the design's method, and with the bursts balanced."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spikeising.inference.epoch_couplings import EpochCouplings, fit_in_pieces, method_for_pieces
from spikeising.inference.method import Method, Tunable
from spikeising.replay.burst_balance import BurstBalance, BurstParameters
from spikeising.replay.pairwise.covariances import Blocks, grid_offsets
from spikeising.replay.parameters import ARGUMENT, DEVELOPMENT, recorded, tuned
from spikeising.replay.pieces import MAX_FITTED_BLOCKS, Pieces
from spikeising.replay.prepare import Epoch, Prepared, spike_counts
from spikeising.spikes.recording import Recording


@dataclass(frozen=True)
class CouplingParameters(BurstParameters):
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
    drift_cosines: int = tuned(
        3, DEVELOPMENT, "Drift is judged from this many of the slowest cosines in each rest."
    )


class FittedEpochs:
    """Fits the design's method to tasks and to some rests that are to be compared.

    The rests' bins are weighted by their `balance` of population bursts.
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
        self.balance = BurstBalance(data, rests, parameters, population or data.recording)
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

    @cached_property
    def _pieces(self) -> dict[Epoch, Pieces]:
        parameters, rests = self._parameters, self._rests
        if (events := self._data.events) is not None:
            own = {rest: events.within(rest.time) for rest in rests}
            per_block = min(len(own[rest]) / _n_blocks(rest.blocks) for rest in rests)
            size = min(per_block, parameters.max_piece_events)
            return {rest: Pieces.of_events(own[rest], size, events) for rest in rests}
        seconds = self._piece_seconds([rest.blocks for rest in rests])
        bursts, weights = self.balance.bursts, self.balance.weights
        return {
            rest: Pieces.of_time(rest.time, seconds, bursts.get(rest), weights[rest])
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
            piece = pieces.patterns(recording, width, offsets)
            seed = data.design.seed
            return fit_in_pieces(piece, edges, self.method, seed, name, recording.unit_ids, width)

        settings = pieces.key, width, offsets, id(data.design.method), data.design.seed
        found = data.shared.cached(fit, recording, pieces.time, settings, 2 * n**2 * len(edges))
        self.n_unconverged += found.n_unconverged
        return found._replace(weighted=found.weighted._replace(epoch=name))


def _n_blocks(blocks: Blocks) -> int:
    return min(len(blocks.starts), MAX_FITTED_BLOCKS)
