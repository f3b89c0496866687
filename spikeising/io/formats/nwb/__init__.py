"""Neurodata Without Borders files."""
