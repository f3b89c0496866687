"""The potentiation's null distributions and interval, and the co-activation ratio."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import spikeising as si
from spikeising.replay.design import ROLES
from spikeising.replay.measures.potentiation import potentiation

N = 12


def model(within, everywhere=0.0):
    J = np.full((N, N), everywhere)
    J[:4, :4] += within
    np.fill_diagonal(J, 0)
    return si.IsingModel(np.full(N, -3.0), J)


def potentiation_of(models, seed):
    fits = {
        role: si.fit(each.sample(20_000, rng=[seed, k]), si.Pseudolikelihood(0.4))
        for k, (role, each) in enumerate(zip(ROLES, models, strict=True))
    }
    found = potentiation(fits, models[0].pairs, np.random.default_rng(seed))
    return found, (found.null >= found.terms.sum() - 1e-9).mean()


def test_a_new_group_lies_beyond_both_nulls_and_its_interval_covers_the_truth():
    found = [potentiation_of([model(0), model(1), model(1)], seed) for seed in range(20)]
    assert max(p_values.max() for _, p_values in found) < 0.03
    totals, (low, high) = (
        [each.terms.sum() for each, _ in found],
        np.transpose([each.interval for each, _ in found]),
    )
    assert np.sum((low < 6) & (high > 6)) >= 17
    assert np.mean(high - low) / 4 == pytest.approx(np.std(totals), rel=0.4)


def test_a_lasting_group_has_a_positive_potentiation_that_the_unchanged_null_explains():
    found = [potentiation_of([model(1)] * 3, seed) for seed in range(20)]
    assert np.mean([each.terms.sum() for each, _ in found]) > 0.1
    assert sum(p_values["unchanged"] < 0.05 for _, p_values in found) <= 3
    assert np.mean([each.null["unchanged"].mean() for each, _ in found]) > 0.1


def test_a_rise_of_all_couplings_is_explained_by_the_relabelled_null():
    found = [potentiation_of([model(0), model(1), model(0, 0.35)], seed)[1] for seed in range(8)]
    p_values = pd.DataFrame(found)
    assert p_values["unchanged"].median() < 0.05 < p_values["relabelled"].median()


def test_the_measures_print_and_draw_the_larger_p_value(sample, sample_result):
    measures = si.classical_measures(sample, sample_result, rng=0)
    n_as_large = (measures.potentiation_null >= measures.potentiation - 1e-9).sum()
    assert measures.potentiation_p_value == (1 + n_as_large.max()) / 501 < 0.02
    assert f"p = {measures.potentiation_p_value:.2g}" in str(measures)
    drawn = si.plot.numbers(si.plot.potentiation(measures))
    assert drawn[["unchanged", "relabelled"]].sum().tolist() == pytest.approx([1, 1])


def poisson_recording(seed, electrodes=None):
    """Three units at 2 Hz, and events at 0.5 Hz in which each fires within 20 ms."""
    rng = np.random.default_rng(seed)
    events = rng.uniform(0, 599, rng.poisson(300))
    trains = [
        np.sort(np.r_[rng.uniform(0, 1200, 2400), events + rng.uniform(0, 0.02, len(events))])
        for _ in range(3)
    ]
    epochs, units = (
        {"with": (0, 600), "without": (600, 1200)},
        electrodes and {"electrode": electrodes},
    )
    return si.Recording.from_spike_times(trains, time_unit="s", epochs=epochs, units=units)


@pytest.mark.parametrize("electrodes", [None, [1, 2, 1]])
def test_the_coactivation_ratio_agrees_with_a_histogram(electrodes):
    recording = poisson_recording(0, electrodes)
    x = np.array([np.histogram(train, 6000, (0, 600))[0] > 0 for train in recording.trains])
    pairs = [pair for pair in combinations(range(3), 2) if not (electrodes and pair == (0, 2))]
    counted, p = x[:2] if electrodes else x, x.mean(axis=1)
    expected = {
        "pairs": sum((x[i] & x[j]).mean() for i, j in pairs) / sum(p[i] * p[j] for i, j in pairs),
        "all": counted.all(axis=0).mean() / counted.mean(axis=1).prod(),
    }
    for members, ratio in expected.items():
        table = si.coactivation(
            recording, [[0, 1, 2]], epochs=["with"], windows="100ms", members=members
        )
        assert table.ratio.item() == pytest.approx(ratio)


@pytest.mark.parametrize("members", ["pairs", "all"])
def test_the_interval_of_the_ratio_matches_its_spread_over_recordings(members):
    tables = [
        si.coactivation(poisson_recording(k), [[0, 1, 2]], windows=0.05, members=members)
        for k in range(40)
    ]
    for epoch, rows in pd.concat(tables).groupby("epoch"):
        truth = 1 if epoch == "without" else rows.ratio.mean()
        assert ((rows.low < truth) & (truth < rows.high)).mean() >= 0.875
        assert (rows.high - rows.ratio).mean() < 2 * 1.96 * rows.ratio.std()


def test_the_ratio_falls_with_the_window_and_is_unknown_without_enough_data():
    recording = poisson_recording(0)
    ratios = si.coactivation(recording, [[0, 1, 2]], epochs=["with"]).ratio.to_numpy()
    assert np.all(np.diff(ratios[1:]) < 0)
    unknown = si.coactivation(
        recording, [[0, 1, 2]], epochs=["without"], windows=[0.001, "40s"], members="all"
    )
    assert unknown.ratio.isna().all()


def test_binned_counts_get_the_windows_that_they_resolve():
    counts = np.random.default_rng(0).poisson(0.2, (4000, 3))
    recording = si.Recording.from_counts(counts, bin_width=0.05)
    assert si.coactivation(recording, [[0, 1, 2]]).window.round(3).tolist() == [
        0.05,
        0.1,
        0.25,
        0.5,
        1,
    ]
    with pytest.raises(si.InputError, match="whole multiples"):
        si.coactivation(recording, [[0, 1, 2]], windows=[0.01])


def test_the_interval_of_a_few_coincidences_is_the_exact_poisson_one():
    late = np.arange(0.5, 600, 1)
    trains, epochs = [late, late + 0.3], {"rest": (0, 600)}
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=epochs)
    row = si.coactivation(recording, [[0, 1]], windows=0.05).iloc[0]
    assert (row.ratio, row.low, row.high) == pytest.approx((0, 0, -np.log(0.025) / 30), rel=0.01)


def test_a_result_brings_its_own_mask_and_a_wholly_masked_group_is_named(sample):
    on_one_tetrode = replace(sample, units=sample.units.assign(electrode=1))
    result = si.detect_replay(on_one_tetrode, mask_electrodes=False, rng=0)
    assert si.coactivation(on_one_tetrode, result).ratio.notna().all()
    with pytest.warns(si.SpikeisingWarning, match="Group 1 has no ratio"):
        assert si.coactivation(on_one_tetrode, result.assemblies).ratio.isna().all()
