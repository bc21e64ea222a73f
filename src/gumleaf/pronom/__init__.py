"""The registry of file formats, and the names that people use for them."""
