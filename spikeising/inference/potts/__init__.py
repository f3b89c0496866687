"""Fitting Potts models to counts and categories."""
