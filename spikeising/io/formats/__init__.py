"""One reader for each format of spike times."""
