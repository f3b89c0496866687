"""Finding the task's groups, and testing their change."""
