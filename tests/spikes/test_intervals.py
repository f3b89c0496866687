import neo
import numpy as np
import pytest
import quantities as pq
from hypothesis import given
from hypothesis import strategies as st

import spikeising as si

pairs = st.lists(st.tuples(st.integers(-20, 20), st.integers(-20, 20)).map(sorted), max_size=6)


def whole_seconds(intervals):
    return {t for start, stop in intervals for t in range(int(start), int(stop))}


@given(pairs, pairs)
def test_algebra_agrees_with_sets(a, b):
    x, y, xs, ys = si.Intervals(a), si.Intervals(b), whole_seconds(a), whole_seconds(b)
    for result, expected in [(x | y, xs | ys), (x & y, xs & ys), (x - y, xs - ys)]:
        assert whole_seconds(result) == expected
        assert result.duration == len(expected)
        assert np.all(result.starts[1:] > result.stops[:-1])
        assert result.contains(range(-21, 22)).tolist() == [t in expected for t in range(-21, 22)]


def test_quantities_are_rescaled():
    expected = si.Intervals([(0.5, 120)])
    assert si.Intervals([(500 * pq.ms, 2 * pq.min)]) == expected
    assert si.Intervals([[500, 120_000]] * pq.ms) == expected
    assert si.Intervals([(0.5, 60), (60, 2 * pq.min)]) == expected


def test_a_neo_epoch_keeps_its_durations():
    intervals = si.Intervals(neo.Epoch([10, 200] * pq.s, durations=[50, 50] * pq.s))
    assert intervals == si.Intervals([(10, 60), (200, 250)])
    assert 20 in intervals
    assert 100 not in intervals


@pytest.mark.parametrize(
    ("bad", "cause"),
    [([(5, 2)], "stops before"), ([(0, np.nan)], "finite"), ([(1, 2, 3)], "pairs")],
)
def test_bad_intervals_are_refused(bad, cause):
    with pytest.raises(si.InputError, match=cause):
        si.Intervals(bad)


def test_bounds_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        si.Intervals([(0, 1)]).starts[0] = 5
