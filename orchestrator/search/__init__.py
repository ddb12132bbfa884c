"""Which trials and refits to run: Optuna's studies, Ray Tune, and the time that is left."""
