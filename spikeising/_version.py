"""The release number."""

__version__ = "0.14.0"
