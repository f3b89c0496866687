import networkx as nx
import numpy as np
import pytest

import spikeising as si
from spikeising.inference.jackknife import refitting_uncertainty
from tests import references as ref

MODEL = ref.random_model(8, seed=0, spread=0.4)


def sticky_states(seed):
    """Draws from MODEL, each held for a random number of bins, which triples the variance."""
    x = ref.exact_samples(MODEL, 10_000, seed).to_array()
    return si.States.from_array(
        np.repeat(x, np.random.default_rng([seed, 1]).geometric(0.5, len(x)), 0)
    )


@pytest.mark.parametrize(
    "method", ["pseudolikelihood", "exact", si.Bethe(shrinkage=0.3), si.MeanField(shrinkage=0)]
)
def test_intervals_cover_the_large_sample_value_when_bins_are_correlated(method):
    truth = MODEL.J if isinstance(method, str) else si.fit(MODEL.moments(), method).model.J
    fits = [si.fit(sticky_states(seed), method) for seed in range(30)]
    covered = [ref.upper(np.abs(fit.model.J - truth) < 1.96 * fit.J_error) for fit in fits]
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("method", ["pseudolikelihood", "exact", "bethe"])
def test_influences_agree_with_refitting(method):
    fit = si.fit(sticky_states(0), method)
    rng = np.random.default_rng(0)
    refitted = refitting_uncertainty(fit.family, fit.method, fit.data, fit.model, rng).influence
    assert np.linalg.norm(fit.uncertainty.influence - refitted) < 0.05 * np.linalg.norm(refitted)


def test_sampled_influences_agree_with_enumerated_ones():
    states = sticky_states(0)
    sampled, exact = (
        si.fit(states, m, rng=0).uncertainty.influence for m in ("boltzmann", "exact")
    )
    assert np.linalg.norm(sampled - exact) < 0.07 * np.linalg.norm(exact)


@pytest.mark.parametrize("method", ["pseudolikelihood", "bethe", "trw"])
def test_rare_pairs_do_not_look_certain(method):
    states = si.States.from_array(np.random.default_rng(0).random((20_000, 30)) < 0.004)
    assert si.fit(states, method).to_networkx().number_of_edges() <= 4


def test_reliable_couplings_survive_graphml(tmp_path):
    J = np.array([[0, 1, 0], [1, 0, -1], [0, -1, 0]])
    fit = si.fit(ref.exact_samples(si.IsingModel([-1, -1, -1], J, ["a", "<b>", "c"]), 20_000, 0))
    nx.write_graphml(fit.to_networkx(), tmp_path / "couplings.graphml")
    graph = nx.read_graphml(tmp_path / "couplings.graphml")
    weights = nx.get_edge_attributes(graph, "weight")
    assert weights == pytest.approx({("a", "<b>"): 1, ("<b>", "c"): -1}, abs=0.15)


def test_moments_have_no_error_bars():
    with pytest.raises(si.InputError, match="Fit states"):
        si.fit(MODEL.moments(), "bethe").to_networkx()
