"""The release number."""

__version__ = "0.13.1"
