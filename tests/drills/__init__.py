"""Slow tests with real servers, clusters and failures. `make drills` runs them."""
