from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import spikeising as si
from spikeising.replay.assemblies.random_groups import Specificity

MEMBERS = (2, 5, 11, 14, 17)


@pytest.fixture(scope="module")
def check(sample_result):
    return si.goodness_of_fit(si.fit(sample_result.states["task"]), rng=0)


def test_a_raster_puts_members_first_at_their_spike_times(sample, sample_result):
    ax = si.plot.raster(sample, groups=sample_result, during=(595, 605))
    assert [int(label.get_text()) for label in ax.get_yticklabels()[:5]] == list(MEMBERS)
    times = sample.spike_times(11)
    np.testing.assert_array_equal(
        ax.collections[2].get_positions(), times[(times >= 595) & (times < 605)]
    )
    assert [text.get_text() for text in ax.texts] == ["task", "post"]


def test_epochs_share_one_scale_and_one_order(sample_result):
    axes = si.plot.epoch_couplings(sample_result)
    assert len({ax.images[0].get_clim() for ax in axes}) == 1
    compared = sample_result.network.couplings.coupling.sel(unit_i=[*MEMBERS], unit_j=[*MEMBERS])
    for ax, matrix in zip(axes, compared.fillna(0), strict=True):
        np.testing.assert_array_equal(ax.images[0].get_array()[:5, :5], matrix)


def test_networks_share_one_layout_and_draw_each_reliable_edge(sample_result):
    axes = si.plot.networks(sample_result)
    assert len({ax.collections[-1].get_offsets().tobytes() for ax in axes}) == 1
    for ax, fit in zip(axes, sample_result.fits.values(), strict=True):
        n_reliable = np.triu(np.abs(fit.model.J) >= 3 * fit.J_error, 1).sum()
        assert sum(len(lines.get_segments()) for lines in ax.collections[:2]) == n_reliable


def test_changes_mark_the_pairs_of_the_assembly(sample_result):
    pre, task, post = sample_result.network.couplings.coupling.astype(float)
    points = si.plot.changes(sample_result).collections[1].get_offsets()
    assert len(points) == 10
    assert tuple(points[0]) == tuple((J - pre).sel(unit_i=2, unit_j=5).item() for J in (task, post))


@pytest.mark.parametrize("skew", [-1.5, 0.5, 3.0])
def test_the_null_figure_is_the_curve_that_gives_the_p_value(sample_result, skew):
    candidate = replace(sample_result.candidates[0], specificity_score=1.5, specificity_skew=skew)
    ax = si.plot.null(replace(sample_result, candidates=(candidate,)))
    assert not ax.patches
    assert "approximation" in ax.lines[0].get_label()
    assert ax.collections[0].get_segments()[0][0, 0] == 1.5
    x, density = ax.lines[0].get_data()
    below = density[x < 1.5].sum() * (x[1] - x[0])
    assert 1 - below == pytest.approx(Specificity(1.5, skew).p_value, abs=0.002)


def test_activation_draws_the_rate_of_events(sample):
    activity = si.activation(sample, MEMBERS)
    ax = si.plot.activation(activity, epochs=sample.epochs, during="post")
    drawn = ax.patches[0].get_data().values.mean()
    assert drawn == pytest.approx(activity.rates["rate"]["post"], rel=0.01)


def test_goodness_puts_the_data_along_the_bottom(check, sample_result):
    x, y = si.plot.goodness(check, "rates").collections[-1].get_offsets().T
    np.testing.assert_allclose(x, sample_result.fits["task"].states.moments().firing)
    np.testing.assert_allclose(y, x, rtol=0.1)


def test_every_figure_has_labels_and_editable_text(sample, sample_result, check, tmp_path):
    fit, before = sample_result.fits["task"], dict(matplotlib.rcParams)
    figures = [
        si.plot.raster(sample),
        si.plot.couplings(fit, groups=[MEMBERS]),
        si.plot.effects(sample_result),
        si.plot.activation(si.activation(sample, MEMBERS), during=(600, 610)),
        si.plot.methods(si.compare_methods(fit.states, ["independent", "pseudolikelihood"])),
        *(si.plot.goodness(check, name) for name in ("pairs", "triplets", "activity")),
    ]
    for ax in figures:
        ax.figure.savefig(tmp_path / "a.svg")
        assert f">{ax.get_xlabel()}</text>" in (tmp_path / "a.svg").read_text(encoding="utf-8")
        assert ax.get_xlabel()
    own = pyplot.subplots(1, 2)[1]
    assert si.plot.changes(sample_result, ax=own[0]) is own[0]
    si.plot.save(own, tmp_path / "a.pdf")
    assert b"/CIDFontType2" in (tmp_path / "a.pdf").read_bytes()
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda rec, result: si.plot.raster(rec, groups=[2, 5]), r"\[\[a, b, c\]\]"),
        (lambda rec, result: si.plot.raster(rec, groups=[[99]]), "Unknown unit 99"),
        (lambda rec, result: si.plot.raster(rec, during=(5000, 6000)), "nothing to draw"),
        (lambda rec, result: si.plot.couplings(result), "epoch_couplings"),
        (lambda rec, result: si.plot.goodness(result.fits["pre"]), "si.goodness_of_fit"),
    ],
)
def test_mistakes_name_the_remedy(sample, sample_result, draw, cause):
    with pytest.raises(si.InputError, match=cause):
        draw(sample, sample_result)
