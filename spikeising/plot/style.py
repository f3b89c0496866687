"""What the figures share."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from spikeising.spikes.units import UnitId, short_names

# Okabe and Ito's colours, less those that would vanish on a red and blue matrix.
ASSEMBLY_COLOURS = ("#009E73", "#E69F00", "#000000", "#CC79A7", "#56B4E9")
MUTED = "#8C8C8C"


def axes_or_new(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # only when asked, since it chooses a backend

    return pyplot.subplots(layout="constrained")[1]


def assembly_colour(index: int) -> str:
    """One colour per assembly, the same in every panel."""
    return ASSEMBLY_COLOURS[index % len(ASSEMBLY_COLOURS)]


def plain(text: object) -> str:
    """Users' text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def unit_labels(unit_ids: Sequence[UnitId]) -> dict[UnitId, str]:
    """Short labels that are safe to draw."""
    return {unit: plain(name) for unit, name in short_names(unit_ids).items()}
