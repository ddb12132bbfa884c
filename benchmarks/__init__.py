"""Measurements of time and memory. `python -m benchmarks --help` lists the comparisons."""
