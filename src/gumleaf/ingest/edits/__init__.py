"""Edits of a stored asset: its fields and files, one by one or from a sheet."""
