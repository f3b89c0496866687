"""The map of a task: its nodes, the units' rates at each, and the moves between them."""
