"""Draw the README's figure: python docs/figures/make_replay.py"""

from pathlib import Path

import matplotlib.pyplot as plt

import spikeising as si

rec = si.datasets.load("ca1-R050")
result = si.detect_replay(rec, rng=0)
figure, axes = plt.subplot_mosaic(
    "ab;cc", figsize=(9, 5.6), height_ratios=[3, 2], layout="constrained"
)
si.plot.changes(result, ax=axes["a"])
si.plot.null(result, ax=axes["b"])
si.plot.activation(si.activation(rec, result.assemblies[0]), epochs=rec.epochs, ax=axes["c"])
si.plot.save(figure, Path(__file__).with_name("replay.png"), dpi=110)
