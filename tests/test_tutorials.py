"""Run with: python -m pytest -m tutorial"""

import re
import runpy
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from tests import recordings

TUTORIALS = Path(__file__).parents[1] / "tutorials"
NOTEBOOKS = sorted(TUTORIALS.glob("*.ipynb"))
NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?:e-\d+)?")
# Links, and the years of citations.
NOT_A_FINDING = re.compile(r"\]\(.*?\)|\b(19|20)\d\d\b|^\d+\. ", re.MULTILINE)


def unsupported_numbers(notebook):
    """The numbers in the prose that neither the code nor its printed output shows."""
    prose, shown = "", ""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            prose += NOT_A_FINDING.sub("", cell.source) + "\n"
        else:
            printed = [
                o.get("text") or o.get("data", {}).get("text/plain", "") for o in cell.outputs
            ]
            shown += "\n".join([cell.source, *printed, ""])
    return set(NUMBER.findall(prose)) - set(NUMBER.findall(shown))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_stored_outputs_are_small_and_agree_with_the_prose(path):
    assert not unsupported_numbers(nbformat.read(path, 4))
    assert path.stat().st_size < 400_000


@pytest.mark.tutorial
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_fresh_run_agrees_with_the_prose(path, tmp_path, monkeypatch):
    notebook = nbformat.read(path, 4)
    if "si.datasets" in path.read_text(encoding="utf-8"):
        recordings.folder("")  # skips, where the notebook would download
    (tmp_path / "data").symlink_to(recordings.SAMPLE)
    (folder := tmp_path / "tutorials").mkdir()
    monkeypatch.setenv("TQDM_DISABLE", "1")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": folder}}).execute()
    assert not unsupported_numbers(notebook)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]


def test_the_script_finds_the_planted_pairs(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(recordings.SAMPLE), str(tmp_path)])
    runpy.run_path(TUTORIALS / "compare_epochs.py", run_name="__main__")
    changes = pd.read_csv(tmp_path / "changes.csv").query("before == 'pre' and after == 'post'")
    is_planted = changes[["unit_i", "unit_j"]].isin([2, 5, 11, 14, 17]).all(axis="columns")
    assert changes.z[is_planted].median() > changes.z[~is_planted].quantile(0.95)
    assert (tmp_path / "couplings.pdf").exists()
