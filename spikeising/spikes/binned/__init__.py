"""From spike times to states and counts, and their statistics."""
