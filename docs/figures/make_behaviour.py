"""Draws places.png, bursts.png, replay-event.png and overview.png, beside this file."""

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
figure.savefig(HERE / "places.png", dpi=100)

figure, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.6), layout="constrained")
si.plot.around(runs, ax=left)
si.plot.participation(runs, ax=right)
figure.savefig(HERE / "bursts.png", dpi=100)

every_unit = si.datasets.load("ca1-R042", quality="all")
sequences = si.detect_sequences(every_unit, task=["left trials", "right trials"], rng=0)
event = sequences.replays(0.002, epoch="post", route="left trials")["score"].idxmax()
si.plot.replay_event(every_unit, sequences, event)[0].figure.savefig(
    HERE / "replay-event.png", dpi=100
)

figure = plt.figure(figsize=(13, 3.9), layout="constrained")
titles = "How much?", "Which cells, and where?", "In which ripples?", "Along which path?"
parts = figure.subfigures(1, 4, width_ratios=[1.45, 0.95, 1.2, 1.05])
for part, title in zip(parts, titles, strict=True):
    part.suptitle(title, fontweight="bold")
course = si.plot.time_course(whole, ax=parts[0].subplots())
course.get_legend().remove()
for x, label in ((0.15, "rest"), (0.52, "maze"), (0.88, "rest")):
    course.text(x, 1.01, label, transform=course.transAxes, ha="center")
si.plot.places(rec, whole.assemblies[0], ax=parts[1].subplots())
si.plot.around(runs, ax=parts[2].subplots())
si.plot.replay_event(every_unit, sequences, event, axes=parts[3].subplots(2))
figure.savefig(HERE / "overview.png", dpi=100)
