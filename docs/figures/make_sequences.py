"""Draws sequences.png, beside this file."""

from pathlib import Path

import spikeising as si

cells = si.PlaceCells({"post": 0.2}, one_way=True)
rec = si.simulate(50, place_cells=cells, rng=0).recording
axes = si.plot.sequences(rec, si.detect_sequences(rec, task="task & running", rng=0))
si.plot.save(axes, Path(__file__).with_name("sequences.png"), dpi=100)
