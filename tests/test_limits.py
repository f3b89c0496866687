"""Sizes past a method's limit are refused before any long work."""

import pytest

import spikeising as si
from spikeising.inference.ising.boltzmann import rounds
from spikeising.replay.prepare import Prepared


def never(*_, **__):
    raise AssertionError("The long work has begun.")


@pytest.fixture
def lowered_limit(monkeypatch, sample_result):
    monkeypatch.setattr(rounds, "MAX_BOLTZMANN_UNITS", 10)
    monkeypatch.setattr(Prepared, "mask", never)
    monkeypatch.setattr(si.Pseudolikelihood, "estimate", never)


@pytest.mark.parametrize(
    "call",
    [
        lambda rec, _: si.fit(si.binarize(rec, epoch="task"), si.Boltzmann(l2="cv")),
        lambda rec, _: si.compare_methods(si.binarize(rec), ["pseudolikelihood", "k_pairwise"]),
        lambda rec, _: si.detect_replay(rec, method="boltzmann"),
        lambda rec, _: si.network_reactivation(rec, method="boltzmann"),
        lambda rec, result: si.replay_by_method(rec, result, methods=["bethe", "boltzmann"]),
    ],
)
def test_too_many_units_are_refused_at_once(lowered_limit, sample, sample_result, call):
    with pytest.raises(si.InputError, match="limited to 10 units, and there are 20"):
        call(sample, sample_result)


def test_too_many_units_to_enumerate_are_refused_at_once(lowered_limit):
    with pytest.raises(si.InputError, match="limited to 24 units"):
        si.detect_replay(si.simulate(30, rng=0).recording, method="exact")
