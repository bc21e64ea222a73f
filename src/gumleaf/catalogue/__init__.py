"""Data management: what the archive knows about its holdings. All of it about assets can be rebuilt from storage."""
