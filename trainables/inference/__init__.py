"""Saving a finished chain as a folder that stands alone, and predicting from new input."""
