"""Whether cells fire in the order of the task, within ripples or bursts."""
