"""The values that the parts of the archive pass to each other."""
