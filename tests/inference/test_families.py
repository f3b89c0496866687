"""What a fit promises whatever its family, a newly registered one included."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

import spikeising as si
from spikeising.inference import registry
from spikeising.inference.family import Family
from spikeising.models.base import Model
from spikeising.models.pairs import Pairs
from spikeising.spikes.units import PAIR_DIMS, unit_coords


@dataclass(frozen=True, eq=False)
class LaggedModel(Model):
    J: np.ndarray
    unit_ids: tuple

    @property
    def pairs(self):
        return Pairs(self.unit_ids, directed=True)

    @property
    def couplings(self):
        return self.J

    def to_xarray(self):
        return xr.Dataset({"J": (PAIR_DIMS, self.J)}, unit_coords(self.unit_ids))


@dataclass(frozen=True)
class LaggedCorrelation:
    def estimate(self, data, rng):
        x, n = data.to_array(), data.n_units
        J = np.corrcoef(x[:-1].T, x[1:].T)[:n, n:] * (1 - np.eye(n))
        return si.Estimate(LaggedModel(J, data.unit_ids))


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    lagged = Family("lagged", LaggedModel, ("J",), {"lagged": LaggedCorrelation})
    monkeypatch.setattr(registry, "FAMILIES", [*registry.FAMILIES, lagged])


def states(seed, coupled=False, n_units=5):
    """If `coupled`, unit 3 fires with unit 1, and in the bin before it."""
    rng = np.random.default_rng(seed)
    x = rng.random((4000, n_units)) < 0.2
    if coupled:
        x[:, 1] |= (x[:, 3] | np.roll(x[:, 3], 1)) & (rng.random(4000) < 0.3)
    return si.States.from_array(x)


FITTERS = {
    "Ising": si.fit,
    "Potts": si.fit_potts,
    "Gaussian": si.fit_gaussian,
    "lagged": lambda data: si.fit(data, "lagged"),
}


@pytest.mark.parametrize("family", FITTERS)
def test_every_family_is_labelled_drawn_compared_and_saved(family, tmp_path):
    before, after = FITTERS[family](states(0)), FITTERS[family](states(1, coupled=True))
    assert (type(after), after.family.name) == (si.Fit, family)
    pair = (3, 1) if family == "lagged" else (1, 3)
    graph = after.to_networkx(min_z=4)
    assert (list(graph.edges), graph.is_directed()) == ([pair], family == "lagged")
    nx.write_graphml(graph, tmp_path / "graph.graphml")
    table = si.compare(before, after).table
    assert table.loc[table.q_value < 0.01, ["unit_i", "unit_j"]].values.tolist() == [[*pair]]
    assert table.J_after[0] == graph.edges[pair]["weight"]

    drawn = si.plot.couplings(after, ax=Figure().subplots()).images[0].get_array()
    assert np.unravel_index(drawn.argmax(), drawn.shape) == pair
    network = si.plot.networks([before, after], min_z=4, axes=Figure().subplots(1, 2))[1]
    assert len(network.collections[0].get_paths()) == 1
    assert "largest couplings" in after._repr_html_()

    si.save(after, tmp_path / "fit.nc")
    loaded = si.load(tmp_path / "fit.nc")
    assert loaded.to_xarray().identical(after.to_xarray())
    np.testing.assert_array_equal(loaded.standard_error, after.standard_error)
    np.testing.assert_array_equal(si.fit(after.data, after.method).couplings, after.couplings)


def test_every_coupling_of_a_directed_model_is_tested():
    comparison = si.compare(*(si.fit(states(seed, n_units=20), "lagged") for seed in (0, 1)))
    assert len(comparison.table) == 380
    change = comparison.to_xarray().change.values[0]
    np.testing.assert_allclose(
        change, np.diff([f.model.J for f in comparison.fits.values()], axis=0)[0]
    )
    assert 0.85 < comparison.table.z.std() < 1.15


def test_a_directed_model_cannot_pass_for_an_undirected_one(monkeypatch):
    monkeypatch.delattr(LaggedModel, "pairs")
    with pytest.raises(si.InputError, match="must be directed"):
        si.fit(states(0), "lagged")


def test_a_family_that_is_not_registered_is_named(monkeypatch, tmp_path):
    si.save(si.fit(states(0), "lagged"), tmp_path / "fit.nc")
    monkeypatch.undo()
    with pytest.raises(si.InputError, match="'lagged', which is not registered"):
        si.load(tmp_path / "fit.nc")
    with pytest.raises(si.InputError, match="register its family"):
        si.fit(states(0), LaggedCorrelation())


@pytest.mark.parametrize("family", ["Potts", "Gaussian", "lagged"])
def test_what_needs_an_ising_model_refuses_the_others(family, sample):
    first, second = (FITTERS[family](states(seed)) for seed in (0, 1))
    for call in (
        lambda: si.information(first),
        lambda: si.goodness_of_fit(first),
        lambda: si.compare(first, second).network,
        lambda: si.fit(states(0), "boltzmann", start=first),
        lambda: si.detect_replay(sample, method=first.method),
        lambda: si.compare_methods(states(0), [first.method]),
    ):
        with pytest.raises(si.InputError, match=f"a {family} (fit|model)"):
            call()


def test_a_gaussian_fit_does_not_offer_errors_for_its_J():
    assert not hasattr(si.fit_gaussian(states(0)), "J_error")


def test_a_potts_fit_of_two_states_is_compared_as_the_ising_fit_is():
    epochs = states(0).select_bins(slice(700)), states(1, coupled=True)
    ising, potts = (si.compare(*map(fitter, epochs)) for fitter in (si.fit, si.fit_potts))
    np.testing.assert_allclose(potts.error, ising.error, rtol=0.01)


def test_a_comparison_does_not_depend_on_which_epoch_comes_first():
    fits = si.fit_potts(states(0)), si.fit_potts(states(1, coupled=True))
    np.testing.assert_array_equal(si.compare(*fits).p_value, si.compare(*fits[::-1]).p_value)


def test_the_manuals_name_for_the_convergence_message_still_works():
    estimate = si.Estimate(si.IsingModel([0], [[0]]), shortfall="Too far.")
    assert estimate.convergence_message == estimate.shortfall == "Too far."
