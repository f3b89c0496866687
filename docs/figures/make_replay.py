"""Draw the README's figure: python docs/figures/make_replay.py"""

from pathlib import Path

import matplotlib.pyplot as plt

import spikeising as si

net = si.network_reactivation(si.datasets.load("ca1-R050"))
figure = plt.figure(figsize=(11, 6.9), layout="constrained")
top, bottom = figure.subfigures(2, 1)
si.plot.patterns(net, axes=top.subplots(1, 3))
left, middle, right = bottom.subplots(1, 3, width_ratios=[1, 1, 1.3])
si.plot.similarity(net, ax=left)
si.plot.rest_against_task(net, ax=middle)
si.plot.time_course(net, ax=right)
si.plot.save(figure, Path(__file__).with_name("replay.png"), dpi=100)
