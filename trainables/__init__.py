"""Data readers, tasks, models and the training loop. Runs without Ray, Optuna and MLflow."""
