"""The order of the units in figures of couplings, and the figure of a drive scan."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.stats import spearmanr

import spikeising as si

N = 30


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def head_direction_cells():
    """A fit of cells with unequal rates, and each cell's preferred direction."""
    rng = np.random.default_rng(0)
    preferred, heading = rng.uniform(0, 2 * np.pi, N), rng.normal(0, 0.15, 20_000).cumsum()
    rates = 0.3 + rng.lognormal(2.5, 0.6, N) * np.exp(4 * np.cos(heading[:, None] - preferred) - 4)
    states = si.States.from_array(rng.random(rates.shape) < -np.expm1(-0.05 * rates))
    return si.fit(states), preferred


def drawn_order(axes):
    return si.plot.numbers(axes).query("panel == 1")["unit"].tolist()


def agreement(angles, preferred):
    """1 if the angles are the preferred directions, rotated or mirrored."""
    return max(abs(np.exp(1j * (angles + sign * preferred)).mean()) for sign in (1, -1))


def test_the_couplings_of_head_direction_cells_form_a_ring(head_direction_cells):
    fit, preferred = head_direction_cells
    x, y = np.transpose([*si.plot.network_layout(fit, order="couplings").values()])
    assert agreement(np.arctan2(y, x), preferred) > 0.9
    assert np.hypot(x, y).min() > 0.4 * np.hypot(x, y).max()
    ranks = np.argsort(drawn_order(si.plot.couplings(fit, order="couplings")))
    assert agreement(2 * np.pi * ranks / N, 2 * np.pi * preferred.argsort().argsort() / N) > 0.95


def test_independent_cells_form_no_ring():
    x = np.random.default_rng(0).random((20_000, N)) < 0.1
    layout = si.plot.network_layout(si.fit(si.States.from_array(x)), order="couplings")
    radii = np.linalg.norm([*layout.values()], axis=1)
    assert radii.min() < 0.3 * radii.max()


def test_a_property_sorts_the_units_even_if_there_are_groups(head_direction_cells):
    fit, preferred = head_direction_cells
    values = pd.Series(preferred).drop(3).sample(frac=1, random_state=0)
    expected = [*values.sort_values().index, 3]
    for order in (values, values.to_dict(), expected[:-1]):
        assert drawn_order(si.plot.couplings(fit, order=order, groups=[[5, 6, 7]])) == expected
    assert drawn_order(si.plot.epoch_couplings([fit, fit], order=values)) == expected
    assert [*si.plot.network_layout(fit, order=values)] == expected


def test_place_cells_are_sorted_by_the_places_of_their_fields():
    recording = si.simulate(40, place_cells=si.PlaceCells(), rng=0).recording
    panels = si.plot.patterns(si.network_reactivation(recording), order=si.learn_map(recording))
    along = recording.units["place_field"][drawn_order(panels)].dropna()
    assert abs(spearmanr(along, np.arange(len(along)))[0]) > 0.95


@pytest.mark.parametrize(
    "order", ["preferred_direction", np.linspace(0, 1, N), {"a": 1}, 3, np.arange(N) * 12]
)
def test_an_order_that_names_no_units_is_refused(head_direction_cells, order):
    with pytest.raises(si.InputError, match=r"rec\.units"):
        si.plot.couplings(head_direction_cells[0], order=order)


def test_the_drive_figure_follows_the_tasks_group_through_the_epochs(sample_result):
    scans = {k: si.drive_scan(si.fit(states), rng=0) for k, states in sample_result.states.items()}
    panels = si.plot.drive(scans)
    assert [ax.get_title() for ax in panels[0]] == ["pre", "task", "post"]
    pre, task, post = (ax.lines[1].get_ydata().max() for ax in panels[2])
    assert pre < 0.3 < 0.4 < min(task, post)
    assert panels[2, 0].lines[1].get_label() == "Group 1: units 2, 5, 11, 14, 17"
    assert si.plot.drive(scans["pre"]).shape == (3, 1)
