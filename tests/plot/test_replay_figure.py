import io

import numpy as np
from matplotlib.figure import Figure

import spikeising as si
from tests import references as ref


def test_matrices_share_one_scale_and_put_members_first(sample_result):
    figure = si.plot.replay_summary(sample_result, figure=Figure())
    images = [image for ax in figure.axes for image in ax.images]
    assert len(images) == 4
    assert len({image.get_clim() for image in images}) == 1
    members = [*sample_result.assemblies[0].units]
    compared = sample_result.network.couplings.coupling.sel(epoch="post")
    expected = compared.sel(unit_i=members, unit_j=members).fillna(0)
    np.testing.assert_array_equal(images[2].get_array()[:5, :5], expected)


def test_unit_names_are_not_read_as_mathematics():
    model = ref.triangle()
    figure = Figure()
    si.plot.couplings(si.IsingModel(model.h, model.J, ["$\\x{$", "b", "c"]), ax=figure.subplots())
    svg = io.StringIO()
    figure.savefig(svg, format="svg")
    assert "x{" in svg.getvalue()
