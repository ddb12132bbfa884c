"""MLflow as a mirror of the record: one writer, off the training path, safe to repeat."""
