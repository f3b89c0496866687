"""From fitted models to what changed between epochs."""
