"""Flipped bits and full disks."""

from contextlib import contextmanager

import h5py
import numpy as np
import pytest
from matplotlib.figure import Figure

import spikeising as si
from spikeising.report.folder import write_fit
from tests import references as ref


def test_a_flipped_bit_is_noticed_wherever_it_is(sample_result, tmp_path):
    si.save(sample_result, path := tmp_path / "result.nc")
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    in_text = whole.index(b'"min_spikes", 50') + 14
    in_number = whole.index(np.float64(sample_result.candidates[0].p_value).tobytes())
    in_seal = range(len(whole) - 100, len(whole), 9)
    for position in [0, in_text, in_number, *in_seal, *rng.integers(len(whole), size=200)]:
        damaged = bytearray(whole)
        damaged[position] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        with pytest.raises(si.InputError, match=r"result\.nc is damaged"):
            si.load(path)


def test_a_value_changed_by_another_program_is_noticed(tmp_path):
    si.save(ref.triangle(), path := tmp_path / "model.nc")
    with h5py.File(path, "r+") as file:
        file["h"][0] = 7
    with pytest.raises(si.InputError, match="changed after it was saved"):
        si.load(path)


@contextmanager
def room_for(n_bytes):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("name", ["fit.nc", "report.html", "figure.png", "folder"])
def test_a_full_disk_names_the_file_and_spares_earlier_results(
    name, sample, sample_result, tmp_path
):
    fit = sample_result.fits["task"]
    write = {
        "fit.nc": lambda path: si.save(fit, path),
        "report.html": lambda path: si.write_report(sample, sample_result, path, controls=0),
        "figure.png": lambda path: si.plot.save(Figure().subplots(), path),
        "folder": lambda path: write_fit(fit, path),
    }[name]

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    write(tmp_path / name)
    before = contents()
    with pytest.raises(OSError, match=f"Could not write .*{name}"), room_for(5000):
        write(tmp_path / name)
    assert contents() == before
