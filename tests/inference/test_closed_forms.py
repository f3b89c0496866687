import networkx as nx
import numpy as np
import pytest

import spikeising as si
from spikeising.models import graphs
from tests import references as ref

TRIANGLE = {
    "mean_field": ([0.533745, -0.305236, 0.197543], [0.190001, -0.327650, 0.098115]),
    "tap": ([0.537081, -0.305353, 0.198319], [0.197833, -0.426454, 0.102572]),
    "independent_pair": ([0.442945, -0.218996, 0.068509], [0.180319, -0.385583, 0.059510]),
    "sessak_monasson": ([0.498823, -0.298270, 0.197482], None),
    "density_consistency": ([0.497066, -0.298232, 0.193398], [0.199942, -0.399611, 0.099479]),
    "exact": ([0.5, -0.3, 0.2], [0.2, -0.4, 0.1]),
    "bethe": ([0.488117, -0.289079, 0.194848], [0.203335, -0.414908, 0.102596]),
    "trw": ([0.461419, -0.273811, 0.191499], [0.215957, -0.450387, 0.104713]),
}


def trees():
    rng = np.random.default_rng(0)
    for seed in range(50):
        tree = nx.random_labeled_tree(10, seed=seed)
        yield tree, ref.spin_model_on(tree, rng, coupling=1, field=0.7)


def assert_same_spin_model(found, expected, tolerance):
    for mine, theirs in zip(found.to_spin(), expected.to_spin(), strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=0, atol=tolerance)


@pytest.mark.parametrize("method", TRIANGLE)
def test_reference_triangle(method):
    h, J = si.fit(ref.triangle().moments(), method).model.to_spin()
    couplings, fields = TRIANGLE[method]
    np.testing.assert_allclose(ref.upper(J), couplings, rtol=0, atol=1e-6)
    if fields:
        np.testing.assert_allclose(h, fields, rtol=0, atol=1e-6)


def test_bethe_is_exact_on_trees():
    for tree, model in trees():
        for method in (si.Bethe(), si.Bethe(tree), si.TRW(tree), si.TRW(alpha=1)):
            assert_same_spin_model(si.fit(model.moments(), method).model, model, 1e-10)


@pytest.mark.parametrize("method", [si.IndependentPair, si.DensityConsistency, si.SessakMonasson])
def test_pair_expansions_are_exact_on_a_known_tree(method):
    for tree, model in trees():
        assert_same_spin_model(si.fit(model.moments(), method(tree)).model, model, 1e-10)


@pytest.mark.parametrize(
    ("method", "order"),
    [
        ("mean_field", 2),
        ("independent_pair", 2),
        ("density_consistency", 2),
        ("trw", 2),
        ("tap", 3),
        ("bethe", 3),
        ("sessak_monasson", 4),
    ],
)
def test_order_of_the_error_as_couplings_shrink(method, order):
    def error(coupling):
        model = ref.spin_model_on(nx.complete_graph(8), np.random.default_rng(0), coupling, 0.6)
        return np.linalg.norm(si.fit(model.moments(), method).model.J - model.J)

    assert np.log2(error(0.01) / error(0.005)) == pytest.approx(order, abs=0.1)


def test_density_consistency_is_sessak_monasson_without_fields():
    moments = ref.spin_model_on(nx.complete_graph(7), np.random.default_rng(0), 0.4, 0).moments()
    first, second = (si.fit(moments, m).model for m in ("density_consistency", "sessak_monasson"))
    assert_same_spin_model(first, second, 1e-12)


@pytest.mark.parametrize("method", TRIANGLE)
def test_uncoupled_units_with_a_zero_mean_among_them(method):
    model = si.IsingModel.from_spin([0.0, 0.7, -1.2], np.zeros((3, 3)))
    assert_same_spin_model(si.fit(model.moments(), method).model, model, 1e-8)


def test_tap_takes_the_meeting_point_of_complex_roots():
    fit = si.fit(si.Moments([[0.1, 0], [0, 0.1]]), "tap")
    assert fit.floored[0, 1]
    assert fit.model.to_spin()[1][0, 1] == pytest.approx(-1 / (4 * 0.8**2))


def test_resistances_are_the_share_of_spanning_trees_that_hold_each_edge():
    graph = nx.disjoint_union(nx.lollipop_graph(4, 2), nx.cycle_graph(3))
    rho = graphs.resistance_weights(graphs.adjacency(graph, tuple(graph)))
    for component in nx.connected_components(graph):
        spanning = list(nx.SpanningTreeIterator(nx.Graph(graph.subgraph(component))))
        for i, j in graph.subgraph(component).edges:
            assert rho[i, j] == pytest.approx(np.mean([tree.has_edge(i, j) for tree in spanning]))


@pytest.mark.parametrize("alpha", [0, 0.5])
def test_the_papers_weightings_against_its_spin_formula(alpha):
    graph = nx.lollipop_graph(5, 2)
    model = ref.spin_model_on(graph, np.random.default_rng(1), coupling=0.4, field=0.5)
    x, p = ref.all_states(7), ref.probabilities(model)
    for i, j in graph.edges:
        table = np.bincount(2 * x[:, i] + x[:, j], p).reshape(2, 2)
        graph[i][j]["information"] = np.sum(
            table * np.log(table / np.outer(table.sum(1), table.sum(0)))
        )
    tree = nx.maximum_spanning_tree(graph, "information")
    m = p @ (2 * x - 1)
    Q = np.linalg.inv(np.cov(2 * x.T - 1, aweights=p, bias=True))

    J = si.fit(model.moments(), si.TRW(graph, edge_weights="uniform", alpha=alpha)).model.J / 4
    assert np.count_nonzero(J) == 2 * len(graph.edges)
    for i, j in graph.edges:
        rho = (1 - alpha) * 6 / len(graph.edges) + alpha * tree.has_edge(i, j)
        a = Q[i, j] / rho
        B = np.sqrt(1 + 4 * (1 - m[i] ** 2) * (1 - m[j] ** 2) * a**2) - 2 * m[i] * m[j] * a
        assert J[i, j] == pytest.approx(-rho / 2 * np.arctanh(2 * a / B), abs=1e-10)


def test_the_floor_gives_an_empty_cell_its_posterior_mean():
    n_bins, p = 10_000, 0.02
    fit = si.fit(si.Moments([[p, 0], [0, p]], n_bins), "bethe")
    both = p**2 / (1 + n_bins * p**2)
    assert fit.model.J[0, 1] == pytest.approx(np.log(both * (1 - 2 * p + both) / (p - both) ** 2))
    assert fit.floored[0, 1]


def test_a_graph_must_use_the_unit_ids():
    with pytest.raises(si.InputError, match="no node for unit 0, 1, 2"):
        si.fit(ref.triangle().moments(), si.TRW(nx.path_graph("abc")))


def test_a_singular_covariance_names_the_units():
    x = ref.exact_samples(ref.random_model(4, seed=0), 500, seed=0).to_array()
    x[:, 2] &= 1 - x[:, 1]
    moments = si.States.from_array(np.c_[x, x[:, 1] + x[:, 2]], unit_ids="abcde").moments()
    with pytest.raises(si.InputError, match="units 'b', 'c', 'e' are"):
        si.fit(moments, "mean_field")
    assert si.fit(moments, si.Bethe(shrinkage=0.1)).model.J[1, 4] > 3
