"""Binned counts as a recording."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import spikeising as si
from spikeising.replay.design import bin_widths_for
from tests import recordings
from tests.replay.codes import codes


@pytest.fixture(scope="module")
def counts(sample):
    return si.bin_counts(sample, 0.05, (0, 900)).to_array()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame, np.float32])
def test_binning_gives_the_counts_back(counts, form):
    recording = si.Recording.from_counts(form(counts), "50ms", start=7.0)
    assert recording.span == si.Intervals([(7, 907)])
    np.testing.assert_array_equal(si.bin_counts(recording, 0.05).to_array(), counts)


def test_bins_with_nan_were_not_recorded(counts):
    holed = counts.astype(float)
    holed[100:200, 3] = np.nan
    with pytest.warns(si.SpikeisingWarning, match="100 bins are NaN"):
        recording = si.Recording.from_counts(holed, 0.05)
    np.testing.assert_allclose(recording.span, [(0, 5), (10, 900)])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (np.zeros((12, 900)), "Transpose"),
        ([[0.5, 1]], "whole numbers"),
        ([[-1, 1]], "whole numbers"),
        ([1, 2], "bins × units"),
        ([[np.nan, 1]], "Every bin"),
        ([[3e9, 1]], "limit"),
    ],
)
def test_what_is_no_matrix_of_counts_is_refused(given, cause):
    with pytest.raises(si.InputError, match=cause):
        si.Recording.from_counts(given, 0.05)


@pytest.mark.parametrize(
    ("step", "widths"),
    [
        (0, (25, 50, 100)),
        (0.001, (25, 50, 100)),
        (0.01, (20, 50, 100)),
        (0.05, (50, 100)),
        (0.2, (200,)),
    ],
)
def test_the_default_widths_are_multiples_of_a_coarse_clock(step, widths):
    assert bin_widths_for(step) == pytest.approx(np.divide(widths, 1000))


def test_counts_give_the_verdicts_of_their_spikes_and_say_what_was_not_checked(sample, counts):
    recording = si.Recording.from_counts(counts, 0.05, epochs=sample.epochs)
    result = si.detect_replay(recording, rng=0)
    assert (result.bin_widths, result.assemblies[0].units) == ((0.05, 0.1), (2, 5, 11, 14, 17))
    of_spikes = si.network_reactivation(sample, bin_width=[0.05, 0.1])
    assert result.detected
    assert of_spikes.interval[0] < result.effect < of_spikes.interval[1]
    [caution] = result.cautions
    assert (caution.check, caution.units) == ("sorting unchecked", recording.unit_ids)
    assert si.detect_sequences(recording).reason.code == "coarse clock"
    wired = si.Recording.from_counts(
        counts, 0.05, epochs=sample.epochs, units={"electrode": range(20)}
    )
    assert "sorting unchecked" not in codes(si.network_reactivation(wired))


def test_bursts_in_counts_are_those_of_the_spikes():
    recording = si.simulate(50, place_cells=si.PlaceCells(), rng=0).recording
    binned = si.Recording.from_counts(si.bin_counts(recording, 0.1, (0, 1500)).to_array(), 0.1)
    fine, coarse = (si.find_bursts(each, (0, 1500)) for each in (recording, binned))
    assert 0.35 < len(coarse) / len(fine) < 1.2
    assert np.median(coarse.stops - coarse.starts) > 0.1
    assert fine.contains(coarse.centres).mean() > 0.75


@pytest.mark.filterwarnings("ignore::spikeising.SpikeisingWarning")
def test_the_quarters_of_a_long_real_rest_show_no_reactivation():
    recording = recordings.long_rests("long-Q11")
    assert recording.n_spikes == 3_314_987
    for later in ((3600, 5400), (5400, 7200)):
        assert not si.network_reactivation(recording, (0, 1800), post=later).detected


def test_rates_are_not_taken_for_counts(counts):
    with pytest.raises(si.InputError, match="multiple of 20"):
        si.Recording.from_counts(20 * counts, 0.05)


def test_a_lag_must_be_a_multiple_of_the_width_of_the_counts(sample, counts):
    units = {"area": ["A", "B"] * (counts.shape[1] // 2)}
    recording = si.Recording.from_counts(counts, 0.05, epochs=sample.epochs, units=units)
    with pytest.raises(si.InputError, match="multiple of 50 ms"):
        si.network_reactivation(recording, between=("A", "B"), lag="20ms")
    assert si.network_reactivation(recording, between=("A", "B"), lag="50ms").bin_widths[0] == 0.05
