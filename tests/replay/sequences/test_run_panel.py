"""The run that is drawn beside the events."""

import numpy as np

import spikeising as si
from spikeising.plot.sequences import _clearest_run


def test_the_run_is_one_in_which_the_cells_follow_the_animal():
    # These cells have no fields on the way back, which decodes to noise.
    cells = si.PlaceCells({"post": 0.4}, one_way=True, fork=si.Fork(left_replays=0.95))
    maze = si.simulate(130, place_cells=cells, rng=2).recording
    task_map = si.learn_map(maze, ["left", "right"])
    decoded = task_map.decode(maze, [_clearest_run(maze, task_map, maze.during("left"))], 0.25)
    error = np.linalg.norm(decoded.position - maze.tracking.at(decoded.time.values), axis=1)
    assert np.median(error) < 15
