"""Figures of how good a fit is."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spikeising._arrays import upper_pairs
from spikeising.diagnostics.goodness import GoodnessOfFit
from spikeising.errors import InputError, listing
from spikeising.inference.k_pairwise.learning import K_PAIRWISE
from spikeising.inference.result import Fit, require_fit
from spikeising.models.pairs import Pairs
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import MUTED, NEGATIVE, axes_or_new, plain, tidy
from spikeising.spikes.units import as_unit_ids

_ROWS = {"activity": "n_active", "triplets": "triplet"}
_PROBABILITIES = {"rates": "firing", "pairs": "pair firing", "triplets": "triplet firing"}


def goodness(check: GoodnessOfFit, statistic: str = "pairs", *, ax: Axes | None = None) -> Axes:
    """Plot a statistic of a model's samples against the same statistic of the data.

    Parameters
    ----------
    check : GoodnessOfFit
        The result of `spikeising.goodness_of_fit`.
    statistic : {"pairs", "rates", "triplets", "activity"}
        ``"activity"`` is the distribution of the number of active units, which shows whether the
        model runs away to activity far above the data's.
    ax : matplotlib.axes.Axes, optional
    """
    if not isinstance(check, GoodnessOfFit):
        raise InputError(f"Give the result of si.goodness_of_fit, not {type(check).__name__}.")
    if statistic not in (known := [*_PROBABILITIES, "activity"]):
        raise InputError(f"Unknown statistic {statistic!r}. Use one of {listing(known)}.")
    ax, values, least = (
        axes_or_new(ax, (4.4, 4.2)),
        check.statistics[statistic].values,
        1 / check.n_bins,
    )
    data, model = upper_pairs(values) if statistic == "pairs" else values
    keep_numbers(ax, {**_labels(check, statistic, len(data)), "data": data, "model": model})
    if statistic == "activity":
        ax.semilogy(np.where(data > 0, data, np.nan), "o", color="black", ms=4, label="Data")
        ax.semilogy(np.where(model > 0, model, np.nan), color=NEGATIVE, label="Model")
        ax.set_ylim(least / 5, 1.5)
        ax.set_xlim(-0.5, np.flatnonzero(np.maximum(data, model) > least / 5)[-1] + 1.5)
        ax.locator_params(axis="x", integer=True)
        ax.legend(frameon=False)
        return tidy(ax, "Active units in a bin", "Probability")

    top = min(1.5 * np.max([*data, *model, 2 * least]), 1)
    p = np.r_[0, np.geomspace(least / 10, top, 200)]
    error = 2 * np.sqrt(np.maximum(p, least) * (1 - p) * least)
    if check.on_fitted:  # each probability then has an error of its own
        ax.plot(p, p, color=MUTED, linewidth=0.8, label="Equal")
    else:
        ax.fill_between(p, p - error, p + error, color="#DDDDDD", lw=0, label="±2 standard errors")
        ax.plot(p, p, color=MUTED, linewidth=0.8)
    size = np.clip(3000 / (len(data) + 1), 2, 16)
    ax.scatter(data, model, size, NEGATIVE, alpha=0.7, linewidths=0, rasterized=len(data) > 2000)
    # Linear near zero, so that events which were never seen have a place.
    scale: Any = {"linthresh": 10 ** np.ceil(np.log10(least)), "linscale": 0.5}
    ax.set_xscale("symlog", **scale)
    ax.set_yscale("symlog", **scale)
    low = np.min([*data, *model, top]) / 1.5 - least / 2
    ax.set(xlim=(low, top), ylim=(low, top))
    rms = check.rms_z[statistic]
    title = f"RMS z = {rms:.{2 if rms < 10 else 0}f}"
    ax.legend(title=title, loc="lower right", edgecolor="none", fontsize=9, title_fontsize=9)
    name = _PROBABILITIES[statistic]
    return tidy(ax, f"Probability of {name}, data", f"Probability of {name}, model")


def _labels(check: GoodnessOfFit, statistic: str, n: int) -> Any:
    units = check.statistics["unit"].values
    if statistic == "pairs":
        return Pairs(as_unit_ids(units)).labels
    return {"unit": units} if statistic == "rates" else {_ROWS[statistic]: np.arange(n)}


def potential(fit: Fit[Any], *, ax: Axes | None = None) -> Axes:
    """Draw a K-pairwise fit's potential V(K), for each number K of active units in its data."""
    require_fit(fit, "This figure", K_PAIRWISE)
    ax, seen = axes_or_new(ax, (4.4, 3.6)), np.unique(fit.states.n_active)
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.plot(seen, fit.model.V[seen], "o-", color=NEGATIVE, ms=4)
    keep_numbers(ax, {"n_active": seen, "V": fit.model.V[seen]})
    ax.locator_params(axis="x", integer=True)
    return tidy(ax, "Active units in a bin", "Potential V (nats)")


def methods(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each method's held-out gain and its run time, from the table of `compare_methods`."""
    if not isinstance(table, pd.DataFrame) or "gain_error" not in table:
        raise InputError("Give the table that si.compare_methods returns.")
    ax, rows = axes_or_new(ax, (6.5, 1.2 + 0.3 * len(table))), range(len(table))
    ax.errorbar(table["gain"], rows, xerr=table["gain_error"], fmt="o", color=NEGATIVE)
    ax.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
    ax.set_yticks(rows, [plain(name) for name in table.index])
    ax.set_ylim(len(table) - 0.5, -0.5)
    notes = [
        f"{seconds:.2g} s" + ("" if converged else ", not converged")
        for seconds, converged in zip(table["seconds"].round(3), table["converged"], strict=True)
    ]
    right = ax.secondary_yaxis("right")
    right.set_yticks(rows, notes)
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)
    keep_numbers(ax, table[["gain", "gain_error", "seconds", "converged"]].reset_index())
    return tidy(ax, "Held-out gain over independent units (nats per bin, ± standard error)", "")
