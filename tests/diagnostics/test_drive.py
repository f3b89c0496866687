"""The drive scan, against enumeration, planted groups and shuffled units."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

import spikeising as si
from spikeising.diagnostics.drive.groups import DrivenModel
from spikeising.diagnostics.drive.links import Links
from spikeising.diagnostics.drive.response import enumerated_response, sampled_response
from tests import recordings

STRONG, WEAK = (0, 1, 2, 3, 4), (7, 8, 9)


def two_groups(n=12, between=0.0):
    J = np.zeros((n, n))
    J[np.ix_(STRONG, WEAK)] = J[np.ix_(WEAK, STRONG)] = between
    J[np.ix_(STRONG, STRONG)], J[np.ix_(WEAK, WEAK)] = 1.0, 1.3
    np.fill_diagonal(J, 0)
    return si.IsingModel(np.linspace(-3.2, -3.8, n), J)


def all_states(n):
    return np.array([*product((0, 1), repeat=n)], float)


def log_weight(model, x, drive):
    return x @ (model.h + drive) + np.sum(x @ model.J * x, axis=-1) / 2


def brute_force(model, drives):
    x = all_states(model.n_units)

    def activity(shift):
        return np.array([softmax(log_weight(model, x, H + shift)) @ x for H in drives])

    return activity(0), (activity(1e-5) - activity(-1e-5)) / 2e-5


@pytest.fixture(scope="module")
def states():
    return two_groups().sample(60_000, rng=0)


@pytest.fixture(scope="module")
def task(sample):
    return si.fit(si.binarize(sample, epoch="task"))


def test_the_response_agrees_with_enumeration_at_twelve_units():
    model, drives = two_groups(between=-0.2), np.linspace(-1, 6, 29)
    expected = brute_force(model, drives)
    np.testing.assert_allclose(enumerated_response(model.h, model.J, drives), expected, atol=1e-6)
    sampled = sampled_response(model.h, model.J, drives, np.random.default_rng(0))
    np.testing.assert_allclose(sampled.activity, expected[0], atol=0.05)
    np.testing.assert_allclose(sampled.susceptibility, expected[1], atol=0.08)
    assert np.abs(np.subtract(sampled, expected)).mean() < 0.005


def test_groups_come_in_the_order_in_which_they_switch_on():
    model = two_groups()
    scan = si.drive_scan(model, drives=np.linspace(0, 4, 401), rng=0)
    assert scan.groups == (STRONG, WEAK)
    assert np.isnan(scan.recurrence).all()
    for units, drive in zip(scan.groups, scan.switching_drives, strict=True):
        state = np.bincount(units, minlength=12).astype(float)
        assert log_weight(model, state, drive) == pytest.approx(0)  # as likely as silence
        flipped = np.abs(state - np.eye(12))
        assert log_weight(model, flipped, drive).max() < 0  # a local minimum of the energy
        peaks = scan.response["susceptibility"].sel(unit=list(units)).idxmax("drive")
        np.testing.assert_allclose(peaks, drive, atol=0.05)


def test_a_group_that_silences_another_does_not_hide_it():
    scan = si.drive_scan(two_groups(between=-3), drives=np.linspace(0, 6, 61), rng=0)
    assert scan.groups == (STRONG, WEAK)
    assert scan.response["activity"].sel(unit=list(WEAK)).max() < 0.1
    alone = scan.response_of(WEAK)["susceptibility"].mean("unit")
    assert alone.idxmax() == pytest.approx(scan.switching_drives[1], abs=0.1)


def test_a_linked_unit_that_the_group_cannot_hold_on_is_no_member():
    model = two_groups()
    h = model.h.copy()
    h[4] = -12
    assert si.drive_scan(si.IsingModel(h, model.J)).groups == (STRONG[:4], WEAK)


def test_units_that_barely_excite_each_other_are_no_group():
    model = two_groups()
    assert si.drive_scan(si.IsingModel(np.full(12, -3), model.J / 10)).groups == ()


@pytest.mark.parametrize(
    "method",
    [
        *("pseudolikelihood", "boltzmann", "exact", "mean_field", "tap", "bethe", "trw"),
        *("independent_pair", "sessak_monasson", "density_consistency"),
    ],
)
def test_every_method_gives_the_planted_groups(states, method):
    scan = si.drive_scan(si.fit(states, method, rng=0), rng=0)
    assert set(scan.groups) == {STRONG, WEAK}
    assert scan.recurrence.min() > 0.9


def test_a_doubtful_group_recurs_in_only_some_resampled_data():
    fractions = []
    for seed in range(6):
        scan = si.drive_scan(si.fit(two_groups().sample(2500, rng=seed)), rng=0)
        fractions += [f for g, f in zip(scan.groups, scan.recurrence, strict=True) if g == WEAK]
    assert 0.2 < min(fractions) < 0.9


def test_independent_and_shuffled_units_give_no_group(task):
    assert si.drive_scan(si.fit(task.states, "independent")).groups == ()
    for seed in range(5):
        x = np.random.default_rng(seed).permuted(task.states.to_array(), axis=0)
        assert si.drive_scan(si.fit(si.States.from_array(x)), drives=[0]).groups == ()


def test_a_triangle_must_be_clearer_among_more_units():
    """Its z of 4.3 is rare among the 56 triangles of 8 units, and not among those of 150."""
    others = ~np.eye(3, dtype=bool)
    driven = DrivenModel(np.full(3, -3.0), 1.0 * others, Links(2.5 * others, others, None))
    assert [driven.is_group(np.arange(3), n_units) for n_units in (8, 150)] == [True, False]


@pytest.mark.parametrize("is_masked", [False, True])
def test_a_group_needs_three_units_of_which_no_two_are_masked(is_masked):
    """Units 0 and 1 are each coupled to units 2 and 3, and each two may share an electrode."""
    J, usable = np.zeros((12, 12)), ~np.eye(12, dtype=bool)
    J[:2, 2:4] = J[2:4, :2] = 2
    usable[[0, 1, 2, 3], [1, 0, 3, 2]] = not is_masked
    model = si.IsingModel(np.full(12, -3), J)
    driven = DrivenModel(model.h, J, Links.of(model, usable, None))
    assert driven.is_group(np.arange(4), 12) != is_masked


def test_a_tiny_coupling_is_no_link_however_exactly_it_is_known():
    model = two_groups()
    J = model.J.copy()
    J[5, :5] = J[:5, 5] = 0.05
    h = np.where(np.arange(12) == 5, -1, model.h)
    assert si.drive_scan(si.IsingModel(h, J)).groups == (STRONG, WEAK)


def test_units_whose_rates_drift_together_are_no_group():
    rng, rates = np.random.default_rng(0), np.full((60_000, 15), 0.04)
    rates[:, :4] = np.where(np.arange(60_000) < 15_000, 0.15, 0.01)[:, None]
    fit = si.fit(si.States.from_array(rng.random(rates.shape) < rates, bin_width=0.025))
    assert fit.model.J[0, 1:4].min() > 0.5
    scan = si.drive_scan(fit)
    assert (scan.groups, "dropped 1 coupled group" in str(scan)) == ((), True)


def test_masked_pairs_form_no_group(sample, task):
    [members] = si.drive_scan(task, recording=sample).groups
    electrodes = [-1 - k % 2 if u in members else k for k, u in enumerate(sample.unit_ids)]
    on_two_tetrodes = replace(sample, units=sample.units.assign(electrode=electrodes))
    scan = si.drive_scan(task, recording=on_two_tetrodes)
    assert (scan.groups, scan.n_masked) == ((), 4)
    assert np.count_nonzero(np.triu(task.model.J != scan.model.J)) == 4
    assert "give recording=" in str(si.drive_scan(task))


def test_a_model_that_runs_away_is_scanned():
    J = np.full((24, 24), 0.25)
    J[:5, :5] = 1.5
    np.fill_diagonal(J, 0)
    quiet = si.IsingModel(np.full(24, -6.0), np.zeros((24, 24))).sample(1000, rng=0)
    runaway = si.IsingModel(np.full(24, -2.5), J).fitted_to(quiet.moments())
    runaway = replace(runaway, data_activity=runaway.data_activity._replace(n_bins=None))
    with pytest.raises(si.InputError, match="runs away"):
        runaway.sample(1000, rng=0)
    scan = si.drive_scan(runaway, rng=0)
    activity = scan.response["activity"].mean("unit").values
    assert (scan.groups, activity[0] < 0.02, activity[-1] > 0.98) == (
        ((0, 1, 2, 3, 4),),
        True,
        True,
    )


def test_one_seed_gives_one_scan_and_it_can_be_saved(task, tmp_path):
    first, second = (si.drive_scan(task, rng=3) for _ in range(2))
    si.save(second, tmp_path / "scan.nc")
    loaded = si.load(tmp_path / "scan.nc")
    assert (first.response.identical(loaded.response), str(first)) == (True, str(loaded))


@pytest.mark.parametrize("n_units", [1, 2])
def test_too_few_units_give_no_group(task, n_units):
    assert si.drive_scan(si.fit(task.states.select(range(n_units)))).groups == ()


def test_wrong_input_is_refused(sample, task):
    wrong = {
        "not its model": lambda: si.drive_scan(task.model),
        "or a fit of moments": lambda: si.drive_scan(si.fit(task.states.moments(), "tap")),
        "takes results of si.fit": lambda: si.drive_scan(sample),
        "needs the fitted states": lambda: si.drive_scan(si.drive_scan(task).model),
        "rising order": lambda: si.drive_scan(task, drives=[2, 1]),
        "the recording that all the fits": lambda: si.drive_scan(
            task, recording=si.simulate(20, rng=0).recording
        ),
    }
    for message, call in wrong.items():
        with pytest.raises(si.InputError, match=message):
            call()


def test_the_prefrontal_group_is_self_sustaining_in_the_task():
    recording = recordings.pfc()
    fit = si.fit(si.binarize(recording, epoch="task"))
    assert si.drive_scan(fit, recording=recording, rng=0).groups == ((5, 10, 14, 20),)


def test_a_few_nearly_silent_units_hardly_change_the_groups():
    recording = recordings.r050()
    states = si.binarize(recording, epoch="task")
    every, firing = (
        si.drive_scan(si.fit(each), recording=recording, drives=[0]).groups
        for each in (states, states.select(np.array(states.unit_ids)[states.active_bins > 50]))
    )
    assert len(set(every) & set(firing)) > 0.6 * len(every)


def test_the_names_that_a_scan_prints_select_its_units(task):
    names = [f"a-long-session-{unit}" for unit in task.states.unit_ids]
    scan = si.drive_scan(si.fit(si.States.from_array(task.states.matrix, unit_ids=names)), rng=0)
    assert "Units 2, 5, 11, 14, 17 switch on" in str(scan)
    assert scan.response_of(["2", "5"])["unit"].values.tolist() == [names[2], names[5]]
    with pytest.raises(si.InputError, match=r"scan.groups\[0\]"):
        scan.response_of(1)
