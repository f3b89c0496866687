"""Draws replay.png, beside this file."""

from pathlib import Path

import matplotlib.pyplot as plt

import spikeising as si

result = si.detect_replay(si.datasets.load("ca1-R050"), rng=0)
figure = plt.figure(figsize=(11, 9.2), layout="constrained")
top, network, assembly = figure.subfigures(3, 1, height_ratios=[3, 3, 2.1])
si.plot.patterns(result, axes=top.subplots(1, 3))
left, middle, right = network.subplots(1, 3, width_ratios=[1, 1, 1.3])
si.plot.similarity(result, ax=left)
si.plot.rest_against_task(result, ax=middle)
si.plot.time_course(result, ax=right)
left, right = assembly.subplots(1, 2, width_ratios=[1, 1.6])
si.plot.null(result, ax=left)
si.plot.cofiring(result, ax=right)
figure.savefig(Path(__file__).with_name("replay.png"), dpi=100)
