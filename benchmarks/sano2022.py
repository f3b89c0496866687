"""Section 5 of Sano 2022: the error of each closed form against the strength of the couplings.

Writes docs/figures/sano2022.csv and sano2022.png.
"""

import warnings
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit

import spikeising as si
from benchmarks.workers import run_cases

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
N_MODELS = 20
N_SAMPLES = 100_000
SPARSE_STRENGTHS = (0.05, 0.2, 0.4, 0.6, 0.8, 1.0, 1.5, 2.0)
STRENGTHS = {
    "3-regular 20": SPARSE_STRENGTHS,
    "7×7": SPARSE_STRENGTHS,
    "4×4×4": SPARSE_STRENGTHS,
    "complete 16": (0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 1.0),
}
STYLES = {
    "independent pair": ("#E69F00", "v"),
    "Bethe": ("#0072B2", "o"),
    "density consistency": ("#CC79A7", "s"),
    "Sessak–Monasson": None,  # in the table only: it would hide behind density consistency
    "TRW, uniform": ("#009E73", "D"),
    "TRW, α = 0.5": ("#56B4E9", "^"),
    "pseudo-likelihood": ("#000000", "x"),
}


def make_graph(name, seed):
    if name == "3-regular 20":
        while not nx.is_connected(graph := nx.random_regular_graph(3, 20, seed=seed)):
            seed += 1000
        return graph
    if name == "complete 16":
        return nx.complete_graph(16)
    lattice = nx.grid_graph([int(side) for side in name.split("×")])
    return nx.convert_node_labels_to_integers(lattice, ordering="sorted")


def exact_samples(model, rng):
    """Independent draws by variable elimination, so that slow mixing cannot spoil them."""
    n = model.n_units
    width = max(abs(i - j) for i, j in np.argwhere(model.J))
    window = np.arange(2**width)  # bit k is the state of unit i - 1 - k
    log_odds, future = [], np.zeros(2**width)
    for i in reversed(range(n)):
        field = model.h[i] + sum(
            model.J[i, j] * (window >> (i - 1 - j) & 1) for j in np.flatnonzero(model.J[i, :i])
        )
        silent = future[window * 2 % 2**width]
        active = field + future[(window * 2 + 1) % 2**width]
        log_odds.append(active - silent)
        future = np.logaddexp(silent, active)
    x, recent = np.empty((n, N_SAMPLES), bool), np.zeros(N_SAMPLES, int)
    for i, odds in enumerate(reversed(log_odds)):
        x[i] = rng.random(N_SAMPLES) < expit(odds[recent])
        recent = (recent * 2 + x[i]) % 2**width
    return si.States.from_array(x.T)


def draw_by_enumeration(model, rng):
    rows = rng.choice(2**model.n_units, N_SAMPLES, p=model.probabilities())
    return si.States.from_array(rows[:, None] >> np.arange(model.n_units) & 1)


def errors_for_one_model(couplings, name, omega, seed):
    warnings.simplefilter("ignore", si.SpikeisingWarning)
    rng, graph = np.random.default_rng(seed), make_graph(name, seed)
    n = len(graph)
    J = rng.uniform(0 if couplings == "attractive" else -omega, omega, (n, n))
    J = np.triu(J * nx.to_numpy_array(graph, range(n)))
    model = si.IsingModel.from_spin(rng.uniform(-0.05, 0.05, n), J + J.T)
    states = draw_by_enumeration(model, rng) if n <= 20 else exact_samples(model, rng)
    moments = model.moments() if n <= 20 else states.moments()
    methods = [
        si.IndependentPair(graph),
        si.Bethe(graph),
        si.DensityConsistency(graph),
        si.SessakMonasson(graph),
        si.TRW(graph, edge_weights="uniform"),
        si.TRW(graph, edge_weights="uniform", alpha=0.5),
        si.Pseudolikelihood(graph=graph),
    ]
    rows = []
    for label, method in zip(STYLES, methods, strict=True):
        try:
            fit = si.fit(states if label == "pseudo-likelihood" else moments, method)
            error = np.linalg.norm(fit.model.J - model.J) / np.linalg.norm(model.J)
            floored = fit.floored.any()
        except si.InputError:  # a singular covariance
            error, floored = np.inf, True
        rows.append((couplings, name, omega, label, error, floored))
    return rows


def summarise(errors):
    cells = errors.groupby(["couplings", "graph", "omega", "method"], sort=False)
    quantiles = {
        name: cells["error"].agg(lambda values, q=q: np.quantile(values, q, method="nearest"))
        for name, q in (("lower_quartile", 0.25), ("upper_quartile", 0.75))
    }
    medians, n_floored = cells["error"].median(), cells["floored"].sum()
    return pd.DataFrame({"median": medians, **quantiles, "n_floored": n_floored}).reset_index()


def draw(summary):
    figure = Figure(figsize=(12, 6.4), layout="constrained")
    axes = figure.subplots(2, 4, sharey=True)
    panels = summary.groupby(["couplings", "graph"], sort=False)
    for ax, ((couplings, name), panel) in zip(axes.flat, panels, strict=True):
        for label, rows in panel.groupby("method", sort=False):
            if STYLES[label]:
                colour, marker = STYLES[label]
                ax.plot(rows.omega, rows["median"], color=colour, marker=marker, ms=4, label=label)
                spread = rows.lower_quartile, rows.upper_quartile
                ax.fill_between(rows.omega, *spread, color=colour, alpha=0.13, linewidth=0)
        ax.set(title=f"{name}, {couplings}", yscale="log", ylim=(1e-3, 20))
    figure.supxlabel("Coupling strength ω (±1 convention)")
    figure.supylabel("Relative error Δ_J (median and quartiles)")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    figure.savefig(FIGURES / "sano2022.png", dpi=110)


def main():
    FIGURES.mkdir(exist_ok=True)
    cases = [
        (couplings, name, omega, seed)
        for couplings, (name, strengths) in product(("attractive", "mixed"), STRENGTHS.items())
        for omega, seed in product(strengths, range(N_MODELS))
    ]
    rows = [row for rows in run_cases(errors_for_one_model, cases) for row in rows]
    columns = ["couplings", "graph", "omega", "method", "error", "floored"]
    summary = summarise(pd.DataFrame(rows, columns=columns))
    summary.to_csv(FIGURES / "sano2022.csv", index=False, float_format="%.3g")
    draw(summary)


if __name__ == "__main__":
    main()
