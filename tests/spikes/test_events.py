import neo
import numpy as np
import pynapple as nap
import pytest
import quantities as pq

import spikeising as si
from spikeising.spikes.binned.blocks import block_edges
from tests import recordings


def with_bursts(centres, chances, fast=0, seed=0, n_units=30):
    """Units at 0.5 Hz that join each burst with its chance, and one more at a `fast` rate."""
    rng = np.random.default_rng(seed)
    trains = [
        np.sort(
            np.r_[
                rng.uniform(0, 600, 300),
                rng.normal(centres, 0.015)[rng.random(len(centres)) < chances],
            ]
        )
        for _ in range(n_units)
    ]
    trains.append(
        np.sort(np.repeat(rng.uniform(0, 600, 20 * fast), 30) + rng.normal(0, 0.01, 600 * fast))
    )
    epochs = {"pre": (0, 300), "post": (300, 600)}
    return si.Recording.from_spike_times(trains, time_unit="s", epochs=epochs)


CENTRES = np.arange(2.5, 600, 5)


def test_planted_bursts_are_found_and_little_else():
    bursts = si.find_bursts(with_bursts(CENTRES, 0.5))
    assert bursts.contains(CENTRES).mean() > 0.97
    assert len(bursts) < 1.1 * len(CENTRES)
    assert 0.05 < np.median(bursts.stops - bursts.starts) < 0.15


def test_a_fast_unit_does_not_count():
    assert si.find_bursts(with_bursts(CENTRES, 0.5, fast=20)) == si.find_bursts(
        with_bursts(CENTRES, 0.5)
    )


def test_one_cells_own_bursts_are_no_population_bursts():
    assert len(si.find_bursts(with_bursts(CENTRES, 0.5, fast=1))) < 1.1 * len(CENTRES)


def test_both_rests_have_one_threshold():
    # Small bursts throughout, and in post many large ones that would raise its own threshold.
    large = np.arange(300.5, 600, 1)
    large = large[~np.isin(large, CENTRES)]
    rec = with_bursts(np.r_[CENTRES, large], np.repeat([0.3, 0.9], [len(CENTRES), len(large)]))
    found = si.binarize(rec, epoch="pre", events="bursts").intervals
    found |= si.binarize(rec, epoch="post", events="bursts").intervals
    before, after = found.contains(CENTRES).reshape(2, -1).mean(axis=1)
    assert abs(before - after) < 0.2
    assert si.find_bursts(rec, "pre").contains(CENTRES[:60]).mean() > before + 0.3


def test_bursts_do_not_depend_on_the_clock_or_cross_a_gap():
    rec = with_bursts(CENTRES, 0.5)
    first, second = (si.find_bursts(rec, (start, 600)) for start in (0, 0.0023))
    np.testing.assert_allclose(first, second, atol=0.002)
    cut = si.Intervals([(0, 102.5), (102.51, 600)])
    assert len(si.find_bursts(rec, cut)) == len(first) - 1


@pytest.mark.filterwarnings("ignore:.*no unit fires")
def test_bursts_overlap_the_ripples_that_the_laboratory_marked():
    recordings.folder("ca1-R042")
    rec = si.datasets.load("ca1-R042", quality="all")
    bursts, marked = si.find_bursts(rec), np.asarray(rec.epochs["marked ripples"])
    assert sum(bool(bursts & each) for each in marked) >= 45
    assert sum(bool(bursts & each) for each in marked + 7) <= 15


BOUNDS = np.array([(1.0, 1.01), (2.0, 2.3), (3.0, 3.05), (9.95, 10.05)])
EVENT_FORMS = {
    "name": "ripples",
    "pairs": BOUNDS,
    "pynapple": nap.IntervalSet(BOUNDS),
    "neo": neo.Epoch(1000 * BOUNDS[:, 0] * pq.ms, np.diff(BOUNDS)[:, 0] * pq.s),
}
SMALL = si.Recording.from_spike_times(
    [[1.0, 1.005, 2.29, 5, 9.96], [1.011, 2.1, 11]],
    time_unit="s",
    epochs={"rest": (0, 10), "ripples": BOUNDS},
)


@pytest.mark.parametrize("events", EVENT_FORMS.values(), ids=EVENT_FORMS)
def test_each_whole_event_is_one_state(events):
    states = si.binarize(SMALL, epoch="rest", events=events)
    assert states.to_array().tolist() == [[1, 0], [1, 1], [0, 0]]
    np.testing.assert_allclose(states.intervals, BOUNDS[:3])
    assert states.duration == pytest.approx(0.36)
    counts = states.binning
    assert np.stack(
        [counts.binned_spikes, counts.dropped_spikes, counts.outside_spikes]
    ).tolist() == [
        [3, 1],
        [2, 1],
        [0, 1],
    ]
    np.testing.assert_allclose(states.halves()[1].intervals, BOUNDS[1:3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"events": [1.0, 2.0]}, "a start and a stop"),
        ({"events": nap.Ts(BOUNDS[:, 0])}, "a start and a stop"),
        ({"events": BOUNDS * 1000}, "none of the events"),
        ({"events": "ripples", "bin_width": 0.025}, "either"),
    ],
)
def test_bad_events_are_refused(options, message):
    with pytest.raises(si.InputError, match=message):
        si.binarize(SMALL, epoch="rest", **options)


def test_blocks_of_events_follow_elapsed_time():
    starts = np.arange(0, 600, 0.5)
    rec = with_bursts(CENTRES, 0.5)
    states = si.binarize(rec, epoch="pre | post", events=np.column_stack([starts, starts + 0.03]))
    assert len(block_edges(states)) - 1 == 20


def test_events_are_not_compared_with_bins():
    rec = with_bursts(CENTRES, 0.5).select(range(8))
    pre, post = si.binarize(rec, epoch="pre"), si.binarize(rec, epoch="post", events="bursts")
    with pytest.raises(si.InputError, match="One fit is of events"):
        si.compare(si.fit(pre, "mean_field"), si.fit(post, "mean_field"))
