"""What `ablate` writes for the next-action sweeps."""

EPIC55_TABLES = ()
EPIC100_TABLES = ()
EGTEA_TABLES = ()
