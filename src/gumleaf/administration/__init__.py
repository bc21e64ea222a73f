"""Administration: callbacks."""
