"""Nothing needs a file system that has locks.

HDF5 calls flock from C, out of a mock's reach. A lock that the test holds fails it the same way.
"""

import errno
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import hdf5storage
import numpy as np
import pytest

import spikeising as si
from spikeising.batch.output import claimed

fcntl = pytest.importorskip("fcntl")


@contextmanager
def unlockable(path):
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS])
def test_a_batch_takes_its_folder_without_locks_and_leaves_nothing_that_blocks(tmp_path, code):
    with mock.patch("fcntl.flock", side_effect=OSError(code, "no locks")), claimed(tmp_path, []):
        assert not [*tmp_path.iterdir()]


def test_results_are_loaded_and_replaced_without_locks(tmp_path):
    path = Path(shutil.copy(Path(__file__).parent / "io/saved/version-3-isingmodel.nc", tmp_path))
    expected = si.load(path)
    with unlockable(path):
        np.testing.assert_array_equal(si.load(path).J, expected.J)
        si.save(si.IsingModel([0.5], [[0]]), path)
    assert si.load(path).h.tolist() == [0.5]


@pytest.fixture
def unlockable_spikes(tmp_path):
    trains = np.array([np.array([0.5, 1.5, 2.5]), np.array([1.0, 2.0])], object)
    hdf5storage.savemat(str(path := tmp_path / "day.mat"), {"spikes": {"times": trains}})
    with unlockable(path):
        yield path


def output_of(*arguments, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "HDF5_USE_FILE_LOCKING"}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.processes
def test_a_command_reads_hdf5_files_without_locks(unlockable_spikes):
    output = output_of("-m", "spikeising", "info", unlockable_spikes, "--time-unit", "s")
    assert "Read 2 units and 5 spikes" in output


@pytest.mark.processes
def test_a_batchs_workers_read_hdf5_files_without_locks(unlockable_spikes):
    (manifest := unlockable_spikes.with_name("m.csv")).write_text("path,time_unit\nday.mat,s\n")
    code = "import sys, spikeising as si; print(si.run_batch(*sys.argv[1:]).failed)"
    output = output_of("-c", code, manifest, manifest.with_name("out"))
    assert "epoch" in output  # which it lacks, as only reading it can show
    assert "locked" not in output


@pytest.mark.processes
def test_pythons_advice_on_hdf5s_locks_can_be_followed(unlockable_spikes):
    arguments = (
        "-c",
        "import sys, spikeising as si; print(si.read(sys.argv[1], time_unit='s').n_spikes)",
    )
    assert "HDF5_USE_FILE_LOCKING to FALSE" in output_of(*arguments, unlockable_spikes)
    assert output_of(*arguments, unlockable_spikes, HDF5_USE_FILE_LOCKING="FALSE") == "5\n"
