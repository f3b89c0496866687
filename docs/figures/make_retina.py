"""Draws similarity.png, k-pairwise.png and landscape.png, beside this file."""

from pathlib import Path

import matplotlib.pyplot as plt

import spikeising as si


def save(figure, name):
    figure.savefig(Path(__file__).with_name(name), dpi=100)


states = si.binarize(si.datasets.load("retina-40"), "20ms", "movie")
halves = dict(zip(("early", "late"), states.halves(), strict=True))

comparison = si.compare(*map(si.fit, halves.values()), names=list(halves))
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
si.plot.coupling_scatter(comparison, ax=left)
si.plot.changes(comparison, ax=right)
save(figure, "similarity.png")

figure, axes = plt.subplots(1, 3, figsize=(10, 3.2), layout="constrained")
for ax, method, title in zip(
    axes, ("boltzmann", "k_pairwise"), ("Pairwise", "K-pairwise"), strict=False
):
    fit = si.fit(states, method, rng=0)
    si.plot.goodness(si.goodness_of_fit(fit, rng=0), "activity", ax=ax).set_title(title)
si.plot.potential(fit, ax=axes[2])
save(figure, "k-pairwise.png")

save(si.plot.landscape(si.energy_landscape(fit, halves))[0].figure, "landscape.png")
