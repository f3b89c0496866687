"""Draws places.png and bursts.png, beside this file."""

from pathlib import Path

import matplotlib.pyplot as plt

import spikeising as si

HERE = Path(__file__).parent

rec = si.datasets.load("ca1-R042")
whole = si.detect_replay(rec, rng=0)
runs = si.detect_replay(rec, task="task & running", events="bursts", rng=0)

figure, (left, right) = plt.subplots(1, 2, figsize=(7.5, 4.6), layout="constrained")
si.plot.places(rec, whole.assemblies[0], ax=left).set_title("An assembly of the whole task")
si.plot.places(rec, runs.candidates[0], ax=right).set_title("A candidate from the runs")
si.plot.save(figure, HERE / "places.png", dpi=100)

figure, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.6), layout="constrained")
si.plot.around(runs, ax=left)
si.plot.participation(runs, ax=right)
si.plot.save(figure, HERE / "bursts.png", dpi=100)
