"""The next action, shortly before it starts."""
