"""Nobody else's file is replaced."""

import re
import shutil
from functools import partial
from pathlib import Path
from unittest import mock

import pytest
import xarray as xr
from matplotlib.figure import Figure

import spikeising as si
from spikeising._ownership import require_replaceable, require_same_kinds, write_listed
from spikeising._seal import sealed
from spikeising.report import contents
from spikeising.report.folder import FIT_FILES, require_free, write_fit
from tests import references as ref

FIXTURES = Path(__file__).parent / "saved"


def refusal(name):
    return pytest.raises(si.InputError, match=f"Will not replace .*{name}")


def test_save_replaces_only_results_and_empty_files(tmp_path):
    (path := tmp_path / "a.nc").touch()
    si.save(ref.triangle(), path)
    si.save(ref.random_model(4, seed=0), path)
    assert si.load(path).n_units == 4
    shutil.copy(FIXTURES / "version-3-isingmodel.nc", path)
    si.save(ref.triangle(), path)

    xr.load_dataset(path).assign(note=1).to_netcdf(tmp_path / "edited.nc", engine="h5netcdf")
    xr.Dataset({"lfp": 1}).to_netcdf(tmp_path / "lfp.nc", engine="h5netcdf")
    (tmp_path / "spikes.csv").write_text("unit,time\n")
    shutil.copy(FIXTURES / "version-2-isingmodel.nc", tmp_path / "unsealed.nc")
    for name in ("edited.nc", "lfp.nc", "spikes.csv", "unsealed.nc"):
        before = (tmp_path / name).read_bytes()
        with refusal(name):
            si.save(ref.triangle(), tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("version-[7-9]-*.nc")), ids=lambda path: path.stem
)
def test_a_result_of_an_earlier_release_gives_way_only_to_its_own_kind(path, tmp_path):
    item, copy = si.load(path), Path(shutil.copy(path, tmp_path))
    other = ref.triangle().moments() if isinstance(item, si.IsingModel) else ref.triangle()
    with refusal(f"of the kind '{type(item).__name__.removeprefix('Archived')}'"):
        si.save(other, copy)
    assert copy.read_bytes() == path.read_bytes()
    si.save(si.Sequences() if "sequences" in path.name else item, copy)


def test_a_report_gives_way_only_to_its_own_kind(unrendered, sample, sample_result, tmp_path):
    fits = sample_result.fits
    writers = {
        "replay": partial(si.write_report, sample, sample_result, controls=0),
        "study": partial(si.write_report, si.cohort_test({"rat": sample_result})),
        "fit": partial(si.write_report, fits["task"]),
        "comparison": partial(si.write_report, si.compare(fits["pre"], fits["task"])),
    }
    for kind, write in writers.items():
        write(path := tmp_path / f"{kind}.html")
        page = path.read_bytes().rpartition(b"\n<!-- spikeising")[0]
        as_in_release_8 = re.sub(rb'<meta name="spikeising-kind".*\n', b"", page)
        for content in (page, as_in_release_8):
            path.write_bytes(sealed(content))
            require_same_kinds({path: f"{kind} report"})
            with refusal(f"of the kind '{kind} report'"):
                writers["study" if kind == "fit" else "fit"](path)
    with refusal("of the kind 'fit report'"):
        si.save(fits["task"], tmp_path / "fit.html")
    with mock.patch("spikeising.report.writing.report_page", None), refusal("fit.html"):
        writers["replay"](tmp_path / "fit.html")


def test_a_commands_folder_keeps_the_kinds_of_its_files(unrendered, sample_result, tmp_path):
    write_fit(fit := sample_result.fits["task"], tmp_path)
    require_free(tmp_path, FIT_FILES)
    with refusal("couplings.csv"):
        si.save(fit, tmp_path / "couplings.csv")
    (tmp_path / "fit.nc").unlink()
    si.save(fit.model, tmp_path / "fit.nc")
    with refusal("of the kind 'IsingModel'"):
        require_free(tmp_path, FIT_FILES)
    with refusal("of the kind 'IsingModel'"):
        write_fit(fit, tmp_path)


def test_an_edited_report_is_refused_before_the_controls(
    unrendered, sample, sample_result, tmp_path, monkeypatch
):
    si.write_report(sample, sample_result, path := tmp_path / "report.html", controls=0)
    require_replaceable([path])
    monkeypatch.setattr(contents, "replay_controls", None)
    whole = path.read_bytes()
    for edited in (whole.replace(b"<h2>Methods", b"<h2>Our methods"), whole + b"<p>Note"):
        path.write_bytes(edited)
        with refusal("report.html"):
            si.write_report(sample, sample_result, path)


def drawn(coupling):
    model = si.IsingModel([0, 0], [[0, coupling], [coupling, 0]])
    ax = si.plot.couplings(model, ax=Figure((1, 1)).subplots())
    for each in ax.figure.axes:
        each.set_axis_off()  # embedding a font in PostScript takes a second
    return ax


@pytest.mark.parametrize(
    "suffix", ["csv", "eps", "jpg", "pdf", "png", "ps", "raw", "svg", "svgz", "tif", "webp"]
)
def test_a_figure_replaces_only_a_figure_that_nobody_has_edited(suffix, tmp_path):
    si.plot.save(drawn(1), path := tmp_path / f"a.{suffix}", dpi=30)
    first = path.read_bytes()
    si.plot.save(drawn(-2), path, dpi=30)
    assert path.read_bytes() != first
    path.write_bytes(edited := path.read_bytes() + b" ")
    (foreign := path.with_stem("b")).write_bytes(edited)
    for each in (path, foreign):
        with refusal(each.name):
            si.plot.save(drawn(1), each, dpi=30)
        assert each.read_bytes() == edited
    path.unlink()  # as the message advises
    si.plot.save(drawn(1), path, dpi=30)


def test_figures_and_results_never_replace_each_other(sample_result, tmp_path):
    write_fit(fit := sample_result.fits["task"], tmp_path / "fit")
    for name, format in (("couplings.csv", "csv"), ("fit.nc", "png"), ("fit.html", "svg")):
        with refusal(name):
            si.plot.save(drawn(1), tmp_path / "fit" / name, format=format)
    si.plot.save(drawn(1), tmp_path / "couplings.csv")
    with refusal("couplings.csv"):
        write_fit(fit, tmp_path)


def test_a_figure_without_a_checksum_is_replaced_if_nothing_is_lost(tmp_path):
    si.plot.save(drawn(1), tmp_path / "a.csv")
    si.plot.save(drawn(1), shutil.copy(tmp_path / "a.csv", tmp_path / "copy.csv"))


def test_a_write_that_is_cut_short_leaves_every_file_the_packages_own(tmp_path, monkeypatch):
    def write(content):
        write_listed(tmp_path, {"a.csv": content, "b.csv": content})

    def stop_at_b(temporary, path, replace=Path.replace):
        if path.name == "b.csv":
            raise KeyboardInterrupt
        replace(temporary, path)

    write(b"first")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Path, "replace", stop_at_b)
        write(b"second")
    write(b"third")
    assert (tmp_path / "b.csv").read_bytes() == b"third"
