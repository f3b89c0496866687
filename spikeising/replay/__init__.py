"""What comes back after a task: a pattern is learnt in the task, and measured in each rest."""
