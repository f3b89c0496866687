"""Spikes and intervals in MATLAB files."""
