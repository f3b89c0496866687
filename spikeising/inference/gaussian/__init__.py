"""Fitting Gaussian graphical models."""
