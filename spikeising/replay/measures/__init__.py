"""Descriptions of reactivation, which are not tests."""
