import numpy as np
import pytest

import spikeising as si
from spikeising.replay.pairwise import sliding
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.pairwise.sliding import sliding_covariances

WIDTHS = (0.025, 0.05, 0.1)


def covariances(recording, epoch, widths=WIDTHS, local_seconds=(1.0,)):
    blocks = Blocks.of(si.binarize(recording, min(widths), epoch))
    return sliding_covariances(recording, blocks, widths, np.reciprocal(widths), local_seconds)


def poisson(seconds, rates, seed=0):
    rng = np.random.default_rng(seed)
    trains = [np.sort(rng.uniform(0, seconds, round(rate * seconds))) for rate in rates]
    return si.Recording.from_spike_times(trains, time_unit="s", epochs={"all": (0, seconds)})


@pytest.mark.parametrize("epoch", [[(600, 640)], [(600 + k, 600.6 + k) for k in range(60)]])
def test_a_sliding_window_is_the_mean_over_every_offset_of_the_bins(sample, epoch):
    recording, epoch, width = sample.select([2, 5, 11, 3]), si.Intervals(epoch), 0.05
    starts = np.concatenate([np.arange(a, b - width, 1e-4) + 5e-5 for a, b in epoch])
    x = np.array(
        [t.searchsorted(starts + width) > t.searchsorted(starts) for t in recording.trains]
    )
    blocks = Blocks.of(si.binarize(recording, width, epoch))
    [found] = sliding_covariances(recording, blocks, [width], [1], [1000.0])
    for k, block in enumerate(np.split(x, starts.searchsorted(blocks.starts[1:]), axis=1)):
        n_bins = block.shape[1] * 1e-4 / width
        expected = np.cov(block, ddof=0) * n_bins / (n_bins - 1) / width
        np.testing.assert_allclose(found.by_block[k], expected[np.tril_indices(4)], atol=0.005)
    np.testing.assert_allclose(found.rates, x.mean(axis=1) / width, rtol=0.01)


def test_widths_are_pooled_by_their_weights(sample):
    alone = [covariances(sample, "post", [width], [1000.0])[0].whole for width in WIDTHS]
    pooled = covariances(sample, "post", WIDTHS, [1000.0])[0].whole
    np.testing.assert_allclose(pooled, np.average(alone, 0, [4, 2, 1]), atol=1e-3)


def test_independent_units_vary_as_chance_predicts():
    [found] = covariances(poisson(600, np.linspace(0.5, 3, 40)), "all", local_seconds=[30.0])
    i, j = np.triu_indices(40, 1)
    z = found.whole[i, j] / np.sqrt(found.chance_variance(i, j))
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=0.1)


def test_running_means_remove_slow_covariation_and_keep_brief_coincidences():
    rng = np.random.default_rng(0)
    slow = [np.sort(rng.uniform(0, 5, 3000) + 10 * rng.integers(100, size=3000)) for _ in range(2)]
    events = np.sort(rng.uniform(0, 1000, 300))
    recording = si.Recording.from_spike_times([*slow, events, events + 1e-6], time_unit="s")
    recording = recording.with_observed([(0, 1000)])
    brief, whole = covariances(recording, si.Intervals([(0, 1000)]), local_seconds=[1.0, 30.0])
    assert whole.whole[0, 1] == pytest.approx(whole.chance(0, 1), rel=0.1)
    assert abs(brief.whole[0, 1]) < 0.2 * whole.whole[0, 1]
    assert brief.whole[2, 3] == pytest.approx(0.3, rel=0.03)


def test_many_units_and_widths_agree_with_overlaps_taken_pair_by_pair(monkeypatch):
    monkeypatch.setattr(sliding, "_SPIKES_PER_CALL", 100)
    monkeypatch.setattr(sliding, "_SPIKES_PER_UNIT", 0)
    recording, widths = poisson(40, np.linspace(0.5, 20, 70)), (0.02, 0.05, 0.1, 0.2)
    [found] = covariances(recording, "all", widths, [1000.0])
    expected, weights = np.zeros((70, 70)), np.reciprocal(widths) / np.reciprocal(widths).sum()
    for width, weight in zip(widths, weights, strict=True):
        # The second block, cut wherever a unit turns on or off.
        turns = np.concatenate([np.r_[t, t - width] for t in recording.trains])
        edges = np.unique(turns.clip(4, 8))
        at, lengths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        x = np.array([t.searchsorted(at + width) > t.searchsorted(at) for t in recording.trains])
        expected += weight / width * np.cov(x, ddof=0, aweights=lengths) / (1 - width / 4)
    np.testing.assert_allclose(
        found.by_block[1], expected[np.tril_indices(len(expected))], atol=2e-5
    )
