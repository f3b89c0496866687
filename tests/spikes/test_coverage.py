"""Binning may neither lose time nor invent it."""

from dataclasses import replace

import numpy as np
import pytest

import spikeising as si
from spikeising.spikes.pauses import silences
from tests import recordings


def rebuilt(sample, change):
    trains = [np.unique(change(train)) for train in sample.trains]
    return si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)


@pytest.mark.parametrize(
    ("epoch", "seconds"),
    [([(600, 9000)], 8100), ([(0, 925)], 25), ([(850, 912)], 12), ([(-30, 900)], 30),
     ([(600, 900), (2000, 2100)], 100)],
)  # fmt: skip
def test_an_epoch_beyond_the_spikes_is_refused(sample, epoch, seconds):
    for analyse in (si.binarize, si.bin_counts):
        with pytest.raises(si.InputError, match=f"has {seconds} s beyond the spikes"):
            analyse(sample, epoch=si.Intervals(epoch))
    with pytest.raises(si.InputError, match=f"has {seconds} s beyond the spikes"):
        si.activation(sample, sample.unit_ids, epochs={"e": si.Intervals(epoch)})


def test_a_few_seconds_beyond_the_spikes_are_binned(sample):
    assert si.binarize(sample, epoch=si.Intervals([(600, 910)])).n_bins == 12_400


def test_silence_counts_where_the_recording_is_known_to_run(sample, tmp_path):
    trains = [sample.trains[0], *(train[train < 700] for train in sample.trains[1:])]
    fading = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    si.save(fading.select(range(1, 20)), tmp_path / "fewer.nc")
    assert si.binarize(si.load(tmp_path / "fewer.nc"), epoch="post").n_bins == 12_000
    stated = si.binarize(sample.with_observed([(0, 1000)]), epoch=si.Intervals([(600, 1000)]))
    assert stated.n_bins == 16_000


def test_a_pause_is_left_out_and_the_other_bins_stay(sample):
    paused = rebuilt(sample, lambda t: t[(t < 400) | (t > 430)])
    with pytest.warns(si.SpikeisingWarning, match=r"30 s in which no unit fires.* 400\.0 to 430"):
        states = si.binarize(paused, epoch="task")
    naive = si.binarize(paused.with_observed([(0, 900)]), epoch="task")
    kept = np.isin(naive.bin_times.round(6), states.bin_times.round(6))
    assert (kept.sum(), states.matrix.nnz) == (states.n_bins, naive.matrix.nnz)
    np.testing.assert_array_equal(states.to_array(), naive.to_array()[kept])
    assert states.duration == pytest.approx(270, abs=0.2)
    with pytest.warns(si.SpikeisingWarning, match="30 s in which"):
        assert si.binarize(paused.select([9]), epoch="task").n_bins == states.n_bins


def test_a_few_units_may_fall_silent_together(sample):
    trains = [t[(t < 350) | (t > 550)] for t in sample.trains[:4]]
    few = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    assert si.binarize(few, epoch="task").n_bins == 12_000


@pytest.mark.parametrize("quality", [None, "all"])
def test_a_real_task_was_recorded_only_in_its_runs_and_waits(quality):
    folder = recordings.folder("ca1-R042")
    recording = si.read(folder, quality=quality)
    with pytest.warns(si.SpikeisingWarning, match="pauses of the recording"):
        binned = si.binarize(recording, epoch="task").intervals
    noted = si.read(folder, epochs=folder / "metadata.mat").epochs
    recorded = noted["trial_iv"] | noted["rest_iv"]
    spikes = np.concatenate(recording.trains)
    assert binned.contains(spikes).sum() == recording.epochs["task"].contains(spikes).sum()
    assert (binned - recorded).duration < 0.05 * binned.duration


@pytest.mark.parametrize("seed", range(5))
def test_pauses_are_those_of_the_merged_trains(seed):
    rng = np.random.default_rng(seed)
    trains = [np.sort(rng.uniform(0, 600, n)) for n in (0, 1, 30, 60, 90)]
    merged = np.sort(np.concatenate(trains))
    pairs = np.column_stack([merged[:-1], merged[1:]])
    assert silences(trains, si.Intervals(merged[[0, -1]]), 4) == si.Intervals(
        pairs[np.diff(merged) > 4]
    )


def test_spikes_in_time_said_to_be_unobserved_are_not_dropped_unasked(sample):
    doubtful = sample.with_observed([(0, 400)])
    with pytest.raises(si.InputError, match=r"200 s that the source says were not observed"):
        si.binarize(doubtful, epoch="task")
    assert si.binarize(doubtful, epoch=si.Intervals([(300, 400)])).n_bins == 4000


