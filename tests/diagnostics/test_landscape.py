import numpy as np
import pytest

import spikeising as si
from tests import recordings
from tests import references as ref

X = ref.all_states(12)
PAIR = si.IsingModel([-2, -2, -2], [[0, 3, 0], [3, 0, 0], [0, 0, 0]])


def rugged(seed, with_potential):
    rng = np.random.default_rng(seed)
    J = np.triu(rng.normal(0, 2, (12, 12)), 1)
    h = rng.normal(0, 0.5, 12) - (J + J.T).sum(axis=1) / 2
    if with_potential:
        return si.KPairwiseModel(h, J + J.T, rng.normal(0, 1, 13))
    return si.IsingModel(h, J + J.T)


@pytest.mark.parametrize("with_potential", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_minima_and_basins_agree_with_enumeration(seed, with_potential):
    model = rugged(seed, with_potential)
    log_p = np.log(ref.probabilities(model))
    near = np.c_[np.arange(4096), np.arange(4096)[:, None] ^ 2 ** np.arange(12)]
    bottom = near[np.arange(4096), log_p[near].argmax(axis=1)]
    for _ in range(12):
        bottom = bottom[bottom]
    rows = np.random.default_rng(0).integers(4096, size=6000)
    found = si.energy_landscape(model, si.States.from_array(X[rows]))
    numbers = found.minima @ 2 ** np.arange(12)
    assert sorted(numbers) == sorted(set(bottom))
    assert len(numbers) > 2
    np.testing.assert_array_equal(numbers[found.basins["epoch 1"]], bottom[rows])
    np.testing.assert_allclose(found.table.energy, log_p[0] - log_p[numbers], atol=1e-9)
    np.testing.assert_allclose(found.table.depth, log_p[numbers] - log_p[near[numbers, 1:]].max(1))
    assert found.table.bins.is_monotonic_decreasing
    one_bin = si.energy_landscape(model, si.States.from_array(X[:1].repeat(20, axis=0)))
    assert len(one_bin.minima) == len(numbers)


@pytest.mark.parametrize("method", ["pseudolikelihood", "boltzmann", "k_pairwise"])
def test_planted_patterns_are_recovered(method):
    groups = [tuple(range(k, k + 5)) for k in (0, 8, 16)]
    member = np.array([[unit in group for unit in range(30)] for group in groups], float)
    within = member.T @ member
    J = (1.6 * within - 0.5 * (np.outer(*[member.sum(axis=0)] * 2) - within)) * (1 - np.eye(30))
    states = si.IsingModel(np.full(30, -3.6), J).sample(60_000, rng=0, thin=20)
    table = si.energy_landscape(si.fit(states, method, rng=0)).table
    assert table.units[0] == ()
    assert sorted(table.units[1:4]) == groups
    assert table.bins[4:].sum() < 0.02 * table.bins[1:4].sum()


def test_visits_and_transitions_do_not_cross_gaps():
    x = np.array([0, 0, 1, 1, 0, 1, 1, 0, 0, 0])[:, None] * [1, 1, 0]
    states = si.States.from_array(x, bin_width=1).select_bins(np.arange(10) != 4)
    found = si.energy_landscape(PAIR, {"rest": states})
    assert found.occupancy.visits.tolist() == [2, 2]
    assert found.occupancy.bins_per_visit.tolist() == [2.5, 2]
    steps = found.transitions.set_index(["source", "target"])
    assert steps["count"].to_dict() == {(0, 0): 3, (0, 1): 1, (1, 0): 1, (1, 1): 2}
    assert steps.probability[0, 1] == 0.25
    assert found.time_course()[1].to_dict() == dict(
        zip(states.bin_times, states.to_array()[:, 0], strict=True)
    )


def test_intervals_and_changes_allow_for_correlated_bins():
    true, covered, alarms = PAIR.probabilities()[[3, 7]].sum(), 0, 0
    for seed in range(100):
        epochs = [ref.sticky_samples(PAIR, n, 8, [seed, n]) for n in (3000, 9000)]
        found = si.energy_landscape(PAIR, epochs)
        covered += found.occupancy.low[1] <= true <= found.occupancy.high[1]
        alarms += found.changes.q_value.min() <= 0.05
    assert 88 <= covered < 100
    assert alarms <= 10
    busier = ref.sticky_samples(si.IsingModel(PAIR.h + 0.5, PAIR.J), 9000, 8, 0)
    row = si.energy_landscape(PAIR, [epochs[0], busier]).changes.set_index("basin").loc[1]
    assert row.change > 0
    assert row.q_value < 0.01


def test_it_is_saved_and_drawn(tmp_path):
    model = rugged(0, with_potential=True)
    epochs = {"$a/b": model.sample(2000, rng=0), "b": model.sample(900, rng=1)}
    si.save(found := si.energy_landscape(model, epochs), tmp_path / "l.nc")
    loaded = si.load(tmp_path / "l.nc")
    assert loaded.table.equals(found.table)
    assert loaded.occupancy.equals(found.occupancy)
    patterns, _ = si.plot.landscape(loaded)
    np.testing.assert_array_equal(patterns.images[0].get_array().sum(1), found.table.n_active[:10])
    drawn = si.plot.basins(loaded, "b").images[0].get_array()
    np.testing.assert_allclose(drawn[0], found.time_course("b")[0])
    stay = found.transitions.query("epoch == 'b' and source == 0 and target == 0").probability
    assert si.plot.transitions(loaded, "b").images[0].get_array()[0, 0] == stay.item()
    patterns.figure.savefig(tmp_path / "l.png")


def test_bad_input_is_refused():
    fit = si.fit(si.States.from_array(PAIR.sample(500, rng=0).matrix, bin_width=0.02))
    refused = {
        "Give the states": lambda: si.energy_landscape(PAIR),
        "bin width": lambda: si.energy_landscape(fit, fit.states.rebin(0.04)),
        "widths differ": lambda: si.energy_landscape(PAIR, [fit.states, fit.states.rebin(0.04)]),
        "must be States": lambda: si.energy_landscape(fit, np.zeros((5, 3))),
        "two epochs": lambda: si.energy_landscape(fit).changes,
        "no epoch": lambda: si.energy_landscape(fit).time_course("rest"),
    }
    for message, call in refused.items():
        with pytest.raises(si.InputError, match=message):
            call()


def test_a_runaway_is_not_taken_for_a_collective_state():
    with pytest.raises(si.InputError, match="runs away"):
        si.energy_landscape(si.fit(recordings.retina40()))
