"""Where the units lie, how good they are, and which a sorter could have confused."""
