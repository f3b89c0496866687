"""The numbers behind the four tests, against independent calculations and planted truth."""

from collections import namedtuple
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import norm, skew

import spikeising as si
from spikeising.inference.epoch_couplings import fit_in_pieces
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.random_groups import RandomGroups
from spikeising.replay.assemblies.rests import Rests
from spikeising.replay.assemblies.significance import p_values_both_ways
from spikeising.replay.pairwise.pair_list import PairList
from spikeising.replay.pieces import Pieces
from spikeising.stats.couplings import Couplings
from spikeising.stats.shared_terms import Residuals, SharedTerms
from tests.replay.test_sliding import covariances

N = 20
EVERYONE = ~np.eye(N, dtype=bool)
GROUP = (np.arange(N) < 4).astype(float)

Rest = namedtuple("Rest", ["cofiring", "couplings"])


def rest(
    seed, n_joining=4, events=0.5, background=2.0, kept=1.0, ripples=0.0, seconds=600, burst=1
):
    """The first units each join 60% of some events. All join ripples, each in its own measure."""
    rng = np.random.default_rng(seed)
    times, bursts = (rng.uniform(0, seconds, round(rate * seconds)) for rate in (events, ripples))
    trains = []
    for unit in range(N):
        own = rng.uniform(0, seconds, round(background * seconds))
        own = np.add.outer(own, 0.003 * np.arange(burst)).ravel()
        joined = times[rng.random(len(times)) < 0.6 * (unit < n_joining)]
        rippling = bursts[rng.random(len(bursts)) < 0.7 - 0.03 * unit]
        train = np.sort(np.r_[own, rng.normal(np.r_[joined, rippling], 1e-4)])
        trains.append(train[rng.random(len(train)) < kept])
    recording = si.Recording.from_spike_times(trains, time_unit="s")
    epoch = si.Intervals([(0, seconds)])
    pieces = Pieces.of_time(epoch, 30)
    piece, edges = pieces.patterns(recording, 0.05, (0, 0.5)), pieces.block_edges
    fitted = fit_in_pieces(piece, edges, si.MeanField(shrinkage=0.5), 0, seed, recording.unit_ids)
    return Rest(covariances(recording, epoch)[0], fitted)


def p_values(found):
    return p_values_both_ways(found, AssemblyParameters())[0]


def change(pre, post, usable=EVERYONE, linked=GROUP):
    """`linked` gives a label to each unit, and the task links the units that share one but 0."""
    rests = [each for each in (pre, post) if each]
    links = (linked[:, None] == linked) & (linked > 0)
    covariances, couplings = zip(*rests, strict=True)
    return Rests(covariances, couplings, usable, links * 1.0, AssemblyParameters()).change(GROUP)


def test_excess_cofiring_and_the_effect_recover_what_was_planted():
    post = rest(1, events=0.5, background=1.0, seconds=3000)
    found = change(rest(0, events=0, background=1.3, seconds=3000), post)
    # A joint event adds a coincidence only where the background has not already made one.
    planted = 0.5 * 0.6**2 * (1 - 1.0 * 0.043) ** 2
    assert (found.before.value, found.after.value) == pytest.approx((0, planted), abs=0.012)
    v, (i, j) = post.couplings.variance, np.triu_indices(4, 1)
    J = PairList(EVERYONE).full(post.couplings.weighted.value) / post.couplings.information
    assert found.coupling.value == pytest.approx(np.mean((J * np.sqrt(np.outer(v, v)))[i, j]), 0.15)
    assert found.contributions.sum() == pytest.approx(found.after.value - found.before.value)


def test_the_effect_of_very_sparse_cells_stays_on_the_scale_of_a_correlation():
    pre, post = (rest(k, events=events, background=0.02) for k, events in enumerate((0, 0.02)))
    J = PairList(EVERYONE).full(post.couplings.weighted.value) / post.couplings.information
    assert J[:4, :4].max() > 50
    assert 0.02 < change(pre, post).coupling.value < 0.5


def test_a_group_loses_nothing_when_its_members_other_pairs_rise_too():
    pre, post = rest(0, events=0), rest(1, n_joining=10)
    planted = 0.5 * 0.6**2 * (1 - 2.0 * 0.043) ** 2
    known = change(pre, post, linked=np.arange(N) < 10)
    unknown = change(pre, post, linked=GROUP)
    assert known.after.value == pytest.approx(planted, rel=0.2)
    assert unknown.after.value < 0.7 * known.after.value


def test_other_reactivated_groups_do_not_widen_the_random_groups():
    rng, pairs = np.random.default_rng(0), PairList(~np.eye(40, dtype=bool))
    (i, j), own = pairs.units, (np.arange(40) < 4) * 1.0
    noise, is_linked = rng.normal(size=len(i)), i // 4 == j // 4
    background = np.where(is_linked, 0.05, 1)
    alone = RandomGroups(noise + 4 * own[i] * own[j], pairs, background).specificity(own)
    among_ten, unweighted = (
        RandomGroups(noise + 4 * is_linked, pairs, weights).specificity(own)
        for weights in (background, np.ones(len(i)))
    )
    assert among_ten.score == pytest.approx(alone.score, rel=0.15)
    assert unweighted.score < 0.75 * alone.score


