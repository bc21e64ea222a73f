"""Ingest: what the loader's states do, the inbox, and review."""
