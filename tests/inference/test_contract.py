"""What every method promises."""

from dataclasses import dataclass

import networkx as nx
import numba
import numpy as np
import pytest

import spikeising as si
from spikeising.inference.ising.family import ISING
from tests import recordings
from tests import references as ref

WEAK = ref.random_model(5, seed=0, field=-0.8, spread=0.15)
STATES = ref.exact_samples(WEAK, 60_000, seed=0)

each_method = pytest.mark.parametrize("method", ISING.methods)
each_pairwise_method = pytest.mark.parametrize(
    "method", [m for m in ISING.methods if m != "independent"]
)


@each_pairwise_method
def test_weak_couplings_are_recovered(method):
    fit = si.fit(STATES, method, rng=0)
    assert fit.converged
    np.testing.assert_allclose(fit.model.J, WEAK.J, atol=0.07)
    np.testing.assert_allclose(fit.model.h, WEAK.h, atol=0.07)


@each_method
def test_constant_units_are_left_out_and_listed(method):
    x = np.c_[np.zeros(4000), STATES.to_array()[:4000, :3], np.ones(4000)]
    with pytest.warns(si.SpikeisingWarning, match="'a', 'e'"):
        fit = si.fit(si.States.from_array(x, unit_ids="abcde"), method, rng=0)
    assert fit.excluded == {"a": "silent", "e": "always active"}
    assert fit.to_xarray().unit.values.tolist() == ["b", "c", "d"]


@each_pairwise_method
@pytest.mark.filterwarnings("ignore:.*The prior keeps the model")
def test_a_pair_that_never_fires_together_is_negative_and_flagged(method):
    x = STATES.to_array()[:5000]
    x[:, 1] &= 1 - x[:, 0]
    fit = si.fit(si.States.from_array(x), method, rng=0)
    assert -20 < fit.model.J[0, 1] < -0.5
    assert np.argwhere(fit.never_coactive).tolist() == [[0, 1], [1, 0]]


@each_method
@pytest.mark.filterwarnings("ignore::spikeising.SpikeisingWarning")
@pytest.mark.parametrize(
    "x",
    [
        STATES.to_array()[:3000, [0, 1, 2, 0]],
        np.c_[STATES.to_array()[:3000, :2], 1 - STATES.to_array()[:3000, 0]],
        np.random.default_rng(0).random((8, 12)) < 0.4,
        np.eye(2),
    ],
    ids=["identical units", "opposite units", "fewer bins than units", "two bins"],
)
def test_degenerate_states_get_finite_couplings_and_errors(method, x):
    fit = si.fit(si.States.from_array(x), method, rng=0)
    assert np.isfinite(fit.model.J).all()
    assert np.isfinite(fit.J_error).all()


@pytest.mark.parametrize(
    "kind", [kind for kind in ISING.methods.values() if hasattr(kind, "graph")]
)
def test_a_known_graph_fixes_the_other_couplings_at_zero(kind):
    graph = nx.cycle_graph(6)
    model = ref.spin_model_on(graph, np.random.default_rng(0), coupling=0.05, field=0.3)
    fit = si.fit(ref.exact_samples(model, 100_000, seed=0), kind(graph=graph))
    np.testing.assert_array_equal(fit.model.J != 0, model.J != 0)
    np.testing.assert_array_equal(fit.J_error != 0, model.J != 0)
    np.testing.assert_allclose(fit.model.J, model.J, atol=0.05)


@each_method
def test_a_single_unit_gets_its_log_odds(method):
    fit = si.fit(si.States.from_array([[1], [0], [0], [0]] * 500), method, rng=0)
    assert fit.model.h[0] == pytest.approx(np.log(1 / 3), abs=0.03)


@each_method
def test_results_do_not_depend_on_the_number_of_threads(method, monkeypatch):
    states = ref.random_model(13, seed=1).sample(5000, rng=0)
    fits = []
    for n_threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", n_threads)
        fits.append(si.fit(states, method, rng=7).model)
    np.testing.assert_array_equal(fits[0].J, fits[1].J)
    np.testing.assert_array_equal(fits[0].h, fits[1].h)


@each_method
@pytest.mark.parametrize("epoch", ["pre", "task", "post"])
def test_every_epoch_of_real_hippocampus_is_fitted(method, epoch):
    if method == "exact":
        pytest.skip("too many units to enumerate")
    fit = si.fit(si.binarize(recordings.r050(), epoch=epoch), method, rng=0)
    assert fit.converged
    assert fit.model.n_units == 92
    assert np.isfinite(fit.model.J).all()
    assert np.isfinite(fit.model.h).all()


@dataclass(frozen=True)
class ScaledCorrelation:
    scale: float = 4.0

    def estimate(self, data, rng):
        J = self.scale * (data.moments().correlation - np.eye(data.n_units))
        np.fill_diagonal(J, 0)
        return si.Estimate(si.IsingModel(np.zeros(data.n_units), J, data.unit_ids))


def test_a_labs_own_method_gets_error_bars_and_can_be_saved(tmp_path):
    fit = si.fit(STATES, ScaledCorrelation(40))
    assert np.median(ref.upper(fit.J_error)) == pytest.approx(40 / np.sqrt(60_000), rel=0.15)
    si.save(fit, tmp_path / "own.nc")
    assert si.load(tmp_path / "own.nc").to_xarray().identical(fit.to_xarray())


@pytest.mark.parametrize(
    ("data", "method", "cause"),
    [
        (STATES, "magic", "'pseudolikelihood'"),
        (STATES, "maximum_likelihood", "Unknown method"),
        (STATES, si.Bethe, "with brackets"),
        (STATES.to_array(), "bethe", "from_array"),
        (STATES.moments(), "pseudolikelihood", "needs states"),
        (si.States.from_array(np.zeros((5, 2))), "bethe", "Every unit"),
    ],
)
def test_bad_calls_name_the_remedy(data, method, cause):
    with pytest.raises(si.InputError, match=cause):
        si.fit(data, method)