def test_without_a_baseline_a_group_is_compared_with_chance():
    present, absent = change(None, rest(1)), change(None, rest(1, events=0))
    assert (present.before.value, present.has_baseline) == (0, False)
    assert present.after.value == pytest.approx(0.5 * 0.6**2 * (1 - 2.0 * 0.043) ** 2, rel=0.2)
    assert max(p_values(present)) < 0.001 < 0.05 < min(p_values(absent))


def test_outsiders_that_leave_while_the_rates_fall_do_not_raise_cofiring():
    pre = rest(0, n_joining=N, events=1.0, background=2.4, seconds=3000)
    found = change(pre, rest(1, events=1.0, background=1.6, seconds=3000))
    # Fewer background spikes hide fewer coincidences, which is a rise of 7%.
    assert found.cofiring[1].value < 0.2 * found.after.value


def test_lost_spikes_raise_cofiring_and_not_the_coupling():
    p_change, _, p_cofiring, _ = p_values(change(rest(0, kept=0.6), rest(1)))
    assert p_cofiring < 0.001 < 0.05 < p_change


def test_lost_spikes_leave_the_coupling_of_bursting_units_alone():
    pre, post = (rest(k, kept=kept, burst=3, seconds=3000) for k, kept in enumerate((0.6, 1)))
    assert change(pre, post).coupling.interval[0] < 0


def test_a_quieter_background_raises_the_coupling_and_not_cofiring():
    p_change, _, p_cofiring, _ = p_values(change(rest(0), rest(1, background=0.8)))
    assert p_change < 0.001 < 0.05 < p_cofiring


def test_ripples_are_not_credited_to_the_units_that_follow_them_most():
    found = change(rest(0, events=0), rest(1, events=0, ripples=1.0))
    assert abs(found.after.value) < 0.1 * 0.65**2  # of the group's coincidences in ripples
    assert p_values(found)[0] > 0.05


def test_part_of_a_strong_assembly_is_not_taken_for_the_whole_population():
    found = change(rest(0, events=0), rest(1, n_joining=7, events=1.5))
    assert max(p_values(found)[::2]) < 0.001


def test_outsiders_that_leave_a_group_do_not_raise_its_cofiring():
    found = change(rest(0, n_joining=N), rest(1))
    assert found.cofiring[0].p_value < 0.001
    assert p_values(found)[2] > 0.05


def test_a_member_leaves_the_group_together_with_its_neighbours():
    pre, post, usable = rest(0, events=0), rest(1), EVERYONE.copy()
    assert p_values(change(pre, post, usable))[3] < 0.001
    usable[0, 1:3] = usable[1:3, 0] = False
    assert p_values(change(pre, post, usable))[3] == 1


def test_a_rise_of_one_pair_does_not_remain_without_that_pair():
    of_pair, of_all = (change(rest(0, events=0), rest(1, n_joining=n, events=2)) for n in (2, 4))
    assert of_pair.cofiring[0].p_value < 0.001
    assert max(each.p_value for each in of_pair.without_pair) > 0.05
    assert max(each.p_value for each in of_all.without_pair) < 0.001


def test_a_pair_leaves_the_group_together_with_the_pairs_that_may_hold_its_spikes():
    """Units 0 and 1 could be one neuron, whose only partner is unit 2."""
    pre, post, usable = rest(0, events=0), rest(1, n_joining=3, events=2), EVERYONE.copy()
    usable[0, 1] = usable[1, 0] = False
    assert max(each.p_value for each in change(pre, post, usable).without_pair) > 0.05


def test_without_a_baseline_the_linked_pairs_count_fully_among_the_random_groups():
    """A group's own six pairs then widen the random groups, which bounds its score."""
    post = rest(1, events=2)
    against_chance = change(None, post).specificity.score
    assert (
        against_chance
        < np.sqrt(N * (N - 1) / 2)
        < change(rest(0, events=0), post).specificity.score
    )


def test_the_tests_are_calibrated_without_a_change():
    changes = [
        change(*(rest(k + s, ripples=0.3, seconds=300) for s in (0, 500))) for k in range(50)
    ]
    of_cofiring = norm.isf([each.cofiring[0].p_value for each in changes])
    assert (of_cofiring.mean(), of_cofiring.std()) == pytest.approx((0, 1), abs=0.3)
    # The allowance for drift errs on the wide side, most of all with as few as ten blocks.
    of_coupling = norm.isf([each.coupling.p_value for each in changes])
    assert (of_coupling.mean(), of_coupling.std()) == pytest.approx((0, 0.85), abs=0.25)


