"""The Ising, Potts and Gaussian networks of one recording, and Potts contacts of a protein.

python -m benchmarks.families
"""

from pathlib import Path
from time import perf_counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import spikeising as si
from tests import recordings

FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "families.png"
WIDTH, Q, N_TOP = 0.1, 4, 100


def networks(recording, epoch):
    pairs = np.triu_indices(recording.n_units, 1)
    potts = si.fit_potts(si.bin_counts(recording, WIDTH, epoch, q=Q)).model
    gaussian = si.fit_gaussian(si.bin_counts(recording, WIDTH, epoch)).model
    values = {
        "Ising J": si.fit(si.binarize(recording, WIDTH, epoch)).model.J,
        "Potts J(1, 1)": potts.J[:, :, 1, 1],
        "Potts strength": potts.coupling_strength(),
        "Partial correlation": gaussian.partial_correlations,
    }
    return pd.DataFrame({name: matrix[pairs] for name, matrix in values.items()})


def summary(recording):
    task = recording.epochs["task"]
    edges = np.arange(task.starts[0], task.stops[0], 30)
    blocks = np.column_stack([edges[:-1], edges[1:]])
    odd, even = (networks(recording, si.Intervals(blocks[k::2])) for k in (0, 1))
    whole = networks(recording, "task")
    top = whole.rank(ascending=False) <= N_TOP
    table = {
        "rank correlation with Ising": whole.corr("spearman")["Ising J"],
        f"of Ising's top {N_TOP}": top[top["Ising J"]].sum(),
        "between alternate blocks": odd.corrwith(even, method="spearman"),
    }
    print(pd.DataFrame(table).round(2).to_string())
    figure, axes = plt.subplots(1, 3, figsize=(9.5, 3.1), layout="constrained")
    for ax, name in zip(axes, whole.columns[1:], strict=True):
        ax.scatter(whole["Ising J"], whole[name], s=4, color="#2166AC", alpha=0.5, lw=0)
        ax.set(xlabel="Ising J (log odds)", ylabel=name + " (log odds)" * ("Potts" in name))
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(FIGURE, dpi=110)


def main():
    recording = recordings.r050()
    stats = si.epoch_statistics(recording, WIDTH)
    recording = recording.select((stats.rate * stats.duration).min("epoch").values >= 50)
    lost = si.epoch_statistics(recording, WIDTH).total_lost_spike_share.sel(epoch="task")
    print(f"{recording.n_units} units; 0/1 states lose {lost:.0%} of the task's spikes")
    summary(recording)

    for epoch in recording.epochs:
        counts = si.bin_counts(recording, WIDTH, epoch, q=Q)
        for method in ("pseudolikelihood", "boltzmann"):
            start = perf_counter()
            fit = si.fit_potts(counts, method, rng=0)
            print(epoch, fit, fit.details, f"{perf_counter() - start:.0f} s", flush=True)

    x, contacts = recordings.protein()
    for method, settings in [("mean_field", {"pseudocount": 0.5}), ("pseudolikelihood", {})]:
        found = contacts(si.fit_potts(x, method, **settings).model.coupling_strength(apc=True))
        print(f"{method}: {found[:25].sum()} of the top 25, {found[:50].sum()} of the top 50")


if __name__ == "__main__":
    main()
