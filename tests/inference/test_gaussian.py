import networkx as nx
import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.linear_model import Lasso

import spikeising as si


def planted(n, seed):
    """Three neighbours each, of either sign, and units on very different scales."""
    rng = np.random.default_rng(seed)
    edges = np.triu(nx.to_numpy_array(nx.random_regular_graph(3, n, seed=seed), range(n)))
    edges *= rng.uniform(0.15, 0.3, (n, n)) * rng.choice([-1, 1], (n, n))
    scale = 10 ** rng.uniform(-2, 2, n)
    return si.GaussianModel(
        rng.normal(size=n), (np.eye(n) + edges + edges.T) * np.outer(scale, scale)
    )


@pytest.mark.parametrize("method", ["maximum_likelihood", "pseudolikelihood"])
def test_partial_correlations_are_those_of_residuals(method):
    x = planted(6, seed=0).sample(500, rng=0).to_array()
    model, others = si.fit_gaussian(x, method).model, np.c_[x[:, 2:], np.ones(len(x))]
    residuals = x[:, :2] - others @ np.linalg.lstsq(others, x[:, :2])[0]
    assert model.partial_correlations[0, 1] == pytest.approx(np.corrcoef(residuals.T)[0, 1])
    np.testing.assert_allclose(model.precision, np.linalg.inv(np.cov(x.T, bias=True)), rtol=1e-6)


def test_node_wise_lassos_agree_with_scikit_learn():
    x = planted(8, seed=1).sample(300, rng=0).to_array()
    z, rows = (x - x.mean(axis=0)) / x.std(axis=0), []
    for unit in range(8):
        peer = Lasso(0.1, tol=1e-12).fit(others := np.delete(z, unit, axis=1), z[:, unit])
        rows.append(np.insert(-peer.coef_, unit, 1) / np.var(z[:, unit] - peer.predict(others)))
    found = si.fit_gaussian(z, "pseudolikelihood", alpha=0.1).model.precision
    np.testing.assert_allclose(found, (rows + np.transpose(rows)) / 2, atol=1e-7)


@pytest.mark.parametrize("method", ["graphical_lasso", "pseudolikelihood"])
def test_a_planted_graph_of_100_variables_is_recovered(method):
    model = planted(100, seed=2)
    fit = si.fit_gaussian(model.sample(3000, rng=0), method, alpha="cv")
    found, true = fit.model.J != 0, model.J != 0
    assert fit.converged
    assert (found & true).sum() / true.sum() > 0.95
    assert (found & true).sum() / found.sum() > 0.95


def test_errors_allow_for_correlated_bins():
    model = planted(20, seed=3)
    smooth = lfilter([1], [1, -0.8], model.sample(30_000, rng=0).matrix - model.mean, axis=0)
    fit = si.fit_gaussian(si.Samples.from_array(smooth, bin_width=0.1))
    pairs = np.triu_indices(20, 1)
    z = (fit.model.partial_correlations - model.partial_correlations)[
        pairs
    ] / fit.partial_correlation_error[pairs]
    assert 0.85 < z.std() < 1.15


def test_a_comparison_sees_a_new_edge_but_not_a_change_of_scale():
    before = planted(10, seed=4)
    i, j = np.argwhere(before.precision == 0)[0]
    precision = before.precision.copy()
    precision[i, j] = precision[j, i] = -0.2 * np.sqrt(precision[i, i] * precision[j, j])
    x, y = before.sample(4000, rng=0), si.GaussianModel(before.mean, precision).sample(8000, rng=1)
    table = si.compare(si.fit_gaussian(x), si.fit_gaussian(3 * y.matrix)).table
    assert table.loc[table.q_value <= 0.05, ["unit_i", "unit_j"]].values.tolist() == [[i, j]]


def test_a_constant_unit_is_left_out_of_all_compared_epochs():
    x = planted(4, seed=5).sample(200, rng=0).to_array()
    with pytest.warns(si.SpikeisingWarning, match="Left out unit 3"):
        flat = si.fit_gaussian(x * [1, 1, 1, 0] + 0.1)
    with pytest.warns(si.SpikeisingWarning, match="again without unit 3"):
        assert si.compare(si.fit_gaussian(x), flat).unit_ids == (0, 1, 2)


def test_more_units_than_bins_need_the_lasso():
    x = planted(20, seed=6).sample(15, rng=0)
    with pytest.raises(si.InputError, match="graphical_lasso"):
        si.fit_gaussian(x)
    assert np.linalg.eigvalsh(si.fit_gaussian(x, "graphical_lasso").model.precision)[0] > 0


def test_other_families_are_drawn_but_not_mixed_with_ising_fits(sample):
    counts = si.bin_counts(sample, 0.1, "task", q=3)
    gaussian, potts = si.fit_gaussian(counts), si.fit_potts(counts, "mean_field")
    drawn = [si.plot.couplings(fit).images[0].get_array()[2, 5] for fit in (gaussian, potts)]
    assert drawn == [
        gaussian.model.partial_correlations[2, 5],
        potts.model.coupling_strength()[2, 5],
    ]
    with pytest.raises(si.InputError, match="different kinds"):
        si.compare(si.fit(si.binarize(sample, 0.1, "pre")), gaussian)


def test_an_average_reference_gives_no_false_changes():
    def fits(noise):
        x = np.random.default_rng(0).normal(size=(2, 2, 600, 10))
        referenced = x[0] - x[0].mean(axis=-1, keepdims=True) + noise * x[1]
        return [si.fit_gaussian(each, "graphical_lasso", alpha=0.05) for each in referenced]

    with pytest.raises(si.InputError, match="Leave one unit out"):
        si.compare(*fits(0))
    assert (si.compare(*fits(0.01)).q_value > 0.05).all()
