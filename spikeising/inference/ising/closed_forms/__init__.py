"""Approximations that need only the moments."""
