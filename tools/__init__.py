"""Programs that keep the repository in order. They are not installed."""
