import numpy as np
import pytest
from scipy.stats import false_discovery_control, ttest_ind_from_stats

import spikeising as si
from spikeising.comparison.network import network_p_value
from spikeising.stats.corrections import benjamini_hochberg, holm
from tests import references as ref

MODEL = ref.random_model(10, seed=0, spread=0.3)


def fit_of(model, seed, method="pseudolikelihood"):
    return si.fit(ref.exact_samples(model, 20_000, seed), method, rng=0)


@pytest.mark.parametrize("method", ["pseudolikelihood", "bethe", "mean_field", "trw"])
def test_the_one_changed_coupling_is_found(method):
    J = MODEL.J.copy()
    J[2, 7] = J[7, 2] = J[2, 7] + 0.6
    table = si.compare(fit_of(MODEL, 1, method), fit_of(si.IsingModel(MODEL.h, J), 2, method)).table
    assert table.loc[0, ["unit_i", "unit_j"]].tolist() == [2, 7]
    assert table.q_value[0] < 1e-4
    assert table.change[0] > 0.2


def test_p_values_hold_their_level_without_a_change():
    tables = [si.compare(fit_of(MODEL, k), fit_of(MODEL, k + 100)).table for k in range(20)]
    assert 0.02 < np.mean([table.p_value < 0.05 for table in tables]) < 0.06


def test_a_unit_silent_in_one_epoch_is_left_out_of_both():
    x = ref.exact_samples(MODEL, 5000, 1).to_array()
    y = ref.exact_samples(MODEL, 5000, 2).to_array() * (np.arange(10) != 3)
    with pytest.warns(si.SpikeisingWarning):
        fits = [si.fit(si.States.from_array(each)) for each in (x, y)]
    with pytest.warns(si.SpikeisingWarning, match="without unit 3"):
        comparison = si.compare(*fits)
    assert comparison.fits["fit 1"].excluded == {3: "silent"}
    expected = si.fit(si.States.from_array(np.delete(x, 3, axis=1))).model.J
    np.testing.assert_allclose(comparison.fits["fit 1"].model.J, expected)


def test_units_are_matched_by_id_not_position():
    before, after = fit_of(MODEL, 1), fit_of(MODEL, 2)
    reordered = si.fit(after.data.select(reversed(range(10))))
    expected = si.compare(before, after).to_xarray().z
    np.testing.assert_allclose(si.compare(before, reordered).to_xarray().z, expected, atol=1e-3)


def test_three_epochs_give_every_contrast_and_a_test_of_the_network():
    nudge = ref.random_model(10, seed=5, spread=0.1).J
    fits = fit_of(MODEL, 1), fit_of(MODEL, 2), fit_of(si.IsingModel(MODEL.h, MODEL.J + nudge), 3)
    comparison = si.compare(*fits, names=["a", "b", "c"])
    change = comparison.to_xarray().change.sel(contrast="c - a")
    np.testing.assert_allclose(change, fits[2].model.J - fits[0].model.J)
    assert len(comparison.table) == 3 * 45
    assert (comparison.network.p_value < 0.05).tolist() == [False, True, True]


def test_the_network_test_holds_its_level_when_only_rates_and_lengths_differ():
    busier = si.IsingModel(MODEL.h + 0.5, MODEL.J)
    p = [
        network_p_value(
            ref.exact_samples(MODEL, 4000, k), ref.exact_samples(busier, 12_000, k + 500)
        )
        for k in range(60)
    ]
    assert np.mean(np.array(p) < 0.05) <= 0.1


def test_unlike_fits_are_refused(sample):
    pre, post = (si.binarize(sample, epoch=name) for name in ("pre", "post"))
    for other, cause in [
        (si.fit(post, "bethe"), "different methods"),
        (si.fit(si.binarize(sample, 0.05, "post")), "one bin width"),
        (si.fit(post.select(range(5))), "only some of the fits"),
        (si.fit(si.binarize(sample, epoch=si.Intervals([(200, 500)]))), "overlap for 100 s"),
        (si.fit(si.hold_out(pre)[0]), "overlap for 240 s"),
        (si.fit(post).model, "results of si.fit"),
    ]:
        with pytest.raises(si.InputError, match=cause):
            si.compare(si.fit(pre), other)


def test_corrections_agree_with_references():
    p = np.random.default_rng(0).random(30) ** 3
    np.testing.assert_allclose(benjamini_hochberg(p), false_discovery_control(p))
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.9])), [0.09, 0.04, 0.09, 0.9])


def test_each_change_has_welchs_degrees_of_freedom():
    before, after = fit_of(MODEL, 1), si.fit(ref.exact_samples(MODEL, 20_000, 2), rng=0)
    comparison, errors = si.compare(before, after), (before.J_error, after.J_error)
    # Fifty blocks have the standard error of the whole times √50 as their deviation.
    blocks = [
        (f.couplings, ref.upper(e) * np.sqrt(50), 50)
        for f, e in zip((before, after), errors, strict=True)
    ]
    expected = ttest_ind_from_stats(*blocks[0], *blocks[1], equal_var=False).pvalue
    np.testing.assert_allclose(comparison.p_value[0], expected)


def test_the_network_test_uses_the_well_measured_pairs_beside_a_rare_one():
    nudge = ref.random_model(10, seed=5, spread=0.1).J
    models = MODEL, si.IsingModel(MODEL.h, MODEL.J + nudge)
    rare = np.arange(20_000) % 1500 == 0
    x, y = (np.c_[ref.exact_samples(m, 20_000, k).to_array(), rare] for k, m in enumerate(models))
    assert network_p_value(*map(si.States.from_array, (x, y))) < 0.01
    assert network_p_value(*(si.States.from_array(each[:3, :4]) for each in (x, y))) == 1
