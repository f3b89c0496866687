import numpy as np
import pytest
from scipy.special import gammaln, logsumexp

import spikeising as si
from spikeising.models.annealing import anneal
from tests import references as ref


@pytest.mark.parametrize(("field", "spread"), [(-3, 0.8), (-0.5, 0.5)])
def test_annealing_agrees_with_enumeration_at_twenty_units(field, spread):
    fit = si.fit(ref.random_model(20, 0, field, spread).sample(20_000, rng=0))
    exact, annealed = si.information(fit), si.information(fit, exact=False, rng=0)
    assert annealed.log_partition.value == pytest.approx(exact.log_partition.value, abs=0.01)
    for name in ("log_partition", "entropy"):
        value, error = getattr(annealed, name)
        assert abs(value - getattr(exact, name).value) < 4 * error < 0.05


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
