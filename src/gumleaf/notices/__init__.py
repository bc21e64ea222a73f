"""What the archive tells other systems."""
