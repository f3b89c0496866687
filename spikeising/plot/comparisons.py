"""Figures of a comparison between epochs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spikeising.comparison.couplings import Comparison
from spikeising.errors import InputError, listing
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import MUTED, NEGATIVE, POSITIVE, axes_or_new, plain, tidy

_LEVEL = 0.05


def coupling_scatter(
    comparison: Comparison, contrast: tuple[str, str] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot each pair's coupling in one epoch against its coupling in another, with the correlation.

    Pairs that are left out of the correlation, because they are masked or too seldom active, are
    pale.

    Parameters
    ----------
    comparison : Comparison
    contrast : (str, str), optional
        The two epochs, in order. By default the first and the last.
    ax : matplotlib.axes.Axes, optional
    """
    k = _position(comparison, contrast)
    (before, after), row = comparison.contrasts[k], comparison.correlation.iloc[k]
    x, y = comparison.couplings[before], comparison.couplings[after]
    counted, ax = comparison.counted(before, after), axes_or_new(ax, (4.6, 4.5))
    size, is_many = np.clip(4000 / (counted.sum() + 1), 3, 14), len(x) > 2000
    for shown, colour, name in (
        (~counted, "#CCCCCC", "not counted"),
        (counted, NEGATIVE, "counted"),
    ):
        if shown.any():
            label = f"{shown.sum():,} {name}"
            ax.scatter(
                x[shown], y[shown], size, colour, alpha=0.7, lw=0, rasterized=is_many, label=label
            )
    low, high = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.plot([low, high], [low, high], color=MUTED, linewidth=0.8, zorder=0)
    ax.set(xlim=(low, high), ylim=(low, high))
    ax.legend(frameon=False, loc="upper left", fontsize=9, markerscale=2, handletextpad=0.1)
    title = "Correlation {value:.2f} ({low:.2f} to {high:.2f})".format(**row)
    ax.set_title("Correlation not measurable" if row["reason"] else title)
    keep_numbers(
        ax, _labels(comparison).assign(**{f"in {before}": x, f"in {after}": y}, counted=counted)
    )
    name = _quantity(comparison)
    return tidy(ax, f"{name} in {plain(before)}", f"{name} in {plain(after)}")


def draw_changes(comparison: Comparison, contrast: tuple[str, str] | None, ax: Axes | None) -> Axes:
    """Each coupling's change against the evidence for it."""
    k, ax = _position(comparison, contrast), axes_or_new(ax, (4.8, 4.4))
    before, after = comparison.contrasts[k]
    change = comparison.couplings[after] - comparison.couplings[before]
    evidence = -np.log10(np.maximum(comparison.p_value[k], 1e-300))
    is_clear, is_many = comparison.q_value[k] <= _LEVEL, len(change) > 2000
    kinds = (
        (~is_clear, MUTED, "no clear change"),
        (is_clear & (change > 0), POSITIVE, "rose"),
        (is_clear & (change < 0), NEGATIVE, "fell"),
    )
    for shown, colour, name in kinds:
        size, label = 3 if is_many and colour == MUTED else 14, f"{shown.sum():,} {name}"
        ax.scatter(
            change[shown],
            evidence[shown],
            size,
            colour,
            alpha=0.7,
            lw=0,
            rasterized=is_many,
            label=label,
        )
    ax.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
    ax.set_ylim(0, 1.4 * max(evidence.max(initial=0), 2))
    ax.legend(
        title=f"At q ≤ {_LEVEL}",
        edgecolor="none",
        framealpha=1,
        loc="upper left",
        fontsize=9,
        title_fontsize=9,
    )
    tests = {"p_value": comparison.p_value[k], "q_value": comparison.q_value[k]}
    keep_numbers(ax, _labels(comparison).assign(change=change, **tests))
    return tidy(ax, f"{_quantity(comparison)}, {plain(after)} − {plain(before)}", "−log10 p")


def _labels(comparison: Comparison) -> pd.DataFrame:
    labels: pd.DataFrame = next(iter(comparison.fits.values())).model.pairs.labels
    return labels


def _quantity(comparison: Comparison) -> str:
    name: str = next(iter(comparison.fits.values())).model.SCALE.name.replace("_", " ")
    return (
        name[0].upper() + name[1:] + (" less unit terms" if comparison.unit_terms_removed else "")
    )


def _position(comparison: Comparison, contrast: tuple[str, str] | None) -> int:
    if not isinstance(comparison, Comparison):
        raise InputError(f"Give the result of si.compare, not {type(comparison).__name__}.")
    first, *_, last = comparison.fits
    wanted = (first, last) if contrast is None else tuple(contrast)
    if wanted not in comparison.contrasts:
        raise InputError(f"There is no contrast {contrast!r}. Use {listing(comparison.contrasts)}.")
    return comparison.contrasts.index(wanted)
