"""Probability distributions over population states."""
