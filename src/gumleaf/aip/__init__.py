"""The archival information package, and the files that describe it in storage."""
