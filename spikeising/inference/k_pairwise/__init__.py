"""The K-pairwise model, fitted by sampling."""
