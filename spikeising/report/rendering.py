"""From figures and a template to a sealed web page."""

import base64
import io
from collections.abc import Callable
from typing import Any, NamedTuple

import jinja2
from matplotlib.figure import Figure

from spikeising.io.results.seal import sealed

_DPI = 130


class Panel(NamedTuple):
    """A figure's text alternative, and its PNG file in base 64."""

    description: str
    png: str


def panel(description: str, width: float, height: float, draw: Callable[..., Any]) -> Panel:
    """Each panel is an image of its own, so that a narrow screen can stack them."""
    figure, png = Figure((width, height), layout="constrained"), io.BytesIO()
    draw(ax=figure.subplots())
    figure.savefig(png, format="png", dpi=_DPI)
    return Panel(description, base64.b64encode(png.getvalue()).decode())


def rendered(template: str, **values: Any) -> bytes:
    """The page, in which the values stay text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("spikeising.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return sealed(environment.get_template(template).render(**values).encode())
