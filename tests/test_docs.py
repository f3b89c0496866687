"""The build of the manual runs the examples of its pages. These tests are of the rest."""

import re

import pytest

import spikeising
from docs.examples import PAGES, ROOT, with_outputs, words_of


def read(path):
    return path.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", read(page))
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:\s]*)#?([^):\s]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_shows_what_its_example_prints():
    text = read(ROOT / "README.md")
    assert words_of(with_outputs(text, lambda _, link: link)) == words_of(text)


def test_outputs_are_replaced_and_figures_need_an_image():
    code = "```python\nx = 2\nprint(x + 1)\n```\n"
    assert (
        with_outputs(f"{code}\n```text\nstale\n```\nEnd", None) == f"{code}\n```text\n3\n```\nEnd"
    )
    with pytest.raises(ValueError, match="needs one image"):
        with_outputs("```python\nfrom matplotlib import pyplot\npyplot.plot([1])\n```\n", None)


def test_every_public_name_is_listed():
    listed = set(re.findall(r"`(\w+)`", read(ROOT / "docs/reference/api.md")))
    assert set(spikeising.__all__) - listed == {"__version__"}


def test_the_citation_and_the_changelog_are_of_this_release():
    assert f"\nversion: {spikeising.__version__}\n" in read(ROOT / "CITATION.cff")
    assert read(ROOT / "CHANGELOG.md").split("\n## ")[1].startswith(spikeising.__version__)
