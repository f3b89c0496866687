from collections import Counter

import numpy as np
import pytest
from scipy import sparse

import spikeising as si
from spikeising.spikes.binned.patterns import _numbered, numbered_patterns

X = (np.random.default_rng(0).random((3000, 7)) < np.linspace(0.05, 0.8, 7)).astype(np.uint8)


@pytest.mark.parametrize("x", [X, X.astype(bool), X.astype(float), X.tolist(), sparse.coo_array(X)])
def test_round_trip_and_counts_do_not_overflow(x):
    states = si.States.from_array(x)
    np.testing.assert_array_equal(states.to_array(), X)
    np.testing.assert_array_equal(states.coincidences(), X.T.astype(int) @ X)


def test_spins_must_be_declared():
    spins = 2 * X.astype(int) - 1
    np.testing.assert_array_equal(si.States.from_array(spins, spin=True).to_array(), X)
    with pytest.raises(si.InputError, match="spin=True"):
        si.States.from_array(spins)


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([[0, 2]], "counts=True"),
        ([[0, np.nan]], "nan"),
        ([0, 1], "shape"),
        (np.ones((3, 6000)), "transp"),
    ],
)
def test_bad_matrices_are_refused(x, cause):
    with pytest.raises(si.InputError, match=cause):
        si.States.from_array(x)


def test_selection_keeps_labels_and_times():
    states = si.States.from_array(X, unit_ids="abcdefg", bin_width=0.5)
    part = states.select(["g", "a"]).select_bins(slice(10, 20))
    np.testing.assert_array_equal(part.to_array(), X[10:20, [6, 0]])
    assert (part.unit_ids, part.bin_times[0]) == (("g", "a"), 5.0)


@pytest.mark.parametrize("n_units", [7, 64, 65])
def test_merged_patterns_agree_with_counting(n_units):
    x = np.random.default_rng(0).random((40_000, n_units)) < 0.05
    (indptr, indices, counts), numbers = numbered_patterns(si.States.from_array(x))
    patterns = [*map(tuple, np.split(indices, indptr[1:-1]))]
    bins = [tuple(np.flatnonzero(row)) for row in x]
    assert sorted(zip(patterns, counts, strict=True)) == sorted(Counter(bins).items())
    assert [patterns[k] for k in numbers] == bins


def test_patterns_that_share_a_key_stay_apart():
    matrix = si.States.from_array([[1, 1, 0], [0, 0, 1], [1, 1, 0]]).matrix
    codes = np.array([1, 2, 3], np.uint64)
    assert _numbered(matrix.indptr, matrix.indices, codes, False)[0].tolist() == [0, 1, 0]


def test_statistics_agree_with_numpy(sample):
    stats = si.epoch_statistics(sample, 0.05).sel(epoch="task")
    edges = 300 + 0.05 * np.arange(6001) - 1e-9
    counts = np.array([np.histogram(train, edges)[0] for train in sample.trains]).T
    x = (counts > 0).astype(float)
    expected = {
        "rate": counts.sum(axis=0) / 300,
        "firing_probability": x.mean(axis=0),
        "cofiring_probability": x.T @ x / 6000,
        "covariance": np.cov(x.T, bias=True),
        "correlation": np.corrcoef(x.T),
        "n_active_probability": [np.mean(x.sum(axis=1) == k) for k in range(21)],
        "lost_spike_share": 1 - x.sum(axis=0) / counts.sum(axis=0),
        "total_lost_spike_share": 1 - x.sum() / counts.sum(),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(stats[name], values, atol=1e-12, err_msg=name)
    assert stats.covariance.dims == ("unit_i", "unit_j")


def test_moments_refuse_a_covariance():
    with pytest.raises(si.InputError, match="not a covariance"):
        si.Moments([[0.2, -0.05], [-0.05, 0.2]])
