"""The archivist's desk: assets in detail, reports, and tables for notebooks."""
