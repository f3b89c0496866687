import tracemalloc

import neo
import numpy as np
import pytest
import quantities as pq
from elephant.conversion import BinnedSpikeTrain
from hypothesis import given
from hypothesis import strategies as st

import spikeising as si
from spikeising.spikes.binned.binning import count_spikes

build = si.Recording.from_spike_times


@pytest.mark.filterwarnings("ignore:Binning discarded")
@pytest.mark.parametrize("width", [0.01, 0.025, 256 / 30_000])
def test_binning_agrees_with_elephant(width):
    rng = np.random.default_rng(0)
    start, stop = 4000.0, 4600.013
    samples = [np.unique(rng.integers(120_000_000, 138_000_000, 20_000)) for _ in range(5)]
    trains = [neo.SpikeTrain(s / 30_000, units="s", t_start=start, t_stop=stop) for s in samples]
    expected = BinnedSpikeTrain(trains, bin_size=width * pq.s).to_bool_array().T
    np.testing.assert_array_equal(
        si.binarize(si.Recording.from_neo(trains), width).to_array(), expected
    )


@given(
    st.sets(st.integers(0, 400), min_size=1),
    st.lists(st.tuples(st.integers(0, 400), st.integers(0, 400)).map(sorted), min_size=1),
    st.integers(1, 30),
    st.sampled_from([0, -500, 648_000_000, 30_000 * 1_700_000_000]),
)
def test_binning_agrees_with_integer_arithmetic(spikes, pairs, width, origin):
    intervals = si.Intervals(pairs)
    starts = [t for a, b in intervals for t in range(int(a), int(b) - width + 1, width)]
    expected = [int(any(t <= spike < t + width for spike in spikes)) for t in starts]
    recording = build([np.array(sorted(spikes)) + origin], sampling_rate=30_000)
    epoch = si.Intervals((np.asarray(intervals) + origin) / 30_000)
    if not any(expected):
        with pytest.raises(si.InputError, match="empty"):
            si.binarize(recording, width / 30_000, epoch)
        return
    states = si.binarize(recording, width / 30_000, epoch)
    assert states.to_array()[:, 0].tolist() == expected
    np.testing.assert_allclose(states.bin_times, (np.array(starts) + origin) / 30_000, 1e-15, 1e-12)


def test_an_unknown_end_is_the_populations_and_is_marked_as_inferred():
    recording = build([[0.25, 0.75], [9.75]], time_unit="s")
    assert (recording.observed, list(recording.shared_time)) == (None, [(0.25, 9.75)])


def test_every_spike_is_accounted_for():
    recording = build([[-1.5, 0.1, 0.2, 1.1, 1.3, 2.0]], time_unit="s", epochs={"e": (0, 1.25)})
    binning = si.binarize(recording, 0.5, "e").binning
    assert (binning.binned_spikes, binning.dropped_spikes, binning.outside_spikes) == (2, 1, 3)
    assert si.epoch_statistics(recording, 0.5).dropped_time == 0.25


def test_the_whole_recording_includes_its_first_and_last_spikes():
    states = si.binarize(build([[0.3, 0.45], [0.7]], time_unit="s"), 0.1)
    assert states.to_array().T.tolist() == [[1, 1, 0, 0, 0], [0, 0, 0, 0, 1]]


@pytest.mark.parametrize("width", [0.025, 25 * pq.ms, "25ms", "25 ms", "0.025"])
def test_ways_to_give_the_bin_width(sample, width):
    assert si.binarize(sample, width, "task").n_bins == 12_000


@pytest.mark.parametrize(
    ("width", "epoch", "cause"),
    [
        (25, "task", "25 seconds.*0.025"),
        (0, "task", "positive"),
        (np.nan, "task", "positive"),
        ("quick", "task", "Cannot read"),
        (1e-9, "task", "limit"),
        (0.025, "nap", "no epoch 'nap'.*'pre', 'task', 'post'"),
        (0.025, si.Intervals([(5000, 6000)]), "empty: no spikes"),
        (0.025, si.Intervals([(5, 5.01)]), "empty.*no whole bin"),
        (0.025, si.Intervals([(0, 300_000)]), "time unit"),
    ],
)
def test_bad_requests_name_their_cause(sample, width, epoch, cause):
    with pytest.raises(si.InputError, match=cause):
        si.binarize(sample, width, epoch)


@pytest.mark.parametrize("seconds", [10, 3600])
def test_sample_numbers_taken_for_seconds_are_refused_before_allocating(seconds):
    with pytest.warns(si.SpikeisingWarning, match="whole number"):
        recording = si.Recording.from_spike_times([[0, 30_000 * seconds]], time_unit="s")
    tracemalloc.start()
    with pytest.raises(si.InputError, match=r"time.unit"):
        si.binarize(recording)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1e6


@pytest.mark.parametrize("spikes_per_run", [7, 100, 10**6])
def test_counts_do_not_depend_on_how_the_work_is_cut(monkeypatch, spikes_per_run):
    monkeypatch.setattr("spikeising.spikes.binned.grid._SPIKES_PER_RUN", spikes_per_run)
    monkeypatch.setattr("spikeising.spikes.binned.binning._MOST_LOST", 1)
    rng = np.random.default_rng(0)
    ticks = [np.sort(rng.choice(3000, n, replace=False)) for n in (0, 40, 900)]
    pairs = np.sort(rng.choice(np.arange(100, 2900), 120, replace=False)).reshape(-1, 2)
    recording = build(ticks, time_unit="ms", epochs={"e": pairs})
    counts, _, binning = count_spikes(recording, 0.01, "e")
    edges = [np.arange(start, stop + 1, 10) - 0.5 for start, stop in pairs]
    expected = np.array([np.hstack([np.diff(t.searchsorted(e)) for e in edges]) for t in ticks])
    np.testing.assert_array_equal(counts.toarray(), expected.T)
    inside = [np.diff(t.searchsorted(pairs - 0.5)).sum() for t in ticks]
    np.testing.assert_array_equal(binning.dropped_spikes, inside - expected.sum(axis=1))
