"""What the animal was doing: where it was, how fast it moved, and whether it slept."""
