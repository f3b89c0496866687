"""Saving results, and writing files safely."""
