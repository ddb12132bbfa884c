"""Commands, search, the cycle rule, worker groups, the record of a run and its MLflow mirror."""
