from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import spikeising as si
from spikeising.spikes.sorting import coincidences
from spikeising.spikes.sorting.masking import DoubleCounted, mask_pairs
from tests import recordings

WHOLE = si.Intervals([(0, 600)])


def poisson(n_units, rate=3.0, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.uniform(0, 600, round(600 * rate)) for _ in range(n_units)]


def mask_of(trains, units=None, **options):
    trains = [np.unique(train) for train in trains]
    recording = si.Recording.from_spike_times(trains, time_unit="s", units=units)
    return mask_pairs(recording, DoubleCounted.of(recording, WHOLE), **options)


def rules(mask):
    return {(i, j): rule for i, j, rule in mask.table.itertuples(index=False)}


def by_geometry(**units):
    return rules(mask_of(poisson(len(pd.DataFrame(units)), 0.1), units))


def test_closeness_is_of_pairs_and_does_not_chain():
    found = by_geometry(x_um=[0, 60, 0, 0], y_um=[0, 80, 160, 261])
    assert found == {(0, 1): "distance", (1, 2): "distance"}


@pytest.mark.parametrize(("distance", "n_masked"), [(0, 0), (49, 1), (50, 3), (200, 6)])
def test_the_distance_can_be_set(distance, n_masked):
    mask = mask_of(poisson(4), {"y_um": [0, 0, 50, 200]}, distance=distance)
    assert mask.counts["distance"] == n_masked


@pytest.mark.parametrize(
    ("units", "pairs"),
    [
        ({"probe": ["a", "a", "b", "b"], "channel": [5, 5, 5, 6]}, {(0, 1)}),
        ({"Probe ID": [0, 0, 1, 1], "electrode": [1, 2, 1, 1]}, {(2, 3)}),
        ({"probe": [0, 0, 1], "y_um": [0, 20, 10]}, {(0, 1)}),
        ({"shank": [0, 0, 0, 1], "rel_y": [0, 20, 900, 10]}, {(0, 1)}),
        ({"tetrode": [1, 1, 2, None], "channel": [0, 3, 4, 4]}, {(0, 1)}),
        ({"tetrode": [1, 1, 2], "channel": [200, 203, 204]}, {(0, 1)}),
        ({"tetrode": [1, 2, 3], "depth": [900, 900, 1500]}, set()),
        ({"sh": [0, 0, 0], "ch": [3, 6, 60], "depth": [40, 80, 620]}, {(0, 1)}),
        ({"ch": [3, 6, 60], "depth": [0.04, 0.08, 0.62]}, set()),
        ({"channel": [3, 13, 24, 300]}, {(0, 1)}),
        ({"channel": [3, 4, 5, 96]}, set()),
        ({"shank": [0, 0, 1, 1], "channel": [0, 7, 8, 110]}, {(0, 1)}),
        ({"shank": [0, 0, 0]}, set()),
        ({"depth_um": [600, 650, 900]}, {(0, 1)}),
        ({"depth_um": [600, 650, 900], "electrode": [1, 2, 3]}, set()),
        ({"group": ["pyramidal", "pyramidal", "basket"]}, set()),
    ],
)
def test_which_properties_place_a_unit(units, pairs):
    assert set(by_geometry(**units)) == pairs


