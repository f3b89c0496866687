from dataclasses import replace

import numba
import numpy as np
import pandas as pd
import pytest

import spikeising as si
from spikeising.replay import shared_work
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.shared_work import SharedWork
from spikeising.spikes.sorting import masking

ROOM = 1e9


def calls_of(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or function(*given))
    return calls


def covariances(shared, recording, blocks, width=0.05):
    return shared.sliding(recording, blocks, [width], [1.0], [1.0])[0]


@pytest.fixture
def blocks(sample):
    return Blocks.of(si.binarize(sample, 0.025, "task"))


@pytest.mark.parametrize("units", [range(20), range(19, -1, -1), [7, 2, 11, 5, 3]])
def test_the_same_trains_under_other_names_need_no_counting(monkeypatch, sample, blocks, units):
    shared, other = SharedWork(ROOM), sample.select(units)
    expected = covariances(SharedWork(), other, blocks)
    covariances(shared, sample, blocks)
    calls = calls_of(monkeypatch, shared_work, "sliding_covariances")
    found = covariances(shared, other, blocks)
    assert not calls
    np.testing.assert_allclose(found.by_block, expected.by_block, atol=1e-5)


def test_nothing_is_reused_once_a_spike_has_moved_or_a_train_is_doubled(sample, blocks):
    shared, moved = SharedWork(ROOM), sample.trains[3].copy()
    first = shared.states(sample, 0.025, "task"), covariances(shared, sample, blocks, 0.05)
    k = moved.searchsorted(450)
    moved[k] = (moved[k] + moved[k + 1]) / 2
    for train in (moved, sample.trains[4]):
        other = replace(sample, trains=(*sample.trains[:3], train, *sample.trains[4:]))
        assert shared.states(other, 0.025, "task") is not first[0]
        found, expected = (covariances(each, other, blocks) for each in (shared, SharedWork()))
        np.testing.assert_array_equal(found.by_block, expected.by_block)
    assert shared.states(sample, 0.025, "task") is first[0]


@pytest.mark.parametrize(("room", "n_counted"), [(0, 4), (10_000, 3), (ROOM, 2)])
def test_only_as_much_is_kept_as_there_is_room_for(monkeypatch, sample, blocks, room, n_counted):
    shared, calls = SharedWork(room), calls_of(monkeypatch, shared_work, "sliding_covariances")
    for width in (0.05, 0.1) * 2:
        covariances(shared, sample, blocks, width)
    assert len(calls) == n_counted


def test_a_verdict_bins_each_epoch_and_looks_for_double_counts_once(monkeypatch, sample):
    binnings = calls_of(monkeypatch, shared_work, "binarize")
    searches = calls_of(monkeypatch, masking, "double_counted")
    network = si.detect_replay(sample, rng=0).network
    assert (len(binnings), len(searches)) == (3, 1)
    pd.testing.assert_frame_equal(network.table, si.network_reactivation(sample).table)


def test_controls_are_the_same_without_sharing_and_on_one_thread(
    monkeypatch, sample, sample_result
):
    def controls():
        rates = [0.05, 0.2]
        return si.replay_controls(sample, sample_result, n_repeats=2, planted_rates=rates, rng=0)

    calls = calls_of(monkeypatch, shared_work, "sliding_covariances")
    shared, n_shared = controls(), len(calls)
    monkeypatch.setattr(SharedWork, "_keep", lambda *given: False)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    alone = controls()
    assert n_shared < 0.65 * (len(calls) - n_shared)
    pd.testing.assert_frame_equal(shared.table, alone.table, rtol=1e-2, atol=0)
    pd.testing.assert_frame_equal(shared.network, alone.network, rtol=1e-2, atol=0)


def test_units_that_are_left_out_do_not_set_the_masks_clock(sample, sample_result):
    rng = np.random.default_rng(0)
    coarse = [np.unique(rng.uniform(0, 300, 20_000).round(2)) for _ in range(20)]
    trains = [*sample.trains, *coarse]
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    mask = si.detect_replay(recording, bin_width=0.05).mask
    np.testing.assert_array_equal(mask.rule, sample_result.mask.rule)


def test_the_epochs_states_share_their_ones(sample_result):
    first, *others = (each.matrix for each in sample_result.states.values())
    assert all(np.shares_memory(first.data, each.data) for each in others)
    assert all(each.sum() == each.nnz for each in (first, *others))
