"""Binning and covariance, beside elephant."""

import warnings
from functools import partial

import numpy as np
import quantities as pq
from elephant.conversion import BinnedSpikeTrain
from elephant.spike_train_correlation import covariance

import spikeising as si
from benchmarks.peers.timing import Row, peak_megabytes, require, timed


def binning():
    recording = si.simulate(
        300, epochs={"all": si.SimulatedEpoch(7200)}, assemblies=[], rng=0
    ).recording
    trains = list(recording.to_neo().segments[0].spiketrains)

    def our_covariance():
        return si.binarize(recording, 0.01, "all").moments().covariance

    def elephants(fast):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            binned = BinnedSpikeTrain(trains, 10 * pq.ms, t_start=0 * pq.s, t_stop=7200 * pq.s)
            return covariance(binned, binary=True, fast=fast) * (1 - 1 / binned.n_bins)

    ways = [partial(elephants, fast) for fast in (False, True)]
    their_covariance = min(ways, key=lambda way: timed(way, most=1)[0])
    (ours, a), (theirs, b) = timed(our_covariance), timed(their_covariance)
    error = np.abs(a - b).max()
    memory = [peak_megabytes(each) for each in (our_covariance, their_covariance)]
    agreement = require(error < 1e-8, "To {:.0e}; {:.0f} MB against {:.0f}".format(error, *memory))
    return Row(
        "Binning and covariance, 300 units × 2 h × 10 ms", "elephant", ours, theirs, "8×", agreement
    )
