"""Settings for Sphinx, which runs every example as it builds the manual."""

import inspect
import logging
import os
import re
import sys
from importlib.metadata import version as installed_version
from pathlib import Path

from sphinx.util.logging import getLogger

import spikeising

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))

import examples  # noqa: E402

# The theme turns on all logging, and saving a PDF then prints hundreds of lines.
logging.getLogger("fontTools").setLevel(logging.WARNING)

project = "spikeising"
release = installed_version(project)
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
default_role = "code"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
# Types such as "ndarray, shape (n_bins, n_units)" are text, and not names to link.
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
autodoc_typehints = "none"
autodoc_member_order = "bysource"


def run_examples(app, name, source):
    def keep_figure(figure, link):
        path = Path(app.doctreedir, "examples", Path(link).name)
        path.parent.mkdir(parents=True, exist_ok=True)
        examples.save(figure, path)
        return Path(os.path.relpath(path, (HERE / name).parent)).as_posix()

    written, source[0] = source[0], examples.with_outputs(source[0], keep_figure)
    if examples.words_of(written) != examples.words_of(source[0]):
        getLogger(__name__).warning("Its output is stale. Run docs/examples.py.", location=name)


def list_docstrings(app, name, source):
    """In the groups of api.md, whose tables start each row with some names."""
    if name != "reference/docstrings":
        return
    for group in (HERE / "reference/api.md").read_text(encoding="utf-8").split("\n## ")[1:]:
        title = group.partition("\n")[0]
        source[0] += f"\n{title}\n{'-' * len(title)}\n"
        for public in re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|(.*?)\|", group))):
            item = getattr(spikeising, public)
            kind = "module" if inspect.ismodule(item) else "class"
            directive = f"auto{kind}:: spikeising.{public}\n   :members:"
            if inspect.isfunction(item):
                directive = f"autofunction:: spikeising.{public}"
            source[0] += f"\n.. {directive}\n"


def setup(app):
    app.connect("source-read", run_examples)
    app.connect("source-read", list_docstrings)
