"""Binning may neither lose time nor invent it."""

import numpy as np
import pytest

import spikeising as si
from spikeising.spikes.trains import spiking_time


def rebuilt(sample, change):
    trains = [np.unique(change(train)) for train in sample.trains]
    return si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)


@pytest.mark.parametrize(
    ("epoch", "seconds"),
    [([(600, 9000)], 8100), ([(0, 925)], 25), ([(850, 912)], 12), ([(-30, 900)], 30),
     ([(600, 900), (2000, 2100)], 100)],
)  # fmt: skip
def test_an_epoch_beyond_the_spikes_is_refused(sample, epoch, seconds):
    for analyse in (
        lambda: si.binarize(sample, epoch=si.Intervals(epoch)),
        lambda: si.bin_counts(sample, epoch=si.Intervals(epoch)),
        lambda: si.activation(sample, [2, 5, 11], epochs={"e": si.Intervals(epoch)}),
    ):
        with pytest.raises(si.InputError, match=f"has {seconds} s beyond the spikes"):
            analyse()


def test_a_few_seconds_beyond_the_spikes_are_binned(sample):
    assert si.binarize(sample, epoch=si.Intervals([(600, 910)])).n_bins == 12_400


def test_silence_counts_where_the_recording_is_known_to_run(sample, tmp_path):
    trains = [sample.trains[0], *(train[train < 700] for train in sample.trains[1:])]
    fading = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    si.save(fading.select(range(1, 20)), tmp_path / "fewer.nc")
    assert si.binarize(si.load(tmp_path / "fewer.nc"), epoch="post").n_bins == 12_000
    with pytest.warns(si.SpikeisingWarning, match="No unit fires for 100 s"):
        stated = si.binarize(sample.with_observed([(0, 1000)]), epoch=si.Intervals([(600, 1000)]))
    assert stated.n_bins == 16_000


def test_a_pause_is_refused_once_it_is_much_of_the_epoch(sample):
    paused = rebuilt(sample, lambda t: t[(t < 400) | (t > 430)])
    with pytest.raises(si.InputError, match=r"30 s in which no unit fires, between 400\.0 and 430"):
        si.binarize(paused, epoch="task")
    assert si.binarize(paused, epoch=si.Intervals([(300, 400), (430, 600)])).n_bins == 10_800
    with pytest.warns(si.SpikeisingWarning, match="No unit fires for 30 s"):
        si.binarize(paused)


@pytest.mark.parametrize("seed", range(5))
def test_pauses_are_those_of_the_merged_trains(seed):
    rng = np.random.default_rng(seed)
    trains = [np.sort(rng.uniform(0, 3000, n)) for n in (0, 1, 30, 60, 90)]
    merged = np.sort(np.concatenate(trains))
    pairs = np.column_stack([merged[:-1], merged[1:]])
    assert spiking_time(trains) == si.Intervals(pairs[np.diff(merged) <= 20])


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
