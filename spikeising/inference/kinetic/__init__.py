"""Fitting the kinetic Ising model."""
