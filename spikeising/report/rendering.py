"""From figures and a template to a sealed web page."""

import base64
import gzip
import hashlib
import io
import re
from collections.abc import Callable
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
_MOST_ROWS, _MOST_PATHS = 400, 2000
_MOST_NUMBERS = 60_000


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
    csv : str or None
        The CSV file, compressed by gzip and in base 64; None if it has too many numbers for a page.
    """

    description: str
    width: float
    svg: str
    csv: str | None

    @property
    def file_name(self) -> str:
        """For downloads, without a suffix."""
        return "-".join(re.findall(r"\w+", self.description.lower().replace("'", "")))[:80]


def panel(description: str, width: float, height: float, draw: Callable[..., Any]) -> Panel:
    """Each panel is an image of its own, so that a narrow screen can stack them."""
    figure, svg = EditableFigure((width, height), layout="constrained"), io.BytesIO()
    draw(ax=figure.subplots())
    for ax in figure.axes:
        _limit_size(ax)
    with matplotlib.rc_context({"svg.hashsalt": "spikeising"}):  # the same page every time
        figure.savefig(svg, format="svg", dpi=_DPI, metadata={"Date": None})
    # Base 64 would enlarge the pictures within the SVG file a second time.
    quoted = quote(svg.getvalue(), safe=" +,/:;=()")
    return Panel(description, width, quoted, _compressed(numbers(figure)))


def _compressed(table: pd.DataFrame) -> str | None:
    if table.size > _MOST_NUMBERS:
        return None
    # Single precision has only half of the digits that it would be written with.
    single = table.select_dtypes(np.float32).columns
    table[single] = table[single].to_numpy().astype(str).astype(float)
    return _encoded(gzip.compress(as_csv(table, index=False), compresslevel=6, mtime=0))


def _limit_size(ax: Axes) -> None:
    """A page must not grow with the square of the number of units."""
    for image in ax.images:
        if len(np.asarray(image.get_array())) > _MOST_ROWS:
            image.set_interpolation("nearest")  # to the page's pixels
    for collection in ax.collections:
        if not collection.get_rasterized() and len(collection.get_paths()) > _MOST_PATHS:
            collection.set_rasterized(True)


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def rendered(template: str, **values: Any) -> bytes:
    """The page, in which the values stay text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("spikeising.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    kind = f"{template.removesuffix('.html')} report"  # as `_kinds` spells it
    # The page's security policy lets no script run but the one with this hash.
    script = files("spikeising.report").joinpath("templates/downloads.js").read_text("utf-8")
    values |= {"script": script, "script_hash": _encoded(hashlib.sha256(script.encode()).digest())}
    return sealed(environment.get_template(template).render(**values, kind=kind).encode())
