"""What was recorded: spike times, epochs, binary states and their statistics."""
