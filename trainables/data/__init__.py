"""Reading text files, and storing prepared data as memory-mapped Arrow."""
