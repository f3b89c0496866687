"""From figures and a template to a sealed web page."""

import base64
import io
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import jinja2
import matplotlib
import numpy as np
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
    """A figure's text alternative and width in inches; and in base 64, its SVG and CSV files.

    `csv` is None if the numbers are too many for a page.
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
    table = numbers(figure)
    csv = _encoded(as_csv(table, index=False)) if table.size <= _MOST_NUMBERS else None
    return Panel(description, width, _encoded(svg.getvalue()), csv)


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
    return sealed(environment.get_template(template).render(**values, kind=kind).encode())
