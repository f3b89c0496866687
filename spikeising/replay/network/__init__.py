"""How much of the whole network came back."""
