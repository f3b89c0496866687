"""Telling when a table holds several neurons under one id, or several clocks."""
