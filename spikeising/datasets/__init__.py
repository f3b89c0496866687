"""Public recordings to try the package on.

Each is taken from the folder that ``SPIKEISING_DATA`` names if it is there, and otherwise is
downloaded once into the user's cache. Every file is checked against its SHA-256.
"""

from spikeising.datasets.catalogue import DATASETS, Dataset, fetch, load

__all__ = ["DATASETS", "Dataset", "fetch", "load"]
