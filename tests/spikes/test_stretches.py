import numpy as np
import pytest

import spikeising as si
from spikeising.spikes.stretches import Stretches

RNG = np.random.default_rng(0)
EVEN = [np.sort(RNG.uniform(0, 10, n)) for n in (300, 0, 500, 1)]
TRAINS = {
    "even": EVEN,
    "crowded beside a gap": [np.r_[t / 1e4 + 2, 7 + t / 1e4] for t in EVEN],
    "tied": [t.round() for t in EVEN],
    "strided": [t[::2] for t in EVEN],
}


@pytest.mark.parametrize("kind", TRAINS)
@pytest.mark.parametrize(("start", "stop"), [(1, 8), (3, 3.001), (20, 30), (-1, np.inf)])
def test_a_stretch_holds_its_spikes_in_order(kind, start, stop):
    stretches = Stretches(TRAINS[kind], np.array([start], float), np.array([stop], float))
    parts = [t[(t >= start) & (t < stop)] for t in TRAINS[kind]]
    times, sizes = stretches.by_unit(0)
    assert (times.tolist(), sizes.tolist()) == (np.concatenate(parts).tolist(), [*map(len, parts)])
    times, units = stretches.in_order(0)
    assert np.all(np.diff(times) >= 0)
    assert [times[units == k].tolist() for k in range(4)] == [each.tolist() for each in parts]


@pytest.mark.parametrize("bounds", [[], [(2, 5)], [(-1, 1), (3, 4), (9, 12)]])
def test_intervals_select_the_times_that_they_contain(bounds):
    intervals, train = si.Intervals(bounds), TRAINS["tied"][0]
    assert intervals.select(train).tolist() == train[intervals.contains(train)].tolist()
