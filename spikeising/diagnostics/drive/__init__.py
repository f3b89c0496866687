"""What a fitted model does when a drive is added to all its fields."""
