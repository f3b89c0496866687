"""Each guard of the verdict must be able to stop it, and each number has an independent value."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import spikeising as si
from spikeising.replay.assemblies import significance
from spikeising.replay.assemblies.assembly import TESTS
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.random_groups import Specificity
from spikeising.replay.assemblies.rests import GroupChange
from spikeising.replay.cohort.assemblies import _evidence
from spikeising.replay.design import ROLES
from spikeising.replay.network.analysis import NETWORK
from spikeising.stats.contrast import Contrast
from spikeising.stats.corrections import benjamini_hochberg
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

    def forced(*given):
        values = original(*given)
        values[:, TESTS.index(test)] = value
        return values

    monkeypatch.setattr(significance, "p_values_both_ways", forced)


@pytest.mark.parametrize("test", TESTS)
def test_any_one_test_can_stop_the_verdict(sample, monkeypatch, test):
    with_p_value(monkeypatch, test, 0.06)
    result = si.detect_replay(sample, rng=0)
    assert (result.assemblies, result.candidates[0].failed) == ([], (test,))


def step_up(p, weights):
    """Weighted q-values by definition: the least level at which the step-up rule rejects each."""
    weights = weights / weights.sum()
    levels = np.sort(
        [pk / (wk * r) for pk, wk in zip(p, weights, strict=True) for r in range(1, len(p) + 1)]
    )

    def rejected(level):
        counts = [
            r for r in range(1, len(p) + 1) if np.sum(p <= level * weights * r * (1 + 1e-9)) >= r
        ]
        return p <= level * weights * max(counts, default=0) * (1 + 1e-9)

    return np.clip([next(a for a in levels if rejected(a)[k]) for k in range(len(p))], p, 1)


def test_weighted_q_values_agree_with_their_definition():
    rng = np.random.default_rng(0)
    p, weights = rng.random(9) ** 4, rng.random(9) ** 3
    np.testing.assert_allclose(benjamini_hochberg(p, weights), step_up(p, weights))
    np.testing.assert_allclose(benjamini_hochberg(p, np.ones(9)), stats.false_discovery_control(p))


def with_z(z):
    return Contrast.of_p_value(stats.norm.sf(z), "test")


def group_change(
    rise=8,
    specificity=8,
    guard=8,
    without_one=(8, 8, 8, 8),
    expected=8,
    has_baseline=True,
    without_pair=8,
):
    """A group's change, given as z-scores."""
    return GroupChange(
        *(with_z(8), with_z(-8), Specificity(specificity, 0), with_z(0), with_z(0)),
        (with_z(rise), with_z(guard)),
        [*map(with_z, without_one)],
        np.full(len(without_one), expected),
        [with_z(without_pair)],
        np.zeros(len(without_one)),
        None,
        has_baseline,
    )


def judge(*changes, budgets=None):
    groups = [(3 * k, 3 * k + 1, 3 * k + 2) for k in range(len(changes))]
    budgets = np.ones(len(changes)) if budgets is None else np.array(budgets)
    return significance.judged(groups, changes, budgets, AssemblyParameters())


def test_the_rises_are_corrected_for_their_false_discovery_rate():
    z, budgets = np.array([4.0, 2.6, 2.5, 2.4, 1.0, 0.0]), np.array([1.0, 2, 1, 1, 3, 1])
    found = judge(*(group_change(rise=each) for each in z), budgets=budgets)
    q = step_up(np.minimum(2 * stats.norm.sf(z), 1), budgets)
    np.testing.assert_allclose([each.p_value for each in found], q, rtol=0.02)
    # Holm's method would stop after the second.
    assert [each.verdict for each in found].count("reactivated assembly") == 4


@pytest.mark.parametrize(("others_rise", "n_found"), [(0, 1), (8, 0)])
def test_the_guards_are_corrected_over_the_groups_that_rose(others_rise, n_found):
    others = [group_change(rise=others_rise, guard=0)] * 3
    found = judge(group_change(guard=2), *others)
    assert [each.verdict for each in found].count("reactivated assembly") == n_found


@pytest.mark.parametrize(
    ("n_others", "verdict"), [(0, "reactivated assembly"), (7, "change not shown to be group-wide")]
)
def test_the_rise_without_one_pair_is_corrected_over_all_groups(n_others, verdict):
    """One changed pair can get a group selected, in which the other pairs rose only by chance."""
    others = [group_change(rise=0, without_pair=0)] * n_others
    assert judge(group_change(without_pair=2), *others)[0].verdict == verdict


@pytest.mark.parametrize(
    ("weakest", "expected", "n_members", "has_baseline", "is_group_wide"),
    [
        (1.7, 8, 4, True, True),
        (1.2, 2, 4, True, True),  # imprecise, but most of the rise remains
        (1.2, 8, 4, True, False),  # precise, and little of the rise remains
        (0.7, 1, 4, True, False),  # it could well be chance
        (1.2, 2, 3, True, False),  # a single pair would remain
        (2.0, 2, 4, False, False),
        (2.5, 2, 4, False, True),
    ],
)
def test_a_rise_must_remain_without_any_one_member(
    weakest, expected, n_members, has_baseline, is_group_wide
):
    without_one = [weakest, *[8] * (n_members - 1)]
    [found] = judge(
        group_change(without_one=without_one, expected=expected, has_baseline=has_baseline)
    )
    assert found.verdict.endswith("assembly") == (found.p_value <= 0.05) == is_group_wide
    assert found.failed == (() if is_group_wide else ("group_wide",))


def test_two_of_three_groups_are_reactivated(three_groups):
    table = three_groups[1].table
    assert (table.verdict == "reactivated assembly").sum() == 2 < len(table)
    assert table.weight.sum() == pytest.approx(1)


def test_a_test_that_passes_only_uncorrected_gives_no_verdict(three_groups, monkeypatch):
    with_p_value(monkeypatch, "specificity", 0.04)
    result = si.detect_replay(three_groups[0], rng=0)
    assert [each.failed for each in result.candidates[:2]] == [("correction",)] * 2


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
