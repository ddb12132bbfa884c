"""One reader for each file layout that the field uses, and a demo generator for each."""
