"""Each guard of the verdict must be able to stop it, and each number has an independent value."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import spikeising as si
from spikeising.replay.assemblies import significance
from spikeising.replay.assemblies.assembly import TESTS
from spikeising.replay.cohort.assemblies import _evidence
from spikeising.replay.design import ROLES
from spikeising.replay.network.analysis import NETWORK
from tests import references as ref


@pytest.fixture(scope="module")
def three_groups():
    """Two are replayed, weakly enough that the correction shows, and one is not."""
    planted = [
        si.PlantedAssembly({"task": 1.0, "post": 0.5}, range(5)),
        si.PlantedAssembly({"task": 0.6, "post": 0.25}, range(5, 10)),
        si.PlantedAssembly({"task": 0.8}, range(10, 15)),
    ]
    epochs = {
        "pre": si.SimulatedEpoch(400),
        "task": si.SimulatedEpoch(500, asleep=False),
        "post": si.SimulatedEpoch(700),
    }
    recording = si.simulate(30, epochs=epochs, assemblies=planted, rng=0).recording
    return recording, si.detect_replay(recording, rng=0)


def with_p_value(monkeypatch, test, value):
    original = significance.p_values_both_ways

    def forced(found):
        values = original(found)
        values[:, TESTS.index(test)] = value
        return values

    monkeypatch.setattr(significance, "p_values_both_ways", forced)


@pytest.mark.parametrize("test", TESTS)
def test_any_one_test_can_stop_the_verdict(sample, monkeypatch, test):
    with_p_value(monkeypatch, test, 0.06)
    result = si.detect_replay(sample, rng=0)
    assert (result.assemblies, result.candidates[0].failed) == ([], (test,))


def closed_test(p, weights):
    """Holm's adjusted p-values by definition: the largest weighted Bonferroni of any subset."""
    subsets = [list(s) for size in range(len(p)) for s in combinations(range(len(p)), size + 1)]
    return [
        min(1, max(np.min(p[s] / weights[s]) * weights[s].sum() for s in subsets if k in s))
        for k in range(len(p))
    ]


def test_p_values_are_corrected_over_all_candidates(three_groups):
    table = three_groups[1].table
    assert (table.verdict == "reactivated assembly").sum() == 2 < len(table)
    assert table.weight.sum() == pytest.approx(1)
    weakest = table[["p_change", "p_specificity"]].max(axis="columns")
    changed = np.array(closed_test(weakest.to_numpy(), table.weight.to_numpy()))
    assert changed[2:].min() > 0.2
    last = table[["p_cofiring", "p_group_wide"]].max(axis="columns")
    np.testing.assert_allclose(table.p_value[:2], np.maximum(changed, 2 * last)[:2])
    assert np.all(table.p_value >= changed - 1e-12)


def test_a_test_that_passes_only_uncorrected_gives_no_verdict(three_groups, monkeypatch):
    with_p_value(monkeypatch, "specificity", 0.04)
    result = si.detect_replay(three_groups[0], rng=0)
    assert [each.failed for each in result.candidates[:2]] == [("correction",)] * 2


@pytest.mark.parametrize(
    ("test", "verdict"),
    [("cofiring", "not detected"), ("group_wide", "change not shown to be group-wide")],
)
def test_the_last_tests_are_corrected_over_those_that_reach_them(
    three_groups, monkeypatch, test, verdict
):
    with_p_value(monkeypatch, test, 0.03)
    first, second, *_ = si.detect_replay(three_groups[0], rng=0).candidates
    assert (first.verdict, first.p_value, second.p_value) == (verdict, 0.06, 0.06)


def test_a_candidates_interval_is_that_of_its_test(sample_result):
    best = sample_result.candidates[0]
    assert best.effect == pytest.approx((best.effect_low + best.effect_high) / 2)
    # Ten blocks in each rest give 9 to 18 degrees of freedom, which bounds the error both ways.
    half_width = best.effect_high - best.effect
    p = [stats.t.sf(best.effect / half_width * stats.t.ppf(0.975, df), df) for df in (18, 9)]
    assert p[0] <= best.p_change / 2 <= p[1]


def test_a_cohort_compares_the_true_order_with_the_swapped_one(three_groups):
    def evidence(table):
        weakest = table.filter(regex="p_(?!value)").max(axis="columns")
        return np.clip(stats.norm.isf(weakest), 0, 4) @ table.weight

    recording, result = three_groups
    swapped = si.detect_replay(recording, "post", "task", "pre", rng=0)
    for one, other in ((result, swapped), (swapped, result)):
        row = si.cohort_test({"rat": one}).recordings.loc[0]
        assert row.evidence == pytest.approx(evidence(one.table))
        assert row.swapped_evidence == pytest.approx(evidence(other.table), abs=1e-4)
        assert row.contrast == row.evidence - row.swapped_evidence


def test_potentiation_agrees_with_a_sum_over_pairs(three_groups):
    recording, _ = three_groups
    recording = recording.select(recording.unit_ids)
    recording.units["electrode"] = np.arange(30) // 2
    result = si.detect_replay(recording, rng=0)
    pre, task, post = (si.fit(result.states[role], si.Pseudolikelihood(0.4)) for role in ROLES)
    rises = np.zeros(task.model.J.shape)
    for pair in combinations(range(len(rises)), 2):
        is_reliable = all(abs(fit.model.J[pair]) > 3 * fit.J_error[pair] for fit in (task, post))
        if is_reliable and task.model.J[pair] > pre.model.J[pair] and result.mask.usable[pair]:
            rises[pair] = post.model.J[pair] - pre.model.J[pair]
    measures = si.classical_measures(recording, result, rng=0)
    assert measures.potentiation == pytest.approx(rises.sum())
    np.testing.assert_allclose(
        ref.upper(measures.potentiation_matrix.values), ref.upper(rises).clip(0)
    )
    leading = np.abs(np.linalg.svd((rises + rises.T).clip(0) + 100 * np.eye(len(rises)))[0][:, 0])
    members = np.array(result.unit_ids)[leading >= 0.4 * leading.max()]
    assert measures.potentiated_group == tuple(members)


def test_a_methods_name_and_its_default_settings_mean_the_same(sample, sample_result):
    result = si.detect_replay(sample, method=si.MeanField(), rng=0)
    assert (result.candidates, result.checksum) == (
        sample_result.candidates,
        sample_result.checksum,
    )
    result = si.detect_replay(sample, method=si.Pseudolikelihood(), rng=0)
    assert (result.network.method_settings["l2"], result.fits["task"].method.l2) == (16, 0.4)
    assert si.fit(result.fits["task"].states, si.Pseudolikelihood()).method.l2 == 1


def test_a_result_is_repeated_from_its_design(sample):
    settings = {"bin_width": "50ms", "min_spikes": 200, "mask_electrodes": False, "rng": 5}
    result = si.detect_replay(sample, method="bethe", **settings)
    again = si.detect_replay(sample, *result.epochs.values(), method="bethe", **settings)
    assert (str(again), again.checksum) == (str(result), result.checksum)
    assert NETWORK.repeat(sample, result.design).effect == result.effect


def test_no_candidate_counts_for_more_than_z_of_four():
    assert _evidence([1e-12], [1]) == 4


def test_other_units_of_one_recording_may_join_a_cohort(sample, sample_result):
    halves = [si.detect_replay(sample.select(range(k, 20, 2)), rng=0) for k in (0, 1)]
    assert len(si.cohort_test({"rat": halves}).recordings) == 2
    with pytest.raises(si.InputError, match="share units and time of one recording"):
        si.cohort_test({"rat": [sample_result, halves[0]]})
