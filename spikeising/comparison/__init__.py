"""How the fits of two epochs differ."""
