"""The same analyses on altered data, in which the right answer is known."""
