"""Estimates with errors, and corrections for many tests."""
