"""The limits of the checks that a side file is on the clock of the spikes."""

import numpy as np
import pytest

import spikeising as si
from spikeising.spikes.clock import require_extra_firing, require_same_clock


def test_an_early_end_means_minutes_only_in_a_file_of_several_rows():
    early, spikes = si.Intervals((0, 10)), si.Intervals((0, 1000))
    require_same_clock("The file", early, 2, spikes)
    with pytest.raises(si.InputError, match="as minutes"):
        require_same_clock("The file", early, 3, spikes)


@pytest.mark.parametrize(("seconds", "slack"), [(300, 60), (10_000, 500)])
def test_a_camera_may_start_and_stop_a_little_late(seconds, slack):
    span = np.array([0, seconds])
    require_same_clock("The file", si.Intervals(span + slack - 1), 3, si.Intervals(span))
    with pytest.raises(si.InputError, match="shifted"):
        require_same_clock("The file", si.Intervals(span + slack + 1), 3, si.Intervals(span))


def test_one_extra_spike_is_no_rise_in_a_steady_rate():
    starts = np.arange(10, 510, 10.0)
    events = si.Intervals(np.c_[starts, starts + 0.1])
    trains = [np.arange(0.025, 520, 0.05), np.array([10.06])]
    with pytest.raises(si.InputError, match=r"no extra firing \(101 spikes, and 100 by chance"):
        require_extra_firing("The events", events, trains, si.Intervals((0, 520)), "")
