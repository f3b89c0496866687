"""Methods for the Ising model."""
