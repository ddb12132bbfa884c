"""Commands, search, the cycle rule, worker groups, the record of a run and its MLflow mirror."""

__version__ = "0.1.0"
