"""Administration: accounts and roles, collections and restrictions, deletions, the log, and callbacks."""
