"""The parts of `benchmarks.step`."""
