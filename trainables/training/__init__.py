"""Training rounds with one loop, and replaying a chain of them."""
