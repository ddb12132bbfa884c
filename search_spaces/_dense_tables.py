"""What `ablate` writes for the dense sweeps."""

DENSE_TABLES = ()
BREAKFAST_TABLES = ()
SALADS_TABLES = ()
