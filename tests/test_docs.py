import re
from pathlib import Path

import pytest
from matplotlib import pyplot

import spikeising
from spikeising.inference import registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "FAMILIES", [*registry.FAMILIES])  # an example adds to them
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": __name__}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, namespace)
    pyplot.close("all")
    for target in re.findall(r"\]\(([^)#:]+)[#)]", text):
        assert (page.parent / target).exists(), target


def test_every_public_name_is_listed():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text(encoding="utf-8")))
    assert set(spikeising.__all__) - listed == {"__version__"}
