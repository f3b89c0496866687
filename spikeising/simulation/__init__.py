"""Synthetic spike times with known assemblies."""
