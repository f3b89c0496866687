import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import squareform
from scipy.special import expit

import spikeising as si
from spikeising.spikes.binned.blocks import block_edges
from tests import recordings
from tests import references as ref


def planted(true, seed, lengths=(4000, 16_000), n_units=20, field=-2.5, spread=0.3):
    rng = np.random.default_rng(seed)
    couplings = ref.correlated_couplings(n_units, true, spread, rng)
    return [
        si.IsingModel(np.full(n_units, field), J).sample(length, rng=rng)
        for J, length in zip(couplings, lengths, strict=True)
    ]


def similarity(epochs, fit=si.fit, **options):
    return si.compare(*map(fit, epochs), **options).similarity.iloc[0]


@pytest.mark.parametrize("true", [0, 0.95])
def test_the_interval_covers_the_planted_correlation_and_is_no_wider_than_needed(true):
    rows = [similarity(planted(true, seed)) for seed in range(40)]
    assert sum(row.low <= true <= row.high for row in rows) >= 35
    assert np.mean([row.value for row in rows]) == pytest.approx(true, abs=0.025)
    assert np.mean([row.uncorrected for row in rows]) < 0.8
    error = np.mean([row.value - row.low for row in rows]) / 2
    assert 0.7 < error / np.std([row.value for row in rows]) < 1.4


def test_reliability_is_the_correlation_between_repeats():
    model = ref.random_model(30, seed=0, field=-2.5, spread=0.2)
    row = similarity([model.sample(8000, rng=seed) for seed in (0, 1)])
    assert row.reliability_before == pytest.approx(row.uncorrected, abs=0.08)
    assert row.high == 1


def test_noise_alone_has_no_similarity():
    row = similarity(planted(0.5, seed=0, spread=1e-6))
    assert np.isnan([row.value, row.low, row.high]).all()
    assert "noise" in row.reason


def test_rare_pairs_are_not_counted():
    epochs = planted(0.9, seed=0, field=-5)
    comparison = si.compare(*map(si.fit, epochs))
    assert comparison.similarity.n_pairs[0] == 0
    assert "not measurable, since too few pairs" in str(comparison)


def test_the_order_of_units_and_epochs_does_not_matter():
    a, b = planted(0.6, seed=1)
    swapped = similarity([b.select(range(19, -1, -1)), a])
    columns = ["value", "low", "high"]
    assert swapped[columns].tolist() == pytest.approx(
        similarity([a, b])[columns].tolist(), abs=1e-3
    )


@pytest.mark.parametrize("fit", [si.fit_potts, si.fit_gaussian, lambda x: si.fit(x, "bethe")])
def test_other_families_and_methods_find_the_same(fit):
    epochs = planted(0.7, seed=2, lengths=(20_000, 40_000), n_units=12)
    assert similarity(epochs, fit).value == pytest.approx(0.7, abs=0.12)


def test_a_lasso_is_refused_but_still_prints():
    comparison = si.compare(*(si.fit(x, si.Pseudolikelihood(l1=5)) for x in planted(0.5, 0)))
    with pytest.raises(si.InputError, match="lasso"):
        comparison.similarity  # noqa: B018
    assert "couplings changed" in str(comparison)


def test_the_halves_of_the_retina_are_alike():
    row = similarity(recordings.retina40().halves())
    assert row.low > 0.9
    assert row.high > 0.97


def test_random_parts_of_a_maze_are_alike_although_its_coincidences_are_clumped():
    states, rows = si.binarize(recordings.r050(), 0.1, "task"), []
    sizes = np.diff(block_edges(states))
    for seed in range(10):
        is_short = np.repeat(
            np.random.default_rng(seed).permutation(len(sizes)) < len(sizes) / 4, sizes
        )
        with warnings.catch_warnings(action="ignore", category=si.SpikeisingWarning):
            rows.append(similarity([states.select_bins(part) for part in (is_short, ~is_short)]))
    assert np.mean([row.value for row in rows]) > 0.955


