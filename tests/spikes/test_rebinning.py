import numpy as np
import pytest

import spikeising as si

BINNERS = [si.binarize, si.bin_counts, lambda *given: si.bin_counts(*given, q=3)]


@pytest.mark.parametrize("binner", BINNERS)
@pytest.mark.parametrize("factor", [1, 3, 4])
def test_rebinning_equals_binning_the_spikes_more_widely(sample, binner, factor):
    rebinned = binner(sample, 0.02, si.Intervals([(0, 100.07), (300.01, 390)])).rebin(0.02 * factor)
    direct = binner(sample, 0.02 * factor, si.Intervals([(0, 100.07), (300.01, 390)]))
    np.testing.assert_array_equal(rebinned.to_array(), direct.to_array())
    np.testing.assert_allclose(rebinned.bin_times, direct.bin_times)
    assert (rebinned.bin_width, rebinned.source) == (direct.bin_width, direct.source)


@pytest.mark.parametrize("read", [si.read_states, si.read_counts])
def test_no_wide_bin_spans_two_repeats(read):
    x = np.zeros((2, 5, 1), np.uint8)
    x[0, 4] = x[1, 2] = 1
    wide = read(x, axes="repeats,bins,units", bin_width="20ms").rebin("40ms")
    assert wide.to_array().ravel().tolist() == [0, 0, 0, 1]
    assert wide.follows_gap.tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("own", "width", "message"),
    [
        (None, 0.04, "known width"),
        (0.02, 0.05, "multiples"),
        (0.02, 0.005, "multiples"),
        (0.02, 1, "No stretch"),
    ],
)
def test_impossible_widths_are_refused(own, width, message):
    with pytest.raises(si.InputError, match=message):
        si.States.from_array([[0], [1]] * 5, bin_width=own).rebin(width)


@pytest.mark.parametrize("name", ["x.npy", "x.csv"])
def test_a_file_of_counts_is_read_as_counts_or_as_states(tmp_path, name):
    x, path = np.random.default_rng(0).poisson(0.8, (200, 4)), tmp_path / name
    np.save(path, x.T) if name.endswith("npy") else np.savetxt(path, x.T, "%d", ",")
    np.testing.assert_array_equal(si.read_counts(path, axes="units,bins").to_array(), x)
    capped = si.read_counts(path, axes="units,bins", q=3)
    np.testing.assert_array_equal(capped.to_array(), x.clip(0, 2))
    assert si.fit_potts(capped).model.q == 3
    np.testing.assert_array_equal(
        si.read_states(path, axes="units,bins", counts=True).to_array(), x > 0
    )


@pytest.mark.parametrize("value", [-1, 0.5])
def test_other_numbers_are_not_counts(value):
    with pytest.raises(si.InputError, match="whole numbers"):
        si.read_counts([[0, 1], [2, value], [1, 1]], axes="bins,units")
