"""A fit, or a comparison of fits, as one self-contained web page."""

from functools import partial
from typing import Any

import numpy as np

from spikeising import plot
from spikeising.comparison.couplings import Comparison
from spikeising.diagnostics.entropy import information
from spikeising.diagnostics.goodness import goodness_of_fit
from spikeising.errors import InputError, collected_warnings
from spikeising.inference.registry import ENERGY_FAMILIES
from spikeising.inference.result import Fit
from spikeising.plot.matrices import colour_limit
from spikeising.plot.style import plain
from spikeising.report.citations import Citations
from spikeising.report.fit_methods import comparison_sentences, fit_sentences
from spikeising.report.rendering import Panel, panel, rendered
from spikeising.report.shared_methods import paragraphs
from spikeising.spikes.binned.states import States

# Units times bins. Beyond this, sampling the model would take more than a minute or so.
_MOST_WORK_FOR_SAMPLING = 1e8
_LEAST_WORK_IN_BINS = 300_000
_MOST_ROWS = 15
_STATISTICS = {
    "rates": "Firing",
    "pairs": "Co-firing of pairs",
    "triplets": "Co-firing of triplets",
    "activity": "The number of active units",
}


def fit_page(fit: Fit[Any]) -> bytes:
    """The content of a fit's report."""
    cite = Citations()
    table = fit.model.pairs.labels.assign(coupling=fit.couplings)
    figures = [panel("The couplings", 4.6, 4, partial(plot.couplings, fit))]
    if fit.has_errors:
        error = np.sqrt(fit.uncertainty.variance)
        is_measured = (
            (error > 0) & fit.uncertainty.is_informed & ~fit.model.pairs.listed(fit.floored)
        )
        table = table.assign(error=error, z=fit.couplings / np.where(is_measured, error, np.inf))
        figures.append(panel("The network", 4.2, 4.2, partial(plot.network, fit)))
    if fit.family.name == "K-pairwise":
        figures.append(panel("The potential", 4.2, 3.8, partial(plot.potential, fit)))
    clearest = table.sort_values(table.columns[-1], key=abs, ascending=False)
    return rendered(
        "fit.html",
        fit=fit,
        figures=figures,
        couplings=clearest.head(_MOST_ROWS),
        n_clear=(table["z"].abs() > 3).sum() if "z" in table else None,
        **_checks(fit),
        methods=paragraphs(fit_sentences(fit, cite)),
        references=cite.references,
    )


def _checks(fit: Fit[Any]) -> dict[str, Any]:
    found: dict[str, Any] = {"check": None, "statistics": [], "information": None, "notes": []}
    if fit.family not in ENERGY_FAMILIES or not isinstance(fit.data, States):
        return found
    if fit.data.n_units * max(fit.data.n_bins, _LEAST_WORK_IN_BINS) > _MOST_WORK_FOR_SAMPLING:
        note = "Sampling a model of this size is slow. In Python, run si.goodness_of_fit(fit)."
        return found | {"notes": [note]}
    check = found["check"] = goodness_of_fit(fit, rng=fit.seed)
    found["statistics"] = [
        panel(f"{words}: model against data", 4.2, 4, partial(plot.goodness, check, name))
        for name, words in _STATISTICS.items()
        if fit.model.n_units >= {"pairs": 2, "triplets": 3}.get(name, 1)
        and not (name == "triplets" and check.runs_away)
    ]
    if not check.runs_away:
        with collected_warnings() as found["notes"]:
            try:
                found["information"] = information(fit, rng=fit.seed)
            except InputError as refusal:
                found["notes"].append(str(refusal))
    return found


def comparison_page(comparison: Comparison) -> bytes:
    """The content of a comparison's report."""
    cite, table = Citations(), comparison.table
    try:
        similarity: Any = comparison.correlation
    except InputError as refusal:
        similarity = str(refusal)

    def by_contrast(description: str, draw: Any) -> list[Panel]:
        return [
            panel(f"{description}: {a} and {b}", 4.4, 4.3, partial(draw, comparison, (a, b)))
            for a, b in comparison.contrasts
        ]

    limit = colour_limit(*(fit.model.pair_strength for fit in comparison.fits.values()))

    def matrix(name: str, ax: Any) -> None:
        plot.couplings(comparison.fits[name], limit=limit, ax=ax).set_title(plain(name))

    changed = table[table["q_value"] <= 0.05]
    return rendered(
        "comparison.html",
        comparison=comparison,
        similarity=similarity,
        scatters=[]
        if isinstance(similarity, str)
        else by_contrast("Couplings", plot.coupling_scatter),
        changes=by_contrast("Changes", plot.changes),
        n_changed=len(changed),
        changed=changed.head(_MOST_ROWS).drop(columns=["z", "p_value"]),
        matrices=[panel(f"Couplings of {n}", 4.6, 4, partial(matrix, n)) for n in comparison.fits],
        methods=paragraphs(comparison_sentences(comparison, cite)),
        references=cite.references,
    )
