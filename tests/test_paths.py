"""What users share shows none of their folders."""

import shlex
import shutil
from pathlib import Path

import pytest

import spikeising as si
from spikeising._paths import without_folders
from tests.recordings import SAMPLE


@pytest.mark.parametrize(
    "path",
    [
        "/nas/ann/a.csv",
        "/nas/Ann's new plan (2)/day 1/a.csv",
        "/nas/R & D/a.csv",
        "~/my plan/a.csv",
        "~ann/my plan/a.csv",
        "../../my plan/a.csv",
        "my plan/day1/a.csv",
        r"C:\Users\Ann B\a.csv",
        "C:/Users/Ann B/a.csv",
        r"\\nas\my plan\a.csv",
    ],
)
def test_a_path_is_cut_to_its_last_part_however_it_is_quoted(path):
    assert without_folders(f"{path}, line 3: no", path) == "a.csv, line 3: no"
    assert without_folders(f"See {Path(path).absolute()}.", {"pre": [path]}) == "See a.csv."
    for quoted in (repr(path), shlex.quote(path)):
        assert without_folders(f"epochs={quoted}", path).replace('"', "'") in (
            "epochs='a.csv'",
            "epochs=a.csv",
        )


def test_paths_that_nobody_gave_are_cut_too(tmp_path):
    (real := tmp_path / "real place").mkdir()
    (link := tmp_path / "link").symlink_to(real)
    message = f"OSError('/opt/ann/lib.so') in {real}/a.csv"
    assert without_folders(message, link) == "OSError('lib.so') in a.csv"


def test_other_slashes_stay():
    message = "3 / 4 in cm/s, -/- and/or '/' at ~5 Hz; see https://example.org/a/b"
    assert without_folders(message, "/nas/cm/a.csv") == message


def test_a_single_recordings_files_name_no_folder(tmp_path, unrendered):
    folder = shutil.copytree(SAMPLE, tmp_path / "a secret plan" / "day1")
    (folder / "position.csv").write_text("colour\nred\n")
    with pytest.warns(si.SpikeisingWarning, match="a secret plan"):
        recording = si.read(folder)
    assert recording.notes[0].startswith("The position was left out. position.csv")
    result = si.detect_replay(recording, rng=0)
    si.save(recording, tmp_path / "recording.nc")
    si.save(result, tmp_path / "result.nc")
    si.write_report(recording, result, tmp_path / "report.html", controls=0)
    for name in ("recording.nc", "result.nc", "report.html"):
        content = (tmp_path / name).read_bytes()
        assert b"position.csv" in content
        assert b"secret" not in content


def test_a_recording_is_not_named_after_its_user(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    shutil.copy(Path(SAMPLE, "spikes.csv"), tmp_path)
    assert si.read("~/spikes.csv").name == "spikes.csv"
