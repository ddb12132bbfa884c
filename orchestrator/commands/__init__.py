"""What the commands do, from the options to the last printed line."""
