import dataclasses
from collections.abc import Mapping
from pathlib import Path

import h5py
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse

import spikeising as si
from tests import references as ref

FIXTURES = Path(__file__).parent / "saved"


def assert_same(a, b):
    assert type(a) is type(b)
    if dataclasses.is_dataclass(a):
        for field in dataclasses.fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name))
    elif isinstance(a, Mapping):
        assert_same(list(a.items()), list(b.items()))
    elif isinstance(a, list | tuple):
        for mine, theirs in zip(a, b, strict=True):
            assert_same(mine, theirs)
    elif isinstance(a, pd.DataFrame):
        pd.testing.assert_frame_equal(a, b, check_column_type=False)
    elif isinstance(a, nx.Graph):
        assert nx.utils.graphs_equal(a, b)
    elif sparse.issparse(a):
        np.testing.assert_array_equal(a.toarray(), b.toarray())
    else:
        np.testing.assert_equal(a, b)


def awkward_recording():
    units = {"electrode": pd.array([1, None, 2], "Int64"), "note": ["é", None, "=1"]}
    trains = {"a/b": [0.5, 1.5], "007": [], "célula": [0.25]}
    return si.Recording.from_spike_times(trains, time_unit="s", epochs={"x/y": (0, 2)}, units=units)


def fit_of(sample, epoch):
    return si.fit(si.binarize(sample, epoch=epoch), rng=2**100)


EVERY_KIND = {
    "recording": lambda sample: awkward_recording(),
    "binned states": lambda sample: si.binarize(awkward_recording(), 0.3, "x/y"),
    "bare states": lambda sample: si.States.from_array([[0], [0]]),
    "moments": lambda sample: ref.triangle().moments(),
    "model": lambda sample: ref.triangle(),
    "fit": lambda sample: fit_of(sample, "pre"),
    "fit on a graph": lambda sample: si.fit(ref.triangle().moments(), si.TRW(nx.path_graph(3))),
    "comparison": lambda sample: si.compare(fit_of(sample, "pre"), fit_of(sample, "post")),
    "replay": lambda sample: si.detect_replay(sample, rng=0),
    "no candidates": lambda sample: si.detect_replay(sample, "task", "pre", "post", rng=0),
}


@pytest.mark.parametrize("make", EVERY_KIND.values(), ids=EVERY_KIND)
def test_everything_comes_back_whole(make, sample, tmp_path):
    item = make(sample)
    si.save(item, tmp_path / "item.nc")
    assert_same(si.load(tmp_path / "item.nc"), item)


def test_a_property_that_would_not_come_back_is_refused(tmp_path):
    units = {"sorted on": pd.to_datetime(["2020-01-01"])}
    with pytest.raises(si.InputError, match="'sorted on' cannot be saved"):
        si.save(
            si.Recording.from_spike_times([[0.5]], time_unit="s", units=units), tmp_path / "r.nc"
        )


def test_files_of_format_version_1_open_whole():
    recording, comparison, result = (
        si.load(FIXTURES / f"version-1-{name}.nc") for name in ("recording", "comparison", "replay")
    )
    assert_same(recording, awkward_recording())
    assert [assembly.units for assembly in result.assemblies] == [(2, 5, 11, 14, 17)]
    assert result.epochs["post"] == si.Intervals([(600, 750)])
    assert [caution.check for caution in result.cautions] == ["few blocks"] * 3
    assert list(comparison.fits) == ["pre", "post"]
    assert comparison.table.loc[0, ["unit_i", "unit_j"]].tolist() == [2, 5]
    for fit in (*result.fits.values(), *comparison.fits.values()):
        np.testing.assert_allclose(si.fit(fit.data, fit.method).model.J, fit.model.J, atol=1e-3)


def test_files_open_in_plain_xarray(sample_result, tmp_path):
    si.save(sample_result, tmp_path / "result.nc")
    with xr.open_datatree(tmp_path / "result.nc") as tree:
        np.testing.assert_array_equal(tree["post"].J, sample_result.fits["post"].model.J)


def test_a_failed_save_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def fill_the_disk(self, path, **options):
        Path(path).write_bytes(b"half")
        raise OSError("No space left on device")

    si.save(ref.triangle(), tmp_path / "model.nc")
    monkeypatch.setattr(xr.DataTree, "to_netcdf", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        si.save(ref.random_model(4, seed=0), tmp_path / "model.nc")
    assert [file.name for file in tmp_path.iterdir()] == ["model.nc"]
    assert si.load(tmp_path / "model.nc").n_units == 3


def test_unreadable_files_name_the_cause(tmp_path):
    path = tmp_path / "model.nc"
    si.save(ref.triangle(), path)
    with h5py.File(path, "r+") as file:
        file.attrs["spikeising_format"] = 99
    with pytest.raises(si.InputError, match=r"version 99.*Upgrade"):
        si.load(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(si.InputError, match="cut short"):
        si.load(path)
    xr.Dataset({"a": 1}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(si.InputError, match="not written by"):
        si.load(path)
