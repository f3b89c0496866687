import numpy as np
import pytest

import spikeising as si
from spikeising.spikes.conditions import select_where

TIMES = np.arange(0, 100, 0.04)
EPOCHS = {
    "pre-sleep": (0, 30),
    "Task": (30, 60),
    "post (box 2)": (60, 100),
    "R&D": (0, 5),
    "NREMstate": [(10, 20), (70, 90)],
    "NREMepisode": (0, 100),
    "states:REM": (90, 95),
}
REC = si.Recording.from_spike_times(
    [np.arange(100.0), np.arange(30, 60, 0.1), [0, 100]], time_unit="s", epochs=EPOCHS
).with_speed(np.interp(TIMES, [35, 45, 55], [0, 40, 0]), TIMES, unit="cm")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pre-sleep&nrem", [(10, 20)]),
        (" task | post (box 2) ", [(30, 100)]),
        ("post (box 2) - SWS - REM", [(60, 70), (95, 100)]),
        ("(pre-sleep | post (box 2)) & NREM", [(10, 20), (70, 90)]),
        ("pre-sleep - (R&D | NREM)", [(5, 10), (20, 30)]),
        ("task - 35:55 & 0:58", [(30, 35), (55, 58)]),
        ("task & running", [(37.5, 52.5)]),
        ("task & immobile", [(30, 36), (54, 60)]),
        ("task & speed > 22", [(40.5, 49.5)]),
    ],
)
def test_expressions(text, expected):
    np.testing.assert_allclose(REC.during(text), expected, atol=0.05)


def test_an_epoch_of_ones_own_comes_first():
    own = REC.with_epochs({"Running": (31, 32), "a | b": (1, 2)})
    assert (list(own.during("task & running")), list(own.during("a | b"))) == ([(31, 32)], [(1, 2)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task &", "a name is missing"),
        ("", "a name is missing"),
        ("(task", "not closed"),
        ("task)", "unexpected"),
        ("task | NREM & REM", "needs brackets"),
        ("task & wake", "no epoch 'wake'"),
        ("task and running", "Combine epochs like"),
        ("(" * 5000, "up to 200"),
        ("__import__('os').getcwd()", "no epoch '__import__'"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(si.InputError, match=message):
        REC.during(text)


def test_units_can_be_selected_by_rate():
    assert REC.rates().tolist() == pytest.approx([1, 3, 0.02])
    assert REC.rates("task").tolist() == pytest.approx([1, 10, 0])
    assert select_where(REC, "rate<2Hz").unit_ids == (0, 2)
    assert select_where(REC, "rate in task > 5").unit_ids == (1,)
