import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import spikeising as si
from tests import references as ref


def test_the_summary_has_lettered_panels_and_the_couplings_that_gave_the_verdict(sample_result):
    figure = si.plot.replay_summary(sample_result, figure=Figure())
    assert [text.get_text() for ax in figure.axes for text in ax.texts] == [*"abcdefg"]
    assert figure.get_figwidth() * 25.4 == pytest.approx(180, abs=1)
    pre, _, post = (ax for ax in figure.axes if ax.images)
    assert pre.images[0].get_clim() == post.images[0].get_clim()
    units = [int(label.get_text()) for label in post.get_yticklabels()]
    compared = sample_result.network.couplings.coupling.sel(epoch="post")
    expected = compared.sel(unit_i=units, unit_j=units).fillna(0)
    np.testing.assert_array_equal(post.images[0].get_array(), expected)


def test_unit_names_are_not_read_as_mathematics():
    model = ref.triangle()
    figure = Figure()
    si.plot.couplings(si.IsingModel(model.h, model.J, ["$\\x{$", "b", "c"]), ax=figure.subplots())
    svg = io.StringIO()
    figure.savefig(svg, format="svg")
    assert "x{" in svg.getvalue()
