from itertools import combinations

import numpy as np
import pytest

import spikeising as si
from tests import recordings
from tests import references as ref


def counts_of(recording, result, role, width):
    [(start, stop)] = result.epochs[role]
    edges = start + width * np.arange(int((stop - start) / width + 1e-6) + 1) - 1e-9
    return np.array([np.histogram(recording.spike_times(u), edges)[0] for u in result.unit_ids]).T


@pytest.fixture(scope="module")
def measures(sample, sample_result):
    return si.classical_measures(sample, sample_result, rng=0)


def test_explained_variance_agrees_with_correlating_residuals(sample, sample_result, measures):
    counts = [counts_of(sample, sample_result, role, 0.1) for role in ("pre", "task", "post")]
    has_spikes = np.min([each.sum(axis=0) for each in counts], axis=0) >= 50
    pre, task, post = (ref.upper(np.corrcoef(each[:, has_spikes].T)) for each in counts)

    def explained(target, given):
        residuals = [y - np.polyval(np.polyfit(given, y, 1), given) for y in (task, target)]
        return np.corrcoef(residuals)[0, 1] ** 2

    assert measures.explained_variance == pytest.approx(explained(post, pre))
    assert measures.reverse_explained_variance == pytest.approx(explained(pre, post))


def test_pca_and_strength_agree_with_dense_algebra(sample, sample_result, measures):
    task, post = (counts_of(sample, sample_result, role, 0.025) for role in ("task", "post"))
    values, vectors = np.linalg.eigh(np.corrcoef(task.T))
    signal = vectors[:, values > (1 + np.sqrt(task.shape[1] / len(task))) ** 2]
    patterns = measures.ica.pattern.values
    assert len(patterns) == signal.shape[1] > 0
    np.testing.assert_allclose(patterns @ signal @ signal.T, patterns, atol=1e-9)
    z, w = (post - post.mean(axis=0)) / post.std(axis=0), patterns[0]
    expected = np.einsum("ti,ij,tj->t", z, np.outer(w, w) - np.diag(w**2), z)
    np.testing.assert_allclose(measures.ica.strength[-len(post) :, 0], expected, atol=1e-9)


def test_ica_separates_two_planted_assemblies():
    planted = [si.PlantedAssembly({"task": 1.5}, units, 0.9) for units in ([0, 1, 2], [3, 4, 5])]
    epochs = {name: si.SimulatedEpoch(300, False, gain=0.3) for name in ("pre", "task", "post")}
    recording = si.simulate(30, epochs=epochs, assemblies=planted, rng=0).recording
    ica = si.classical_measures(recording, si.detect_replay(recording, min_spikes=5), rng=0).ica
    groups = {tuple(ica.unit.values[member]) for member in ica.member.values}
    assert groups >= {(0, 1, 2), (3, 4, 5)}


def test_coactivation_agrees_with_counting(sample, sample_result, measures):
    members = np.isin(sample_result.unit_ids, sample_result.candidates[0].units)
    active = counts_of(sample, sample_result, "post", 0.1)[:, members] > 0
    pairs = list(combinations(active.T, 2))
    expected = sum(np.mean(a & b) for a, b in pairs) / sum(a.mean() * b.mean() for a, b in pairs)
    assert measures.coactivation.loc[1, "post"] == pytest.approx(expected)


def test_coactivation_of_real_groups_is_of_a_usable_size():
    recording = recordings.r050()
    result = si.detect_replay(recording, rng=0)
    ratios = si.classical_measures(recording, result, rng=0).coactivation
    assert ((ratios > 0.5) & (ratios < 100)).all(axis=None)


def test_explained_variance_needs_no_result(sample, sample_result):
    alone, measures = (
        si.explained_variance(sample),
        si.classical_measures(sample, sample_result, rng=0),
    )
    assert (alone.value, alone.interval) == (
        measures.explained_variance,
        measures.explained_variance_interval,
    )
    assert alone.reverse_interval == measures.reverse_explained_variance_interval
    assert str(si.classical_measures(sample, rng=0)) == str(measures)


def test_the_interval_of_explained_variance_matches_its_spread_over_repeats():
    rest = si.SimulatedEpoch(24 * 300)
    epochs = {"pre": rest, "task": si.SimulatedEpoch(24 * 300, asleep=False), "post": rest}
    whole = si.simulate(16, epochs=epochs, drift_sd=0, rng=0).recording
    found = [
        si.explained_variance(
            whole, *(si.Intervals((t, t + 300)) for t in start + 7200 * np.arange(3)), min_spikes=1
        )
        for start in 300 * np.arange(24)
    ]
    values, (low, high) = (
        np.array([each.value for each in found]),
        np.array([each.interval for each in found]).T,
    )
    assert np.mean((low < values.mean()) & (values.mean() < high)) >= 0.87
    assert np.mean(high - low) / 4 < 1.6 * values.std()
