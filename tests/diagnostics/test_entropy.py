import numpy as np
import pytest
from scipy.special import entr, gammaln, logit, logsumexp

import spikeising as si
from spikeising.models.annealing import anneal
from tests import references as ref


@pytest.mark.parametrize(("field", "spread"), [(-3, 0.8), (-0.5, 0.5)])
def test_annealing_agrees_with_enumeration_at_twenty_units(field, spread):
    fit = si.fit(ref.random_model(20, 0, field, spread).sample(20_000, rng=0))
    exact, annealed = si.information(fit), si.information(fit, exact=False, rng=0)
    assert annealed.log_partition.value == pytest.approx(exact.log_partition.value, abs=0.01)
    start = logit(fit.states.moments().firing)
    log_z, entropy = anneal(fit.model, start, np.random.default_rng(0))
    assert annealed.entropy.value == entropy.value
    for found, true in ((log_z, exact.log_partition), (entropy, exact.entropy)):
        assert abs(found.value - true.value) < 4 * found.standard_error < 0.05


def test_annealing_finds_a_dominant_mode_behind_a_barrier():
    n, h, J = 60, -5.0, 0.2
    k = np.arange(n + 1)
    ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    model = si.IsingModel(np.full(n, h), J * (1 - np.eye(n)))
    log_z, _ = anneal(model, model.h, np.random.default_rng(0))
    assert log_z.value == pytest.approx(logsumexp(ways + h * k + J * k * (k - 1) / 2), abs=0.05)


def test_held_out_likelihood_is_the_mean_log_probability():
    training, test = si.hold_out(ref.exact_samples(ref.random_model(5, seed=0), 5000, seed=0))
    fit = si.fit(training)
    expected = np.log(ref.probabilities(fit.model))[test.to_array() @ (1 << np.arange(5))].mean()
    assert si.information(fit, test).held_out_log_likelihood.value == pytest.approx(expected)


def test_the_share_of_multi_information_matches_planted_truth():
    rng = np.random.default_rng(0)
    x = rng.random((50_000, 5)) < 0.5
    x[:, 2] = x[:, 0] ^ x[:, 1]  # one bit that no pair shows
    x[1:, 4] = x[1:, 3]  # and one that a pair does
    x[0, 4] = ~x[0, 3]  # an exact copy would be left out
    share = si.information(si.fit(si.States.from_array(x), "exact")).multi_information_share
    assert share.value == pytest.approx(0.5, abs=0.01)


def test_no_share_is_given_when_most_patterns_are_unseen():
    fit = si.fit(ref.random_model(18, seed=0, field=-1).sample(2000, rng=0))
    assert si.information(fit).multi_information_share is None


def true_values(model):
    p, firing = ref.probabilities(model), model.moments().firing
    entropy = entr(p).sum()
    return entropy, np.sum(entr(firing) + entr(1 - firing)) - entropy


def test_intervals_cover_with_correlated_bins():
    model = ref.random_model(10, seed=0, field=-2, spread=0.3)
    true = np.array(true_values(model))
    results = [
        si.information(si.fit(ref.sticky_samples(model, 6000, 4, k), "exact")) for k in range(60)
    ]
    tables = [each.table.loc[["entropy", "multi_information"]] for each in results]
    covered = np.sum([(each.low <= true) & (true <= each.high) for each in tables], axis=0)
    assert (covered >= 52).all()
    values, errors = np.transpose([each.entropy for each in results])
    assert 1 < errors.mean() / values.std() < 2.3  # four blocks cost that much
    # Uncorrected, the multi-information is too high by about 0.025.
    assert np.mean([each.value.iloc[1] for each in tables]) == pytest.approx(true[1], abs=0.005)


def test_a_drift_in_rates_widens_the_interval():
    rng = np.random.default_rng(0)
    x = rng.random((40_000, 5)) < np.linspace(0.05, 0.15, 40_000)[:, None]
    low, high = si.information(si.fit(si.States.from_array(x))).entropy.interval
    first, last = (5 * (entr(p) + entr(1 - p)) for p in (0.05, 0.15))
    assert low < first < last < high


def test_a_difference_between_epochs_has_an_interval(tmp_path):
    models = [ref.random_model(8, seed=0, field=field) for field in (-2, -1.7)]
    before, after = (
        si.information(si.fit(ref.sticky_samples(model, 30_000, 3, k), "exact"))
        for k, model in enumerate(models)
    )
    si.save(after, tmp_path / "i.nc")
    row = (si.load(tmp_path / "i.nc") - before).loc["entropy"]
    assert row.low < true_values(models[1])[0] - true_values(models[0])[0] < row.high
    assert 0.6 < row.error / np.hypot(before.entropy.error, after.entropy.error) <= 1
    assert row.p_value == (before - after).p_value["entropy"] < 0.01


def test_two_models_on_the_same_held_out_bins_are_paired():
    training, test = si.hold_out(
        ref.sticky_samples(ref.random_model(8, 0, spread=0.3), 400_000, 3, 0)
    )
    plain, pairwise = (si.information(si.fit(training, m), test) for m in ("independent", "exact"))
    gain = (pairwise - plain).loc["held_out_log_likelihood"]
    assert gain.low > 0
    assert gain.error < pairwise.held_out_log_likelihood.error / 3


def test_an_approximate_fit_says_that_it_gives_bounds():
    states = ref.exact_samples(ref.random_model(8, 0), 20_000, 0)
    exact, close, rough = (
        si.information(si.fit(states, m)) for m in ("exact", "pseudolikelihood", "mean_field")
    )
    assert (exact.is_bound, close.is_bound, rough.is_bound) == (False, False, True)
    assert "upper bound" in str(rough)
    assert rough.table.bound.tolist() == ["upper", "", "lower"]
    assert rough.table.value["entropy"] > exact.table.value["entropy"]
    with pytest.warns(si.SpikeisingWarning, match="bounds cannot be subtracted"):
        assert (rough - exact).index.tolist() == ["independent_entropy"]


def test_unlike_entropies_are_not_subtracted():
    x = ref.exact_samples(ref.random_model(4, 0), 2000, 0).matrix
    states = si.States.from_array(x, bin_width=0.02)
    others = {
        "only one": states.select([0, 1]),
        "widths": states.rebin(0.04),
        "intervals": states.moments(),
    }
    for message, other in others.items():
        with pytest.raises(si.InputError, match=message):
            si.information(si.fit(states)) - si.information(si.fit(other, "exact"))
