"""What an analysis leaves on disk for people to read."""
