"""Takes over the AIPs of an Archivematica Storage Service."""
