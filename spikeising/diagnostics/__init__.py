"""How well a fitted model describes the data."""
