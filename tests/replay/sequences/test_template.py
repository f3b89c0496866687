import numpy as np
import pytest
from scipy.stats import spearmanr

import spikeising as si
from spikeising.replay.sequences.template import BIN_WIDTH, Template
from tests import recordings

PLACES = np.linspace(0.03, 0.97, 20)
TIMES = np.arange(0, 500, BIN_WIDTH)


def template_of(position, places=PLACES, usable=None, keep=slice(None)):
    """Of cells with fields, and then four without."""
    rates = 0.7 * np.exp(-(((position[:, None] - places) / 0.05) ** 2) / 2)
    rates = np.c_[np.nan_to_num(rates), np.tile([0, 0.1, 0.5, 0.8], (len(rates), 1))] + 0.02
    states = si.States.from_array(
        np.random.default_rng(0).random(rates.shape) < rates, bin_width=BIN_WIDTH
    )
    everyone = ~np.eye(states.n_units, dtype=bool)
    return Template.of(states.select_bins(keep), everyone if usable is None else usable)


LAPS = {
    "one way": (np.where(TIMES % 14 < 8, TIMES % 14 / 8, np.nan), True),
    "both ways": (1 - np.abs(1 - TIMES % 16 / 8), False),
}


@pytest.mark.parametrize(("position", "is_directed"), LAPS.values(), ids=LAPS)
def test_lags_are_the_times_between_fields(position, is_directed):
    template = template_of(position)
    assert (template.is_directed, template.cells.tolist()) == (is_directed, [*range(20)])
    linked = template.weight[:20, :20] > 0.5
    errors = (template.lag[:20, :20] - 8 * (PLACES - PLACES[:, None]))[linked]
    assert linked.sum() > 150
    assert np.sqrt(np.mean(errors**2)) < 0.2
    np.testing.assert_allclose(template.times(), 8 * (PLACES - PLACES[0]), atol=0.5)


@pytest.mark.parametrize("back", [4, 5.5, 11, 16])
def test_runs_at_unequal_speeds_are_still_both_ways_and_forward_is_the_first(back):
    template = template_of(np.interp(TIMES % (8 + back), [0, 8, 8 + back], [0, 1, 0]))
    assert not template.is_directed
    assert spearmanr(template.times(), PLACES[template.cells]).statistic > 0.95


def test_a_loop_is_cut_open():
    template = template_of(TIMES % 8 / 8)
    assert template.is_directed
    times = template.times()
    assert np.mean(np.diff(times.argsort()) % 20 == 1) > 0.9
    assert np.ptp(times) == pytest.approx(7.6, abs=0.6)


def test_the_arms_of_a_fork_follow_the_stem_and_not_each_other():
    along = LAPS["one way"][0]
    position = along + 2 * ((along > 0.5) & (TIMES % 28 > 14))
    template = template_of(position, np.r_[PLACES, PLACES[10:] + 2])
    assert template.is_directed
    assert template.weight[8, [12, 22]].min() > 0.5
    assert not template.weight[11:20, 21:30].any()


def test_no_lag_spans_a_gap_or_joins_a_masked_pair():
    usable = ~np.eye(24, dtype=bool)
    usable[3, 4] = usable[4, 3] = False
    template = template_of(LAPS["one way"][0], usable=usable, keep=TIMES % 14 < 8)
    assert template.weight[3, 5] > template.weight[3, 4] == 0
    assert not template.weight[:4, 16:].any()


def test_cells_without_fields_have_no_order():
    assert not len(template_of(np.full(len(TIMES), np.nan)).cells)


@pytest.mark.filterwarnings("ignore:.*no unit fires")
def test_the_order_of_r042_follows_the_maze():
    recordings.folder("ca1-R042")
    rec = si.datasets.load("ca1-R042", quality="all")
    for trials in ("left trials", "right trials"):
        template = Template.of(
            si.binarize(rec, BIN_WIDTH, trials), ~np.eye(rec.n_units, dtype=bool)
        )
        places = recordings.r042_places(rec, trials).iloc[template.cells]
        assert len(places) > 20
        assert spearmanr(template.times(), places).statistic > 0.8
