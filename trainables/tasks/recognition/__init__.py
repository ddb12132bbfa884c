"""The one action of a clip or a segment."""
