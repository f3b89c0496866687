"""The files that tracking systems write."""