@pytest.mark.parametrize(("n_channels", "is_whole"), [(12, True), (13, False)])
def test_a_short_shank_is_one_electrode_unless_it_is_dense(n_channels, is_whole):
    channels = np.arange(n_channels + 1)
    found = by_geometry(shank=channels // n_channels, channel=channels, y_um=15 * channels)
    assert ((0, n_channels - 1) in found) == is_whole


def test_a_crowded_shank_is_no_electrode_and_changes_no_other():
    assert set(by_geometry(shank=[0, 0, *[1] * 51])) == {(0, 1)}


def test_pairs_of_unknown_closeness_are_counted():
    assert mask_of(poisson(4), {"electrode": [1, 1, 2, None]}).n_unlocated == 3
    assert mask_of(poisson(3), {"probe": [1, 1, 2]}).n_unlocated == 1
    assert mask_of(poisson(3), {"channel": [1, 2, 9]}).n_unlocated == 3


@pytest.mark.parametrize("spikes_per_run", [50, 10**6])
def test_lags_are_counted_as_by_brute_force(monkeypatch, spikes_per_run):
    monkeypatch.setattr(coincidences, "_SPIKES_PER_RUN", spikes_per_run)
    trains = [np.sort(t[:n]) / 100 for t, n in zip(poisson(4), (300, 0, 500, 40), strict=True)]
    limits = np.array([0.001, 0.02, 0.3])
    counts = coincidences.lag_counts(trains, limits)
    for i, j in combinations(range(4), 2):
        lags = np.abs(trains[i][:, None] - trains[j])
        assert counts[:, i, j].tolist() == [np.sum(lags <= limit) for limit in limits]


def test_the_background_clears_a_pair_that_is_suspect_without_it():
    first, second, third = poisson(3)
    shared = first[::40]
    twice = [first, np.sort(np.r_[second, shared]), third]
    assert np.argwhere(coincidences.double_counted(twice, 0.001)[0]).tolist() == [[0, 1], [1, 0]]
    # With many more spikes at a lag of 4 ms, the peak no longer stands out.
    twice[1] = np.sort(np.r_[twice[1], first[1::3] + 0.004])
    assert not coincidences.double_counted(twice, 0.001)[0].any()


@pytest.mark.parametrize(
    ("fraction", "lag", "jitter", "rule"),
    [
        (0.03, 1e-4, 0, "coincidence"),
        (0.1, 0, 2e-4, "coincidence"),
        (0.5, 8e-4, 0, "duplicate"),
        (0.2, 0, 2e-3, None),  # a tight assembly
        (0.2, 2e-3, 3e-4, None),  # a synapse
    ],
)
def test_spikes_counted_twice_are_told_from_neural_synchrony(fraction, lag, jitter, rule):
    trains = poisson(5)
    copied = trains[1][: round(fraction * len(trains[1]))]
    trains[3] = np.r_[trains[3], np.random.default_rng(1).normal(copied + lag, jitter)]
    assert rules(mask_of(trains)) == ({(1, 3): rule} if rule else {})


def test_a_few_chance_coincidences_are_not_a_peak():
    assert not rules(mask_of(poisson(100, rate=1.0)))


def test_only_the_analysed_time_counts():
    trains = poisson(2)
    assert not rules(mask_of([np.r_[each, 700 + trains[0]] for each in trains]))


@pytest.mark.parametrize("step", [0.0008, 0.001, 0.002, 0.005])
def test_rounded_times_mask_only_what_was_counted_twice(step):
    trains = poisson(6, rate=10)
    trains[3] = np.r_[trains[3], trains[1][:1200]]
    assert set(rules(mask_of([np.round(t / step) * step for t in trains]))) == {(1, 3)}


def test_times_too_coarse_to_show_double_counts_are_masked_by_electrode_or_as_duplicates():
    trains = [np.round(train, 2) for train in poisson(4)]
    assert not rules(mask_of(trains))
    assert rules(mask_of([*trains, np.delete(trains[0], np.s_[::4])])) == {(0, 4): "duplicate"}
    busy = (
        np.round(
            np.sort(np.random.default_rng(0).uniform(0, trains[0][-1], 20 * len(trains[0]))) * 20
        )
        / 20
    )
    assert not rules(mask_of([busy, *(np.round(train * 20) / 20 for train in trains)]))
    assert set(rules(mask_of(trains, {"electrode": [1, 1, 2, 3]}))) == {(0, 1)}
    assert not rules(mask_of(trains, only_duplicates=True))


def test_the_counts_are_given_by_rule():
    trains = poisson(6)
    trains[5] = np.r_[trains[5], trains[4][:100]]
    units = {"electrode": [1, 1, 2, 3, 4, 5], "y_um": [0, 0, 60, 500, 900, 2000]}
    assert str(mask_of(trains, units)) == (
        "Masked 4 of 15 pairs: 1 on one electrode, 2 within 100 µm on one probe, "
        "1 with a sharp peak of coincident spikes."
    )


@pytest.mark.filterwarnings("ignore:.*spike times are repeats")
def test_on_a_real_probe_only_neighbouring_clusters_coincide():
    # Kilosort numbers its clusters along the probe. This folder lacks their templates.
    recording = si.read(recordings.folder("kilosort4"))
    table = mask_pairs(recording, DoubleCounted.of(recording, recording.span)).table
    assert len(table) >= 10
    assert (table.unit_j - table.unit_i).max() < 20