def test_errors_of_sorting_are_masked_if_the_recording_is_given(tmp_path):
    rng = np.random.default_rng(0)
    trains = [np.sort(rng.uniform(0, 600, 3000)) for _ in range(10)]
    for k in (0, 2, 4):  # a fifth of the spikes are counted twice
        trains[k + 1] = np.sort(np.r_[trains[k + 1], trains[k][::5] + 1e-4])
    rec = si.Recording.from_spike_times(
        trains, time_unit="s", epochs={"a": (0, 300), "b": (300, 600)}
    )
    fits = [si.fit(si.binarize(rec, epoch=name)) for name in "ab"]
    assert si.compare(*fits).similarity.value[0] > 0.9
    si.save(si.compare(*fits, recording=rec), tmp_path / "c.nc")
    row = si.load(tmp_path / "c.nc").similarity.iloc[0]
    assert "leaves out 3 of 45" in str(si.load(tmp_path / "c.nc"))
    assert (row.n_pairs, np.isnan(row.value)) == (42, True)
    with pytest.raises(si.InputError, match="binned from"):
        si.compare(*fits, recording=si.read(recordings.SAMPLE))


def with_shared_gain(depth, seed, coupled=False):
    rng = np.random.default_rng(seed)
    gain = depth * rng.normal(size=(60_000, 1)) * np.linspace(0.7, 1.3, 16)
    x = rng.random(gain.shape) < expit(np.linspace(-3.5, -2, 16) + gain)
    x[:, 3] |= coupled & x[:, 9] & (rng.random(len(x)) < 0.08)
    return si.fit(si.States.from_array(x))


def test_without_unit_terms_only_the_changed_pair_is_marked(tmp_path):
    fits = with_shared_gain(0.0, seed=0), with_shared_gain(0.8, seed=1, coupled=True)
    assert np.mean(si.compare(*fits).q_value <= 0.05) > 0.5
    si.save(si.compare(*fits, remove_unit_terms=True), tmp_path / "c.nc")
    table = si.load(tmp_path / "c.nc").table
    assert table.loc[0, ["unit_i", "unit_j"]].tolist() == [3, 9]
    assert table.change[0] > 0.4
    assert abs(table.change.median()) < 0.03
    assert np.sum(table.q_value <= 0.05) <= 3


def test_unit_terms_need_one_coupling_for_every_pair():
    epochs = planted(0.5, 0, n_units=5)
    for fit in (
        si.fit_potts,
        lambda x: si.fit(x, "kinetic"),
        lambda x: si.fit(x.select([0, 1, 2])),
    ):
        with pytest.raises(si.InputError, match=r"[Uu]nit terms"):
            si.compare(*map(fit, epochs), remove_unit_terms=True)


def test_masked_pairs_do_not_leak_through_the_unit_terms():
    comparison = si.compare(*map(si.fit, planted(0.5, 0, n_units=8)), remove_unit_terms=True)
    masked, changed = np.arange(28) == 0, {}
    for name, fit in comparison.fits.items():
        model = si.IsingModel(fit.model.h, fit.model.J + 5 * squareform(masked))
        changed[name] = replace(fit, model=model)
    clean, spoilt = (replace(comparison, fits=f, masked=masked) for f in (comparison.fits, changed))
    np.testing.assert_allclose(
        spoilt.couplings["fit 1"][1:], clean.couplings["fit 1"][1:], atol=1e-9
    )


def test_a_change_of_rates_does_not_move_k_pairwise_couplings():
    model = ref.bursting_model(8, seed=0)
    models = [si.KPairwiseModel(model.h + shift, model.J, model.V) for shift in (-1, 0.7)]
    fits = [si.fit(ref.exact_samples(each, 60_000, 0), "k_pairwise", rng=0) for each in models]
    assert abs(np.mean(fits[1].couplings - fits[0].couplings)) > 0.2
    assert np.sum(si.compare(*fits).q_value <= 0.05) <= 1
