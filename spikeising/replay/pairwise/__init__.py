"""How pairs of units fire together in blocks of time, for the network and for assemblies."""