def test_swapping_the_sign_is_swapping_the_rests():
    pre, post = rest(0, events=0.2), rest(1, events=0.25, seconds=400)
    np.testing.assert_allclose(
        p_values_both_ways(change(pre, post), AssemblyParameters())[1],
        p_values(change(post, pre)),
        1e-4,
    )


def test_a_change_is_never_surer_than_chance_coincidences_allow():
    pre, post = rest(0, events=0), rest(1, events=0)
    honest = change(pre, post).cofiring[0].standard_error
    for each in (
        pre.cofiring,
        post.cofiring,
    ):  # blocks that are all but the same show almost no spread
        whole = each.whole[np.tril_indices(N)].astype(np.float32)
        each.by_block = whole + (each.by_block - whole) / 1000
    assert change(pre, post).cofiring[0].standard_error == pytest.approx(honest, rel=0.4)


def test_a_sum_beside_the_shared_terms_agrees_with_plain_least_squares():
    rng, pairs = np.random.default_rng(0), PairList(np.arange(N)[:, None] // 2 != np.arange(N) // 2)
    (i, j), spread = pairs.units, rng.uniform(0.5, 2, N)
    values, (inside, weights) = rng.normal(size=len(i)), pairs.within(GROUP * rng.random(N))
    units = np.eye(N)[i] * spread[j, None] + np.eye(N)[j] * spread[i, None]
    design = np.c_[units, np.bincount(inside, weights, len(i))]
    terms = SharedTerms(pairs.units, spread)
    own = Couplings(terms.residual(values), np.zeros((2, len(i))), "rest").among(inside)
    found = own.along(weights).value / terms.kept(inside, weights) / (weights @ weights)
    assert found == pytest.approx(np.linalg.lstsq(design, values)[0][-1])


def test_weighted_shared_terms_agree_with_weighted_least_squares():
    rng, pairs = np.random.default_rng(0), PairList(np.arange(N)[:, None] // 2 != np.arange(N) // 2)
    (i, j), spread = pairs.units, rng.uniform(0.5, 2, N)
    values, pattern, fit_weights = rng.normal(size=len(i)), *rng.random((2, len(i)))
    design = np.c_[np.eye(N)[i] * spread[j, None] + np.eye(N)[j] * spread[i, None], pattern]
    root = np.sqrt(fit_weights)
    leaves = np.eye(len(i)) - design @ np.linalg.pinv(design * root[:, None]) * root
    terms = SharedTerms(pairs.units, spread, pattern, fit_weights)
    np.testing.assert_allclose(terms.residual(values), leaves @ values, atol=1e-6)
    inside, weights = pairs.within(GROUP * rng.random(N))
    group = np.bincount(inside, weights, len(i))
    assert terms.kept(inside, weights) == pytest.approx(group @ leaves @ group / (group @ group))


@pytest.mark.parametrize("structure", [0, 1])
def test_specificity_agrees_with_every_group_of_five(structure):
    rng, n = np.random.default_rng(0), 24
    pairs = PairList(np.arange(n)[:, None] // 2 != np.arange(n) // 2)
    (i, j), trait = pairs.units, rng.normal(size=n)
    values = rng.normal(size=len(i)) + structure * trait[i] * trait[j]
    units = np.eye(n)[i] + np.eye(n)[j]
    residual = pairs.full(values - units @ np.linalg.lstsq(units, values)[0])
    groups = np.array([*combinations(range(n), 5)])
    sums = residual[groups[:, :, None], groups[:, None]].sum(axis=(1, 2))
    random = RandomGroups(values, pairs, np.ones(len(i)))
    for fraction in (0.5, 0.05, 0.005):
        nearest = np.argsort(-sums)[round(fraction * len(sums)) :][:20]
        found = [random.specificity(np.bincount(groups[k], None, n)) for k in nearest]
        assert 0.6 < np.median([each.p_value for each in found]) / fraction < 2
    assert found[0].skew == pytest.approx(skew(sums), abs=0.35)


def test_the_residuals_of_a_few_pairs_are_those_of_all_pairs():
    rng, pairs = np.random.default_rng(0), PairList(EVERYONE)
    n_pairs = len(pairs.units[0])
    terms = SharedTerms(pairs.units, rng.random(N) + 1, rng.random(n_pairs), rng.random(n_pairs))
    every = Couplings(rng.random(n_pairs), rng.random((5, n_pairs), np.float32), "rest")
    residuals = Residuals(terms, every, every.among)
    expected = terms.removed(every.among(np.arange(n_pairs)))
    for some in (np.array([3, 4, 50]), np.array([3, 4, 51]), np.array([3, 4, 51])):
        np.testing.assert_array_equal(residuals.among(some).influence, expected.influence[:, some])
        np.testing.assert_array_equal(residuals.among(some).value, expected.value[some])
