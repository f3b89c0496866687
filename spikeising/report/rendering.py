"""From figures and a template to a sealed web page."""

import base64
import gzip
import hashlib
import io
import re
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spikeising._csv import as_csv
from spikeising._seal import sealed
from spikeising.plot.source_data import numbers
from spikeising.plot.style import EditableFigure

# Of the parts that have too many points to stay vectors.
_DPI = 150
_MOST_ROWS, _MOST_PATHS, _MOST_MARKERS = 400, 2000, 500
_MOST_NUMBERS = 60_000
# In inches. On a telephone, the labels of a figure wider than the first would be too small to read.
_WIDEST_FOR_ANY_SCREEN, _NARROW_WIDTH = 5.0, 4.2
_SCRIPTS = ("page.js", "event_drawings.js", "events.js")


class Panel(NamedTuple):
    """A figure of a page.

    Attributes
    ----------
    description : str
        The text alternative.
    width : float
        In inches.
    svg : str
        The SVG file, quoted for a URL.
    narrow_svg : str or None
        The same for a narrow screen, if the figure is wide.
    csv : str or None
        The CSV file, compressed by gzip and in base 64; None if it has too many numbers for a page.
    """

    description: str
    width: float
    svg: str
    narrow_svg: str | None
    csv: str | None


def panel(description: str, width: float, height: float, draw: Callable[..., Any]) -> Panel:
    """Draw a figure of a page. Each is an image of its own, so a narrow screen can stack them."""
    figure, narrow = _drawn(width, height, draw), None
    if width > _WIDEST_FOR_ANY_SCREEN:
        narrow = _as_svg(_drawn(_NARROW_WIDTH, height, draw))
    return Panel(description, width, _as_svg(figure), narrow, _as_csv(numbers(figure)))


def _drawn(width: float, height: float, draw: Callable[..., Any]) -> EditableFigure:
    figure = EditableFigure((width, height), layout="constrained")
    draw(ax=figure.subplots())
    for ax in figure.axes:
        _limit_size(ax)
    return figure


def _as_svg(figure: EditableFigure) -> str:
    figure.fix_layout()
    with matplotlib.rc_context({"svg.hashsalt": "spikeising"}):  # the same page every time
        figure.savefig(svg := io.BytesIO(), format="svg", dpi=_DPI, metadata={"Date": None})
    # Base 64 would enlarge the pictures within the SVG file a second time.
    return quote(svg.getvalue(), safe=" +,/:;=()")


def _as_csv(table: pd.DataFrame) -> str | None:
    if table.size > _MOST_NUMBERS:
        return None
    # Single precision has only half of the digits that it would be written with.
    single = table.select_dtypes(np.float32).columns
    table[single] = table[single].to_numpy().astype(str).astype(float)
    return compressed(as_csv(table, index=False))


def compressed(content: bytes) -> str:
    """Return data as a page holds them: compressed by gzip, and in base 64."""
    return _encoded(gzip.compress(content, compresslevel=6, mtime=0))


def _limit_size(ax: Axes) -> None:
    """A page must not grow with the square of the number of units."""
    for image in ax.images:
        if len(np.asarray(image.get_array())) > _MOST_ROWS:
            image.set_interpolation("nearest")  # to the page's pixels
    for collection in ax.collections:
        if not collection.get_rasterized() and len(collection.get_paths()) > _MOST_PATHS:
            collection.set_rasterized(True)
    for line in ax.lines:
        if line.get_marker() != "None" and np.size(line.get_xdata()) > _MOST_MARKERS:
            line.set_rasterized(True)


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _file_name(about: str | None, description: str) -> str:
    """Return the name under which a figure is saved, without a suffix."""
    subject = "-".join(re.findall(r"\w+", about or ""))[-60:]  # names differ at their ends
    words = "-".join(re.findall(r"\w+", description.lower().replace("'", "")))[:80]
    return f"{subject}-{words}".strip("-")


def rendered(template: str, about: str | None = None, **values: Any) -> bytes:
    """Return the page, in which the values stay text.

    `about` is the name of the recording or the study, with which saved figures' names begin.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("spikeising.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["file_name"] = partial(_file_name, about)
    kind = f"{template.removesuffix('.html')} report"  # as `_kinds` spells it
    # The page's security policy lets no script run but the one with this hash.
    folder = files("spikeising.report") / "templates"
    script = "\n".join((folder / name).read_text("utf-8") for name in _SCRIPTS)
    values |= {"script": script, "script_hash": _encoded(hashlib.sha256(script.encode()).digest())}
    return sealed(environment.get_template(template).render(**values, kind=kind).encode())
