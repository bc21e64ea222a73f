"""The archive's log of who did what."""
