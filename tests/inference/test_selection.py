import numpy as np
import pytest

import spikeising as si
from tests import recordings
from tests import references as ref


def test_closed_forms_choose_only_when_given_states_and_no_settings(sample):
    states = si.binarize(sample, epoch="task")
    tuned, textbook = si.fit(states, "mean_field"), si.fit(states.moments(), "mean_field")
    assert tuned.chosen["shrinkage"] > 0.3
    assert textbook.chosen == si.fit(states, si.TRW(edge_weights="uniform")).chosen == {}
    explicit = si.fit(states, si.MeanField(shrinkage=0))
    np.testing.assert_array_equal(explicit.model.J, textbook.model.J)
    np.testing.assert_array_equal(
        si.fit(states, si.MeanField(**tuned.chosen)).model.J, tuned.model.J
    )
    assert set(si.fit(states, "trw").chosen) == {"shrinkage", "alpha", "toward_bethe"}


def test_compared_epochs_share_one_choice(sample):
    pre, post = (si.fit(si.binarize(sample, epoch=name), "bethe") for name in ("pre", "post"))
    assert pre.chosen != post.chosen
    fits = si.compare(pre, post).fits
    assert fits["pre"].chosen == fits["post"].chosen != {}


@pytest.mark.parametrize("kind", [si.Pseudolikelihood, si.Exact])
@pytest.mark.parametrize("spread", [0.1, 1.0])
def test_cross_validation_finds_the_prior_that_made_the_couplings(kind, spread):
    states = ref.exact_samples(
        ref.random_model(14, seed=0, field=-2, spread=spread), 20_000, seed=0
    )
    assert 0.2 < si.fit(states, kind(l2="cv")).chosen["l2"] * spread**2 < 5


def test_repeating_each_bin_does_not_fool_cross_validation():
    # With shuffled bins, copies of a held-out bin would be trained on, and noise would look real.
    x = np.repeat(np.random.default_rng(0).random((500, 12)) < 0.2, 20, axis=0)
    states = si.States.from_array(x)
    assert si.fit(states, si.Pseudolikelihood(l2="cv")).chosen["l2"] > 300
    assert si.fit(states, "bethe").chosen["shrinkage"] >= 0.7
    assert np.mean(si.fit(states, si.Pseudolikelihood(l1="cv")).model.J == 0) > 0.8


@pytest.mark.parametrize("epoch", ["pre", "task", "post", "retina"])
@pytest.mark.filterwarnings("ignore:Left out unit", "ignore:.*pauses of the recording")
def test_every_closed_form_beats_independent_units_on_real_spikes(epoch):
    states = (
        recordings.retina40() if epoch == "retina" else si.binarize(recordings.r042(), epoch=epoch)
    )
    methods = ["mean_field", "tap", "independent_pair", "sessak_monasson", "density_consistency"]
    table = si.compare_methods(states, [*methods, "bethe", "trw", "pseudolikelihood"])
    assert (table.gain > 0).all()