def test_short_intervals_are_refused_with_a_bin_width_that_works(sample):
    starts = np.arange(0, 900, 0.5)
    ripples = si.Intervals(np.column_stack([starts, starts + 0.042]))
    with pytest.raises(si.InputError, match=r"lose 40% of its time.*bin width of 20ms"):
        si.binarize(sample, 0.025, ripples)
    assert si.binarize(sample, "20ms", ripples).n_bins == 3600


@pytest.mark.parametrize(
    ("rounded", "step"),
    [
        (lambda t: np.round(t, 1), "100"),
        (lambda t: np.round(t, 2), "10"),
        (lambda t: np.round(t * 30) / 30, "33.33"),
        (lambda t: [float(f"{each:.5g}") for each in t], "10"),
    ],
)
def test_times_too_coarse_for_the_bins_are_refused_as_such(sample, rounded, step):
    coarse = rebuilt(sample, rounded)
    with pytest.raises(si.InputError, match=f"rounded to {step} ms, too coarsely for bins of 25"):
        si.binarize(coarse, epoch="post")
    assert si.binarize(coarse, 0.1, "post").n_bins == 3000


@pytest.mark.filterwarnings("ignore:.*float32")
def test_float32_on_a_late_clock_is_refused(sample):
    late = rebuilt(sample, lambda t: np.float32(t + 200_000))
    with pytest.raises(si.InputError, match=r"rounded to 15\.6"):
        si.binarize(late)


@pytest.mark.parametrize("step", [0.001, 0.002, 0.005, 0.025])
def test_times_on_a_grid_that_suits_the_bins_are_accepted(sample, step):
    assert si.binarize(rebuilt(sample, lambda t: np.round(t / step) * step), epoch="post").n_bins


def test_periodic_spikes_are_no_sign_of_rounding():
    trains = [np.arange(0, 100, 0.1), np.arange(0, 100, 0.5)]
    states = si.binarize(si.Recording.from_spike_times(trains, time_unit="s"))
    assert states.active_bins.tolist() == [1000, 200]


def test_brief_bursts_between_silences_could_be_either_and_are_refused():
    rng = np.random.default_rng(0)
    trains = [np.sort(rng.uniform(0, 600, 10_000)) for _ in range(20)]
    bursts = si.Recording.from_spike_times([t[t % 15 < 2] for t in trains], time_unit="s")
    with pytest.raises(si.InputError, match="507 s in which no unit fires"):
        si.binarize(bursts)
    assert si.binarize(bursts, epoch=[(t, t + 2) for t in range(0, 600, 15)]).n_bins == 3200
    assert si.binarize(bursts.with_observed([(0, 600)])).n_bins == 24_000


def test_a_stated_end_far_beyond_the_spikes_is_not_believed(sample):
    stated = replace(sample, observed=(si.Intervals((0, 9000)),) * sample.n_units)
    with pytest.raises(si.InputError, match="8100 s beyond the spikes"):
        si.binarize(stated)


def test_one_finely_timed_unit_does_not_hide_the_rounding(sample):
    coarse = rebuilt(sample, lambda t: np.round(t, 1))
    with pytest.raises(si.InputError, match="rounded to 100 ms"):
        si.binarize(replace(coarse, trains=(max(sample.trains, key=len), *coarse.trains[1:])))


def test_silences_that_sparse_units_leave_by_chance_are_silence():
    trains = np.sort(np.random.default_rng(0).uniform(0, 900, (8, 60)))
    sparse = si.Recording.from_spike_times(list(trains), time_unit="s")
    assert si.binarize(sparse, epoch=[(0, 1000)]).n_bins == 40_000


def test_rounding_shows_where_no_two_spikes_are_one_step_apart():
    ticks = np.cumsum(np.random.default_rng(0).integers(3, 40, 300))
    with pytest.raises(si.InputError, match="rounded to 10 ms"):
        si.binarize(si.Recording.from_spike_times([ticks], sampling_rate=100))


def test_pauses_that_each_meet_an_epoch_briefly_are_left_out_together():
    rng, starts = np.random.default_rng(0), np.arange(0, 600, 30)
    recorded = si.Intervals(np.column_stack([starts, starts + 20]))
    trains = [t[recorded.contains(t)] for t in np.sort(rng.uniform(0, 600, (10, 6000)))]
    runs = np.column_stack([starts[:-1] + 15, starts[:-1] + 21.5])
    with pytest.warns(si.SpikeisingWarning, match="no unit fires"):
        states = si.binarize(si.Recording.from_spike_times(trains, time_unit="s"), 0.025, runs)
    assert states.duration == pytest.approx(19 * 5, abs=1)
