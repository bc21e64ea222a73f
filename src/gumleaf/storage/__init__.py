"""Archival storage: OCFL storage roots on disk or S3, and the rules for writing to them."""
