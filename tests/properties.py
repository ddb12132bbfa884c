"""Property tests draw the same examples on every run. PROPERTY_EFFORT=100 draws 100 times more."""

import os

from hypothesis import HealthCheck, settings


def seeded(num_examples):
    return settings(
        max_examples=num_examples * int(os.environ.get("PROPERTY_EFFORT", "1")),
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
    )
