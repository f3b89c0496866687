"""Counts of coincidences and of firing units, against dense NumPy."""

import numpy as np
import pytest
from scipy import sparse

import spikeising as si
from spikeising.spikes.binned import coincidences
from spikeising.spikes.binned.events import n_firing
from spikeising.spikes.binned.grid import Grid


@pytest.mark.parametrize("n_units", [1, 64, 67])
@pytest.mark.parametrize("bins_per_visit", [0, 10**9], ids=["pair by pair", "in bits"])
def test_both_ways_of_counting_agree_with_a_matrix_product(monkeypatch, n_units, bins_per_visit):
    monkeypatch.setattr(coincidences, "_BINS_PER_VISIT", bins_per_visit)
    monkeypatch.setattr(coincidences, "_FEWEST_UNITS_FOR_BITS", 1)
    rng = np.random.default_rng(0)
    x, counts = rng.random((20_001, n_units)) < 0.2, rng.integers(4, size=20_001) * 1.0
    rows = sparse.csr_array(x)
    found = coincidences.count_coincidences(rows.indptr, rows.indices, n_units, counts)
    np.testing.assert_array_equal(found, x.T * counts @ x)


def test_bits_are_used_only_where_many_units_are_active(monkeypatch):
    sizes, as_bits = [], coincidences._as_bits
    monkeypatch.setattr(coincidences, "_as_bits", lambda *a: sizes.append(a[-1]) or as_bits(*a))
    for n_units, firing in ((100, 0.2), (101, 0.005), (20, 0.2)):
        x = np.random.default_rng(0).random((1000, n_units)) < firing
        si.States.from_array(x).coincidences()
    assert sizes == [100]


@pytest.mark.parametrize("kind", ["grid", "irregular", "one"])
def test_the_firing_units_in_windows_are_counted_as_by_brute_force(kind):
    rng = np.random.default_rng(0)
    times = {
        "grid": Grid.over(si.Intervals([(1, 4), (4.503, 5), (7, 9)]), 0.01, "").bin_times(),
        "irregular": np.sort(rng.uniform(1, 9, 100)),
        "one": np.array([5.0]),
    }[kind]
    # Rounded spike times fall on the windows' very edges.
    trains = [np.sort(rng.uniform(0, 10, n)).round(3) for n in (0, 5, 300, 2000)]
    expected = sum(
        ((train[:, None] - 0.025 < times) & (times <= train[:, None] + 0.025)).any(axis=0)
        for train in trains
    )
    np.testing.assert_array_equal(n_firing(trains, times, 0.05), expected)


def test_a_run_of_bins_may_be_empty_at_the_end():
    grid, trains = Grid.over(si.Intervals([(0, 1), (2, 3)]), 0.5, ""), [np.array([0.1, 2.7, 2.8])]
    count = grid.counter(trains, np.array([0, 4, 4]))
    assert (count(0).indptr.tolist(), count(0).counts.tolist()) == ([0, 1, 1, 1, 2], [1, 2])
    assert count(1).indptr.tolist() == [0]
