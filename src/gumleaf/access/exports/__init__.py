"""Writes assets and collections as E-ARK packages, which another archive can take in."""
