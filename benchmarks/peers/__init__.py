"""spikeising beside other packages, in one process and with the same threads."""
