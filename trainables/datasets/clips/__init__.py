"""Folders of labelled video clips, for recognition."""
