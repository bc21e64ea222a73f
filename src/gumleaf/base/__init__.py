"""What every part needs and that knows nothing of archives: errors, streams, durable files, settings."""
