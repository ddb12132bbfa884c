"""What a run keeps on disk. Everything else is derived from it."""
