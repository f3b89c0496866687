from itertools import combinations
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

import spikeising as si
from spikeising.models import graphs
from tests import references as ref


def spin_shift(model):
    """ln Z over 0/1 states, minus ln Z over spins."""
    h, J = model.to_spin()
    return h.sum() - J.sum() / 2


def loopy_models():
    rng = np.random.default_rng(0)
    candidates = (nx.gnp_random_graph(9, 0.45, seed=seed) for seed in range(1000))
    for graph, _ in zip(filter(nx.is_connected, candidates), range(50), strict=False):
        yield graph, ref.spin_model_on(graph, rng, coupling=0.4, field=0.5)


def test_reference_triangle():
    model = ref.triangle()
    assert model.log_partition() - spin_shift(model) == pytest.approx(2.301264, abs=1e-6)
    assert si.trw_bound(model).log_partition - spin_shift(model) == pytest.approx(
        2.400366, abs=1e-6
    )


def test_trees_are_exact():
    rng = np.random.default_rng(0)
    for seed in range(50):
        model = ref.spin_model_on(nx.random_labeled_tree(10, seed=seed), rng, 1, 0.7)
        bound, known = si.trw_bound(model), (model.J != 0) | np.eye(10, dtype=bool)
        assert bound.log_partition == pytest.approx(model.log_partition(), abs=1e-10)
        np.testing.assert_allclose(bound.cofiring[known], model.moments().cofiring[known], 0, 1e-10)
        assert np.isnan(bound.cofiring[~known]).all()


def test_loopy_graphs_are_bounded():
    for _, model in loopy_models():
        bound, moments = si.trw_bound(model), model.moments()
        assert bound.is_bound
        assert bound.log_partition >= model.log_partition() - 1e-9
        p = model.probabilities()
        assert bound.log_likelihood(moments) <= p @ np.log(p) + 1e-9


def analytic_response(model, bound):
    p, rho = bound.firing, bound.edge_weights
    c, v = np.where(rho > 0, bound.cofiring - np.outer(p, p), 0), p * (1 - p)
    ratio = rho * c / (np.outer(v, v) - c**2)
    return np.linalg.inv(np.diag((1 + (ratio * c).sum(axis=1)) / v) - ratio)


def numerical_response(model, bound):
    def firing(shift):
        return si.trw_bound(si.IsingModel(model.h + shift, model.J)).firing

    response = np.array([(firing(step) - firing(-step)) / 4e-5 for step in 2e-5 * np.eye(9)])
    return (response + response.T) / 2


@pytest.mark.parametrize(
    ("response", "tolerance"), [(analytic_response, 1e-9), (numerical_response, 1e-6)]
)
def test_the_inverse_formula_undoes_the_forward_one(response, tolerance):
    for graph, model in loopy_models():
        bound = si.trw_bound(model)
        # The response is not the covariance of any 0/1 states, so Moments would refuse it.
        moments = SimpleNamespace(
            firing=bound.firing,
            covariance=response(model, bound),
            n_bins=None,
            unit_ids=model.unit_ids,
        )
        h, J, _ = si.TRW().solve(moments, graphs.adjacency(graph, model.unit_ids))
        for found, true in zip(si.IsingModel(h, J).to_spin(), model.to_spin(), strict=True):
            np.testing.assert_allclose(found, true, rtol=0, atol=tolerance)


def test_uniform_weights_across_a_bridge_are_not_called_a_bound():
    graph = nx.lollipop_graph(4, 1)
    model = si.IsingModel.from_spin(np.zeros(5), np.pad(1 - np.eye(4), (0, 1)))
    valid, invalid = (si.trw_bound(model, name, graph=graph) for name in ("resistance", "uniform"))
    values = np.array([model.log_partition(), valid.log_partition, invalid.log_partition])
    np.testing.assert_allclose(values - spin_shift(model), [7.39716, 7.44074, 7.19123], 0, 1e-5)
    assert (valid.is_bound, invalid.is_bound) == (True, False)
    assert "not a bound" in repr(invalid)


def test_an_unconverged_value_is_not_called_a_bound():
    assert not si.trw_bound(ref.triangle(), max_steps=2).is_bound


def test_validity_of_weights_agrees_with_trying_every_subset():
    rng, verdicts = np.random.default_rng(0), []
    subsets = [list(each) for size in range(2, 7) for each in combinations(range(6), size)]
    for _ in range(60):
        rho = np.triu(rng.uniform(0, 1.05, (6, 6)) * (rng.random((6, 6)) < 0.6), 1)
        verdicts.append(all(rho[np.ix_(units, units)].sum() <= len(units) - 1 for units in subsets))
        assert graphs.is_forest_mixture(rho + rho.T) == verdicts[-1]
    assert 10 < sum(verdicts) < 50
    assert graphs.is_forest_mixture(
        graphs.uniform_weights(nx.to_numpy_array(nx.grid_graph([4, 4])) > 0)
    )
