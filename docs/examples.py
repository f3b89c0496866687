"""Runs the manual's examples, and puts what they print and draw under them.

The build does so for every page. ``python docs/examples.py [PAGE ...]`` updates the files here too,
for those who read them as Markdown.
"""

import contextlib
import io
import re
import shutil
import sys
import tempfile
import textwrap
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib import pyplot

ROOT = Path(__file__).absolute().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(
    r"```python\n(?P<code>.*?)```\n"
    r"(\n```text\n.*?```\n)?"
    r"(\n!\[(?P<description>[^\n]*)\]\((?P<link>[^\s)]*examples/[\w-]+\.png)\)\n)?",
    re.DOTALL,
)
WIDTH = 100


def with_outputs(text, keep_figure):
    """A page with fresh outputs. ``keep_figure(figure, link)`` gives the link to show it by."""
    namespace = {"__name__": __name__}

    def run(example):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(example["code"], namespace)
        figures = [pyplot.figure(number) for number in pyplot.get_fignums()]
        if len(figures) != bool(example["link"]):
            raise ValueError(f"An example needs one image for one figure:\n{example['code']}")
        parts = [f"```python\n{example['code']}```\n"]
        if output := printed.getvalue().replace(f"{Path.cwd()}/", "").rstrip():
            parts.append(f"```text\n{wrapped(output)}\n```\n")
        if figures:
            link = keep_figure(figures[0], example["link"])
            parts.append(f"![{example['description']}]({link})\n")
        pyplot.close("all")
        return "\n".join(parts)

    matplotlib.use("Agg")
    tables = pd.option_context("display.width", WIDTH, "display.max_columns", 20)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), tables:
        shutil.copytree(ROOT / "data", "data")
        return EXAMPLE.sub(run, text)


def wrapped(output):
    lines = []
    for line in output.splitlines():
        indent = " " * (len(line) - len(line.lstrip()) + 2) if line.startswith(" ") else ""
        lines += textwrap.wrap(line, WIDTH, subsequent_indent=indent, break_on_hyphens=False) or [
            ""
        ]
    return "\n".join(lines)


def words_of(text):
    """What must not go stale. The last digits of numbers differ between machines."""
    return re.findall(r"[A-Za-z]{2,}", re.sub(r"\]\(.*?\)", "", text))


def save(figure, path):
    figure.savefig(path, dpi=90)


def update(page):
    def keep_figure(figure, link):
        save(figure, page.parent / link)
        return link

    page.write_text(with_outputs(page.read_text(encoding="utf-8"), keep_figure), encoding="utf-8")


if __name__ == "__main__":
    for each in [Path(name).absolute() for name in sys.argv[1:]] or PAGES:
        update(each)
