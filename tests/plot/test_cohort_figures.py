import pytest

import spikeising as si
from tests.replay.cohort.planted import result, table


@pytest.fixture
def cohort():
    rows = table("area", {"CA1": {"a": 0.2, "b": 0.3, "c": 0.7}, "$PFC": {"a": 0.1}})
    return si.cohort_test([*rows, {"animal": "a", "area": "CA1", "result": result(0.4)}])


def test_a_forest_has_recordings_animals_and_conditions(cohort):
    ax = si.plot.forest(cohort)
    drawn = si.plot.numbers(ax)
    assert drawn.row.str[0].str.cat() == "rrarrcrc"
    assert drawn.effect.tolist() == pytest.approx([0.2, 0.4, 0.3, 0.3, 0.7, 1.3 / 3, 0.1, 0.1])
    general, these = ax.patches
    assert general.get_xy()[[0, 2], 0] == pytest.approx(cohort.table[["low", "high"]].values[0])
    assert these.get_facecolor() == (1, 1, 1, 1) != general.get_facecolor()


def test_a_large_forest_has_only_animals():
    cohort = si.cohort_test({k: [result(0.1 * j) for j in range(20)] for k in range(4)})
    assert si.plot.numbers(si.plot.forest(cohort)).row.tolist() == 4 * ["animal"] + ["condition"]


def test_pairs_run_from_before_to_after_in_their_conditions(cohort):
    lines = [line.get_xydata() for line in si.plot.paired(cohort).lines if line.get_lw() == 1.8]
    assert lines[0].ravel() == pytest.approx([0, 0.1, 1, 0.4])
    assert lines[-1].ravel() == pytest.approx([2, 0.1, 3, 0.2])
