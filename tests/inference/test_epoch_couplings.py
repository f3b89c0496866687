"""The mean of a method's fits to pieces, against plain loops and a known model."""

from dataclasses import dataclass

import numpy as np
import pytest

import spikeising as si
from spikeising.inference.epoch_couplings import (
    _fit_piece,
    fit_in_pieces,
    method_for_pieces,
    method_with_couplings,
)
from spikeising.spikes.binned.patterns import Patterns

UPPER = np.triu_indices(4, 1)


def model(h=-2.0, coupling=0.6):
    J = np.zeros((4, 4))
    J[0, 1] = J[1, 0] = coupling
    return si.IsingModel(np.full(4, h), J)


def pieces_of(source, n_pieces, n_bins):
    states = source.sample(n_pieces * n_bins, rng=0)
    return [states.select_bins(slice(k * n_bins, (k + 1) * n_bins)) for k in range(n_pieces)]


def averaged(pieces, method, edges=None):
    edges = edges or range(len(pieces) + 1)
    rows = [Patterns.of_rows(each.matrix) for each in pieces]
    found = fit_in_pieces(rows.__getitem__, edges, method, 0, "rest", (0, 1, 2, 3))
    return found, found.weighted.value / found.information[UPPER]


def test_pieces_count_by_their_information_and_a_silent_unit_by_none():
    pieces = [*pieces_of(model(), 3, 2000), *pieces_of(model(-1.0), 1, 3000)]
    silenced = pieces[0].to_array() * [1, 1, 0, 1]
    pieces[0], method = si.States.from_array(silenced), si.Bethe(shrinkage=0.2)
    weights, couplings = np.zeros((2, 4, 4, 4))
    for k, piece in enumerate(pieces):
        variance = piece.to_array().var(axis=0)
        kept = np.flatnonzero(variance)
        weights[k] = piece.n_bins * np.outer(variance, variance)
        couplings[k][np.ix_(kept, kept)] = si.fit(piece.select(kept), method).model.J
    found, J = averaged(pieces, method, [0, 1, 4])
    np.testing.assert_allclose(J, np.average(couplings, 0, weights)[UPPER], rtol=1e-5)
    first = (weights * couplings)[0][UPPER] / 9000 - 2 / 9 * found.weighted.value
    np.testing.assert_allclose(found.weighted.influence, [first, -first], atol=1e-8)


def test_a_prior_does_not_shrink_a_short_epoch_or_sparse_units_more():
    method = si.Pseudolikelihood(l2=16)
    for h, n_pieces in ((-2.0, 20), (-2.0, 60), (-3.5, 100)):
        pieces = pieces_of(model(h, 0.3), n_pieces, 4000)
        assert averaged(pieces, method)[1][0] == pytest.approx(0.3, abs=0.09)
    assert np.mean([si.fit(each, method).model.J[0, 1] for each in pieces[:20]]) < 0.1


def test_only_open_settings_get_the_defaults_for_pieces():
    assert method_for_pieces("bethe").shrinkage == 0.5
    assert method_for_pieces(si.TRW()).toward_bethe == 0.75
    assert method_for_pieces(si.TRW(alpha=0.5)).toward_bethe is None
    assert method_for_pieces(si.Pseudolikelihood(l2=2)).l2 == 2


@pytest.mark.parametrize(("name", "cause"), [("independent", "no couplings"), ("kinetic", "Ising")])
def test_a_method_without_ising_couplings_is_refused(name, cause):
    with pytest.raises(si.InputError, match=cause):
        method_with_couplings(name)


def test_a_slip_in_a_laboratorys_own_method_is_named():
    @dataclass(frozen=True)
    class Unlabelled:
        def estimate(self, data, rng):
            return si.Estimate(si.IsingModel(np.zeros(4), np.zeros((4, 4)), "abcd"))

    with pytest.raises(si.InputError, match="unit_ids"):
        averaged(pieces_of(model(), 2, 500), Unlabelled())


def test_a_laboratorys_subclass_of_a_closed_form_is_given_the_states():
    @dataclass(frozen=True, eq=False)
    class Doubled(si.MeanField):
        def estimate(self, data, rng):
            found = super().estimate(data.select_bins(slice(None)), rng).model
            return si.Estimate(si.IsingModel(found.h, 2 * found.J, found.unit_ids))

    pieces = pieces_of(model(), 2, 500)
    own, plain = (averaged(pieces, kind(shrinkage=0.5))[1] for kind in (Doubled, si.MeanField))
    np.testing.assert_allclose(own, 2 * plain, rtol=1e-6)


@pytest.mark.parametrize(("shrinkage", "tolerance"), [(0.5, 1e-5), (0.001, 1e-12)])
def test_single_precision_is_used_only_where_it_is_accurate(shrinkage, tolerance):
    rng, method = np.random.default_rng(0), si.MeanField(shrinkage=shrinkage)
    # Shared bursts and few bins make the covariance nearly singular.
    states = si.States.from_array(rng.random((400, 250)) < rng.choice([0.02, 0.6], (400, 1)))
    found = _fit_piece(Patterns.of_rows(states.matrix), method, states.unit_ids, None, rng).J
    expected = si.fit(states, method).model.J
    np.testing.assert_allclose(found, expected, atol=tolerance * np.abs(expected).max())


def test_a_piece_without_a_whole_bin_is_refused():
    recording = si.simulate(20, rng=0).recording
    starts = np.arange(4400, 4500, 0.025)
    post = si.Intervals([(3000, 4400 - 0.001), *zip(starts, starts + 0.024, strict=True)])
    with pytest.raises(
        si.InputError, match="stretch of post has only intervals that are too short"
    ):
        si.network_reactivation(recording, post=post)


def test_couplings_that_are_not_finite_are_refused(monkeypatch):
    monkeypatch.setattr(si.MeanField, "couplings", lambda *_: np.full((4, 4), np.nan))
    with pytest.raises(si.InputError, match="NaN or infinite"):
        averaged(pieces_of(model(), 2, 500), si.MeanField(shrinkage=0.5))
