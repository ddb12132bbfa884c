"""The field's metrics. They need no torch, so that prediction files can be rated without it."""
