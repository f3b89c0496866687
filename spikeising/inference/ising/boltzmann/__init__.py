"""Maximum likelihood by sampling."""
