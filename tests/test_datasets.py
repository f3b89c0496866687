import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pooch
import pytest

import spikeising as si
from spikeising.datasets import catalogue
from tests import recordings

NAME, FILE = "retina-40", "dati2-berry.dat"
CONTENT = b"4000\n2\n0.5\n1.5\n4000\n1\n0.25\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A file on a loopback server, in place of the published one."""
    (tmp_path / FILE).write_bytes(CONTENT)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    checksums = tmp_path / "SHA256SUMS"
    checksums.write_text(f"{hashlib.sha256(CONTENT).hexdigest()}  {NAME}/{FILE}\n")
    monkeypatch.setattr(catalogue, "_CHECKSUMS", checksums)
    monkeypatch.setitem(catalogue._ADDRESSES, NAME, f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.delenv("SPIKEISING_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield tmp_path / FILE
    server.shutdown()
    server.server_close()


def test_a_download_shows_its_terms_and_happens_once(served, capsys):
    assert [train.tolist() for train in si.datasets.load(NAME).trains] == [[0.5, 1.5], [0.25]]
    assert "non-commercial" in capsys.readouterr().err
    served.unlink()
    assert si.datasets.load(NAME).n_spikes == 3


def test_a_damaged_copy_is_fetched_again(served):
    (si.datasets.fetch(NAME) / FILE).write_bytes(b"4000\n")
    assert si.datasets.load(NAME).n_spikes == 3


def test_a_wrong_or_missing_download_is_refused_and_not_kept(served, tmp_path):
    served.write_bytes(CONTENT + b"9\n")
    with pytest.raises(si.InputError, match="does not match its SHA-256"):
        si.datasets.load(NAME)
    served.unlink()
    with pytest.raises(si.InputError, match="Could not download"):
        si.datasets.load(NAME)
    assert not list((tmp_path / "cache" / NAME).iterdir())


def test_the_users_folder_comes_first_and_is_checked_but_never_changed(
    served, tmp_path, monkeypatch
):
    monkeypatch.setenv("SPIKEISING_DATA", str(tmp_path / "mine"))
    (mine := tmp_path / "mine" / NAME).mkdir(parents=True)
    (mine / FILE).write_bytes(CONTENT)
    assert si.datasets.fetch(NAME) == mine
    (mine / FILE).write_bytes(b"edited")
    with pytest.raises(si.InputError, match="not the published file"):
        si.datasets.fetch(NAME)
    assert (mine / FILE).read_bytes() == b"edited"


@pytest.mark.parametrize("name", ["ca1-R050", "ca1-R042"])
def test_the_published_files_give_the_known_epochs(name):
    known, loaded = si.read(recordings.folder(name)), si.datasets.load(name)
    assert (loaded.source, loaded.unit_ids) == (known.source, known.unit_ids)
    assert si.datasets.load(name, quality="all").n_units == {"ca1-R050": 128, "ca1-R042": 107}[name]
    for role in ("pre", "task", "post"):
        assert list(loaded.epochs[role]) == [pytest.approx(*known.epochs[role], abs=1e-6)]


def test_the_w_maze_is_tracked_in_its_runs_and_not_in_its_rests():
    recordings.folder("wmaze")
    rec = si.datasets.load("wmaze")
    assert (rec.n_units, rec.n_spikes) == (25, 518_352)
    for run in ("run1", "run2"):
        assert rec.during(f"{run} & running").duration > 300
    assert rec.during("rest1 & (running | still)").duration < 5
