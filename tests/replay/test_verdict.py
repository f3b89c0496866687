"""Each guard of the verdict must be able to stop it, and each number has an independent value."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import spikeising as si
from spikeising.replay.analysis import analyse
from spikeising.replay.assemblies.cofiring import CofiringChange
from spikeising.replay.assemblies.coupling_change import CouplingChange
from spikeising.replay.cohort import _evidence, pooling_facts, why_not_poolable
from spikeising.replay.design import ROLES
from spikeising.replay.result import TESTS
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


SPOILED = {
    "change": (
        CouplingChange,
        "effect",
        lambda found: found.with_error_of_at_least(10 * found.value),
    ),
    "specificity": (CouplingChange, "specificity", lambda found: 0.06),
    "cofiring": (CofiringChange, "rise", lambda found: found._replace(p_value=0.06)),
    "group_wide": (
        CofiringChange,
        "rise",
        lambda found: found._replace(weakest_p_without_one_member=0.06),
    ),
}


@pytest.mark.parametrize("test", SPOILED)
def test_any_one_test_can_stop_the_verdict(sample, monkeypatch, test):
    owner, name, spoil = SPOILED[test]
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: spoil(original(*arguments)))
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
    weakest = table[["p_change", "p_specificity", "p_cofiring"]].max(axis="columns")
    changed = closed_test(weakest.to_numpy(), table.weight.to_numpy())
    group_wide = table.p_group_wide.to_numpy(copy=True)
    group_wide[:2] = closed_test(group_wide[:2], np.ones(2))
    np.testing.assert_allclose(table.p_value, np.maximum(changed, group_wide))


def test_a_test_that_passes_only_uncorrected_gives_no_verdict(three_groups, monkeypatch):
    monkeypatch.setattr(CouplingChange, "specificity", lambda *_: 0.04)
    result = si.detect_replay(three_groups[0], rng=0)
    assert [each.failed for each in result.candidates[:2]] == [("correction",)] * 2


def test_the_fourth_test_is_corrected_over_those_that_reach_it(three_groups, monkeypatch):
    rise = CofiringChange.rise
    monkeypatch.setattr(
        CofiringChange, "rise", lambda *a: rise(*a)._replace(weakest_p_without_one_member=0.03)
    )
    first, second, *_ = si.detect_replay(three_groups[0], rng=0).candidates
    assert (first.verdict, first.p_value) == ("change not shown to be group-wide", 0.06)
    assert second.p_value == 0.06


def test_a_candidates_interval_is_that_of_its_test(sample_result):
    best = sample_result.candidates[0]
    assert best.effect == pytest.approx((best.effect_low + best.effect_high) / 2)
    # Ten blocks in each rest give 9 to 18 degrees of freedom, which bounds the error both ways.
    half_width = best.effect_high - best.effect
    p = [stats.t.sf(best.effect / half_width * stats.t.ppf(0.975, df), df) for df in (18, 9)]
    assert p[0] <= best.p_change <= p[1]


def test_a_cohort_compares_the_equal_parts_of_the_rests_nearest_the_task(three_groups):
    def evidence(*epochs):
        table = si.detect_replay(recording, *epochs, min_spikes=1, rng=0).table
        weakest = table.filter(regex="p_(?!value)").max(axis="columns")
        return np.clip(stats.norm.isf(weakest), 0, 4) @ table.weight

    recording, _ = three_groups
    row = si.cohort_test({"rat": si.detect_replay(recording, min_spikes=1, rng=0)}).recordings.loc[
        0
    ]
    early_post = si.Intervals((900, 1300))
    assert row.evidence == pytest.approx(evidence("pre", "task", early_post), rel=1e-4)
    assert row.swapped_evidence == pytest.approx(evidence(early_post, "task", "pre"), abs=1e-4)
    assert row.contrast == row.evidence - row.swapped_evidence


def test_a_long_pre_is_cut_from_its_start(three_groups):
    recording, _ = three_groups
    short_post, late_pre = si.Intervals((900, 1200)), si.Intervals((100, 400))
    rows = [
        si.cohort_test(
            {"rat": si.detect_replay(recording, pre, "task", short_post, min_spikes=1, rng=0)}
        )
        for pre in ("pre", late_pre)
    ]
    assert rows[0].animals["rat"] == pytest.approx(rows[1].animals["rat"], rel=1e-4)


def test_potentiation_agrees_with_a_sum_over_pairs(three_groups):
    recording, _ = three_groups
    recording = recording.select(recording.unit_ids)
    recording.units["electrode"] = np.arange(30) // 2
    result = si.detect_replay(recording, rng=0)
    pre, task, post = (result.fits[role] for role in ROLES)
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
    result = si.detect_replay(sample, method=si.Pseudolikelihood(), rng=0)
    assert (result.candidates, result.checksum) == (
        sample_result.candidates,
        sample_result.checksum,
    )
    assert result.fits["task"].method.l2 == 0.4
    assert si.fit(result.fits["task"].states, si.Pseudolikelihood()).method.l2 == 1


def test_a_result_is_repeated_from_its_design(sample):
    settings = {"bin_width": "50ms", "min_spikes": 200, "mask_electrodes": False, "rng": 5}
    result = si.detect_replay(sample, method="bethe", **settings)
    assert str(analyse(sample, result.design)) == str(result)


def test_only_a_design_that_trusts_an_unmeasured_method_gets_its_verdict(sample):
    result = si.detect_replay(sample, method="tap", rng=0)
    trusting = analyse(sample, replace(result.design, trusts_method=True))
    assert (result.verdict, trusting.verdict) == ("no verdict", "reactivated assembly")


def test_a_cohort_takes_no_evidence_from_masked_pairs(sample):
    recording = sample.select(sample.unit_ids)
    recording.units["electrode"] = [0 if unit in (2, 5, 11) else 1 + unit for unit in range(20)]
    result = si.detect_replay(recording, rng=0)
    weakest = result.table.filter(regex="p_(?!value)").max(axis="columns")
    expected = np.clip(stats.norm.isf(weakest), 0, 4) @ result.table.weight
    assert si.cohort_test({"rat": result}).recordings.evidence[0] == pytest.approx(expected)


def test_no_candidate_counts_for_more_than_z_of_four(sample_result):
    best = replace(sample_result.candidates[0], weight=1, **{f"p_{k}": 1e-12 for k in TESTS})
    assert _evidence((best,)) == 4


def test_only_like_and_distinct_results_are_pooled(sample, sample_result):
    def reason(**changes):
        facts = pooling_facts(sample_result)
        return why_not_poolable([("a", "rat", facts), ("b", "rat", facts | changes)])

    assert reason() == "a and b share units and time of one recording"
    assert reason(units=(100, 101)) is reason(post=[(2000, 2300)]) is None
    for method in ("bethe", si.Pseudolikelihood(l2=0.5)):
        other = pooling_facts(si.detect_replay(sample, method=method, rng=0))
        assert "differ in bin width or method" in reason(**other | {"source": 1})
    with pytest.raises(si.InputError, match="needs a verdict"):
        si.cohort_test({"rat": si.detect_replay(sample, method="tap", rng=0)})
